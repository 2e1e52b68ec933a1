"""A data set to a table of samples."""
