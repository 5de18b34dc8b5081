"""The fastest alternative: JAX, with `vmap` over mice and `scan` over ticks.

Trials differ in length, so making all mice wait for the slowest would waste most ticks. Here
each mouse starts its next trial after at most `stride` ticks of waiting, and carries its
gradient forward in an eligibility trace: Σ_t G_t ∇_t = Σ_t r_t e_t, where e_t = γ e_(t-1) + ∇_t.
Only the ticks inside trials are counted.
"""

import functools

import jax
import jax.numpy as jnp
from model import (
    BOUND,
    CONTRASTS,
    CORRECT,
    DISCOUNT,
    MAX_TICKS,
    NOISE,
    PER_TICK,
    RATE,
    UNITS,
    WRONG,
)

tree = jax.tree.map


def _logits(weights, inputs):
    hidden = jnp.tanh((inputs[..., None] * weights["w1"]).sum(-2) + weights["b1"])
    return (weights["w2"] * hidden[..., None, :]).sum(-1) + weights["b2"]


def _new_trial(key):
    first, second = jax.random.uniform(key, (2,))
    side = jnp.where(first < 0.5, 1.0, -1.0)
    contrast = side * jnp.array(CONTRASTS)[(second * len(CONTRASTS)).astype(int)]
    zero = jnp.float32(0)
    return {
        "side": side,
        "contrast": contrast,
        "mean": zero,
        "variance": zero + 1,
        "position": zero,
        "ticks": zero,
    }


def _new_mouse(key):
    keys = jax.random.split(key, 6)
    shapes = {"w1": (3, UNITS), "b1": (UNITS,), "w2": (3, UNITS), "b2": (3,)}
    weights = {
        name: jax.random.uniform(k, shape, minval=-1) / (3 if "1" in name else UNITS) ** 0.5
        for k, (name, shape) in zip(keys, shapes.items(), strict=False)
    }
    zeros = tree(jnp.zeros_like, weights)
    learning = dict.fromkeys(["trace", "gradient", "m", "v"], zeros)
    return {
        "weights": weights,
        **learning,
        "trials": jnp.float32(0),
        "trial": _new_trial(keys[4]),
        "key": keys[5],
    }


def _ended(trial):
    return (jnp.abs(trial["position"]) >= BOUND) | (trial["ticks"] >= MAX_TICKS)


def _tick(weights, trial, draws):
    noise, uniform = draws
    live = ~_ended(trial)
    gain = trial["variance"] / (trial["variance"] + NOISE**2)
    mean = trial["mean"] + gain * (trial["contrast"] + NOISE * noise - trial["mean"])
    variance = trial["variance"] * (1 - gain)
    inputs = jnp.stack([mean, variance, 1.0])
    p = jax.nn.softmax(_logits(weights, inputs))
    action = (uniform >= p[0]).astype(int) + (uniform >= p[0] + p[1])
    position, ticks = trial["position"] + live * (action - 1), trial["ticks"] + live
    trial = trial | {"mean": mean, "variance": variance, "position": position, "ticks": ticks}
    outcome = jnp.where(position == trial["side"] * BOUND, CORRECT, WRONG)
    reward = live * (PER_TICK + _ended(trial) * outcome)
    return trial, (inputs, live * (jax.nn.one_hot(action, 3) - p), reward)


def _stretch(stride, mouse, _):
    """`stride` ticks, and then an Adam step and a new trial if the trial has ended."""
    key, *keys = jax.random.split(mouse["key"], 4)
    draws = jax.random.normal(keys[0], (stride,)), jax.random.uniform(keys[1], (stride,))
    weights = mouse["weights"]
    trial, (inputs, errors, rewards) = jax.lax.scan(
        functools.partial(_tick, weights), mouse["trial"], draws
    )
    steps = jnp.arange(stride)
    returns = jnp.triu(DISCOUNT ** (steps[None] - steps[:, None])) @ rewards
    _, backward = jax.vjp(lambda w: _logits(w, inputs), weights)
    (within,) = backward(errors * returns[:, None])
    (onward,) = backward(errors * DISCOUNT ** (stride - 1 - steps[:, None]))
    gradient = tree(
        lambda g, e, new: g + DISCOUNT * returns[0] * e + new,
        mouse["gradient"],
        mouse["trace"],
        within,
    )
    trace = tree(lambda e, new: DISCOUNT**stride * e + new, mouse["trace"], onward)
    n = mouse["trials"] + 1
    m = tree(lambda m, g: 0.9 * m + 0.1 * g / trial["ticks"], mouse["m"], gradient)
    v = tree(lambda v, g: 0.999 * v + 0.001 * (g / trial["ticks"]) ** 2, mouse["v"], gradient)
    size, unbias = RATE / (1 - 0.9**n), 1 / (1 - 0.999**n)
    stepped = tree(lambda w, m, v: w + size * m / (jnp.sqrt(v * unbias) + 1e-8), weights, m, v)
    zeros, ended = tree(jnp.zeros_like, weights), _ended(trial)
    fresh = {
        "weights": stepped,
        "trace": zeros,
        "gradient": zeros,
        "m": m,
        "v": v,
        "trials": n,
        "trial": _new_trial(keys[2]),
    }
    going = {name: mouse[name] for name in fresh} | {
        "trace": trace,
        "gradient": gradient,
        "trial": trial,
    }
    counts = jnp.stack(
        [
            trial["ticks"] - mouse["trial"]["ticks"],
            ended,
            ended & (trial["position"] == trial["side"] * BOUND),
        ]
    )
    return tree(lambda a, b: jnp.where(ended, a, b), fresh, going) | {"key": key}, counts


@functools.partial(jax.jit, static_argnums=(1, 2))
def _advance(mice, stride, stretches):
    mice, counts = jax.lax.scan(
        jax.vmap(functools.partial(_stretch, stride)), mice, None, length=stretches
    )
    return mice, counts.sum((0, 1))


class JaxCohort:
    def __init__(self, seed: int, stride: int, size: int = 256) -> None:
        self.stride = stride
        self.mice = jax.vmap(_new_mouse)(jax.random.split(jax.random.key(seed), size))

    def advance(self, ticks: int) -> list[float]:
        """Returns the cohort's counts of ticks, trials and correct trials."""
        self.mice, counts = _advance(self.mice, self.stride, ticks // self.stride)
        return counts.tolist()
