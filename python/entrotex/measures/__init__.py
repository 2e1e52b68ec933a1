"""Measures as functions: one grey picture or volume in, numbers out."""
