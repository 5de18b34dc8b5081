"""A folder for each built-in task, with all that is particular to it."""
