"""The conditions on which a model is simulated, so that its likelihood can be learned."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mousesim.components.task import Task
from mousesim.fitting.model import Model
from mousesim.importing.replay import Replay, script
from mousesim.simulation import assembly
from mousesim.simulation.lone import LoneMouse
from mousesim.support.chance import stream
from mousesim.support.errors import InputError

MICE = 8
"""The data's conditions are judged by so many mice."""

_TRIALS, _EACH = 16_000, 4000  # in all, and from each of those mice
_NEAR, _FEW = 0.01, 0.02  # of a condition's range, and of the trials
_PROBES = 200  # trials, to see what a schedule changes


def drawn(model: Model, longest: int | None = None) -> pd.DataFrame:
    """From the scenario's own schedule, in sessions of up to its length times a power of two."""
    mouse = LoneMouse(model.settled(model.scenario([model.at_values(model.at_birth(None))])))
    task, schedule = mouse.task, mouse.schedules[model.phase]
    columns, rng = task.replayed_columns(), stream(model.spec.fit.seed, "conditions")
    lengths = [session.trials for session in mouse.plan]
    if not isinstance(schedule, Replay):
        most = max(lengths) * 2 ** np.ceil(np.log2((longest or max(lengths)) / max(lengths)))
        count = int(np.clip(1.5 * _TRIALS // most, 1, 100))
        lengths = np.ceil(np.linspace(most, most / 3, count)).astype(int).tolist()
    others = [name for name in task.declared("state") if name not in columns]
    rows, seen = [], set[tuple[str, str]]()
    assembly.call(schedule.reserve, 1)
    for session, length in enumerate(lengths, 1):
        assembly.call(schedule.start_session, rng)
        for trial in range(1, length + 1):
            assembly.call(schedule.start_trial, rng)
            assembly.call(schedule.next_trial, task, rng)
            rows.append([session, trial, *(getattr(task, name) for name in columns)])
            if len(rows) <= _PROBES:
                seen |= {(name, repr(getattr(task, name))) for name in others}
        if len(rows) > _TRIALS:
            break
    lost = [name for name in others if sum(own == name for own, _ in seen) > 1]
    if lost and type(task).replay_trial is Task.replay_trial and not model.decides:
        raise InputError(
            f"{type(task).__name__}.{lost[0]} is set before each trial, so a replay needs it. "
            "Make it a column with the role 'condition', or set it in replay_trial"
        )
    return pd.DataFrame(rows, columns=["session", "trial", *columns])


def _covers(usual: pd.Series, real: pd.Series) -> bool:
    known, wanted = np.unique(usual.to_numpy(float)), real.to_numpy(float)
    after = np.searchsorted(known, wanted).clip(0, len(known) - 1)
    gaps = np.minimum(*(np.abs(known[i] - wanted) for i in (after, (after - 1).clip(0))))
    return bool((gaps > _NEAR * np.ptp(known) + 1e-9).mean() <= _FEW)


def conditions(model: Model, mice: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The scenario's own, which serve all data alike; or these mice's, if they met others.

    Forced trials and real amounts of reward are others too.
    """
    replayed, mice = model.task.replayed_columns(), list(mice)
    task = LoneMouse(model.scenario([model.at_values(model.at_birth(None))])).task
    scripts = [script(task, own) for own in mice]
    is_scripted = any(own.forced.any() or len(own.amounts) for own in scripts)
    columns = ["session", "trial", *replayed]
    if is_scripted:
        scripted = *model.task.columns_with("choice", "outcome"), "forced", "reward"
        columns += [name for name in scripted if name in mice[0] and name not in replayed]
    tables = [own.reindex(columns=columns) for own in mice]
    lengths = np.concatenate([own.groupby("session").size() for own in tables])
    usual = drawn(model, int(np.quantile(lengths, 0.9)))
    real = pd.concat(tables)
    if real[replayed].isna().any(axis=None):
        return usual
    if not is_scripted and all(_covers(usual[name], real[name]) for name in replayed):
        return usual
    parts = [own[own.session.isin(own.session[:_EACH])] for own in tables]
    real = pd.concat(parts, keys=range(len(parts)), names=["mouse"]).reset_index("mouse")
    sessions = real.groupby(["mouse", "session"], sort=False).ngroup() + 1
    return real.assign(session=sessions)[columns].reset_index(drop=True)
