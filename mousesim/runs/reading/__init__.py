"""Reads a table from a file, whatever it is a table of."""
