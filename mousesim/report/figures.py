"""The wheel task's figures. Each takes a table and an optional `ax`, and returns the axes."""
# ruff: noqa: F401

from mousesim.paradigms.wheel.figures import (
    decoding,
    differences,
    distribution,
    errors,
    history,
    learning,
    mean_times,
    moves,
    psychometric,
    session_accuracy,
    session_times,
    switch,
    times,
    traces,
    unanswered,
    units,
)

__all__ = [name for name in dir() if not name.startswith("_") and callable(globals()[name])]
