"""Applies each of the wheel's analyses to a run's mice, and averages across each group."""

import json
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mousesim.components.task import Task
from mousesim.paradigms.wheel import (
    behaviour,
    decoding,
    history,
    movements,
    samples,
    statistics,
    training,
)
from mousesim.paradigms.wheel.blocks import IBLBlocks
from mousesim.paradigms.wheel.dopamine import wheel_errors
from mousesim.paradigms.wheel.psychometric_fit import PARAMETERS, fit_table
from mousesim.paradigms.wheel.statistics import LAGS, Columns, block_sides
from mousesim.paradigms.wheel.trials import Mice
from mousesim.runs.folder import Run
from mousesim.runs.tasks import own_hooks
from mousesim.stats import conditions
from mousesim.stats.measures import (
    Examined,
    Findings,
    Measured,
    Tables,
    by_phase,
    gather,
    long_form,
)
from mousesim.stats.trials import MOUSE

NOISE = (0.0, 0.005, 0.02, 0.05, 0.2)
PAPER_NOISE = 0.02
_PSEUDO_SESSIONS = 4  # for each mouse; only their mean is used
_TRACES = 20  # drawn for each contrast
_MAX_LEVELS = 12  # more contrasts than this are not listed one by one
_TRAINED = 0.8  # correct on easy trials, as in IBL's criterion
_BUNDLED = Path(__file__).with_name("real_mice.json")

# Each table of the report: the table of single mice that it averages, the value, and the keys.
_AVERAGES = {
    "psychometric": ("psychometric", "rightward", ["block", "contrast"]),
    "times": ("times", "median", ["block", "contrast"]),
    "mean_times": ("times", "average", ["block", "contrast"]),
    "distribution": ("distribution", "share", ["time"]),
    "session_accuracy": ("course", "accuracy", ["trial"]),
    "session_times": ("course", "median", ["trial"]),
    "fits": ("fits", "value", ["block", "parameter"]),
    "switch": ("switch", "followed", ["lag"]),
    "history": ("history", "weight", ["outcome", "lag"]),
    "learning": ("learning", "accuracy", ["trial"]),
    "unanswered": ("learning", "no_choice", ["trial"]),
    "moves": ("moves", "value", ["measure", "strength"]),
    "errors": ("errors", "error", ["event", "block", "contrast"]),
    "decoding": ("decoding", "accuracy", ["source", "noise"]),
    "null": ("decoding", "null", ["source", "noise"]),
}
_EXAMPLES = ("traces", "units")  # from the group's first mouse that has them
_LIFELONG = ("learning", "phases", "days")  # of the whole group, and kept with its control
_DETAILS = {
    "psychometric": behaviour.choices_by_cell,
    "times": behaviour.times_by_cell,
    "distribution": behaviour.times_by_bin,
    "course": behaviour.course_by_bin,
    "history": history.weights_by_lag,
}
_LEARNED = {
    "trials_to_criterion": behaviour.until_criterion,
    "trials_to_learn": behaviour.until_learned,
}


def _bins(contrast: np.ndarray) -> np.ndarray:
    """The contrasts as they are, unless there are too many."""
    strength = np.abs(contrast).round(6)
    if np.isfinite(np.unique(strength)).sum() <= _MAX_LEVELS:
        return contrast
    steps = np.array([0, 0.03125, 0.0625, 0.125, 0.25, 0.5, 1])
    edges = [0, *np.sqrt(steps[1:-1] * steps[2:])]
    return np.asarray(np.sign(contrast) * steps[np.searchsorted(edges, strength)])


def _binned(trials: pd.DataFrame) -> pd.DataFrame:
    binned = _bins(contrast := trials["contrast"].to_numpy())
    return trials if binned is contrast else trials.assign(contrast=binned)


def _only(trials: Columns, kept: np.ndarray) -> Columns:
    return trials if kept.all() else {name: values[kept] for name, values in trials.items()}


def _shortcut(everything: Columns) -> Measured:
    """What `WheelTask`'s own `judged_trials` and `measure_mouse` give, with `_binned` between."""
    trials, phases = everything, everything["phase"].tolist()
    if phases.count(phases[0]) < len(phases):
        trials = _only(trials, trials["phase"] == conditions.judged_phase(dict.fromkeys(phases)))
    trials = _only(trials, statistics.in_block_sessions(trials))
    trials = {**trials, "contrast": _bins(trials["contrast"])}
    for label, among in conditions.masks(trials).items():
        switches = statistics.switch_counts(trials, among=among)[1:]
        yield label, statistics.statistics(trials, among), {"switches": switches}


def _details(
    task: type[Task], trials: pd.DataFrame, everything: pd.DataFrame, naive: bool
) -> Tables:
    judged, life = Mice(trials), Mice(everything)
    found = {key: judged.table(analysis) for key, analysis in _DETAILS.items()}
    if naive or everything.phase.iloc[0] == "training":
        found["learning"] = life.table(behaviour.accuracy_by_bin)
    if naive:
        ((who, columns),) = life.columns.items()
        rows = [(*who, name, float(count(columns))) for name, count in _LEARNED.items()]
        found["statistics"] = pd.DataFrame(rows, columns=[*MOUSE, "statistic", "value"])
    if conditions.COLUMN in everything:
        others = everything[everything.phase != trials.phase.iloc[0]]
        found["phases"] = by_phase(task, others, _binned)
    return found


def _wheel(recording: pd.DataFrame, trials: pd.DataFrame) -> Tables:
    traces = samples.wheel_traces(recording)
    trials = trials[trials.session.isin(traces.session.unique())]
    moves = movements.movement_summary(movements.movements(traces, trials))
    traces = traces[traces.session == traces.session.max()]
    firsts = movements.trajectories(traces[~traces.trial.duplicated()], trials)
    kinds = firsts.groupby(conditions.with_intervention(firsts, "strength"))
    shown = firsts.trial[kinds.trial.rank() <= _TRACES]
    return {
        "moves": long_form(moves, ["strength"], "measure"),
        "traces": movements.trajectories(
            traces[traces.trial.isin(shown) & (traces.time <= 2)], trials
        ),
    }


def _network(recording: pd.DataFrame, trials: pd.DataFrame, schedule: Any) -> Iterator[Tables]:
    kept = conditions.with_intervention(trials, "session", "trial", "p_right")
    rows = recording.merge(trials[kept], on=["session", "trial"])
    # Weights are recorded after a trial's learning, so they are those of the next trial.
    weights, rows = samples.learned_weights(rows)[:-1], rows[1:]
    for label, among in conditions.masks(rows).items():
        found = _decoded(rows, weights, among, schedule)
        yield {key: table.assign(intervention=label) for key, table in found.items()}


def _decoded(rows: pd.DataFrame, weights: np.ndarray, among: np.ndarray, schedule: Any) -> Tables:
    if not {-1, 1} <= set(block_sides(rows.p_right[among])):
        return {}
    who = rows[["group", "mouse"]].iloc[0].to_dict()
    sources = {"activity": np.stack(rows["policy.resting"]), "weights": weights}
    decode = partial(decoding.decode_block, noise=NOISE, pseudo_sessions=_PSEUDO_SESSIONS)
    decoded, overall = [], {}
    for source, values in sources.items():
        table = decode(values, rows.p_right, rows.session, schedule=schedule, among=among)
        decoded.append(table.assign(source=source, **who))
        overall[f"decoding_{source}"] = table.accuracy[table.noise == PAPER_NOISE].item()
    units = decoding.block_activity(sources["activity"][among], rows.p_right[among]).assign(**who)
    overall = {**who, "activity_difference": decoding.overall_difference(units), **overall}
    return {
        "decoding": pd.concat(decoded),
        "units": units,
        "statistics": long_form(pd.DataFrame([overall]), [], "statistic"),
    }


def _protocols(run: Run) -> dict[str, list[Any]]:
    """Each group's phases, as they are written. No plugin is run."""
    scenario = run.written_scenario()
    groups = scenario.get("cohort", ())
    return {group["name"]: group.get("protocol", scenario["protocol"]) for group in groups}


def _schedules(protocols: dict[str, list[Any]]) -> dict[str, IBLBlocks]:
    """The groups whose last phase has IBL's law, with its values."""
    found = {}
    for group, phases in protocols.items():
        blocks = dict(phases[-1]["blocks"])
        drawn = any(isinstance(value, dict) for value in blocks.values())
        if blocks.pop("type") == "IBLBlocks" and not drawn:
            found[group] = IBLBlocks(**blocks)
    return found


def _curricula(protocols: dict[str, list[Any]]) -> dict[str, str]:
    """The groups that begin with IBL's curriculum, and the name of that phase."""
    firsts = {group: phases[0] for group, phases in protocols.items()}
    return {k: own["name"] for k, own in firsts.items() if own["blocks"]["type"] == "IBLTraining"}


def _switch_curves(own: Findings) -> pd.DataFrame:
    """As `switch_curve` gives them."""
    counts = own.arrays["switches"]
    followed, trials = np.concatenate(list(counts.values()), axis=1)
    mice, lags = pd.Categorical(list(counts)).repeat(len(LAGS)), np.tile(LAGS, len(counts))
    curves = {"mouse": mice, "lag": lags, "followed": followed / trials.clip(1), "trials": trials}
    return pd.DataFrame({"group": own.group, **curves})[trials > 0]


def _average(own: Findings) -> Findings:
    if "switches" in own.arrays and len(curves := _switch_curves(own)):
        own.mice["switch"] = curves
        tau = own.tables["tau"] = history.switch_tau(curves).drop(columns="group")
        row = tau[["tau", "low", "high"]].rename(columns={"tau": "mean"})
        rows = [own.tables["statistics"], row.assign(statistic="tau", mice=own.size)]
        own.tables["statistics"] = pd.concat(rows, ignore_index=True)
    if "psychometric" in own.mice:
        fits = fit_table(own.mice["psychometric"])[[*MOUSE, "block", *PARAMETERS]]
        own.mice["fits"] = long_form(fits, ["block"], "parameter")
    if "days" in own.mice:
        own.tables["days"] = training.across_days(own.mice["days"])
    if own.real and (learning := own.mice.get("learning")) is not None:
        at_first = learning.groupby("mouse").accuracy.first().mean()
        if at_first >= _TRAINED:  # these are not their first trials
            del own.mice["learning"]
    for key in _EXAMPLES:
        if (table := own.mice.pop(key, None)) is not None:
            own.tables[key] = table[table.mouse == table.mouse.iloc[0]]
    for key, average in _AVERAGES.items():
        own.average(key, *average)
    return own


def measure(run: Run, task: type[Task], decode: Collection[str] | None = None) -> list[Findings]:
    """Each group of a run, under each intervention of its judged trials.

    Decoding is slow; `decode` keeps it to the groups named.
    """
    protocols = _protocols(run)
    schedules, curricula = _schedules(protocols), _curricula(protocols)

    def examine(mouse: Examined) -> Iterator[Tables]:
        file, everything, group = mouse.file, mouse.everything, mouse.judged.group.iloc[0]
        if mouse.detailed:
            yield _details(task, mouse.judged, everything, naive=run.info["kind"] != "imported")
        if mouse.detailed and group in curricula:
            yield {"days": training.training_days(everything[everything.phase == curricula[group]])}
        if (wheel := run.recorded_for(samples.WHEEL, file)) is not None:
            yield _wheel(wheel, everything)
        if (errors := run.recorded_for(samples.ERRORS, file)) is not None:
            yield {"errors": wheel_errors(errors, _binned(everything))}
        decodes = decode is None or group in decode
        if decodes and (network := run.recorded_for(samples.NETWORK, file)) is not None:
            yield from _network(network, everything, schedules.get(group))

    shortcut = None if own_hooks(task) else _shortcut
    return [_average(own) for own in gather(run, task, examine, _binned, _LIFELONG, shortcut)]


def ibl_mice() -> Findings:
    """The averages that `bundle` stored."""
    stored = json.loads(_BUNDLED.read_text(encoding="utf-8"))
    tables = {key: pd.DataFrame(columns) for key, columns in stored["tables"].items()}
    return Findings("IBL mice", stored["mice"], True, "IBL mice", tables=tables, beside=True)


def bundle(real: Findings) -> str:
    """The text of `real_mice.json` for imported mice: averages across mice, and no trials."""
    tables = {
        key: table.round(5).to_dict("list")
        for key, table in real.tables.items()
        if key not in ("learning", "unanswered")
    }
    lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(table)}" for key, table in tables.items())
    credit = (
        "Computed from data of The International Brain Laboratory et al. (2021), eLife 10:e63711"
    )
    return f'{{"credit": "{credit}",\n "mice": {real.size},\n "tables": {{\n{lines}\n}}}}\n'
