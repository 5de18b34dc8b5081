"""Runs a scenario into a folder, a mouse at a time."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from mousesim import files, layout
from mousesim.engine.driver import Engine, EngineName, logger
from mousesim.errors import InputError, MousesimError
from mousesim.mouse import Mouse
from mousesim.runs import cluster, provenance, writing
from mousesim.runs.folder import Run
from mousesim.runs.samples import sample_recordings
from mousesim.runs.workers import pool
from mousesim.scenario import Overrides, Scenario, Source, load_scenario

Progress = Callable[[float, int], None]
"""Called with the number of mice done, which may be a fraction, and the number in all."""


class Finished(NamedTuple):
    engines: set[str]
    fallbacks: list[str]


@dataclass
class _Job:
    """What a worker needs to simulate any one mouse of a run."""

    scenario: Scenario
    engine: Engine
    out: Path
    on_progress: Callable[[float], None] | None = None

    def __call__(self, member: tuple[int, str, int]) -> Finished:
        position, group, number = member
        mouse = Mouse(None, self.scenario, group=group, number=number, engine=self.engine)
        mouse.recordings |= sample_recordings(mouse)
        try:
            with writing.FileLog(self.out, position) as mouse.log:
                mouse.run(self.on_progress)
                if self.scenario.save_mice:
                    mouse.save(
                        self.out / layout.SAVED / layout.file_name(position, ".npz"), overwrite=True
                    )
        finally:
            mouse.remove()  # Mesa's links are circular; without them it is freed at once
        return Finished(mouse.engines_used, self.engine.fallbacks)


def check(scenario: Scenario, engine: Engine | None = None, quiet: bool = False) -> None:
    """Assemble mice of each group, to find what the scenario alone does not show.

    With an `engine`, compile them too.
    """
    selections = {
        f"{section}.{name}": selection
        for section in ("record", "interventions")
        for name, selection in getattr(scenario, section).items()
    }
    unmet = selections
    for group in scenario.cohort:
        numbers = {1}
        for selection in selections.values():
            chosen = (n for n in range(1, group.size + 1) if selection.covers(group.name, n))
            numbers.update(itertools.islice(chosen, 1))
        for number in sorted(numbers):
            mouse = Mouse(None, scenario, group=group.name, number=number, engine=engine)
            unmet = {name: found for name, found in unmet.items() if not mouse.meets(found)}
            if engine and number == 1:
                mouse.compile()
    for name in unmet:
        if name.startswith("interventions"):
            raise InputError(f"{name} selects no trial of any mouse")
        if not quiet:
            logger.warning("%s selects no trial of any mouse, so it will be empty.", name)


def validate(scenario: Source, overrides: Overrides | None = None) -> Scenario:
    """Load a scenario and make every check that `run` makes before it starts."""
    spec = load_scenario(scenario, overrides)
    provenance.drawn_parameters(spec)
    check(spec)
    return spec


def _is_whole(path: Path) -> bool:
    with contextlib.suppress(OSError, ValueError):
        return bool(pq.read_metadata(path).num_rows)
    return False


def _begin(
    spec: Scenario, path: Path, entries: dict[str, Any], more: dict[str, bytes], resuming: bool
) -> dict[str, Any]:
    """Write everything that is known before any mouse runs, and return `run.json`'s entries."""
    plugins, copies = provenance.plugin_copies(spec)
    text = spec.to_yaml(plugins)
    record = {"complete": False, **entries, "name": spec.name, "mice": spec.size}
    record |= {"engine": None, "fallbacks": [], "versions": writing.versions()}
    record |= provenance.hashes(spec)
    if resuming:
        earlier = Run(path, partial=True)
        provenance.require_unchanged(earlier, text, record)
        record |= {key: earlier.info[key] for key in ("engine", "fallbacks")}
    writing.write_record(path, record)
    for name, content in {**copies, layout.SCENARIO: text.encode(), **more}.items():
        files.write(path / name, content)
    return record


def _noting(record: dict[str, Any], result: Finished) -> dict[str, Any]:
    engines = result.engines | {record["engine"]} - {None}
    return record | {
        "engine": engines.pop() if len(engines) == 1 else "mixed",
        "fallbacks": list(dict.fromkeys(record["fallbacks"] + result.fallbacks)),
    }


@contextlib.contextmanager
def working(
    job: Any,
    entries: dict[str, Any],
    more: dict[str, bytes],
    workers: int,
    scheduler: str | None,
    overwrite: bool,
    resume: bool,
) -> Iterator[Callable[[list[Any], str, Progress | None], None]]:
    """Claim and prepare `job.out`, and mark it complete if the block succeeds.

    It gives a function that calls `job` on each item, whose first entry is its position, unless
    the item already has its file in the named folder.
    """
    for source in provenance.data_paths(job.scenario) if overwrite else ():
        if source.resolve().is_relative_to(job.out.resolve()):
            raise InputError(f"the scenario reads {source}, which --overwrite would delete")
    if scheduler and workers != 1:
        raise InputError("--scheduler and --workers cannot be used together")
    with contextlib.ExitStack() as folder_held:  # released last, when no worker can still write
        with cluster.connect(scheduler) if scheduler else pool(workers) as simulate:
            resuming = folder_held.enter_context(writing.claim(job.out, overwrite, resume))
            record = _begin(job.scenario, job.out, entries, more, resuming)

            def work(items: list[Any], marks: str, progress: Progress | None) -> None:
                nonlocal record
                report = progress or (lambda done, total: None)
                left = [
                    i
                    for i in items
                    if not (resuming and _is_whole(job.out / marks / layout.file_name(i[0])))
                ]
                done = len(items) - len(left)
                report(done, len(items))
                if simulate is map:
                    job.on_progress = lambda share: report(done + share, len(items))
                for result in simulate(job, left):
                    done += 1
                    if (noted := _noting(record, result)) != record:
                        writing.write_record(job.out, record := noted)
                    report(done, len(items))

            try:
                yield work
            except OSError as error:
                raise MousesimError(
                    f"{error}. Once that is mended, --resume goes on from here"
                ) from error
        writing.write_record(job.out, record | {"complete": True})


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
    writing.holds_run(path, overwrite, resume)  # refuse now, not after compiling
    job = _Job(spec, Engine(engine), path.absolute())
    more = {layout.MICE: provenance.drawn_parameters(spec).to_parquet()}
    check(spec, job.engine)
    members = [(i, group.name, number) for i, (group, number) in enumerate(spec.members())]
    with working(
        job, {"kind": "simulated"}, more, min(workers, spec.size), scheduler, overwrite, resume
    ) as work:
        work(members, layout.TRIALS, progress)
    return Run(path)
