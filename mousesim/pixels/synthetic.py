"""A made-up subject on the pixel wheel, with made-up voxels. Neither owes anything to a network."""

from dataclasses import dataclass

import numpy as np
from scipy import signal

from mousesim import analysis
from mousesim.pixels.wheel import BACKGROUNDS, PixelWheel

REGIONS = ("visual", "task", "noise")
INTERVAL = 2.0  # seconds from frame to frame
_RUNS, _VOXELS, _WAITS = 5, 40, 0.15


@dataclass
class Subject:
    frames: np.ndarray
    actions: np.ndarray  # -1, 0 or +1
    backgrounds: np.ndarray
    task_features: np.ndarray
    runs: np.ndarray
    voxels: np.ndarray
    regions: np.ndarray


def synthetic_subject(moments: int, seed: int) -> Subject:
    """It turns toward its own noisy belief.

    Its "visual" voxels follow the background, its "task" voxels the grating's side and place, and
    its "noise" voxels nothing. All have slow noise as large as the signal.
    """
    env, rng, rows = PixelWheel(), np.random.default_rng(seed), []
    frame, _ = env.reset(seed=seed)
    for _ in range(moments):
        turn = 0 if rng.random() < _WAITS else int(np.sign(env.batch.rig.inputs[0]))
        seen = np.tanh(10 * env.task.contrast)
        rows.append((frame, turn, env.background, (seen, abs(seen) * env.place / 12, abs(seen))))
        frame, _, done, _, _ = env.step(turn + 1)
        frame = env.reset()[0] if done else frame
    frames, actions, backgrounds, task = map(np.array, zip(*rows, strict=True))
    runs = np.arange(moments) * _RUNS // moments
    sources = np.eye(len(BACKGROUNDS))[backgrounds], task
    driven = np.hstack([x @ rng.normal(size=(x.shape[1], _VOXELS)) for x in sources])
    driven = analysis.haemodynamic(driven, INTERVAL, runs)
    voxels = signal.lfilter([0.8], [1, -0.6], rng.normal(size=(moments, 3 * _VOXELS)), axis=0)
    voxels[:, : 2 * _VOXELS] += driven / driven.std(axis=0)
    return Subject(frames, actions, backgrounds, task, runs, voxels, np.repeat(REGIONS, _VOXELS))
