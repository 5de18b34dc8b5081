"""The work on one mouse, which may go to another process."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from mousesim.engine.driver import Engine
from mousesim.fitting.exact import ExactFitter
from mousesim.fitting.fitter import Fitter, Unfitted
from mousesim.fitting.held_out import baseline_rows
from mousesim.fitting.likelihood import Exact
from mousesim.fitting.maximising import Optimum, Prior
from mousesim.fitting.model import Model
from mousesim.fitting.subjects import Subject
from mousesim.runs.running import Finished
from mousesim.scenario import Scenario
from mousesim.support import files, layout
from mousesim.support.errors import SimulationError

EXAMPLES = 3
"""The first so many mice keep a session, for the report."""


class Item(NamedTuple):
    """`gru` has predictions for each of the subject's splits, or none."""

    position: int
    subject: Subject
    refit: bool
    gru: Sequence[np.ndarray]
    priors: Sequence[Prior]


@dataclass
class Job:
    """A model with no free parameter is scored. `known` holds another fit's predictions."""

    scenario: Scenario
    engine: Engine
    out: Path
    model: Model
    method: Any  # an `Exact`, or a `StandIn`
    effort: float
    strong: Sequence[str]
    known: Path | None

    def fitter(self, subject: Subject, priors: Sequence[Prior], refit: bool) -> Fitter:
        shared = self.model, subject, self.engine, self.effort, priors
        if isinstance(self.method, Exact):
            return ExactFitter(*shared, self.method)
        from mousesim.fitting.filtered import FilteredFitter  # it brings in torch

        return FilteredFitter(*shared, self.method, refit)

    def __call__(self, item: Any) -> Any:
        with threadpool_limits(1):  # the matrices are small, and threads only slow them
            return self.do(item)

    def do(self, item: Item) -> Finished:
        subject, name = item.subject, layout.file_name(item.position)
        known, example = self.known and self.known / name, item.position < EXAMPLES
        baselines = functools.partial(baseline_rows, subject, self.strong, item.gru, known)
        fitter = self.fitter(subject, item.priors, item.refit)
        results = fitter.fit(baselines, example) if self.model.free else fitter.score(example)
        if results.trained:
            saved = self.out / layout.SAVED / layout.file_name(item.position, ".npz")
            results.trained.write(saved, overwrite=True)
        tables = {layout.PREDICTIONS: results.predictions, layout.LATENTS: results.latents}
        for holder, table in tables.items():
            if table is not None:
                files.write(self.out / holder / name, table.to_parquet(index=False))
        with files.replacing(self.out / layout.SUMMARIES / name) as partial:
            pq.write_table(pa.Table.from_pylist([results.summary]), partial)
        slow = self.engine.name == "python" or self.engine.fallbacks
        return Finished({"python" if slow else "compiled"}, self.engine.fallbacks)


class Round(Job):
    """One of `hierarchy.learn`'s, which writes nothing."""

    def do(self, item: Any) -> Any:
        position, priors, earlier, subject = item
        fitter = self.fitter(subject, (), True)
        found: list[Optimum | None] = [None] * len(priors)
        for i, own in [*enumerate(subject.splits), (-1, subject.holding_out(False))]:
            try:
                given = (
                    [earlier[i].point, priors[i].mean * np.ones(len(self.model.free))]
                    if earlier[i]
                    else []
                )
                found[i] = fitter.evidence(fitter.estimate(own, priors[i], given, not given))
            except (Unfitted, SimulationError):
                continue
        return position, found
