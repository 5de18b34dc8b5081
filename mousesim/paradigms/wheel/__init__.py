"""The International Brain Laboratory's wheel task."""
