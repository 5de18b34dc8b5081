"""The work on one mouse, which may go to another process."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from mousesim.engine.driver import Engine
from mousesim.fitting.exact import ExactFitter, Unfitted
from mousesim.fitting.fitter import Fitter, fit_mouse, score_mouse
from mousesim.fitting.held_out import baseline_rows
from mousesim.fitting.likelihood import Exact
from mousesim.fitting.maximising import Optimum, Prior
from mousesim.fitting.model import Model
from mousesim.fitting.subjects import Subject
from mousesim.runs.running import Finished
from mousesim.scenario import Scenario
from mousesim.support import files, layout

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
    exact: Exact | None
    effort: float
    strong: Sequence[str]
    known: Path | None
    on_progress: Callable[[float], None] | None = None

    @threadpool_limits.wrap(1)  # the matrices are small, and threads only slow them
    def __call__(self, item: Item) -> Finished:
        subject, name = item.subject, layout.file_name(item.position)
        known, example = self.known and self.known / name, item.position < EXAMPLES
        baselines = functools.partial(baseline_rows, subject, self.strong, item.gru, known)
        if self.exact:
            exact = ExactFitter(self.exact, subject, self.engine, self.effort, item.priors)
            results = exact.fit(baselines, example) if self.model.free else exact.score(example)
        else:
            fitter = Fitter(self.model, subject, self.engine, self.effort, self.on_progress)
            results = (
                fit_mouse(fitter, item.refit, baselines) if self.model.free else score_mouse(fitter)
            )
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

    @threadpool_limits.wrap(1)
    def __call__(self, item: Any) -> Any:
        position, priors, earlier, subject = item
        assert self.exact
        fitter = ExactFitter(self.exact, subject, self.engine, self.effort)
        found: list[Optimum | None] = [None] * len(priors)
        for i, own in [*enumerate(split.fitted for split in subject.splits), (-1, subject)]:
            try:
                given = (
                    [earlier[i].point, priors[i].mean * np.ones(len(self.model.free))]
                    if earlier[i]
                    else []
                )
                found[i] = fitter.optimum(own, priors[i], given, thorough=not given)[1]
            except Unfitted:
                continue
        return position, found
