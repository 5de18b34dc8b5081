"""Compiled numerical helpers. Both engines call the same machine code, so they agree."""

from mousesim.numerics.layers import (
    LINEAR,
    RELU,
    TANH,
    dense,
    dense_backward,
    dense_input_errors,
    readout,
    readout_backward,
    remember,
)
from mousesim.numerics.optimisers import adam_step, add_scaled, norm
from mousesim.numerics.probability import sample, softmax

__all__ = [
    "LINEAR",
    "RELU",
    "TANH",
    "adam_step",
    "add_scaled",
    "dense",
    "dense_backward",
    "dense_input_errors",
    "norm",
    "readout",
    "readout_backward",
    "remember",
    "sample",
    "softmax",
]
