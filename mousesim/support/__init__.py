"""Errors, and files that a crash never leaves half written."""
