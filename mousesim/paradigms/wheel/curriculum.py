"""IBL's training, which takes a mouse from easy contrasts to hard ones."""

import math
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from mousesim.components.base import Outcome, Rng, State
from mousesim.components.schedule import BlockSchedule

LEVELS = (1.0, 0.5, 0.25, 0.125, 0.0625, 0.0)
_RECENT_CHOICES = 10
_GROWTH = 5  # days: the time constant with which real mice's sessions lengthen


class IBLTraining(BlockSchedule):
    """IBL's curriculum. There are no blocks, and the task's `contrasts` play no part.

    Stage 0 has 100% and 50%. Stage 1 adds 25% and stage 2 adds 12.5%, each once the mouse beats
    `criterion` over the last `window` trials of every signed contrast in use. Then, `interval`
    trials apart, stage 3 adds 6.25%, stage 4 adds 0%, and stage 5 drops 50%.

    After an error at 50% or more, the contrast is repeated, on a side that is drawn against the
    mean m of the last ten choices: on the right with probability Φ(-m), as in iblrig.
    """

    calls: ClassVar[str] = "present(p_right, side, strength)"

    criterion: float = Field(0.8, ge=0, lt=1, description="Accuracy that opens the next stage")
    window: int = Field(50, ge=1, le=10_000, description="Trials of each signed contrast judged")
    interval: int = Field(200, ge=1, description="Trials in each of stages 2, 3 and 4")
    first_session: int | None = Field(
        None, ge=1, description="Trials on the first day, if the phase has over twice as many"
    )

    stage: int = State(0, "From 0 to 5")
    trials_in_stage: int = State(0, "Trials since the stage began")
    results: np.ndarray = State(description="The latest outcomes of each signed contrast")
    counts: np.ndarray = State(description="Trials so far of each signed contrast")
    choices: np.ndarray = State(description="The latest choices")
    level: int = State(0, "This trial's contrast, counted from the highest")
    side: int = State(1, "This trial's side")
    repeat: bool = State(False, "Whether the next trial repeats the contrast")

    def setup(self, rng: Rng) -> None:
        super().setup(rng)
        self.results = np.zeros((2 * len(LEVELS), self.window))
        self.counts = np.zeros(2 * len(LEVELS), np.int64)
        self.choices = np.zeros(_RECENT_CHOICES)

    def session_lengths(self, sessions: int | None, trials: int | None) -> list[int]:
        lengths, first = super().session_lengths(sessions, trials), self.first_session
        if first is None or lengths[0] <= 2 * first:
            return lengths
        return [round(n - (n - first) * math.exp(-day / _GROWTH)) for day, n in enumerate(lengths)]

    def start_session(self, rng: Rng) -> None:
        super().start_session(rng)
        self.repeat = False

    def next_trial(self, task: Any, rng: Rng) -> None:
        lean = self.choices.sum() / _RECENT_CHOICES if self.repeat else 0.0
        p_right = 0.5 * math.erfc(lean / math.sqrt(2))
        self.side = 1 if rng.random() < p_right else -1
        if not self.repeat and self.stage < 5:
            self.level = int(rng.random() * (self.stage + 2))
        elif not self.repeat:
            self.level = int(rng.random() * 5)
            self.level += 1 if self.level >= 1 else 0
        task.present(0.5, self.side, LEVELS[self.level])
        super().next_trial(task, rng)

    def mastered(self) -> bool:
        """Whether every signed contrast in use has a full window above the criterion."""
        passed = True
        for row in range(2 * (self.stage + 2)):
            full = self.counts[row] >= self.window
            passed &= full and self.results[row].sum() / self.window > self.criterion
        return bool(passed)

    def end_trial(self, outcome: Outcome, rng: Rng) -> None:
        super().end_trial(outcome, rng)
        row = 2 * self.level + (1 if self.side > 0 else 0)
        self.results[row, self.counts[row] % self.window] = 1.0 if outcome.rewarded else 0.0
        self.choices[self.counts.sum() % _RECENT_CHOICES] = outcome.choice
        self.counts[row] += 1
        self.repeat = self.level <= 1 and not outcome.rewarded
        self.trials_in_stage += 1
        due = self.mastered() if self.stage < 2 else self.trials_in_stage >= self.interval
        if due and self.stage < 5:
            self.stage += 1
            self.trials_in_stage = 0
