"""Ranks models by how well they predict held-out sessions."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from mousesim.fitting.comparison import by_mouse, selection, with_times
from mousesim.fitting.fits import Settings, fit_model, fit_needs, open_data
from mousesim.fitting.folder import Fit, is_fit
from mousesim.fitting.model import Model
from mousesim.fitting.shared_trials import shared_likelihoods, shared_scores
from mousesim.fitting.subjects import SESSION
from mousesim.importing.mapping import Given
from mousesim.importing.sources import Data
from mousesim.runs import claims, provenance, writing
from mousesim.runs.folder import Run
from mousesim.runs.running import part_of
from mousesim.scenario import Overrides, Source, load_scenario
from mousesim.support import files, layout
from mousesim.support.errors import InputError
from mousesim.support.notebooks import Result

MAX_MODELS = 20
_TABLES = [layout.RANKING, layout.SELECTION, layout.LIKELIHOODS]


def names_of(models: Sequence[Model | Fit]) -> list[str]:
    return [model.name if isinstance(model, Model) else model.model for model in models]


def require_distinct(names: list[str]) -> None:
    if not 1 <= len(names) <= MAX_MODELS:
        raise InputError(f"give 1 to {MAX_MODELS} scenarios, not {len(names)}")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} scenarios are called {name!r}; give each its own 'name'")


@contextlib.contextmanager
def study(
    out: Path,
    record: dict[str, Any],
    models: Sequence[Model | Fit],
    needs: list[str],
    inputs: list[Path],
    settings: Settings,
) -> Iterator[claims.Draft]:
    """Hold a folder of several fits, and mark it complete if the block succeeds."""

    def require_same(begun: Path) -> None:
        before = files.read_record(begun)
        if changed := [key for key in record if before.get(key, record[key]) != record[key]]:
            raise InputError(f"{out} cannot be resumed: it was started with other {changed[0]}")

    for model, part in zip(models, layout.model_folders(names_of(models)), strict=True):
        if isinstance(model, Fit):
            inputs = [*inputs, model.path]
        else:
            inputs = inputs + provenance.inputs(model.spec)
            needs = needs + [f"{part}/{n}" for n in fit_needs(model, out / part, record["mice"])]
    needs, overwrite, resume = [*needs, layout.SCORES], settings.overwrite, settings.resume
    with claims.claim(out, needs, inputs, overwrite, resume, require_same) as draft:
        writing.write_record(draft, record | {"complete": False})
        yield draft
        writing.write_record(draft, record | {"complete": True})


def in_place(fits: Sequence[Fit]) -> list[Fit]:
    """The fits of a study that has ended, where they now are."""
    return [Fit(claims.destination(fit.path)) for fit in fits]


def fit_each(
    models: Sequence[Model | Fit], data: Run, out: Path, settings: Settings, refit_own: bool
) -> list[Fit]:
    """Each into `out/models/NAME`. With `refit_own`, each refits the group of its name."""
    fits, made, done = [], list[Fit](), 0
    total = data.size * sum(isinstance(model, Model) for model in models)
    for model, part in zip(models, layout.model_folders(names_of(models)), strict=True):
        if isinstance(model, Model):
            progress = part_of(settings.progress, done, total)
            own = dataclasses.replace(settings, overwrite=False, resume=True, progress=progress)
            refitted = [model.name] * refit_own
            made.append(model := fit_model(model, data, out / part, own, refitted, made))
            done += data.size
        fits.append(model)
    return fits


@dataclasses.dataclass
class Ranking(Result):
    """`table` compares the models' means across mice, and `selection` asks which is commonest."""

    _plots = "mousesim.report.notebook_fits:RankingPlots"

    path: Path
    fits: list[Fit]
    scores: pd.DataFrame
    table: pd.DataFrame
    selection: pd.DataFrame
    notes: list[str] = dataclasses.field(default_factory=list)


def _name_of(data: Data) -> str:
    source = data.path if isinstance(data, Run) else data
    return Path(source).absolute().name if isinstance(source, str | Path) else "a table"


def rank(
    scenarios: Sequence[Source],
    data: Data,
    out: str | Path,
    *,
    mapping: Given = None,
    overrides: Overrides | None = None,
    seed: int | None = None,
    **settings: Any,
) -> Ranking:
    """Fit each scenario, and rank them on held-out sessions. A finished fit will do too."""
    path, chosen = Path(out), Settings(**settings)
    models: list[Model | Fit] = [
        Fit(source)
        if isinstance(source, str | Path) and is_fit(Path(source))
        else Model.of(load_scenario(source, overrides, seed=seed))
        for source in ([scenarios] if isinstance(scenarios, str | Path) else scenarios)
    ]
    require_distinct(names := names_of(models))
    tasks = [model.task for model in models if isinstance(model, Model)]
    recorded = (m.run.info.get("task", {}).get("built_in") for m in models if isinstance(m, Fit))
    run = open_data(data, tasks[0] if tasks else next(recorded), mapping)
    used = chosen.trials_used(run)
    for fit in (model for model in models if isinstance(model, Fit)):
        keys = used.keys() - ({"folds"} if fit.settings.get("given") else set())
        if any(fit.settings.get(key) != used[key] for key in keys):
            raise InputError(
                f"{fit.path} was fitted to other data, or with other --sessions or --folds"
            )
    if chosen.by == SESSION:
        raise InputError("a fit by session has nothing to hold out, so nothing can be ranked")
    for model in {model.task: model for model in models if isinstance(model, Model)}.values():
        if not any(chosen.subject(own, model).splits for own in run.by_mouse()):
            raise InputError("no mouse has trials to hold out, so nothing can be ranked")
    record = {"kind": "ranking", "mice": run.size, "models": names, **used}
    record["data_name"] = _name_of(data)
    with study(path, record, models, _TABLES, [run.path], chosen) as draft:
        fits = fit_each(models, run, draft.path, chosen, refit_own=False)
        scores, remarks = shared_scores(fits)
        if scores.empty or by_mouse(scores).empty:
            notes = [f"{fit.model}: {note}" for fit in fits for note in fit.notes]
            raise InputError(
                "\n  ".join(["no mouse has trials that every model scored:", *notes[:20]])
            )
        files.write_csv(draft.inbox / layout.SELECTION, commonest := selection(scores, names))
        files.write_csv(draft.inbox / layout.LIKELIHOODS, shared_likelihoods(fits))
        files.write_csv(draft.inbox / layout.SCORES, scores)
        files.write_csv(draft.inbox / layout.RANKING, table := with_times(scores))
    remarks = [f"The data are {record['data_name']}.", *remarks]
    return Ranking(path, in_place(fits), scores, table, commonest, remarks)
