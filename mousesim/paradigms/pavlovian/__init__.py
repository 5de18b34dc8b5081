"""Pavlovian conditioning."""
