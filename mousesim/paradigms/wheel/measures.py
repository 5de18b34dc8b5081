"""Applies every analysis to a run, one mouse at a time, and averages across each group's mice."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from mousesim import analysis
from mousesim.paradigms.wheel import statistics
from mousesim.paradigms.wheel.blocks import IBLBlocks
from mousesim.paradigms.wheel.statistics import block_sides
from mousesim.runs.folder import Run
from mousesim.stats import conditions
from mousesim.stats.conditions import COLUMN
from mousesim.stats.intervals import Limits, limits_of
from mousesim.stats.trials import columns_of, judged
from mousesim.support import layout
from mousesim.support.errors import InputError
from mousesim.support.files import read_parquet

MAX_DETAILED = 100
"""Past this many mice in a group, the others count toward the statistics and τ alone."""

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
    "statistics": ("statistics", "value", ["statistic"]),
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
_LIFELONG = ("learning", "criterion", "phases")  # of the whole group, and kept with its control

_Found = dict[str, pd.DataFrame]


@dataclass
class Measures:
    """What is known of one group under one intervention.

    `tables` are across mice, and `mice` mouse by mouse.
    """

    name: str
    size: int
    real: bool
    tables: dict[str, pd.DataFrame]
    mice: dict[str, pd.DataFrame] = field(default_factory=dict)
    group: str = ""
    intervention: str = ""
    longest: float = np.inf  # of the group's responses

    def limits(self, name: str) -> Limits:
        return limits_of(name, self.longest)

    def statistic(self, name: str) -> pd.Series | None:
        """The row of one statistic, or of "tau"; None if no mouse has it."""
        table = self.tables.get("statistics", pd.DataFrame(columns=["statistic", "mean"]))
        rows = table[(table.statistic == name) & table["mean"].notna()]
        return rows.iloc[0] if len(rows) else None


def _long(table: pd.DataFrame, keys: Sequence[str], name: str) -> pd.DataFrame:
    return table.melt(
        conditions.with_intervention(table, "group", "mouse", *keys), var_name=name
    ).astype({"value": float})


def _binned(trials: pd.DataFrame) -> pd.DataFrame:
    strength = trials.contrast.abs().round(6)
    if strength.nunique() <= _MAX_LEVELS:
        return trials
    steps = np.array([0, 0.03125, 0.0625, 0.125, 0.25, 0.5, 1])
    edges = [0, *np.sqrt(steps[1:-1] * steps[2:])]
    return trials.assign(
        contrast=np.sign(trials.contrast) * steps[np.searchsorted(edges, strength)]
    )


def _details(
    trials: pd.DataFrame, everything: pd.DataFrame, naive: bool
) -> dict[str, pd.DataFrame]:
    fits = analysis.fit_psychometric(trials).drop(columns=["trials", "fit"])
    found = {
        "psychometric": analysis.psychometric(trials),
        "fits": _long(fits, ["block"], "parameter"),
        "times": analysis.response_times(trials),
        "distribution": analysis.time_distribution(trials),
        "history": analysis.history_weights(trials),
        "learning": analysis.learning_curve(everything),
    }
    if naive:
        learned = analysis.trials_to_criterion(everything).merge(
            analysis.trials_to_learn(everything)
        )
        found["criterion"] = _long(learned, [], "statistic")
    return found


def _other_phases(everything: pd.DataFrame, judged_phase: str) -> pd.DataFrame:
    """The statistics of each phase but the judged one, by intervention."""
    found = [
        _long(analysis.summary(_binned(judged(own))), [], "statistic").assign(phase=phase)
        for phase, own in everything.groupby("phase", sort=False)
        if phase != judged_phase
    ]
    return pd.concat(found) if found else pd.DataFrame()


@dataclass
class _Pool:
    """What has been found so far in one group under one intervention."""

    details: list[dict[str, pd.DataFrame]] = field(default_factory=list)
    statistics: dict[str, dict[str, float]] = field(default_factory=dict)
    switches: list[np.ndarray] = field(default_factory=list)

    def core(self, group: str) -> dict[str, pd.DataFrame]:
        wide = pd.DataFrame(self.statistics.values()).assign(
            group=group, mouse=list(self.statistics)
        )
        lags, followed, trials = np.concatenate(self.switches, axis=1)
        mice = pd.Categorical(np.repeat(wide.mouse, len(lags) // len(wide)))
        switch = pd.DataFrame(
            {
                "group": group,
                "mouse": mice,
                "lag": lags,
                "followed": followed / np.maximum(trials, 1),
                "trials": trials,
            }
        )
        return {"statistics": _long(wide, [], "statistic"), "switch": switch[trials > 0]}


def _wheel(recording: pd.DataFrame, trials: pd.DataFrame) -> dict[str, pd.DataFrame]:
    traces = analysis.wheel_traces(recording)
    moves = analysis.movement_summary(analysis.movements(traces, trials))
    paths = analysis.trajectories(traces[traces.session == traces.session.max()], trials)
    kinds = paths.groupby(conditions.with_intervention(paths, "strength"))
    shown = kinds.trial.rank(method="dense") <= _TRACES
    return {
        "moves": _long(moves, ["strength"], "measure"),
        "traces": paths[shown & (paths.time <= 2)],
    }


def _network(recording: pd.DataFrame, trials: pd.DataFrame, schedule: Any) -> list[_Found]:
    kept = conditions.with_intervention(trials, "session", "trial", "p_right")
    rows = recording.merge(trials[kept], on=["session", "trial"])
    # Weights are recorded after a trial's learning, so they are those of the next trial.
    weights, rows = np.stack(rows["policy.weights"])[:-1], rows[1:]
    return [
        {
            key: table.assign(intervention=label)
            for key, table in _decoded(rows, weights, among, schedule).items()
        }
        for label, among in conditions.masks(rows).items()
    ]


def _decoded(rows: pd.DataFrame, weights: np.ndarray, among: np.ndarray, schedule: Any) -> _Found:
    if not {-1, 1} <= set(block_sides(rows.p_right[among])):
        return {}
    who = rows[["group", "mouse"]].iloc[0].to_dict()
    sources = {"activity": np.stack(rows["policy.resting"]), "weights": weights}
    decoded = [
        analysis.decode_block(
            values,
            rows.p_right,
            rows.session,
            noise=NOISE,
            pseudo_sessions=_PSEUDO_SESSIONS,
            schedule=schedule,
            among=among,
        ).assign(source=source, **who)
        for source, values in sources.items()
    ]
    units = analysis.block_activity(sources["activity"][among], rows.p_right[among]).assign(**who)
    at_paper_noise = {
        f"decoding_{table.source[0]}": table.accuracy[table.noise == PAPER_NOISE].item()
        for table in decoded
    }
    overall = {**who, "activity_difference": analysis.overall_difference(units), **at_paper_noise}
    return {
        "decoding": pd.concat(decoded),
        "units": units,
        "network": _long(pd.DataFrame([overall]), [], "statistic"),
    }


def _schedules(run: Run) -> dict[str, IBLBlocks]:
    """The groups whose last phase has IBL's law, with its values. No plugin is run."""
    scenario, found = run.written_scenario(), {}
    for group in scenario.get("cohort", ()):
        blocks = dict(group.get("protocol", scenario["protocol"])[-1]["blocks"])
        if blocks.pop("type") == "IBLBlocks" and not any(
            isinstance(v, dict) for v in blocks.values()
        ):
            found[group["name"]] = IBLBlocks(**blocks)
    return found


def _average(own: Measures, pool: _Pool) -> Measures:
    pieces = defaultdict(list)
    for part in [pool.core(own.group), *pool.details]:
        for key, table in part.items():
            if len(table):
                pieces["statistics" if key in ("network", "criterion") else key].append(table)
    mice = {
        key: pd.concat(tables, ignore_index=True)
        for key, tables in pieces.items()
        if key not in _EXAMPLES
    }
    tables = {key: pieces[key][0] for key in _EXAMPLES if key in pieces}
    for key, (source, value, by) in _AVERAGES.items():
        if source in mice and mice[source][value].notna().any():
            means = analysis.across_mice(mice[source], value, by, own.limits)
            tables[key] = means.drop(columns="group")
    if "switch" in mice:
        tau = analysis.switch_tau(mice["switch"])
        tables["tau"] = tau.drop(columns="group")
        row = (
            tau[["tau", "low", "high"]]
            .rename(columns={"tau": "mean"})
            .assign(statistic="tau", mice=own.size)
        )
        tables["statistics"] = pd.concat([tables["statistics"], row], ignore_index=True)
    return replace(own, tables=tables, mice=mice)


def _share_out(found: _Found, pools: dict[str, _Pool]) -> None:
    """Give each of a mouse's pools the rows of its intervention. The first is its control."""
    for key, table in found.items():
        if key in _LIFELONG or COLUMN not in table:
            next(iter(pools.values())).details.append({key: table})
            continue
        for label, own in table.groupby(COLUMN):
            if label in pools:
                pools[label].details.append({key: own.drop(columns=COLUMN)})


@threadpool_limits.wrap(1)  # the matrices are small, and threads only slow them
def measure(run: Run, decode: Collection[str] | None = None) -> list[Measures]:
    """Each group of a run, under each intervention of its judged trials.

    Decoding is slow; `decode` keeps it to the groups named.
    """
    pools: dict[str, dict[str, _Pool]] = defaultdict(lambda: defaultdict(_Pool))
    longest: dict[str, float] = defaultdict(float)
    schedules, real = _schedules(run), run.info["kind"] == "imported"
    for file in run.files():
        everything = read_parquet(file)
        if not set(statistics.NEEDED) <= set(everything):
            raise InputError(f"{run.path} is not a run of the wheel task, which the report is for")
        group, trials = everything.group.iloc[0], _binned(judged(everything))
        columns, masks, found = columns_of(trials), conditions.masks(trials), {}
        own = {label: pools[group][label] for label in masks}
        for label, among in masks.items():
            own[label].statistics[trials.mouse.iloc[0]] = statistics.statistics(columns, among)
            own[label].switches.append(statistics.switch_counts(columns, among=among))
        longest[group] = max(longest[group], everything.response_time.max())
        if any(len(pool.statistics) <= MAX_DETAILED for pool in own.values()):
            found = _details(trials, everything, naive=not real)
            if COLUMN in everything:
                found["phases"] = _other_phases(everything, trials.phase.iloc[0])
        if (wheel := run.recorded_for(layout.WHEEL, file)) is not None:
            found |= _wheel(wheel, everything)
        if (errors := run.recorded_for(layout.ERRORS, file)) is not None:
            found["errors"] = analysis.wheel_errors(errors, _binned(everything))
        _share_out(found, own)
        decodes = decode is None or group in decode
        if decodes and (network := run.recorded_for(layout.NETWORK, file)) is not None:
            for decoded in _network(network, everything, schedules.get(group)):
                _share_out(decoded, own)
    groups = []
    for group, own in pools.items():
        for label in conditions.in_order(own):
            name, size = conditions.title(group, label, own), len(own[label].statistics)
            blank = Measures(name, size, real, {}, {}, group, label, longest[group] or np.inf)
            groups.append(_average(blank, own[label]))
    return groups


def comparison(against: str | Path | None) -> list[Measures]:
    """The groups of the run folder `against`, or else IBL's mice."""
    if against is not None:
        return measure(Run(against))
    stored = json.loads(_BUNDLED.read_text(encoding="utf-8"))
    tables = {key: pd.DataFrame(columns) for key, columns in stored["tables"].items()}
    return [Measures("IBL mice", stored["mice"], True, tables, group="IBL mice")]


def bundle(run: Run) -> str:
    """The text of `real_mice.json` for an imported run: averages across mice, and no trials."""
    (real,) = measure(run)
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
