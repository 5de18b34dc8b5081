"""Reads real mice's trials, in the formats that labs keep, as the standard trials table."""
