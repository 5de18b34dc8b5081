"""The counterparts of the paper's figures, and its claims, under `paper` and under `ibl`."""

from pathlib import Path
from typing import Any

from mousesim.importing.folder import as_run
from mousesim.importing.sources import Data
from mousesim.pages.page import Written, listings, write_report_page
from mousesim.pages.panels import draw, picture
from mousesim.pages.saving import styled
from mousesim.paradigms.wheel import report as wheel
from mousesim.paradigms.wheel import tables
from mousesim.paradigms.wheel.measures import ibl_mice, measure
from mousesim.paradigms.wheel.task import WheelTask
from mousesim.runs import claims as folders
from mousesim.runs import writing
from mousesim.runs.folder import require_columns
from mousesim.runs.running import Progress, part_of, recording_needs, run
from mousesim.runs.samples import sample_names
from mousesim.stats.measures import Findings
from mousesim.studies import paper_claims
from mousesim.support import layout
from mousesim.support.errors import InputError
from mousesim.support.notebooks import or_bar

_FIGURES = "figures-2-3", "figure-4", "figure-5", "figure-6ab", "figure-6c"


def _groups(name: str) -> list[dict[str, Any]]:
    rates = [
        {"name": f"{name}, rate {rate:g}", "mouse": {"learning_rule": {"learning_rate": rate}}}
        for rate in paper_claims.RATES
    ]
    return [
        {"name": name},
        *rates,
        {"name": f"{name}, engaged", "mouse": {"attention": "AlwaysEngaged"}},
    ]


def reproduce_paper(
    out: str | Path,
    *,
    mice: int = 40,
    seed: int | None = None,
    against: Data | None = None,
    workers: int = 1,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Written:
    """Simulate both scenarios into `out`, and report on them there, as `mousesim paper` does."""
    target, real = Path(out), [ibl_mice()]
    if against is not None:
        require_columns(given := as_run(against, WheelTask), WheelTask.columns, WheelTask.__name__)
        real = [group.renamed("", beside=True) for group in measure(given, WheelTask)]
    if mice < 2:
        raise InputError("--mice must be at least 2, for the intervals")
    needs = [layout.PAGE, *(f"{name}.{suffix}" for name in _FIGURES for suffix in ("png", "pdf"))]
    for name in layout.PAPER:
        own = recording_needs(target / name, sample_names([WheelTask]), mice * len(_groups(name)))
        needs += [f"{name}/{file}" for file in (layout.RECORD, layout.SCENARIO, layout.MICE, *own)]
    inputs = [] if against is None else [given.path]
    with folders.claim(target, needs, inputs, overwrite) as draft:
        models, appendix = _simulate(
            draft.path, mice, or_bar(progress, "mice"), seed=seed, workers=workers
        )
        summary = _report(draft.path, models, real, appendix, mice, against is None)
        writing.write_record(draft, {"kind": "paper", "mice": 0, "complete": True})
    return Written(target / layout.PAGE, summary)


def _simulate(
    target: Path, mice: int, progress: Progress | None, **options: Any
) -> tuple[list[paper_claims.Model], dict[str, str]]:
    models, appendix = [], dict[str, str]()
    for done, name in enumerate(layout.PAPER):
        changes, size = {"cohort": _groups(name), "sample": mice}, mice * len(_groups(name))
        report = part_of(progress, done * size, len(layout.PAPER) * size)
        result = run(name, target / name, overrides=changes, mice=mice, progress=report, **options)
        main, *rates, engaged = measure(result, WheelTask, decode=[name])
        models.append(paper_claims.Model(main, rates, engaged, result))
        appendix |= listings(result, f": {name}")
    appendix["Versions"] = appendix.pop("Versions")
    return models, appendix


@styled()
def _report(
    target: Path,
    models: list[paper_claims.Model],
    real: list[Findings],
    appendix: dict[str, str],
    mice: int,
    credited: bool,
) -> str:
    both = [model.main for model in models] + real
    at_rates = [group for model in models for group in model.rates] + real[:1]
    no_wheel = "" if any("traces" in g.tables for g in real) else " No real wheel data were given."
    figures = [
        (
            "Figures 2 and 3: trajectories by contrast",
            f"Single trials of one mouse, coloured by its choice.{no_wheel}",
            wheel.TRACES,
            both,
        ),
        (
            "Figure 4: trial time",
            f"Each mouse's mean, as in the paper, and its median. {wheel.SQUEEZED} {wheel.BANDS}",
            [wheel.MEAN_TIMES, wheel.TIMES],
            both,
        ),
        (
            "Figure 5: curves at several learning rates",
            "In ibl, the rate is that of the slow synapses.",
            [wheel.PSYCHOMETRIC],
            at_rates,
        ),
        (
            "Figure 6a and b: hidden activity",
            "One mouse's units at zero contrast, and decoding of the block. "
            "Dotted lines are pseudo-sessions.",
            wheel.NETWORK,
            both,
        ),
        (
            "Figure 6c: after a block switch",
            "Choices at zero contrast.",
            [wheel.SWITCH],
            both,
        ),
    ]
    verdicts = paper_claims.judge(models)
    write_report_page(
        target,
        title="Encoding priors in the brain, measured",
        lead=[
            "Krishnagopal and Latham (2021), under their own learning rule (paper) and with fast "
            f"synapses on the real task (ibl); {mice} mice in each group.",
            *([wheel.CREDIT] if credited else []),
        ],
        opening=[verdicts],
        pictures=[
            picture(figure, target, name, title, caption)
            for name, (title, caption, rows, groups) in zip(_FIGURES, figures, strict=True)
            if (figure := draw(rows, groups))
        ],
        tables=[tables.everything(WheelTask, both, both[:1])],
        listings=appendix,
    )
    brief = verdicts._replace(
        header=verdicts.header[:1] + verdicts.header[3:],
        rows=[row[:1] + row[3:] for row in verdicts.rows],
    )
    return brief.as_text()
