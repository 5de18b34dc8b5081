"""Simulates mice with known models and parameters, and fits them back."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

from mousesim.engine.driver import Engine
from mousesim.fitting import pool
from mousesim.fitting.comparison import TIE, winners
from mousesim.fitting.fits import MAX_MICE, Settings
from mousesim.fitting.folder import Fit
from mousesim.fitting.model import Model
from mousesim.fitting.ranking import fit_each, in_place, require_distinct, study
from mousesim.fitting.shared_trials import shared_scores
from mousesim.fitting.subjects import MAX_TRIALS, MIN_TRIALS
from mousesim.fitting.survey import survey
from mousesim.runs import claims, writing
from mousesim.runs.folder import Run
from mousesim.runs.tasks import describe_task
from mousesim.scenario import Overrides, Source, load_scenario
from mousesim.simulation import assembly
from mousesim.simulation.lone import LoneMouse
from mousesim.support import files, layout
from mousesim.support.cache import digest
from mousesim.support.chance import stream
from mousesim.support.errors import InputError

MARGIN = 0.1
"""True values leave out this share of a parameter's range at each end."""

_BIC_TIE = 0.001
_SESSION = 750  # trials, at most
UNSCORED, TIED = "(not scored)", "(a tie)"


def _best(wide: pd.DataFrame, tie: float) -> pd.Series:
    """The highest model in each mouse, unless there is a tie."""
    best = winners(wide, tie)
    return best.idxmax(axis=1).where(best.sum(axis=1) == 1, TIED)


@dataclasses.dataclass
class Recovery:
    """`parameters` has a row for each mouse and parameter, and `confusion` for each true model."""

    path: Path
    fits: list[Fit]
    parameters: pd.DataFrame
    confusion: pd.DataFrame
    scores: pd.DataFrame

    def correlations(self) -> pd.DataFrame:
        """Pearson's `r` on each parameter's own scale, and how often the interval held."""
        rows = []
        for (model, name), own in self.parameters.groupby(["model", "parameter"], sort=False):
            own = own.dropna(subset="value")
            pair = np.log(own[["true", "value"]]) if own.log_scale.any() else own[["true", "value"]]
            covered = own["true"].between(own.low, own.high).mean()
            found = {"r": pair.corr().iloc[0, 1], "covered": covered, "mice": own.mouse.nunique()}
            rows.append({"model": model, "parameter": name, **found})
        return pd.DataFrame(rows)

    def inseparable(self) -> pd.DataFrame:
        """For each true model that wins under 90% of its mice: each `rival` that wins or ties.

        `margin` is the rival's mean lead in the mice in which it wins, in held-out bits a trial.
        """
        wide = self.scores.pivot(index="mouse", columns="model", values="held_out_bits")
        wide, rows = wide.reindex(columns=self.confusion.index).dropna(), []
        for model, counts in self.confusion.iterrows():
            own = wide[wide.index.isin(self.parameters.mouse[self.parameters.model == model])]
            for rival, is_best in winners(own, TIE).items():
                won = own[is_best]
                if rival != model and len(won) and counts[model] < 0.9 * counts.sum():
                    rows.append((model, rival, len(won), (won[rival] - won[model]).mean()))
        return pd.DataFrame(rows, columns=["model", "rival", "wins", "margin"])

    def wins_by_bic(self) -> pd.Series:
        """The share of each model's mice in which it has the lowest BIC, if all fits are exact."""
        tables = [fit.likelihoods for fit in self.fits]
        if any(table.empty for table in tables):
            return pd.Series()
        wide = pd.concat(tables).pivot(index="mouse", columns="model", values="bic")
        best = _best(-wide, _BIC_TIE)
        mice = self.parameters.drop_duplicates("mouse")
        return (mice.mouse.map(best) == mice.model).groupby(mice.model).mean()


def _simulate(
    models: list[Model], mice: int, trials: int, draft: claims.Draft, engine: Engine
) -> Any:
    """Write a run folder of mice, a group for each model, and return their true values."""
    sessions = 2 * -(-trials // (2 * _SESSION))
    who: list[dict[str, str]] = []
    truths = []
    for model in models:
        length = {"sessions": sessions, "trials": -(-trials // sessions)}
        rng = stream(model.spec.seed, model.name, "recovery")
        shares = qmc.LatinHypercube(len(model.free), seed=rng).random(mice)
        for number, point in enumerate(MARGIN + (1 - 2 * MARGIN) * shares, 1):
            steps = rng.normal(0, model.drifts, (sessions - 1, len(point)))
            walk = np.cumsum([point, *steps[: sessions * model.drifting]], 0)
            values, name = [*map(model.values, walk)], assembly.mouse_name(model.name, number)
            own = [x if len(set(x)) > 1 else x[0] for x in zip(*values, strict=True)]
            spec = model.scenario([model.at_values(own, model.name, **length)])
            table = model.born(LoneMouse, spec, engine, number, values[0]).run().trials
            file = draft.inbox / layout.TRIALS / layout.file_name(len(who))
            files.write(file, table.to_parquet())
            who.append({"mouse": name, "group": model.name})
            for (session, j), value in np.ndenumerate(values):
                level, scale = (
                    str(session + 1) * model.drifting,
                    [*model.free.values()][j].logarithmic,
                )
                truths.append((model.name, name, level, model.names[j], value, scale))
    files.write(draft.inbox / layout.MICE, pd.DataFrame(who).to_parquet())
    record = {"complete": True, "kind": "simulated", "name": "synthetic", "mice": len(who)}
    writing.write_record(draft, record | {"task": describe_task(models[0].task)})
    return pd.DataFrame(
        truths, columns=["model", "mouse", "level", "parameter", "true", "log_scale"]
    )


def _confusion(scores: pd.DataFrame, mice: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    wide = scores.pivot(index="mouse", columns="model", values="held_out_bits")
    best = _best(wide.reindex(columns=names).dropna(), TIE)
    counts = pd.crosstab(mice.group, mice.mouse.map(best).fillna(UNSCORED))
    columns = names + [name for name in (TIED, UNSCORED) if name in counts]
    counts = counts.reindex(index=names, columns=columns, fill_value=0)
    return counts.rename_axis(index="true_model", columns=None)


def recover(
    scenarios: Sequence[Source],
    out: str | Path,
    *,
    mice: int = 20,
    trials: int = 10_000,
    overrides: Overrides | None = None,
    seed: int | None = None,
    **settings: Any,
) -> Recovery:
    """Simulate `mice` from each scenario, and fit every scenario to all of them."""
    settings.setdefault("baselines", False)
    path, chosen = Path(out), Settings(**settings)
    sources = [scenarios] if isinstance(scenarios, str | Path) else scenarios
    models = [Model.of(load_scenario(source, overrides, seed=seed)) for source in sources]
    require_distinct(names := [model.name for model in models])
    if len({model.task.columns for model in models}) > 1:
        raise InputError("the scenarios' tasks must have the same columns")
    if not 3 <= mice <= MAX_MICE // len(models):
        raise InputError(f"--mice must be from 3 to {MAX_MICE // len(models):,}, not {mice}")
    if not 2 * MIN_TRIALS <= trials <= MAX_TRIALS // 2:
        raise InputError(f"--trials must be from {2 * MIN_TRIALS} to {MAX_TRIALS // 2:,}")
    for model in (model for model in models if model.earlier):  # which act through training?
        survey(model, pool.drawn(model), Engine(chosen.engine))
    size = mice * len(models)
    record = {"kind": "recovery", "mice": size, "models": names, "trials": trials}
    record["scenarios"] = [digest(model.spec.to_yaml()) for model in models]
    synthetic = [layout.MICE, *claims.numbered(path / layout.SYNTHETIC, layout.TRIALS, size)]
    needs = [layout.RECOVERY, layout.CONFUSION, *(f"{layout.SYNTHETIC}/{n}" for n in synthetic)]
    with study(path, record, models, needs, [], chosen) as draft:
        folder = draft.path / layout.SYNTHETIC
        with claims.claim(folder, synthetic, overwrite=True) as simulated:
            truths = _simulate(models, mice, trials, simulated, Engine(chosen.engine))
        data = Run(folder)
        fits = fit_each(models, data, draft.path, chosen, refit_own=True)
        found = pd.concat([fit.parameters.assign(model=fit.model) for fit in fits])
        found["level"] = found.level.fillna("") if "level" in found else ""
        parameters = truths.merge(found, how="left", on=["model", "mouse", "level", "parameter"])
        parameters = parameters.drop(columns=["level"] * (not parameters.level.any()))
        scores = shared_scores(fits)[0]
        confusion = _confusion(scores, data.mice, names)
        files.write_csv(draft.inbox / layout.RECOVERY, parameters)
        files.write_csv(draft.inbox / layout.CONFUSION, confusion.reset_index())
        files.write_csv(draft.inbox / layout.SCORES, scores)
    return Recovery(path, in_place(fits), parameters, confusion, scores)
