"""A recurrent network that is trained across mice: about the most that can be predicted."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from mousesim.fitting.baselines.glm import Glm
from mousesim.fitting.baselines.regressors import Design, rewarded
from mousesim.fitting.subjects import Subject
from mousesim.numerics.history import trace

_UNITS, _CODE = 32, 8  # the network's size, and that of each mouse's own input
_LANES, _STRETCH = 64, 32  # a step learns from this many sessions, and trials of each
_STEPS, _CHECK, _PATIENCE = 6000, 50, 10
_RATE, _DECAY, _AVERAGE = 3e-3, 0.5, 0.99
_OWN = 0.2  # how fast a mouse's own read-out moves, beside the shared one
_WATCHED = 8  # one training session in this many is kept to stop by
_FLOOR = 1e-4  # no choice is less likely


class _Session(NamedTuple):
    mouse: int
    inputs: np.ndarray
    choices: np.ndarray  # 0 where there is none, it does not count, or it is held out


def _surprises(subject: Subject, design: Design) -> list[np.ndarray]:
    """The mouse's history GLM's log odds, and fading means of how its bias and gain have erred."""
    p = Glm.fit(design.fitted).predict(design.inputs)
    odds, errors = special.logit(p) / 2, (design.choices != 0) * ((design.choices > 0) - p)
    means = [(errors * x, life) for x in (1, odds) for life in (16, 128)]
    return [odds, *(2 * np.sqrt(life) * trace(x, subject.columns, life) for x, life in means)]


def _inputs(subject: Subject, design: Design) -> np.ndarray:
    """The history GLM's regressors and surprises, and what else is known of the session so far."""
    trials, won, answered = subject.columns, rewarded(subject), subject.choices != 0
    past = [won * 2.0 - 1, 1.0 - answered]
    if subject.task.columns_with("time"):
        times = np.where(answered & (subject.times > 0), subject.times, np.nan)
        past.append(np.nan_to_num(np.log(times.clip(0.05, 20) / 0.5)) / 2)
    rows = np.arange(len(won))
    clock = np.log1p((rows - np.maximum.accumulate(rows * design.first)) / 50) - 1.5
    means = [trace(values, trials, life) for values in past for life in (0, 8, 64)]
    return np.column_stack([design.inputs[:, 1:], *means, *_surprises(subject, design), clock])


def _sessions(mouse: int, subject: Subject) -> Iterator[_Session]:
    design = Design.of(subject)
    inputs = _inputs(subject, design).astype(np.float32)
    choices = np.where(design.held_out, 0, design.choices).astype(np.float32)
    for rows in np.split(np.arange(len(inputs)), np.flatnonzero(design.first)[1:]):
        yield _Session(mouse, inputs[rows], choices[rows])


def _stacked(sessions: list[_Session], starts: Iterable[int], length: int) -> list[Any]:
    """Tensors of the mice, inputs and choices of a stretch of each session, padded with 0."""
    import torch

    inputs = np.zeros((len(sessions), length, sessions[0].inputs.shape[1]), np.float32)
    choices = np.zeros(inputs.shape[:2], np.float32)
    for lane, (session, start) in enumerate(zip(sessions, starts, strict=True)):
        own = session.choices[start : start + length]
        inputs[lane, : len(own)] = session.inputs[start : start + length]
        choices[lane, : len(own)] = own
    return [torch.as_tensor(x) for x in ([s.mouse for s in sessions], inputs, choices)]


def _network(inputs: int, mice: int) -> Any:
    from torch import nn

    network = nn.ModuleDict(
        {
            "code": nn.Embedding(mice, _CODE),
            "own": nn.Embedding(mice, _UNITS + inputs),
            "gru": nn.GRU(inputs + _CODE, _UNITS, batch_first=True),
            "out": nn.Linear(_UNITS + inputs, 1),
        }
    )
    nn.init.normal_(network.get_parameter("code.weight"), std=0.1)
    nn.init.zeros_(network.get_parameter("own.weight"))
    return network


def _forward(network: Any, mice: Any, inputs: Any, state: Any = None) -> tuple[Any, Any]:
    """The logits, and the last state. Each mouse has its own input, and adds to the read-out."""
    import torch

    codes = network.code(mice)[:, None].expand(-1, inputs.shape[1], -1)
    states, last = network.gru(torch.cat([inputs, codes], 2), state)
    seen = torch.cat([states, inputs], 2)
    return network.out(seen)[..., 0] + _OWN * (seen @ network.own(mice)[..., None])[..., 0], last


def _logits(network: Any, sessions: list[_Session]) -> Iterator[np.ndarray]:
    for i in range(0, len(sessions), _LANES):
        some = sessions[i : i + _LANES]
        mice, inputs, _ = _stacked(some, [0] * len(some), max(len(s.choices) for s in some))
        logits = _forward(network, mice, inputs)[0].numpy().astype(float)
        yield from (own[: len(s.choices)] for own, s in zip(logits, some, strict=True))


def _averages(network: Any, sessions: list[_Session], rng: np.random.Generator) -> Iterator[Any]:
    """Train it, and now and then give the moving average of its weights, as a network.

    Each lane goes through one session after another, and carries its state between stretches.
    """
    import torch

    average = copy.deepcopy(network).requires_grad_(False)
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=_DECAY)
    lengths = np.array([len(session.choices) for session in sessions])
    lanes, state = rng.integers(len(sessions), size=_LANES), torch.zeros(1, _LANES, _UNITS)
    starts = rng.integers(lengths[lanes])
    for step in range(1, _STEPS + 1):
        mice, inputs, choices = _stacked([sessions[i] for i in lanes], starts, _STRETCH)
        logits, state = _forward(network, mice, inputs, state)
        optimiser.zero_grad()
        torch.nn.functional.softplus(-choices * logits).mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        for mean, weights in zip(average.parameters(), network.parameters(), strict=True):
            mean.lerp_(weights.detach(), max(1 - _AVERAGE, 1 / step))
        ended = starts + _STRETCH >= lengths[lanes]
        lanes[ended] = rng.integers(len(sessions), size=ended.sum())
        starts = np.where(ended, 0, starts + _STRETCH)
        state = state.detach() * torch.as_tensor(~ended)[:, None]
        if step % _CHECK == 0:
            yield average


def _trained(sessions: list[_Session], mice: int, rng: np.random.Generator) -> Any:
    """The network that best predicts the sessions that are watched, and not learned from."""
    sessions = [sessions[i] for i in rng.permutation(len(sessions))]
    count = max(len(sessions) // _WATCHED, 1)
    watched, taught = sessions[:count], sessions[count:] or sessions
    choices, losses = np.concatenate([session.choices for session in watched]), []
    for network in _averages(_network(taught[0].inputs.shape[1], mice), taught, rng):
        logits = np.concatenate(list(_logits(network, watched)))
        losses.append(-special.log_expit(choices * logits).sum())
        since = len(losses) - 1 - np.argmin(losses)
        if since == 0:
            best = copy.deepcopy(network)
        if since >= _PATIENCE:
            break
    return best


def predict_gru(subjects: Iterable[Subject], seed: int) -> list[np.ndarray]:
    """Each mouse's chance of a rightward choice on every trial, given the session so far.

    One network learns from the trials of all of them that are not held out.
    """
    import torch

    mice = [list(_sessions(*numbered)) for numbered in enumerate(subjects)]
    fitted = [s for own in mice for s in own if s.choices.any()]
    if not fitted:
        return [np.full(sum(len(s.choices) for s in own), 0.5) for own in mice]
    rng, threads = np.random.default_rng(seed), torch.get_num_threads()
    torch.set_num_threads(1)  # more are no faster at this size, and would change the sums
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(rng.integers(2**63)))
            network = _trained(fitted, len(mice), rng)
        logits = [np.concatenate(list(_logits(network, own))) for own in mice]
    finally:
        torch.set_num_threads(threads)
    return [special.expit(own).clip(_FLOOR, 1 - _FLOOR) for own in logits]
