"""The counterparts of the paper's figures, and its claims, under `paper` and under `ibl`."""

from pathlib import Path
from typing import Any

from mousesim.pages import panels, tables
from mousesim.pages.page import CREDIT, Written, listings, write_report_page
from mousesim.paradigms.wheel.measures import Measures, comparison, measure
from mousesim.paradigms.wheel.report import BANDS, SQUEEZED
from mousesim.runs import claims as folders
from mousesim.runs import writing
from mousesim.runs.running import Progress, recording_needs, run
from mousesim.studies import paper_claims
from mousesim.support import layout
from mousesim.support.errors import InputError

SCENARIOS = layout.PAPER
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
    against: str | Path | None = None,
    workers: int = 1,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Written:
    """Simulate both scenarios into `out`, and report on them there, as `mousesim paper` does."""
    target, real = Path(out), comparison(against)
    if mice < 2:
        raise InputError("--mice must be at least 2, for the intervals")
    needs = [layout.PAGE, *(f"{name}.{suffix}" for name in _FIGURES for suffix in ("png", "pdf"))]
    for name in SCENARIOS:
        own = recording_needs(target / name, layout.SAMPLES, mice * len(_groups(name)))
        needs += [f"{name}/{file}" for file in (layout.RECORD, layout.SCENARIO, layout.MICE, *own)]
    inputs = [] if against is None else [Path(against)]
    with folders.claim(target, needs, inputs, overwrite) as draft:
        models, appendix = _simulate(draft.path, mice, seed, workers, progress)
        summary = _report(draft.path, models, real, appendix, mice, against is None)
        writing.write_record(draft, {"kind": "paper", "mice": 0, "complete": True})
    return Written(target / layout.PAGE, summary)


def _simulate(
    target: Path, mice: int, seed: int | None, workers: int, progress: Progress | None
) -> tuple[list[paper_claims.Model], dict[str, str]]:
    models, appendix = [], dict[str, str]()
    for done, name in enumerate(SCENARIOS):

        def report(finished: float, total: int, before: int = done) -> None:
            if progress:
                progress(before * total + finished, len(SCENARIOS) * total)

        changes = {"cohort": _groups(name), "sample": mice}
        result = run(
            name,
            target / name,
            overrides=changes,
            mice=mice,
            seed=seed,
            workers=workers,
            progress=report,
        )
        main, *rates, engaged = measure(result, decode=[name])
        models.append(paper_claims.Model(main, rates, engaged, result))
        appendix |= listings(result, f": {name}")
    appendix["Versions"] = appendix.pop("Versions")
    return models, appendix


def _report(
    target: Path,
    models: list[paper_claims.Model],
    real: list[Measures],
    appendix: dict[str, str],
    mice: int,
    credited: bool,
) -> str:
    both = [model.main for model in models] + real
    at_rates = [group for model in models for group in [*model.rates, real[0]]]
    no_wheel = "" if any("traces" in g.tables for g in real) else " No real wheel data were given."
    figures = [
        (
            "Figures 2 and 3: trajectories by contrast",
            f"Single trials of one mouse, coloured by its choice.{no_wheel}",
            panels.TRACES,
            both,
        ),
        (
            "Figure 4: trial time",
            f"Each mouse's mean, as in the paper, and its median. {SQUEEZED} {BANDS}",
            ["mean_times", "times"],
            both,
        ),
        (
            "Figure 5: curves at several learning rates",
            "In ibl, the rate is that of the slow synapses.",
            ["psychometric"],
            at_rates,
        ),
        (
            "Figure 6a and b: hidden activity",
            "One mouse's units at zero contrast, and decoding of the block. "
            "Dotted lines are pseudo-sessions.",
            ["units", "differences", "decoding"],
            both,
        ),
        (
            "Figure 6c: after a block switch",
            "Choices at zero contrast.",
            ["switch"],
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
            *([CREDIT] if credited else []),
        ],
        opening=[verdicts],
        pictures=[
            picture
            for name, figure in zip(_FIGURES, figures, strict=True)
            for picture in panels.save(target, name, *figure)
        ],
        tables=[tables.everything(both, both[:1])],
        listings=appendix,
    )
    brief = verdicts._replace(
        header=verdicts.header[:1] + verdicts.header[3:],
        rows=[row[:1] + row[3:] for row in verdicts.rows],
    )
    return brief.as_text()
