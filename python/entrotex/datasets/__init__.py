"""Data sets: listings, folders and groups."""
