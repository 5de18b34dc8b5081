"""The wheel task's figures. Each takes a table and an optional `ax`, and returns the axes."""

from mousesim.paradigms.wheel.figures import *  # noqa: F403
