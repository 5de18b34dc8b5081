"""Runs the one trial loop in either of two ways. Writing a component needs none of it."""
