"""Experiments that simulate, and then report."""
