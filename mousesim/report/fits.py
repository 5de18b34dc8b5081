"""The reports on a fit, a ranking and a recovery."""

import functools
import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from mousesim.fitting import Fit, Ranking, Recovery
from mousesim.fitting.comparison import by_mouse, compare_levels
from mousesim.fitting.folder import notes_of
from mousesim.pages import fit_figures, scores
from mousesim.pages.fit_figures import correlation, short
from mousesim.pages.page import Written, listings, whole_report, write_report_page
from mousesim.pages.panels import picture
from mousesim.pages.saving import styled
from mousesim.pages.tables import Table, estimate, p_value
from mousesim.pages.twins import TwinReport
from mousesim.paradigms.wheel.task import WheelTask
from mousesim.runs import tasks
from mousesim.stats.scales import declared_limits
from mousesim.support import layout

MAX_SHOWN = 60
"""Mice that get a panel and a row of their own."""


def overall(fit: Fit) -> list[Table]:
    parameters, by = fit.parameters, fit.settings.get("by")
    keys = ["parameter", *["level"] * (by not in (None, "session"))]
    rows = [
        [", ".join([short(name), *level]), f"{own.value.median():.3g}"]
        + [f"{own.value.min():.3g} to {own.value.max():.3g}"]
        + [str(own[flag].sum()) for flag in ("at_bound", "unconstrained")]
        for (name, *level), own in parameters.dropna(subset="value").groupby(keys, sort=False)
    ]
    note = "Unconstrained: the 95% interval covers over 60% of the range between the bounds."
    header = ["", "Median", "Range", "At a bound", "Unconstrained"]
    return [Table("Parameters", note, header, rows)] if rows else []


def _by_level(parameters: pd.DataFrame, by: str | None) -> list[Table]:
    if by in (None, "session") or parameters.level.nunique() < 2:
        return []
    tests = compare_levels(parameters)
    rows = [
        [
            short(test.parameter),
            f"{test.level} − {test.against}",
            scores.difference(test),
            p_value(test.p),
            p_value(test.p_adjusted),
        ]
        for _, test in tests.iterrows()
    ]
    note = (
        "With 95% intervals: paired where mice have both levels, and otherwise by Welch's test. "
        "Adjusted p is Holm's."
    )
    return [Table(f"By {by}", note, ["Parameter", "Levels", "Difference", "p", "Adjusted p"], rows)]


def _groups(fit: Fit) -> list[Table]:
    if not fit.settings.get("hierarchical"):
        return []
    rows = [
        [
            short(row.parameter),
            row.group,
            str(row.mice),
            estimate(row.rename({"value": "mean"}), digits=None),
            f"{row.sd_below:.3g} to {row.sd_above:.3g}",
            p_value(row.p),
            p_value(row.p_adjusted),
        ]
        for _, own in fit.groups.groupby("parameter", sort=False)
        for _, row in own.iterrows()
    ]
    note = (
        "The population's typical value with its 95% interval, and the range of one SD of mice "
        "about it. p is against the first group, and adjusted p is Holm's. Compare groups here: "
        "single mice's values are drawn toward their group's, so a test on those finds false "
        "differences."
    )
    header = ["Parameter", "Group", "Mice", "Typical value", "± SD", "p", "Adjusted p"]
    return [Table("Groups", note, header, rows)]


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


def _by_mouse(fit: Fit) -> list[Table]:
    results, misfit = fit.fitted[:MAX_SHOWN], "misfit" in fit.fitted[0]
    if fit.settings.get("by") or not results[0]["parameters"]:
        return []
    doubtful = set(fit.checks.mouse[fit.checks.sound.eq(False)])
    rows = [
        [
            result["mouse"] + "!" * (result["mouse"] in doubtful),
            *([f"{result['misfit']:.1f}"] if misfit else []),
        ]
        + [
            "no effect"
            if p.get("no_effect")
            else f"{p['value']:.3g}{'†' * p['at_bound']}{'?' * p['unconstrained']}"
            for p in result["parameters"]
        ]
        for result in results
    ]
    names = [re.sub("[._]", " ", short(p["parameter"])) for p in results[0]["parameters"]]
    note = "† at a bound; ? unconstrained." + " ! not sound." * bool(doubtful)
    note += misfit * (
        " Misfit is the mean squared gap between the mouse's statistics and its twins', in units "
        "of their errors: about 1 or less for a true model."
    )
    return [Table("Each mouse", note, ["Mouse", *["Misfit"] * misfit, *names], rows)]


def _methods(fits: Sequence[Fit]) -> list[Table]:
    """Which have no exact likelihood, or no mouse."""
    rows = [
        [
            fit.model,
            f"A learned likelihood and a particle filter, since {reason}"
            if fit.fitted
            else "Left out: it fitted no mouse",
        ]
        for fit in fits
        if (reason := fit.settings.get("not_exact")) or not fit.fitted
    ]
    return [Table("Method", "", ["Model", "Method"], rows)] if rows else []


def _notes(fits: Sequence[Fit]) -> dict[str, str]:
    notes = notes_of(fits)
    return {"Notes on mice": "\n".join(notes)} if notes else {}


def _sources(fits: Sequence[Fit]) -> dict[str, str]:
    found = _notes(fits)
    for fit in fits:
        found |= listings(fit.run, f": {fit.model}")
    return found


def beside_twins(fit: Fit, run_plugins: bool, shown: list[str] | None = None) -> TwinReport:
    """The task's figures and tables, and the figure of parameters. `shown` mice get panels."""
    shown = shown or [result["mouse"] for result in fit.fitted[:MAX_SHOWN]]
    recorded = fit.run.info.get("task", {"built_in": WheelTask.__name__})  # as in all of format 1
    task = tasks.built_in_tasks()[recorded["built_in"]]
    if run_plugins and recorded.get("name", task.__name__) != task.__name__:
        task = tasks.load_task(recorded["name"], fit.run.written_scenario()["plugins"], fit.path)
    examples = fit.examples[fit.examples.mouse.isin(shown)] if len(fit.examples) else fit.examples
    limits = functools.partial(declared_limits, task)
    twins = TwinReport(fit.twins, fit.curves, shown, fit.profiles, examples, limits)
    tasks.ask(task.build_fit_report, twins)
    if len(known := fit.parameters.dropna(subset="value")):
        figure = fit_figures.parameters(known, fit.settings.get("by"))
        caption = "With 95% intervals. Pink: at a bound, or unconstrained."
        twins.add_figure(figure, "parameters", "Fitted values", caption)
    return twins


@whole_report
@styled()
def report_fit(fit: Fit, run_plugins: bool = False) -> Written:
    """Write `report/report.html` and its figures into a fit's folder.

    `run_plugins` allows a plugin task's own figures.
    """
    out, twins = fit.path / layout.REPORT, beside_twins(fit, run_plugins)
    by, given = fit.settings.get("by"), fit.settings.get("given")
    pictures = scores.held_out_picture(fit.scores, out)
    pictures += [
        picture(figure, out, layout.figure_name(name), *more)
        for figure, name, *more in twins.figures
    ]
    lead = [f"{len(fit.fitted)} of {len(fit.results)} mice were {'scored' if given else 'fitted'}."]
    lead += [f"The first {MAX_SHOWN} are shown one by one."] * (len(fit.fitted) > MAX_SHOWN)
    if (fit.path / layout.TRAINED).exists():
        lead.append("All twins start from one trained mouse, so the values apply after training.")
    if fit.settings.get("not_exact") and fit.settings.get("refit") == []:
        lead.append("The values are from the trials that were not held out.")
    if through := fit.settings.get("through"):
        lead.append(f"Each twin is born and trained with its own {', '.join(map(short, through))}.")
    opening = [
        *scores.held_out(fit.scores, [fit]),
        *scores.times(fit.scores),
        *_methods([fit]),
        *scores.checks([fit]),
        *scores.likelihoods([fit]),
        *twins.tables,
        *overall(fit),
    ]
    opening += [*_by_level(fit.parameters, by), *_groups(fit), *_no_effect([fit])]
    title = f"{'Score' if given else 'Fit'} of {fit.model}"
    return write_report_page(out, title, lead, opening, pictures, _by_mouse(fit), _sources([fit]))


def verdicts(result: Ranking) -> list[Table]:
    pairs = scores.head_to_head(result.scores, [fit.model for fit in result.fits])
    return [*scores.held_out(result.scores, result.fits), *pairs, *scores.times(result.scores)]


@whole_report
@styled()
def report_ranking(result: Ranking) -> Written:
    """Write `report/report.html` and its figure into a ranking's folder."""
    out = result.path / layout.REPORT
    pictures = scores.held_out_picture(result.scores, out)
    opening = verdicts(result)
    opening += [*scores.commonest(result.selection), *scores.likelihoods(result.fits)]
    opening += [*_methods(result.fits), *scores.checks(result.fits), *_no_effect(result.fits)]
    mice = len(by_mouse(result.scores))
    lead = [
        *result.notes,
        f"Over the {mice} of {len(result.fits[0].results)} mice that every model scored.",
    ]
    return write_report_page(out, "Ranking", lead, opening, pictures, [], _sources(result.fits))


@whole_report
@styled()
def report_recovery(result: Recovery) -> Written:
    """Write `report/report.html` and its figures into a recovery's folder."""
    out, found, counts = result.path / layout.REPORT, result.correlations(), result.confusion
    opening, pictures = [], []
    if len(counts) > 1:
        bic = {name: [f"{share:.0%}"] for name, share in result.wins_by_bic().items()}
        rows = [
            [name, *map(str, row), f"{row[name] / row.sum():.0%}", *bic.get(name, ())]
            for name, row in counts.iterrows()
        ]
        note = "The number of each model's mice that each model predicts best."
        header = ["True model", *counts, "True one wins", *["By BIC"] * bool(bic)]
        opening.append(Table("Models", note, header, rows))
        pictures.append(picture(fit_figures.confusion(counts), out, "confusion", "Confusion", note))
    if len(close := result.inseparable()):
        rows = [[x.model, x.rival, str(x.wins), f"{x.margin:.4f}"] for x in close.itertuples()]
        note = "A margin near 0 means that the rival can mimic the true model in those mice."
        header = ["True model", "Inseparable from", "In mice", "Its margin there (bits)"]
        opening.append(Table("Inseparable pairs", note, header, rows))
    rows = [
        [row.model, short(row.parameter), correlation(row.r), f"{row.covered:.0%}", str(row.mice)]
        for row in found[found.mice > 0].itertuples()
    ]
    note = "Pearson's r of fitted with true values; of their logarithms, if sought on that scale."
    header = ["Model", "Parameter", "r", "95% interval held", "Mice fitted"]
    opening += [Table("Parameters", note, header, rows), *scores.checks(result.fits)]
    opening += _no_effect(result.fits)
    for number, (model, own) in enumerate(result.parameters.groupby("model", sort=False), 1):
        if own.value.notna().any():
            figure = fit_figures.recovered(
                own, found[found.model == model].set_index("parameter").r
            )
            caption = "With 95% intervals. Pink: at a bound, or unconstrained."
            pictures.append(picture(figure, out, f"recovery-{number}", model, caption))
    lead = ["All these mice are simulated."]
    return write_report_page(out, "Recovery", lead, opening, pictures, [], _sources(result.fits))
