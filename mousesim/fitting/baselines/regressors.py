"""What the strong baselines know on each trial: its stimulus, and the session so far."""

import dataclasses
import functools

import numpy as np

from mousesim.fitting.subjects import Subject
from mousesim.numerics.history import trace

_LIFETIMES = (0, 1, 2, 4, 16, 64)  # trials; 0 is the last trial alone
_EVENT_LIFETIMES = (0, 2, 8)


def stimuli(subject: Subject) -> list[np.ndarray]:
    """The inputs of the task's first baseline."""
    return next(iter(subject.task.fit_baselines(subject.columns).values()), [])


def rewarded(subject: Subject) -> np.ndarray:
    return np.asarray(subject.columns[subject.task.columns_with("outcome")[0]] > 0)


def events(subject: Subject) -> list[np.ndarray]:
    """What else followed each choice, as ±1 for a side: two-step's `second`, and its `common`.

    These are the task's columns that have no role and do not set up a trial. Yes is the side of the
    choice, and no the other. One that holds anything else in the sessions to fit gives 0.
    """
    task, found = subject.task, []
    for name in task.columns:
        if name not in (*task.roles, *task.replayed_columns()):
            values = subject.columns.get(name, 0 * subject.choices)
            seen = set(values[subject.fitted].tolist())
            signs = (values == 1).astype(float) - (values == -1)
            sided = signs * (seen - {0} == {-1, 1})
            found.append((2 * signs - 1) * subject.choices if seen == {0, 1} else sided)
    return found


def history(subject: Subject) -> list[np.ndarray]:
    """Fading means of the choices and the events that were rewarded, and of the others."""
    trials, choices, won = subject.columns, subject.choices, rewarded(subject)
    found = [trace(choices * kind, trials, life) for kind in (won, ~won) for life in _LIFETIMES]
    for sides in events(subject):
        found += [trace(sides * k, trials, life) for k in (won, ~won) for life in _EVENT_LIFETIMES]
    return found


def products(subject: Subject) -> list[np.ndarray]:
    """The last choice, and the stimulus, times how often it has lately won and switched."""
    trials, choices, won = subject.columns, subject.choices, rewarded(subject)
    last = [trace(choices * kind, trials, 0) for kind in (won, ~won)]
    wins, switches = 2.0 * won - 1, 2.0 * (choices * sum(last) < 0)
    rates = [trace(wins, trials, life) for life in (2, 16)]
    rates += [trace(switches, trials, life) for life in (4, 32)]
    found = [choice * rate for choice in last for rate in rates]
    return found + [x * trace(wins, trials, life) for x in stimuli(subject) for life in (0, 8, 64)]


@dataclasses.dataclass
class Design:
    """One mouse's trials as numbers."""

    inputs: np.ndarray  # trials × (1, the stimuli, the history)
    stimuli: int  # how many there are
    choices: np.ndarray  # 0 where there is none, or it does not count
    first: np.ndarray  # of its session
    held_out: np.ndarray

    @classmethod
    def of(cls, subject: Subject) -> "Design":
        seen, sessions = stimuli(subject), subject.columns["session"]
        return cls(
            np.column_stack([np.ones(len(sessions)), *seen, *history(subject), *products(subject)]),
            len(seen),
            subject.signs,
            np.diff(sessions, prepend=sessions[:1] - 1) != 0,
            subject.held_out,
        )

    @functools.cached_property
    def fitted(self) -> "Design":
        """For a model that starts each session afresh: without the choices that are held out."""
        choices = np.where(self.held_out, 0.0, self.choices)
        session = np.cumsum(self.first)
        kept = np.isin(session, session[~self.held_out])
        return Design(
            self.inputs[kept], self.stimuli, choices[kept], self.first[kept], self.held_out[kept]
        )
