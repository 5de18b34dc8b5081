"""Applies each of the wheel's analyses to a run's mice, and averages across each group."""

import json
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mousesim.components.task import Task
from mousesim.paradigms.wheel import behaviour, decoding, history, movements, samples, training
from mousesim.paradigms.wheel.blocks import IBLBlocks
from mousesim.paradigms.wheel.dopamine import wheel_errors
from mousesim.paradigms.wheel.psychometric_fit import fit_psychometric
from mousesim.paradigms.wheel.statistics import LAGS, block_sides
from mousesim.runs.folder import Run
from mousesim.stats import conditions
from mousesim.stats.measures import Examined, Findings, Tables, by_phase, gather, long_form

NOISE = (0.0, 0.005, 0.02, 0.05, 0.2)
PAPER_NOISE = 0.02
_PSEUDO_SESSIONS = 4  # for each mouse; only their mean is used
_TRACES = 20  # drawn for each contrast
_MAX_LEVELS = 12  # more contrasts than this are not listed one by one
_BUNDLED = Path(__file__).with_name("real_mice.json")

# Each table of the report: the table of single mice that it averages, the value, and the keys.
_AVERAGES = {
    "psychometric": ("psychometric", "rightward", ["block", "contrast"]),
    "times": ("times", "median", ["block", "contrast"]),
    "mean_times": ("times", "average", ["block", "contrast"]),
    "distribution": ("distribution", "share", ["time"]),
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


def _binned(trials: pd.DataFrame) -> pd.DataFrame:
    strength = trials.contrast.abs().round(6)
    if strength.nunique() <= _MAX_LEVELS:
        return trials
    steps = np.array([0, 0.03125, 0.0625, 0.125, 0.25, 0.5, 1])
    edges = [0, *np.sqrt(steps[1:-1] * steps[2:])]
    nearest = steps[np.searchsorted(edges, strength)]
    return trials.assign(contrast=np.sign(trials.contrast) * nearest)


def _details(
    task: type[Task], trials: pd.DataFrame, everything: pd.DataFrame, naive: bool
) -> Tables:
    fits = fit_psychometric(trials).drop(columns=["trials", "fit"])
    found = {
        "psychometric": behaviour.psychometric(trials),
        "fits": long_form(fits, ["block"], "parameter"),
        "times": behaviour.response_times(trials),
        "distribution": behaviour.time_distribution(trials),
        "history": history.history_weights(trials),
        "learning": behaviour.learning_curve(everything),
    }
    if naive:
        learned = behaviour.trials_to_criterion(everything)
        learned = learned.merge(behaviour.trials_to_learn(everything))
        found["statistics"] = long_form(learned, [], "statistic")
    if conditions.COLUMN in everything:
        others = everything[everything.phase != trials.phase.iloc[0]]
        found["phases"] = by_phase(task, others, _binned)
    return found


def _wheel(recording: pd.DataFrame, trials: pd.DataFrame) -> Tables:
    traces = samples.wheel_traces(recording)
    moves = movements.movement_summary(movements.movements(traces, trials))
    paths = movements.trajectories(traces[traces.session == traces.session.max()], trials)
    kinds = paths.groupby(conditions.with_intervention(paths, "strength"))
    shown = kinds.trial.rank(method="dense") <= _TRACES
    return {
        "moves": long_form(moves, ["strength"], "measure"),
        "traces": paths[shown & (paths.time <= 2)],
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
    if "days" in own.mice:
        own.tables["days"] = training.across_days(own.mice["days"])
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

    return [_average(own) for own in gather(run, task, examine, _binned, _LIFELONG)]


def ibl_mice() -> Findings:
    """The averages that `bundle` stored."""
    stored = json.loads(_BUNDLED.read_text(encoding="utf-8"))
    tables = {key: pd.DataFrame(columns) for key, columns in stored["tables"].items()}
    return Findings("IBL mice", stored["mice"], True, "IBL mice", tables=tables)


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
