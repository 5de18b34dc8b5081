"""From what any source gives to the standard trials table, checked, with notes on what it found."""

import itertools
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from mousesim.components.task import RealMouse
from mousesim.paradigms.wheel.samples import WHEEL
from mousesim.support.errors import InputError

MAX_DISAGREEMENT = 0.02
"""The share of answered trials whose reward may contradict their choice and side."""

THRESHOLD_RADIANS = 8.75 / 31
"""IBL's wheel, of radius 31 mm, must turn 8.75 mm to make a choice."""

COLUMNS = [
    *("phase", "session", "trial", "p_right", "side", "contrast"),
    *("choice", "correct", "response_time", "reward", "n_ticks", "logged_p_right", "side_known"),
]


@dataclass
class Source:
    """Trials of one mouse from one file or folder.

    `trials` has `session`, `trial`, `p_right`, `side` (0 if unknown), `strength`, `choice`,
    `correct` and `response_time`. Sources of one mouse are joined in the order of `when`.
    """

    mouse: str
    path: Path
    trials: pd.DataFrame
    when: tuple[str, ...] = ()
    from_ibl: bool = True  # whose rig also logs probabilities that are not blocks
    sides_are_named: bool = False  # so if the rewards contradict the choices, they are reversed
    wheel: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)


def _check_sign(source: Source) -> None:
    trials = source.trials
    judged = trials[(trials.choice != 0) & (trials.side != 0)]
    against = int(((judged.choice == judged.side) != judged.correct).sum())
    if len(judged) and against >= (1 - MAX_DISAGREEMENT) * len(judged):
        if not source.sides_are_named:
            raise InputError(
                f"{source.path}: the rewards show that left and right are reversed in the choices "
                "or in the stimuli. Say which values mean left and right, with --mapping"
            )
        source.notes.append(
            "the rewards show that the choices' signs are reversed; they were put right"
        )
        source.trials, against = trials.assign(choice=-trials.choice), len(judged) - against
    against += int((trials.correct & (trials.choice == 0)).sum())
    if against > MAX_DISAGREEMENT * len(trials):
        raise InputError(
            f"{source.path}: in {against} of {len(trials)} trials the reward does not follow from "
            "the choice and the side; check how they are coded"
        )
    if against:
        source.notes.append(f"in {against} trials the reward does not follow from choice and side")


def _has_ibl_blocks(p_right: pd.Series) -> bool:
    """Whether a session has 80/20 blocks, not the probabilities with which training fights bias."""
    biased = p_right != 0.5
    if not biased.any() or not p_right.isin([0.2, 0.5, 0.8]).all():
        return False
    lengths = p_right[biased].groupby((p_right != p_right.shift()).cumsum()).size()
    return bool(biased.is_monotonic_increasing or lengths.median() >= 10)


def _standardise(source: Source) -> pd.DataFrame:
    _check_sign(source)
    trials = source.trials.sort_values(["session", "trial"], kind="stable")
    if (twice := trials.duplicated(["session", "trial"])).any():
        session, trial = trials.loc[twice, ["session", "trial"]].iloc[0]
        raise InputError(f"{source.path}: session {session} has trial {trial} twice")
    logged = trials.p_right.round(6)
    test = _has_ibl_blocks if source.from_ibl else lambda p: bool((p.dropna() != 0.5).any())
    blocks = logged.groupby(trials.session).transform(test).astype(bool)
    p_right = logged.where(blocks, 0.5).fillna(0.5)
    # An answered trial's reward tells its side. Otherwise the table, which has no way to leave
    # a side out, gets the likelier one, and `side_known` marks it.
    side = trials.side.where(trials.side != 0, trials.choice * np.where(trials.correct, 1, -1))
    filled = side.where(side != 0, np.where(p_right > 0.5, 1, -1)).astype(int)
    return trials.assign(
        phase=np.where(blocks, "test", "training"),
        p_right=p_right,
        logged_p_right=logged,
        side=filled,
        side_known=side != 0,
        contrast=filled * trials.strength.round(6) + 0.0,
        correct=trials.correct & (trials.choice != 0),
        reward=np.nan,
        n_ticks=np.nan,
    )


def assemble(name: str, sources: list[Source]) -> RealMouse:
    """One mouse from all its sources."""
    sources = sorted(sources, key=lambda source: source.when)
    for earlier, later in itertools.pairwise(sources):
        if not earlier.when or earlier.when == later.when:
            raise InputError(
                f"{earlier.path} and {later.path} both hold mouse {name!r}, and their sessions "
                "cannot be put in order; join them, rename one or import them apart"
            )
    tables, wheels = [], []
    for number, source in enumerate(sources, 1):
        table = _standardise(source)
        tables.append(table.assign(session=number) if source.when else table)
        if source.wheel is not None:
            wheels.append(source.wheel.assign(session=number))
    trials = pd.concat(tables, ignore_index=True)[COLUMNS]
    notes = list(dict.fromkeys(note for source in sources for note in source.notes))
    counts = {
        "trials have no response time, or one that is not positive": ~(trials.response_time > 0),
        "unanswered trials at zero contrast have no side; see side_known": ~trials.side_known,
        "trials log a probability that is no block; their p_right is 0.5": (
            trials.logged_p_right != trials.p_right
        ),
    }
    notes += [f"{found.sum():,} {what}" for what, found in counts.items() if found.any()]
    recordings = {WHEEL: pd.concat(wheels, ignore_index=True)} if wheels else {}
    return RealMouse(name, trials, notes, recordings)
