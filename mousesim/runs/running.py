"""Runs a scenario into a folder, a mouse at a time."""

import contextlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from mousesim import files
from mousesim.engine.driver import Engine, EngineName, logger
from mousesim.mouse import Mouse
from mousesim.runs import folder, provenance, writing
from mousesim.runs.folder import Run
from mousesim.runs.samples import sample_recordings
from mousesim.runs.workers import pool, require_workers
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
    on_progress: Callable[[float], None] | None

    def __call__(self, member: tuple[int, str, int]) -> Finished:
        position, group, number = member
        mouse = Mouse(None, self.scenario, group=group, number=number, engine=self.engine)
        mouse.recordings |= sample_recordings(mouse)
        try:
            with writing.FileLog(self.out, position) as mouse.log:
                mouse.run(self.on_progress)
        finally:
            mouse.remove()  # Mesa's links are circular; without them it is freed at once
        return Finished(mouse.engines_used, self.engine.fallbacks)


def check(scenario: Scenario, engine: Engine | None = None) -> None:
    """Assemble mice of each group, to find what the scenario alone does not show.

    With an `engine`, compile them too.
    """
    recorded = set()
    for group in scenario.cohort:
        numbers = {1}
        for recording in scenario.record.values():
            chosen = (n for n in range(1, group.size + 1) if recording.covers(group.name, n))
            numbers.update(itertools.islice(chosen, 1))
        for number in sorted(numbers):
            mouse = Mouse(None, scenario, group=group.name, number=number, engine=engine)
            recorded |= mouse.planned_recordings()
            if engine and number == 1:
                mouse.compile()
    for name in scenario.record.keys() - recorded:
        logger.warning("record.%s selects no trial of any mouse, so it will be empty.", name)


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


def _begin(spec: Scenario, path: Path, parameters: bytes, resuming: bool) -> dict[str, Any]:
    """Write everything that is known before any mouse runs, and return `run.json`'s entries."""
    entries, copies = provenance.plugin_copies(spec)
    text = spec.to_yaml(entries)
    record = {"complete": False, "kind": "simulated", "name": spec.name, "mice": spec.size}
    record |= {"engine": None, "fallbacks": [], "versions": writing.versions()}
    record |= provenance.hashes(spec)
    if resuming:
        earlier = Run(path, partial=True)
        provenance.require_unchanged(earlier, text, record)
        record |= {key: earlier.info[key] for key in ("engine", "fallbacks")}
    writing.write_record(path, record)
    for name, content in {
        **copies,
        folder.SCENARIO: text.encode(),
        folder.MICE: parameters,
    }.items():
        files.write(path / name, content)
    return record


def _noting(record: dict[str, Any], result: Finished) -> dict[str, Any]:
    engines = result.engines | {record["engine"]} - {None}
    return record | {
        "engine": engines.pop() if len(engines) == 1 else "mixed",
        "fallbacks": list(dict.fromkeys(record["fallbacks"] + result.fallbacks)),
    }


def run(
    scenario: Source,
    out: str | Path,
    *,
    overrides: Overrides | None = None,
    mice: int | None = None,
    seed: int | None = None,
    workers: int = 1,
    engine: EngineName = "auto",
    overwrite: bool = False,
    resume: bool = False,
    progress: Progress | None = None,
) -> Run:
    """Simulate a scenario into the folder `out`, as `mousesim run` does."""
    spec, path = load_scenario(scenario, overrides, mice=mice, seed=seed), Path(out)
    writing.holds_run(path, overwrite, resume)  # refuse now, not after compiling
    job = _Job(spec, Engine(engine), path.absolute(), None)
    report = progress or (lambda done, total: None)
    require_workers(workers)
    parameters = provenance.drawn_parameters(spec).to_parquet()
    check(spec, job.engine)
    with (
        writing.claim(path, overwrite, resume) as resuming,
        pool(min(workers, spec.size)) as simulate,
    ):
        record = _begin(spec, path, parameters, resuming)
        members = [
            (position, group.name, number)
            for position, (group, number) in enumerate(spec.members())
            if not (resuming and _is_whole(path / folder.TRIALS / folder.file_name(position)))
        ]
        done = spec.size - len(members)
        report(done, spec.size)
        if simulate is map:
            job.on_progress = lambda share: report(done + share, spec.size)
        for result in simulate(job, members):
            done += 1
            if (noted := _noting(record, result)) != record:
                writing.write_record(path, record := noted)
            report(done, spec.size)
        writing.write_record(path, record | {"complete": True})
    return Run(path)
