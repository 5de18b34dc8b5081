"""The fastest torch loop that we know: no gradient during ticks, and one batched pass a trial."""

import numpy as np
import torch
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
from torch import nn


class TorchMouse:
    def __init__(self, seed: int) -> None:
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        self.rng = np.random.default_rng(seed)
        self.network = nn.Sequential(nn.Linear(3, UNITS), nn.Tanh(), nn.Linear(UNITS, 3))
        self.optimiser = torch.optim.Adam(self.network.parameters(), lr=RATE, fused=True)
        self.seen = np.ones((MAX_TICKS, 3), np.float32)
        self.inputs = torch.from_numpy(self.seen)

    def trial(self) -> tuple[int, bool]:
        """Returns the number of ticks, and whether the choice was correct."""
        rng = self.rng
        side = 1 if rng.random() < 0.5 else -1
        contrast = side * CONTRASTS[rng.integers(len(CONTRASTS))]
        mean, variance, position, chosen = 0.0, 1.0, 0, []
        with torch.inference_mode():
            while abs(position) < BOUND and (tick := len(chosen)) < MAX_TICKS:
                gain = variance / (variance + NOISE**2)
                mean += gain * (contrast + NOISE * rng.standard_normal() - mean)
                variance *= 1 - gain
                self.seen[tick, :2] = mean, variance
                # Sampling by hand is about twice as fast as torch.distributions.Categorical.
                left, stay, _ = torch.softmax(self.network(self.inputs[tick]), 0).tolist()
                draw = rng.random()
                chosen.append(action := int(draw >= left) + int(draw >= left + stay))
                position += action - 1
        correct = position == side * BOUND
        future, returns = (CORRECT if correct else WRONG) / DISCOUNT, []
        for _ in chosen:
            future = PER_TICK + DISCOUNT * future
            returns.append(future)
        logits = self.network(self.inputs[: len(chosen)])
        surprise = nn.functional.cross_entropy(logits, torch.tensor(chosen), reduction="none")
        loss = (surprise * torch.tensor(returns[::-1])).mean()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return len(chosen), correct
