"""What a fit to a mouse on the wheel compares, and the models that it is scored beside."""
