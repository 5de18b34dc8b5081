"""The trials of a mouse that is to be fitted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mousesim.stats import conditions
from mousesim.support.errors import InputError

MIN_TRIALS = 200
"""Answered trials that a fit needs."""

MAX_TRIALS = 1_000_000
COLUMNS = ["session", "trial", "p_right", "side", "contrast", "choice", "correct", "response_time"]


@dataclass
class Subject:
    """One mouse's judged phase, with the columns `held_out` and `counted`.

    The trials that count are the controls. Those under a further intervention are only history.
    """

    name: str
    phase: str
    trials: pd.DataFrame

    @classmethod
    def of(cls, trials: pd.DataFrame, sessions: int | None) -> "Subject":
        """From a run folder's rows for one mouse. `sessions` keeps that many, from the first."""
        name = str(trials.mouse.iloc[0])
        if missing := [column for column in COLUMNS if column not in trials]:
            raise InputError(f"fitting is for the wheel task, and {name} has no {missing[0]}")
        phase = conditions.judged_phase(list(trials.phase.unique()))
        trials = trials.loc[trials.phase == phase, conditions.with_intervention(trials, *COLUMNS)]
        order = trials.session.rank(method="dense")
        trials = trials[order <= (sessions or np.inf)].reset_index(drop=True)
        if len(trials) > MAX_TRIALS:
            raise InputError(f"{name} has over {MAX_TRIALS:,} trials; keep fewer with --sessions")
        controls = next(iter(conditions.masks(trials).values()))
        even = trials.session % 2 == 0
        if even[controls].nunique() == 1:
            even = trials.session.isin(np.unique(trials.session[controls])[1::2])
        return cls(name, phase, trials.assign(held_out=even, counted=controls))

    @property
    def fitted(self) -> pd.DataFrame:
        return self.trials[~self.trials.held_out]

    @property
    def scored(self) -> np.ndarray:
        """Which trials count toward the score: the answered controls of held-out sessions."""
        return np.array(self.trials.held_out & self.trials.counted & (self.trials.choice != 0))

    def obstacle(self) -> str | None:
        """Why it cannot be fitted, if it cannot."""
        choices = self.fitted.choice[self.fitted.counted & (self.fitted.choice != 0)]
        if len(choices) < MIN_TRIALS:
            return f"it has {len(choices)} answered trials to fit, and a fit needs {MIN_TRIALS}"
        if min((choices == -1).sum(), (choices == 1).sum()) < MIN_TRIALS / 10:
            side, share = "right" if choices.mean() > 0 else "left", 0.5 + abs(choices.mean()) / 2
            return (
                f"it turns {side} on {share:.0%} of the trials to fit, which leaves too few other "
                "choices to tell any parameter by"
            )
        return None
