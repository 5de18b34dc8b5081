"""Fits a scenario to each mouse of a run folder, into a folder of its own."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from mousesim.components.task import Task
from mousesim.engine.driver import Engine, EngineName
from mousesim.fitting.baselines import baseline_inputs
from mousesim.fitting.fitter import TWINS_SHOWN, Fitter, fit_mouse
from mousesim.fitting.folder import Fit
from mousesim.fitting.model import Model
from mousesim.fitting.prediction import Follower
from mousesim.fitting.subjects import Subject
from mousesim.fitting.twins import Twin
from mousesim.importing.folder import as_run, copied_files, is_temporary
from mousesim.importing.mapping import Given
from mousesim.importing.replay import Replay
from mousesim.importing.sources import Data
from mousesim.runs import claims, provenance, running
from mousesim.runs.folder import Run
from mousesim.runs.running import Finished, Progress
from mousesim.runs.tasks import describe_task
from mousesim.scenario import Overrides, Scenario, Source, load_scenario
from mousesim.scenario.model import Fitting, Phase
from mousesim.scenario.recipe import Recipe
from mousesim.support import files, layout
from mousesim.support.errors import InputError

MAX_MICE = 10_000
MAX_EFFORT = 100
_REHEARSED = 20  # trials


@dataclass
class _Job:
    scenario: Scenario
    engine: Engine
    out: Path
    model: Model
    effort: float
    on_progress: Callable[[float], None] | None = None

    @threadpool_limits.wrap(1)  # the matrices are small, and threads only slow them
    def __call__(self, item: tuple[int, Subject, bool]) -> Finished:
        position, subject, refit = item
        fitter = Fitter(self.model, subject, self.engine, self.effort, self.on_progress)
        result, predictions = fit_mouse(fitter, refit)
        name = layout.file_name(position)
        if predictions is not None:
            files.write(self.out / layout.PREDICTIONS / name, predictions.to_parquet(index=False))
        with files.replacing(self.out / layout.SUMMARIES / name) as partial:
            pq.write_table(pa.Table.from_pylist([result]), partial)
        slow = self.engine.name == "python" or self.engine.fallbacks
        return Finished({"python" if slow else "compiled"}, self.engine.fallbacks)


@dataclass
class Settings(running.Options):
    """The keywords that `fit`, `rank` and `recover` share."""

    sessions: int | None = None
    effort: float = 1.0
    engine: EngineName = "auto"
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.sessions is not None and self.sessions < 1:
            raise InputError(f"--sessions must be at least 1, not {self.sessions}")
        if not 0 < self.effort <= MAX_EFFORT:
            raise InputError(f"--effort must be above 0 and at most {MAX_EFFORT}")

    def trials_used(self, data: Run) -> dict[str, Any]:
        """What two fits must share for their scores to be comparable."""
        return {"data": files.fingerprint(data.path), "sessions": self.sessions}


def open_data(data: Data, task: type[Task] | None, mapping: Given) -> Run:
    run = as_run(data, task, mapping)
    if run.size > MAX_MICE:
        raise InputError(f"the data have {run.size:,} mice, and a fit takes at most {MAX_MICE:,}")
    return run


def _copies(data: Run) -> dict[str, Path]:
    """A fit keeps the trials that would otherwise be gone, for `fitted.yaml` to replay."""
    names = copied_files(data) if is_temporary(data) else ()
    return {f"{layout.DATA}/{name}": data.path / name for name in names}


def _fitted_scenario(model: Model, fit: Fit, data: Run, ancestor: bool) -> str:
    source = fit.path / layout.DATA if is_temporary(data) else data.path
    ends = (claims.destination(path.resolve()) for path in (source, fit.path))
    file, groups = Path(os.path.relpath(*ends)), []
    for result in fit.fitted:
        replay = {"file": file, "mouse": result["mouse"], "phase": result["phase"]}
        last = Phase.model_construct(
            name=model.phase, sessions=result["sessions"], blocks=Recipe(Replay, replay, {})
        )
        values = {row["parameter"]: row["value"] for row in result["parameters"]}
        group = model.fixed(result["mouse"], [values[name] for name in model.names], last)
        start = Path(layout.TRAINED) if ancestor else None
        groups.append(group.model_copy(update={"size": TWINS_SHOWN, "start_from": start}))
    shared = model.fixed("", [], None)
    changes: dict[str, Any] = {"name": f"{model.spec.name[:190]}-fitted", "fit": Fitting()}
    changes |= {"description": "A group of twins for each fitted mouse", "sample": 0}
    changes |= {"mouse": shared.mouse, "task": shared.task, "protocol": None}
    spec = model.scenario(groups).model_copy(update=changes)
    return spec.to_yaml(provenance.plugin_copies(model.spec.plugins)[0])


def fit_needs(model: Model, out: Path, mice: int) -> list[str]:
    """The files of a fit in `out`, for `claims.claim`."""
    names = [layout.RECORD, layout.SCENARIO, *provenance.plugin_copies(model.spec.plugins)[1]]
    names += [layout.FITTED, layout.SCORES, layout.PARAMETERS, layout.TWINS]
    names += [layout.TRAINED] if model.shared or model.group.start_from else []
    holders = layout.SUMMARIES, layout.PREDICTIONS
    return names + [name for holder in holders for name in claims.numbered(out, holder, mice)]


def fit_model(
    model: Model, data: Run, out: Path, settings: Settings, refitted: Collection[str] | None
) -> Fit:
    """The mice of the `refitted` groups, or else all, get parameters from all their sessions."""
    claims.holds_result(out, settings.overwrite, settings.resume)
    subjects, items = [], []
    for i, own in enumerate(data.by_mouse()):
        subjects.append(Subject.of(own, model.task, settings.sessions))
        items.append((i, subjects[i], refitted is None or own.group.iloc[0] in refitted))
    if model.name in baseline_inputs(subjects[0]):
        raise InputError(f"{model.name!r} is a baseline's name; give the scenario another")
    if all(subject.obstacle() for subject in subjects):
        reasons = [f"{subject.name}: {subject.obstacle()}" for subject in subjects[:20]]
        raise InputError("\n  ".join(["no mouse can be fitted:", *reasons]))
    job = _Job(model.spec, Engine(settings.engine), out, model, settings.effort)
    model.check(trials := subjects[0].trials[:_REHEARSED])
    spec = model.of_twins("twin", model.start(), trials)  # to compile, and to meet any fault now
    model.born(Twin, spec, job.engine).simulate()
    model.born(Follower, spec, job.engine).count(trials.held_out)
    curves = list(model.task.fit_curves(subjects[0].columns))
    record = settings.trials_used(data) | {"effort": settings.effort, "model": model.name}
    record |= {"mice": data.size, "refit": refitted is None or sorted(refitted)}
    entries = {"kind": "fit", "fit": record, "task": describe_task(model.task), "curves": curves}
    needs = [*fit_needs(model, out, data.size), *_copies(data)]
    options = replace(settings, workers=min(settings.workers, data.size))
    with running.working(job, entries, needs, options, [data.path]) as work:
        work.do(items, layout.SUMMARIES, settings.progress)
        fit, inbox = Fit(work.draft.path, partial=True), work.draft.inbox
        if not fit.fitted:
            raise InputError("\n  ".join(["no mouse could be fitted:", *fit.notes[:20]]))
        if ancestor := model.ancestor(job.engine):
            ancestor.write(inbox / layout.TRAINED, overwrite=True)
        files.write(inbox / layout.FITTED, _fitted_scenario(model, fit, data, bool(ancestor)))
        for name, original in _copies(data).items():
            files.write(inbox / name, original.read_bytes())
        files.write_csv(inbox / layout.SCORES, fit.scores)
        files.write_csv(inbox / layout.PARAMETERS, fit.parameters)
        files.write_csv(inbox / layout.TWINS, fit.twins)
    return Fit(out)


def fit(
    scenario: Source,
    data: Data,
    out: str | Path,
    *,
    mapping: Given = None,
    group: str | None = None,
    overrides: Overrides | None = None,
    seed: int | None = None,
    **settings: Any,
) -> Fit:
    """Fit a scenario's free parameters to each mouse of a run folder, a file or a table.

    The other keywords are `sessions`, `effort`, and those that `run` has for workers, the engine,
    overwriting, resuming and progress.
    """
    model = Model.of(load_scenario(scenario, overrides, seed=seed), group)
    chosen = Settings(**settings)
    return fit_model(model, open_data(data, model.task, mapping), Path(out), chosen, None)
