"""Fits a scenario to each mouse of a run folder, into a folder of its own."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mousesim.engine.driver import Engine, logger
from mousesim.fitting import birth, hierarchy, pool
from mousesim.fitting.baselines import DEFAULT, baseline_inputs, predict_gru
from mousesim.fitting.fitter import MIN_BORROWING
from mousesim.fitting.folder import Fit
from mousesim.fitting.jobs import Item, Job, Round
from mousesim.fitting.likelihood import NOISY, Exact, Likelihood
from mousesim.fitting.model import Model
from mousesim.fitting.simulator import Habits, Simulator
from mousesim.fitting.subjects import MIN_TRIALS, SESSION, Subject
from mousesim.fitting.survey import survey
from mousesim.fitting.twins import TWINS_SHOWN
from mousesim.importing.choosing import TaskName
from mousesim.importing.folder import as_run, copied_files, is_temporary
from mousesim.importing.mapping import Given
from mousesim.importing.replay import Replay
from mousesim.importing.sources import Data
from mousesim.runs import claims, provenance, running
from mousesim.runs.folder import Run
from mousesim.runs.tasks import describe_task
from mousesim.scenario import Overrides, Source, load_scenario
from mousesim.scenario.model import Phase
from mousesim.scenario.recipe import Recipe
from mousesim.support import files, layout
from mousesim.support.errors import InputError
from mousesim.support.notebooks import or_bar
from mousesim.support.options import EngineName, Progress

MAX_MICE = 10_000
MAX_EFFORT = 100
MAX_FOLDS = 100
_REHEARSED = 20  # trials


@dataclass
class Settings(running.Options):
    """The keywords that `fit`, `rank` and `recover` share."""

    sessions: int | None = None
    effort: float = 1.0
    engine: EngineName = "auto"
    progress: Progress | None = None
    folds: int | None = None
    by: str | None = None
    hierarchical: bool = False
    baselines: bool = True
    gru: bool = False

    def __post_init__(self) -> None:
        if self.sessions is not None and self.sessions < 1:
            raise InputError(f"--sessions must be at least 1, not {self.sessions}")
        if not 0 < self.effort <= MAX_EFFORT:
            raise InputError(f"--effort must be above 0 and at most {MAX_EFFORT}")
        if self.folds is not None and not 2 <= self.folds <= MAX_FOLDS:
            raise InputError(f"--folds must be from 2 to {MAX_FOLDS}, not {self.folds}")
        self.progress = or_bar(self.progress, "fits")
        self.by = None if self.by == "mouse" else self.by
        if self.by and self.hierarchical:
            raise InputError("--hierarchical is over mice, and cannot be used with --by")

    def trials_used(self, data: Run) -> dict[str, Any]:
        """What two fits must share for their scores to be comparable."""
        return {
            "data": files.fingerprint(data.path),
            "sessions": self.sessions,
            "folds": self.folds,
        }

    def subject(self, trials: pd.DataFrame, model: Model) -> Subject:
        if model.drifting and (self.by or self.hierarchical):
            raise InputError("a parameter that drifts cannot be fitted with --by or --hierarchical")
        folds = 0 if model.given else self.folds
        return Subject.of(trials, model.task, self.sessions, folds, self.by, model.drifting)


def open_data(data: Data, task: TaskName, mapping: Given) -> Run:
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
    for position, result in enumerate(fit.results):
        if "parameters" not in result:
            continue
        replay = {"file": file, "mouse": result["mouse"], "phase": result["phase"]}
        last = Phase.model_construct(
            name=model.phase, sessions=result["sessions"], blocks=Recipe(Replay, replay, {})
        )
        found = [
            [row["value"] for row in result["parameters"] if row["parameter"] == name]
            for name in model.names
        ]
        values = [tuple(x) if np.ptp(x) > 0 else x[0] for x in found]
        start = Path(layout.TRAINED) if ancestor else None
        if model.trains_each:
            start = Path(layout.SAVED, layout.file_name(position, ".npz"))
        group = model.fixed(result["mouse"], values, last)
        groups.append(group.model_copy(update={"size": TWINS_SHOWN, "start_from": start}))
    shared = model.fixed("", [], None)
    settings = model.spec.fit.model_copy(update={"shared_training": None})
    changes: dict[str, Any] = {"name": f"{model.spec.name[:190]}-fitted", "fit": settings}
    changes |= {"description": "A group of twins for each fitted mouse", "sample": 0}
    changes |= {"mouse": shared.mouse, "task": shared.task, "protocol": None}
    spec = model.scenario(groups).model_copy(update=changes)
    return spec.to_yaml(provenance.plugin_copies(model.spec.plugins)[0])


def fit_needs(model: Model, out: Path, mice: int) -> list[str]:
    """The files of a fit in `out`, for `claims.claim`."""
    names = [layout.RECORD, layout.SCENARIO, *provenance.plugin_copies(model.spec.plugins)[1]]
    names += [layout.FITTED, layout.SCORES, layout.PARAMETERS, layout.TWINS]
    names += [layout.LIKELIHOODS, layout.GROUPS, layout.CHECKS]
    names += [layout.CORRELATIONS, layout.POPULATION]
    names += [layout.TRAINED] if model.earlier or model.group.start_from else []
    names += claims.numbered(out, layout.SAVED, mice, ".npz") if model.earlier else []
    holders = layout.SUMMARIES, layout.PREDICTIONS, layout.LATENTS
    return names + [name for holder in holders for name in claims.numbered(out, holder, mice)]


def _exact(model: Model, subject: Subject, engine: Engine) -> Exact | str:
    """The model's exact likelihood, compiled, or why it has none."""
    if reason := Exact.obstacle(model):
        return reason
    exact = Exact(model)
    if Likelihood(exact, subject, engine).is_noisy():
        return NOISY
    if model.shared and model.free and survey(model, pool.drawn(model), engine).through:
        return f"{model.names[model.through[0]]} acts through training, which is a matter of chance"
    model.whole[:] = False
    return exact


def _learner(model: Model, subjects: Iterable[Subject], engine: Engine, settings: Settings) -> Any:
    from mousesim.fitting.learning import learner  # it brings in torch

    model.check()
    tables = [subject.trials for subject in subjects]
    found = learner(model, pool.conditions(model, tables), engine, settings.effort)
    twin = Simulator(model, Habits(state=[]), tables[0][:_REHEARSED], engine)
    twin.follow(model.values(model.start()), twin.real)  # to meet any fault with real endings now
    levelled = settings.by not in (None, SESSION) and len(model.through) == len(model.free)
    for j in (j for j in model.through if levelled or model.drifts[j]):
        raise InputError(
            f"{model.names[j]} is fitted through a twin's birth and training, so it has one value. "
            "With fit.shared_training, only a parameter that acts no other way is"
        )
    return found


def _gru(subjects: Iterable[Subject], seed: int) -> list[list[np.ndarray]]:
    """For each mouse and each of its splits. One network is trained for each fold."""
    splits = [subject.splits for subject in subjects]
    found: list[list[np.ndarray]] = [[] for _ in splits]
    for fold in range(max(map(len, splits))):
        having = [i for i, own in enumerate(splits) if fold < len(own)]
        for i, own in zip(
            having, predict_gru([splits[i][fold] for i in having], seed), strict=True
        ):
            found[i].append(own)
    return found


def _write_population(found: hierarchy.Population, model: Model, groups: Any, out: Path) -> None:
    files.write_csv(out / layout.GROUPS, found.table(model, groups))
    table = pd.DataFrame(found.correlations, columns=model.names)
    files.write_csv(
        out / layout.CORRELATIONS, table.assign(parameter=model.names)[["parameter", *table]]
    )
    plugins = provenance.plugin_copies(model.spec.plugins)[0]
    files.write(out / layout.POPULATION, found.scenario(model, groups).to_yaml(plugins))


def _finish(model: Model, data: Run, work: running.Work, fit: Fit) -> None:
    inbox = work.draft.inbox
    if ancestor := not model.trains_each and model.ancestor(work.job.engine):
        ancestor.write(inbox / layout.TRAINED, overwrite=True)
    if fit.fitted and (
        model.drifting or not fit.settings["by"]
    ):  # a scenario has one value for each parameter
        files.write(inbox / layout.FITTED, _fitted_scenario(model, fit, data, bool(ancestor)))
        for name, original in _copies(data).items():
            files.write(inbox / name, original.read_bytes())
    tables = {layout.SCORES: fit.scores, layout.PARAMETERS: fit.parameters, layout.TWINS: fit.twins}
    exact = isinstance(work.job.method, Exact)
    tables |= {layout.LIKELIHOODS: fit.likelihoods} if exact else {layout.CHECKS: fit.checks}
    for name, table in tables.items():
        files.write_csv(inbox / name, table)


def fit_model(
    model: Model,
    data: Run,
    out: Path,
    settings: Settings,
    refitted: Collection[str] | None,
    others: Sequence[Fit] | None = None,
) -> Fit:
    """The mice of the `refitted` groups, or else all, get parameters from all their sessions.

    As one of several, after the fits of `others`, it shares their baselines and may fit no mouse.
    """
    claims.holds_result(out, settings.overwrite, settings.resume)
    paths = data.files()

    def subject(position: int) -> Subject:
        return settings.subject(files.read_parquet(paths[position]), model)

    first, engine = subject(0), Engine(settings.engine)
    if model.name in (*baseline_inputs(first), *DEFAULT, "gru"):
        raise InputError(f"{model.name!r} is a baseline's name; give the scenario another")
    named, obstacles, within_sessions = [], [], False
    for trials in data.by_mouse():
        named.append(trials.group.iloc[0])
        one = settings.subject(trials, model).holding_out(False)
        if why := one.obstacle(MIN_BORROWING if settings.hierarchical else MIN_TRIALS):
            obstacles.append(f"{one.name}: {why}")
        within_sessions |= one.trials.groupby("session")["level"].nunique().max() > 1
    codes, groups = pd.factorize(pd.Series(named))
    if len(obstacles) == len(paths) and not model.given and Exact.obstacle(model):
        raise InputError("\n  ".join(["no mouse can be fitted:", *obstacles[:20]]))
    if model.retired:
        logger.warning(
            "A fit now has the mouse that a run has, so the `twin` of %s is not used. Write it as "
            "`value` to fit that mouse.",
            ", ".join(model.retired),
        )
    birth.require_given_generators(model)
    if model.drifting:
        birth.require_changeable(model, np.flatnonzero(model.drifts), False, "as it drifts")
    elif settings.by not in (None, SESSION):
        how = f"from one value of {settings.by} to another"
        birth.require_changeable(model, range(len(model.free)), within_sessions, how)
    exact = _exact(model, first, engine)
    some = map(subject, range(min(len(paths), pool.MICE)))
    learn = isinstance(exact, str) and _learner(model, some, engine, settings)
    known = next(
        (fit.path.absolute() / layout.PREDICTIONS for fit in others or () if fit.fitted), None
    )
    strong = DEFAULT if settings.baselines else ()
    job = Job(model.spec, engine, out, model, exact, settings.effort, strong, known)
    record = settings.trials_used(data) | {"effort": settings.effort, "model": model.name}
    record |= {
        "mice": data.size,
        "refit": refitted is None or sorted(refitted),
        "given": model.given,
    }
    record |= {name: getattr(settings, name) for name in ("by", "hierarchical", "baselines", "gru")}
    record["not_exact"] = exact if isinstance(exact, str) else None
    record["through"] = [model.names[j] for j in model.through]
    record |= {"by": SESSION} if model.drifting else {}
    entries = {"kind": "fit", "fit": record, "task": describe_task(model.task)}
    entries["curves"] = list(model.task.fit_curves(first.columns))
    needs = [*fit_needs(model, out, data.size), *_copies(data)]
    options = replace(settings, workers=min(settings.workers, data.size))
    with running.working(job, entries, needs, options, [data.path]) as work:
        if learn:
            job.method = learn(settings.workers)
        gru = (
            _gru(map(subject, range(len(paths))), model.spec.seed)
            if settings.gru and not model.given
            else None
        )
        populations: Any = []
        if settings.hierarchical:
            populations = hierarchy.learn(
                codes,
                settings.folds or 1,
                lambda items: work.simulate(
                    Round(**vars(job)), ((*i, subject(i[0])) for i in items)
                ),
            )
            _write_population(populations[-1], model, list(groups), work.draft.inbox)

        def load(item: tuple[int]) -> Item:
            (i,), group = item, codes[item[0]]
            refit = refitted is None or groups[group] in refitted
            return Item(
                i, subject(i), refit, gru[i] if gru else (), hierarchy.priors(populations, group)
            )

        work.do([(i,) for i in range(data.size)], layout.SUMMARIES, settings.progress, load)
        fit = Fit(work.draft.path, partial=True)
        if others is None and not fit.fitted:
            verb = "scored" if model.given else "fitted"
            raise InputError("\n  ".join([f"no mouse could be {verb}:", *fit.notes[:20]]))
        _finish(model, data, work, fit)
    return Fit(out)


def score(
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
    """Predict every session of each mouse, at the scenario's values as they are.

    It writes what `fit` does, but for parameters and baselines.
    """
    model = Model.of(load_scenario(scenario, overrides, seed=seed), group, given=True)
    if any(settings.get(name) for name in ("folds", "by", "hierarchical", "gru")):
        raise InputError("score fits nothing, so it takes no folds, by, hierarchical or gru")
    chosen = Settings(**settings)
    return fit_model(model, open_data(data, model.task, mapping), Path(out), chosen, None)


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

    The other keywords are `sessions`, `effort`, `folds`, `by`, `hierarchical`, `baselines`, `gru`,
    and those that `run` has for workers, the engine, overwriting, resuming and progress.
    """
    model = Model.of(load_scenario(scenario, overrides, seed=seed), group)
    chosen = Settings(**settings)
    return fit_model(model, open_data(data, model.task, mapping), Path(out), chosen, None)
