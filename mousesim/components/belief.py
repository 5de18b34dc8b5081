"""Beliefs accumulate evidence, and are all that the policy sees."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from mousesim.components.base import Component, Link, Rng, State
from mousesim.components.sensor import GaussianSensor, Sensor


class Belief(Component):
    """The mouse's internal estimate of the stimulus."""

    @abstractmethod
    def update(self, evidence: Any, engaged: bool, rng: Rng) -> None:
        """Take in one tick's evidence."""
        return

    @abstractmethod
    def inputs(self, engaged: bool) -> Sequence[float] | np.ndarray:
        """The policy's inputs: a tuple or array of numbers, always of the same length."""

    def _copy_inputs(self, engaged: bool, inputs: np.ndarray) -> bool:
        """False if they are not as many finite numbers as there is room for."""
        values = self.inputs(engaged)
        if len(values) != len(inputs):
            return False
        inputs[:] = values
        finite = True
        for value in values:
            finite &= math.isfinite(value)
        return finite


class KalmanBelief(Belief):
    """The Gaussian posterior over the stimulus, with mean μ and variance σ².

    Engaged, with evidence κ and the sensor's noise β:

        K = σ² / (σ² + β²)      μ ← μ + K (κ - μ)      σ² ← (1 - K) σ²

    Disengaged, it ignores the evidence: μ takes a random step and σ² grows.
    The policy's inputs are μ, σ² and α (1 if engaged, otherwise 0).
    """

    prior_mean: float = Field(0.0, description="Mean at the start of a trial")
    prior_variance: float = Field(1.0, gt=0, description="Variance at the start")
    drift: float = Field(0.05, ge=0, description="SD of the mean's step on a disengaged tick")
    variance_growth: float = Field(0.0025, ge=0, description="Variance added on a disengaged tick")

    mean: float = State(0.0, "Estimate of the stimulus")
    variance: float = State(1.0, "Uncertainty of that estimate")
    sensor: Sensor = Link(GaussianSensor())

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.mean = self.prior_mean
        self.variance = self.prior_variance

    def gain(self) -> float:
        """K, the weight of new evidence."""
        total = self.variance + self.sensor.noise * self.sensor.noise
        return self.variance / total if total > 0 else 1.0

    def update(self, evidence: float, engaged: bool, rng: Rng) -> None:
        super().update(evidence, engaged, rng)
        if engaged:
            gain = self.gain()
            self.mean += gain * (evidence - self.mean)
            self.variance *= 1 - gain
        else:
            self.mean += self.drift * rng.standard_normal()
            self.variance += self.variance_growth

    def inputs(self, engaged: bool) -> Sequence[float] | np.ndarray:
        return self.mean, self.variance, engaged


class SerialCompound(Belief):
    """An input for each tick since a cue, which is 1 on that tick alone."""

    length: int = Field(30, ge=1, le=10_000, description="Ticks for which the cue is remembered")
    threshold: float = Field(0.5, description="Evidence above this is the cue")

    since: int = State(-1, "Ticks since the cue; -1 before it")
    units: np.ndarray = State(description="The inputs")

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        self.units = np.zeros(self.length)

    def start_trial(self, rng: Rng) -> None:
        super().start_trial(rng)
        self.since = -1
        self.units[:] = 0

    def update(self, evidence: float, engaged: bool, rng: Rng) -> None:
        super().update(evidence, engaged, rng)
        if self.since >= 0 or (engaged and evidence > self.threshold):
            self.since += 1
            for i in range(self.units.size):
                self.units[i] = 1.0 if i == self.since else 0.0

    def inputs(self, engaged: bool) -> Sequence[float] | np.ndarray:
        return self.units
