"""Measures as functions: one grey image in, numbers out."""
