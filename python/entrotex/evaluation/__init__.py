"""Splits, metrics, controls and the parameter study."""
