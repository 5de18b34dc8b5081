"""Reads real mice on the wheel, in the formats that labs keep, as the standard table."""
