"""Matplotlib drawings of plain arrays and tables. Each takes an `ax` and returns it."""
