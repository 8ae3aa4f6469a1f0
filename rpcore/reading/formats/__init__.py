"""Bytes to a table of cells; one file a format."""
