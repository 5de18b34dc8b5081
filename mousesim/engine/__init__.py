"""Runs the one trial loop in either of two ways. Someone who writes a component needs none of it."""
