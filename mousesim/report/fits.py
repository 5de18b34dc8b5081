"""The reports on a fit, a ranking and a recovery."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from mousesim.fitting import Fit, Ranking, Recovery
from mousesim.fitting.ranking import by_mouse, pairs, ranking
from mousesim.pages import fit_figures
from mousesim.pages.comparisons import EXACT
from mousesim.pages.fit_figures import YARDSTICK, correlation, short
from mousesim.pages.page import Written, listings, whole_report, write_report_page
from mousesim.pages.panels import Picture, picture
from mousesim.pages.saving import styled
from mousesim.pages.tables import Table, estimate, p_value
from mousesim.pages.twins import TwinReport
from mousesim.paradigms.wheel.task import WheelTask
from mousesim.runs import tasks
from mousesim.stats.groups import LEVEL, compare_paired, least_p
from mousesim.support import layout

MAX_SHOWN = 60
"""Mice that get a panel and a row of their own."""


def _difference(row: pd.Series) -> str:
    return estimate(row.rename({"difference": "mean"}), digits=3)


def _p_values(row: pd.Series) -> list[str]:
    return [p_value(row.p), p_value(row.p_adjusted)]


def _scores(scores: pd.DataFrame, out: Path) -> tuple[list[Table], list[Picture]]:
    if scores.empty:
        return [], []
    ranked = ranking(scores)
    wide = by_mouse(scores)
    rows = []
    for place, row in ranked.iterrows():
        gain = _difference(compare_paired(wide[row.model], wide[YARDSTICK]))
        against = [_difference(row), *_p_values(row), f"{row.ahead} of {row.mice}"]
        own = [row.model, f"{row.held_out_bits:.3f}", "" if row.model == YARDSTICK else gain]
        rows.append(own + (against if place else [""] * len(against)))
    note = (
        "Fitted to odd sessions, and scored on the answered trials of even ones, in bits a trial "
        "above a coin. Means across mice, with paired 95% intervals that go with p; adjusted p "
        f"allows for all pairs. {EXACT}"
    )
    header = [
        "Model",
        "Bits",
        "Less action kernel",
        "Less the best",
        "p",
        "Adjusted p",
        "Beats the best in",
    ]
    caption = "A dot for each mouse, and the mean, with its 95% interval if there are six mice."
    figure = fit_figures.scores(scores, list(ranked.model))
    drawn = picture(figure, out, "scores", "Prediction, mouse by mouse", caption)
    found = [Table("Prediction of held-out choices", note, header, rows)]
    if least_p(len(wide)) > LEVEL:
        text = f"It takes 6 mice to show that one model is better, and this is from {len(wide)}."
        found.append(Table("Too few mice", "", [text], []))
    return found, [drawn]


def _head_to_head(scores: pd.DataFrame, models: list[str]) -> list[Table]:
    found = pairs(scores)
    rows = [
        [
            row.model,
            row.against,
            _difference(row),
            *_p_values(row),
            f"{row.ahead:g} of {row.mice:g}",
        ]
        for _, row in found[found.model.isin(models) & found.against.isin(models)].iterrows()
    ]
    note = "Paired 95% intervals go with p; adjusted p allows for all pairs, baselines included."
    header = ["Model", "Against", "Difference (bits)", "p", "Adjusted p", "Ahead in"]
    return [Table("Head to head", note, header, rows)] if rows else []


def _overall(parameters: pd.DataFrame) -> Table:
    rows = [
        [
            short(name),
            f"{own.value.median():.3g}",
            f"{own.value.min():.3g} to {own.value.max():.3g}",
        ]
        + [str(own[flag].sum()) for flag in ("at_bound", "unconstrained")]
        for name, own in parameters.dropna(subset="value").groupby("parameter", sort=False)
    ]
    note = "Unconstrained: the 95% interval covers over 60% of the range between the bounds."
    return Table("Parameters", note, ["", "Median", "Range", "At a bound", "Unconstrained"], rows)


def _no_effect(fits: Sequence[Fit]) -> list[Table]:
    rows = [
        [fit.model, short(name), f"{count} of {len(fit.fitted)}", reason]
        for fit in fits
        for (name, reason), count in Counter(
            (p["parameter"], p.get("no_effect")) for r in fit.fitted for p in r["parameters"]
        ).items()
        if reason
    ]
    note = "These have no estimate. The twins have the scenario's values."
    header = ["Model", "No effect", "In mice", "Why"]
    return [Table("Parameters with no effect", note, header, rows)] if rows else []


def _by_mouse(fit: Fit) -> Table:
    results = fit.fitted[:MAX_SHOWN]
    rows = [
        [result["mouse"], f"{result['misfit']:.1f}"]
        + [
            "no effect"
            if p.get("no_effect")
            else f"{p['value']:.3g}{'†' * p['at_bound']}{'?' * p['unconstrained']}"
            for p in result["parameters"]
        ]
        for result in results
    ]
    names = [re.sub("[._]", " ", short(p["parameter"])) for p in results[0]["parameters"]]
    note = (
        "† at a bound; ? unconstrained. Misfit is the mean squared gap between the mouse's "
        "statistics and its twins', in units of their errors: about 1 or less for a true model."
    )
    return Table("Each mouse", note, ["Mouse", "Misfit", *names], rows)


def _notes(fits: Sequence[Fit]) -> dict[str, str]:
    notes = dict.fromkeys(note for fit in fits for note in fit.notes)
    return {"Notes on mice": "\n".join(notes)} if notes else {}


def _sources(fits: Sequence[Fit]) -> dict[str, str]:
    found = _notes(fits)
    for fit in fits:
        found |= listings(fit.run, f": {fit.model}")
    return found


@whole_report
@styled()
def report_fit(fit: Fit, run_plugins: bool = False) -> Written:
    """Write `report/report.html` and its figures into a fit's folder.

    `run_plugins` allows a plugin task's own figures.
    """
    out, shown = fit.path / layout.REPORT, [result["mouse"] for result in fit.fitted[:MAX_SHOWN]]
    opening, pictures = _scores(fit.scores, out)
    recorded = fit.run.info.get("task", {"built_in": WheelTask.__name__})  # as in all of format 1
    task = tasks.built_in_tasks()[recorded["built_in"]]
    if run_plugins and recorded.get("name", task.__name__) != task.__name__:
        task = tasks.load_task(recorded["name"], fit.run.written_scenario()["plugins"], fit.path)
    twins, parameters = TwinReport(fit.twins, fit.curves, shown), fit.parameters
    tasks.ask(task.build_fit_report, twins)
    if len(known := parameters.dropna(subset="value")):
        caption = "With 95% intervals. Pink: at a bound, or unconstrained."
        twins.add_figure(fit_figures.parameters(known), "parameters", "Fitted values", caption)
    pictures += [
        picture(figure, out, layout.figure_name(name), *more)
        for figure, name, *more in twins.figures
    ]
    lead = [f"{len(fit.fitted)} of {len(fit.results)} mice were fitted."]
    lead += [f"The first {MAX_SHOWN} are shown one by one."] * (len(fit.fitted) > MAX_SHOWN)
    if (fit.path / layout.TRAINED).exists():
        lead.append("All twins start from one trained mouse, so the values apply after training.")
    opening += [*twins.tables, _overall(parameters), *_no_effect([fit])]
    title = f"Fit of {fit.model}"
    return write_report_page(out, title, lead, opening, pictures, [_by_mouse(fit)], _sources([fit]))


@whole_report
@styled()
def report_ranking(result: Ranking) -> Written:
    """Write `report/report.html` and its figure into a ranking's folder."""
    out = result.path / layout.REPORT
    opening, pictures = _scores(result.scores, out)
    opening += _head_to_head(result.scores, [fit.model for fit in result.fits])
    opening += _no_effect(result.fits)
    lead = [f"Over the {result.table.mice.iloc[0]} mice that every model scored."]
    return write_report_page(out, "Ranking", lead, opening, pictures, [], _sources(result.fits))


@whole_report
@styled()
def report_recovery(result: Recovery) -> Written:
    """Write `report/report.html` and its figures into a recovery's folder."""
    out, found, counts = result.path / layout.REPORT, result.correlations(), result.confusion
    opening, pictures = [], []
    if len(counts) > 1:
        rows = [
            [name, *map(str, row), f"{row[name] / row.sum():.0%}"]
            for name, row in counts.iterrows()
        ]
        note = "The number of each model's mice that each model predicts best."
        opening.append(Table("Models", note, ["True model", *counts, "True one wins"], rows))
        pictures.append(picture(fit_figures.confusion(counts), out, "confusion", "Confusion", note))
    rows = [
        [row.model, short(row.parameter), correlation(row.r), f"{row.covered:.0%}", str(row.mice)]
        for row in found[found.mice > 0].itertuples()
    ]
    note = "Pearson's r of fitted with true values; of their logarithms, if sought on that scale."
    header = ["Model", "Parameter", "r", "95% interval held", "Mice fitted"]
    opening += [Table("Parameters", note, header, rows), *_no_effect(result.fits)]
    for number, (model, own) in enumerate(result.parameters.groupby("model", sort=False), 1):
        if own.value.notna().any():
            figure = fit_figures.recovered(
                own, found[found.model == model].set_index("parameter").r
            )
            caption = "With 95% intervals. Pink: at a bound, or unconstrained."
            pictures.append(picture(figure, out, f"recovery-{number}", model, caption))
    lead = ["All these mice are simulated."]
    return write_report_page(out, "Recovery", lead, opening, pictures, [], _sources(result.fits))
