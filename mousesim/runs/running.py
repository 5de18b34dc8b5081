"""Runs a scenario into a folder, a mouse at a time."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mousesim.engine.driver import Engine
from mousesim.runs import claims, cluster, provenance, writing
from mousesim.runs.checking import check
from mousesim.runs.folder import Run
from mousesim.runs.samples import sample_names, sample_recordings
from mousesim.runs.tasks import describe_task
from mousesim.runs.workers import Map, pool
from mousesim.scenario import Overrides, Scenario, Source, load_scenario
from mousesim.simulation.lone import LoneMouse
from mousesim.support import files, layout
from mousesim.support.columns import as_parquet
from mousesim.support.errors import InputError, MousesimError
from mousesim.support.lazy import pq
from mousesim.support.notebooks import or_bar
from mousesim.support.options import EngineName, Progress


def part_of(progress: Progress | None, before: int, total: int) -> Progress | None:
    """For a part of a larger job, which begins when `before` of its `total` are done."""
    return progress and (lambda done, _: progress(before + done, total))


@dataclass
class Options:
    """Where a job runs, and what becomes of an earlier result in its folder."""

    workers: int = 1
    scheduler: str | None = None
    overwrite: bool = False
    resume: bool = False


class Finished(NamedTuple):
    engines: set[str]
    fallbacks: list[str]


@dataclass
class MouseJob:
    """What a worker needs to simulate any one mouse of a run."""

    scenario: Scenario
    engine: Engine
    out: Path
    on_progress: Callable[[float], None] | None = None

    def __call__(self, member: tuple[int, str, int]) -> Finished:
        position, group, number = member
        mouse = LoneMouse(self.scenario, group, number, self.engine)
        mouse.recordings |= sample_recordings(mouse)
        with writing.FileLog(self.out, position) as mouse.log:
            mouse.run(self.on_progress)
            if self.scenario.save_mice:
                name = layout.file_name(position, ".npz")
                mouse.save(self.out / layout.SAVED / name, overwrite=True)
        return Finished(mouse.engines_used, self.engine.fallbacks)


def validate(scenario: Source, overrides: Overrides | None = None) -> Scenario:
    """Load a scenario and make every check that `run` makes before it starts."""
    spec = load_scenario(scenario, overrides)
    check(spec)
    return spec


def _is_whole(path: Path) -> bool:
    with contextlib.suppress(OSError, ValueError):
        return bool(pq.read_metadata(path).num_rows)
    return False


def _noting(record: dict[str, Any], result: Finished) -> dict[str, Any]:
    engines = result.engines | {record["engine"]} - {None}
    return record | {
        "engine": engines.pop() if len(engines) == 1 else "mixed",
        "fallbacks": list(dict.fromkeys(record["fallbacks"] + result.fallbacks)),
    }


def recording_needs(out: Path, names: Sequence[str], count: int) -> list[str]:
    """The files of the trials and of these recordings, for `claims.claim`."""
    holders = [layout.TRIALS, *(f"{layout.RECORDINGS}/{name}" for name in names)]
    return [name for holder in holders for name in claims.numbered(out, holder, count)]


@dataclass
class Work:
    """A job's hold on its folder and its workers."""

    job: Any
    draft: claims.Draft
    record: dict[str, Any]
    simulate: Map

    def do(self, items: list[Any], marks: str, progress: Progress | None, load: Any = None) -> None:
        """Call the job on each item, whose first entry is its position, but for finished ones.

        Those have their file in the folder `marks`. `load` completes an item once its turn is near.
        """
        report, draft = progress or (lambda done, total: None), self.draft
        left = [
            item
            for item in items
            if not (draft.resuming and _is_whole(draft.path / marks / layout.file_name(item[0])))
        ]
        done = len(items) - len(left)
        report(done, len(items))
        if self.simulate is map:
            self.job.on_progress = lambda share: report(done + share, len(items))
        for result in self.simulate(self.job, map(load, left) if load else left):
            done += 1
            draft.publish()
            if (noted := _noting(self.record, result)) != self.record:
                self.record = noted
                writing.write_record(draft, noted)
            report(done, len(items))


@contextlib.contextmanager
def working(
    job: Any,
    entries: dict[str, Any],
    needs: Sequence[str],
    options: Options,
    inputs: Sequence[Path] = (),
    more: dict[str, bytes] | None = None,
    variants: Sequence[Scenario] = (),
) -> Iterator[Work]:
    """Claim and prepare `job.out`, and mark it complete if the block succeeds.

    `more` are files to write at once, `needs` the names of those to come, and `inputs` what is
    read besides the scenario. `variants` are other forms of the scenario that the job runs.
    """
    scheduler, workers = options.scheduler, options.workers
    if scheduler and workers != 1:
        raise InputError("--scheduler and --workers cannot be used together")
    spec = job.scenario
    plugins, copies = provenance.plugin_copies(spec.plugins)
    text = spec.to_yaml(plugins)
    first = {**copies, layout.SCENARIO: text.encode(), **(more or {})}
    record = {"complete": False, **entries, "name": spec.name, "mice": spec.size}
    record |= {"engine": None, "fallbacks": [], "versions": writing.versions()}
    record |= provenance.hashes(spec, job.engine, variants)
    claim = claims.claim(
        job.out,
        [*first, *needs],
        [*provenance.inputs(spec), *inputs],
        options.overwrite,
        options.resume,
        lambda begun: provenance.require_unchanged(Run(begun, partial=True), text, record),
    )
    with contextlib.ExitStack() as folder_held:  # released last, when no worker can still write
        with cluster.connect(scheduler) if scheduler else pool(workers) as simulate:
            draft = folder_held.enter_context(claim)
            if draft.resuming:
                earlier = files.read_record(draft.path)
                record |= {key: earlier[key] for key in ("engine", "fallbacks")}
            writing.write_record(draft, record)
            for name, content in first.items():
                if not (draft.path / name).exists():
                    files.write(draft.inbox / name, content)
            draft.publish()
            job.out = draft.inbox.absolute()
            try:
                yield (work := Work(job, draft, record, simulate))
            except OSError as error:
                raise MousesimError(
                    f"{error}. Once that is mended, --resume goes on from here"
                ) from error
        writing.write_record(draft, work.record | {"complete": True})


def run(
    scenario: Source,
    out: str | Path,
    *,
    overrides: Overrides | None = None,
    mice: int | None = None,
    seed: int | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    engine: EngineName = "auto",
    overwrite: bool = False,
    resume: bool = False,
    progress: Progress | None = None,
) -> Run:
    """Simulate a scenario into the folder `out`, as `mousesim run` does."""
    spec, path = load_scenario(scenario, overrides, mice=mice, seed=seed), Path(out)
    claims.holds_result(path, overwrite, resume)  # refuse now, not after compiling
    job = MouseJob(spec, Engine(engine), path)
    check(spec, job.engine)
    members = [(i, group.name, number) for i, (group, number) in enumerate(spec.members())]
    tasks: list[Any] = [group.task.cls for group in spec.cohort]
    recordings = [*spec.record, *sample_names(tasks)]
    entries = {"kind": "simulated", "task": describe_task(tasks[0]), "recordings": recordings}
    needs = recording_needs(path, recordings, spec.size)
    needs += claims.numbered(path, layout.SAVED, spec.size, ".npz") if spec.save_mice else []
    options = Options(min(workers, spec.size), scheduler, overwrite, resume)
    drawn = as_parquet(provenance.drawn_parameters(spec))
    with working(job, entries, needs, options, more={layout.MICE: drawn}) as work:
        work.do(members, layout.TRIALS, or_bar(progress, "mice"))
    return Run(path)
