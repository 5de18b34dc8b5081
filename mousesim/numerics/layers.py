"""Layers of a network whose float32 weights lie end to end in one flat array.

A dense layer holds a row of weights for each input and then its biases; a read-out holds a row
for each output and then its biases. Either way the rows run along the wide side of the layer.
The backward functions cover a whole trial, with a row of activity for each tick.

Rows of weights are taken three at a time, which shares the loads of activity and gives the
processor three independent sums. A last, short group repeats its final row.
"""

from typing import Any

import numpy as np

from mousesim.numerics.kernels import inlined, kernel
from mousesim.numerics.lanes import SPAN, WIDTH, fill, fma, if_less, load, store, total

LINEAR, RELU, TANH = 0, 1, 2


@inlined
def activate(x: Any, activation: int) -> Any:
    if activation == RELU:
        return if_less(x, 0, 0, x)
    if activation == TANH:
        # A minimax rational fit on [-9, 9]; its error, 2e-8, is below float32's rounding.
        x = if_less(x, -9, -9, x)
        x = if_less(9, x, 9, x)
        z = x * x
        top = fma(fma(fma(1.34197771e-8, z, 2.06612306e-5), z, 3.49899415e-3), z, 0.133839787)
        low = fma(fma(fma(7.80471116e-7, z, 3.29103521e-4), z, 2.58901991e-2), z, 0.467173001)
        return x * fma(top, z, 1) / fma(low, z, 1)
    return x


@inlined
def _through_activation(error: Any, activity: Any, activation: int) -> Any:
    if activation == RELU:
        return if_less(0, activity, error, 0)
    if activation == TANH:
        return error * (1 - activity * activity)
    return error


@inlined
def _check(weights: np.ndarray, start: int, n_inputs: int, n_outputs: int) -> None:
    (size,) = weights.shape
    if not 0 <= start <= size - (n_inputs + 1) * n_outputs:
        raise IndexError("the layer does not fit in the weights")


@kernel
def dense(
    weights: np.ndarray, start: int, inputs: np.ndarray, activation: int, outputs: np.ndarray
) -> None:
    """outputs = activation(W inputs + b), for the layer that begins at `start`."""
    n, width = inputs.size, outputs.size
    _check(weights, start, n, width)
    for unit in range(0, width, WIDTH):
        left = width - unit
        drive = load(weights, start + n * width + unit, left)
        for i in range(n):
            drive = fma(inputs[i], load(weights, start + i * width + unit, left), drive)
        store(outputs, unit, left, activate(drive, activation))


@inlined
def _some_products(weights: Any, rows: Any, values: Any, start: int, width: int, lane: int) -> Any:
    first = second = third = fill(0)
    for unit in range(lane, width, SPAN):
        left = width - unit
        value = load(values, start + unit, left)
        first = fma(load(weights, rows[0] + unit, left), value, first)
        second = fma(load(weights, rows[1] + unit, left), value, second)
        third = fma(load(weights, rows[2] + unit, left), value, third)
    return first, second, third


@inlined
def _plus(a: Any, b: Any) -> Any:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def _products(weights: Any, rows: Any, values: Any, start: int, width: int) -> Any:
    """Of the values from `start` with the three rows of weights that start at `rows`."""
    sums = _some_products(weights, rows, values, start, width, 0)
    if WIDTH < SPAN:
        sums = _plus(sums, _some_products(weights, rows, values, start, width, 2 * WIDTH))
        others = _some_products(weights, rows, values, start, width, WIDTH)
        sums = _plus(
            sums, _plus(others, _some_products(weights, rows, values, start, width, 3 * WIDTH))
        )
    return total(sums[0]), total(sums[1]), total(sums[2])


@kernel
def readout(weights: np.ndarray, start: int, inputs: np.ndarray, outputs: np.ndarray) -> None:
    """outputs = W inputs + b, for the read-out that begins at `start`."""
    width, (n,) = inputs.size, outputs.shape
    _check(weights, start, width, n)
    for i in range(0, n, 3):
        j, k = min(i + 1, n - 1), min(i + 2, n - 1)
        rows = start + i * width, start + j * width, start + k * width
        first, second, third = _products(weights, rows, inputs, 0, width)
        outputs[i] = first + weights[start + n * width + i]
        outputs[j] = second + weights[start + n * width + j]
        outputs[k] = third + weights[start + n * width + k]


@kernel
def remember(values: np.ndarray, history: np.ndarray, row: int) -> None:
    """history[row] = values, for float32 arrays."""
    rows, width = history.shape
    if not 0 <= row < rows or width != values.size:
        raise IndexError("the values do not fit in the history")
    for unit in range(0, width, WIDTH):
        store(history, row * width + unit, width - unit, load(values, unit, width - unit))


@kernel
def readout_backward(
    weights: np.ndarray,
    start: int,
    inputs: np.ndarray,
    errors: np.ndarray,
    gradient: np.ndarray,
    input_errors: np.ndarray,
) -> None:
    """From the outputs' `errors`, write the read-out's `gradient` and its `input_errors`."""
    ticks, n = errors.shape
    rows, width = inputs.shape
    _check(weights, start, width, n)
    if gradient.shape != weights.shape or ticks > rows or inputs.shape != input_errors.shape:
        raise IndexError("the arrays' shapes do not match")
    for i in range(0, n, 3):
        j, k = min(i + 1, n - 1), min(i + 2, n - 1)
        for unit in range(0, width, WIDTH):
            left, at = width - unit, start + unit
            row_i = load(weights, at + i * width, left)
            row_j = load(weights, at + j * width, left) if j > i else fill(0)
            row_k = load(weights, at + k * width, left) if k > j else fill(0)
            first = second = third = fill(0)
            bias_i = bias_j = bias_k = np.float32(0)
            for t in range(ticks):
                a, b, c = errors[t, i], errors[t, j], errors[t, k]
                bias_i, bias_j, bias_k = bias_i + a, bias_j + b, bias_k + c
                activity = load(inputs, t * width + unit, left)
                first = fma(a, activity, first)
                second = fma(b, activity, second)
                third = fma(c, activity, third)
                error = load(input_errors, t * width + unit, left) if i else fill(0)
                error = fma(c, row_k, fma(b, row_j, fma(a, row_i, error)))
                store(input_errors, t * width + unit, left, error)
            store(gradient, at + i * width, left, first)
            store(gradient, at + j * width, left, second)
            store(gradient, at + k * width, left, third)
            biases = start + n * width
            gradient[biases + i], gradient[biases + j], gradient[biases + k] = (
                bias_i,
                bias_j,
                bias_k,
            )


@kernel
def dense_backward(
    start: int,
    inputs: np.ndarray,
    activation: int,
    outputs: np.ndarray,
    errors: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """From the outputs' `errors`, write a dense layer's `gradient`."""
    ticks, width = errors.shape
    (seen, n), (kept, units) = inputs.shape, outputs.shape
    _check(gradient, start, n, width)
    if ticks > min(seen, kept) or units != width:
        raise IndexError("the arrays' shapes do not match")
    for i in range(0, n, 3):
        j, k = min(i + 1, n - 1), min(i + 2, n - 1)
        for unit in range(0, width, WIDTH):
            left, at = width - unit, start + unit
            first = second = third = bias = fill(0)
            for t in range(ticks):
                activity = load(outputs, t * width + unit, left)
                error = _through_activation(
                    load(errors, t * width + unit, left), activity, activation
                )
                first = fma(inputs[t, i], error, first)
                second = fma(inputs[t, j], error, second)
                third = fma(inputs[t, k], error, third)
                bias = bias + error
            store(gradient, at + i * width, left, first)
            store(gradient, at + j * width, left, second)
            store(gradient, at + k * width, left, third)
            store(gradient, at + n * width, left, bias)


@kernel
def dense_input_errors(
    weights: np.ndarray,
    start: int,
    activation: int,
    outputs: np.ndarray,
    errors: np.ndarray,
    input_errors: np.ndarray,
) -> None:
    """From the outputs' `errors`, which it uses up, write a dense layer's `input_errors`."""
    ticks, width = errors.shape
    rows, n = input_errors.shape
    _check(weights, start, n, width)
    if outputs.shape != errors.shape or rows != ticks:
        raise IndexError("the arrays' shapes do not match")
    for at in range(0, errors.size, WIDTH):
        left = errors.size - at
        error = _through_activation(load(errors, at, left), load(outputs, at, left), activation)
        store(errors, at, left, error)
    for i in range(0, n, 3):
        j, k = min(i + 1, n - 1), min(i + 2, n - 1)
        starts = start + i * width, start + j * width, start + k * width
        for t in range(ticks):
            found = _products(weights, starts, errors, t * width, width)
            input_errors[t, i], input_errors[t, j], input_errors[t, k] = found
