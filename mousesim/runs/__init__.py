"""Run folders: writing them, and opening them."""
