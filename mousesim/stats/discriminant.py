"""Linear discriminants of one array, for many labellings and training sets at once."""

import numpy as np

_SOLVED = 1e-12  # the share of a residual at which only a tie can still be in doubt


def discriminate(
    values: np.ndarray, sides: np.ndarray, tested: np.ndarray, ridge: float
) -> np.ndarray:
    """The side, -1 or +1, that each problem's discriminant gives each of its `tested` rows.

    `sides`, `tested` and the result are problems × rows. The training rows are those with a side
    that are not tested, and the `ridge` is for units scaled to variance 1 there.

    No covariance is formed. Conjugate gradients solve all the problems in a dozen passes over the
    array, and stop once what is left could not carry any row across the boundary.
    """
    x = values - values.mean(axis=0)  # for precision alone: each training set is centred again
    members = np.array([(sides == side) & ~tested for side in (-1, 1)])
    counts = members.sum(axis=2, keepdims=True)
    left, right = means = members / counts @ x
    weights, squares = members.any(axis=0) / counts.sum(axis=0), x**2
    mean = (counts * means).sum(axis=0) / counts.sum(axis=0)
    variance = weights @ squares - mean**2
    varies = variance > 1e-12 * squares.mean(axis=0) + 1e-300
    scale, middle = varies / np.sqrt(np.where(varies, variance, 1)), (left + right) / 2
    # No eigenvalue is below the ridge, so a score is off by at most this times the residual.
    reach = np.sqrt(scale**2 @ squares.T) + np.linalg.norm(scale * middle, axis=1, keepdims=True)
    reach *= tested / ridge
    residuals, scores = (right - left) * scale, np.zeros(sides.shape)
    directions, sizes = residuals.copy(), np.linalg.norm(residuals, axis=1, keepdims=True)
    least = _SOLVED * sizes
    while len(live := np.flatnonzero((np.abs(scores) < reach * sizes * (sizes > least)).any(1))):
        direction = directions[live]
        along = (scaled := direction * scale[live]) @ x.T
        spread = (along - np.vecdot(scaled, mean[live])[:, None]) * weights[live]
        image = spread @ x * scale[live] + ridge * direction
        step = sizes[live] ** 2 / np.vecdot(direction, image)[:, None]
        scores[live] += step * (along - np.vecdot(scaled, middle[live])[:, None])
        residuals[live] -= step * image
        size = np.linalg.norm(residuals[live], axis=1, keepdims=True)
        directions[live] = residuals[live] + (size / sizes[live]) ** 2 * direction
        sizes[live] = size
    return np.asarray(np.sign(scores) * tested)
