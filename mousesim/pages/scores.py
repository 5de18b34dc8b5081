"""The tables that compare models' scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from mousesim.fitting import Fit
from mousesim.fitting.comparison import (
    CANNOT_TELL,
    RESOLUTION,
    by_mouse,
    errors,
    has_times,
    pairs,
    ranking,
)
from mousesim.fitting.shared_trials import shared_likelihoods
from mousesim.pages import fit_figures
from mousesim.pages.comparisons import EXACT
from mousesim.pages.panels import Picture, picture
from mousesim.pages.tables import Table, estimate, p_value
from mousesim.stats.groups import LEVEL, compare_paired, least_p

SURE = 0.95
"""The protected exceedance probability from which a model is called the commonest."""


def difference(row: pd.Series) -> str:
    return estimate(row.rename({"difference": "mean"}), digits=3)


def _p_values(row: pd.Series) -> list[str]:
    return [p_value(row.p), p_value(row.p_adjusted)]


def _with_error(bits: float, error: float) -> str:
    return f"{bits:.3f}" + f" ± {error:.4f}" * bool(error)


def _simulated(column: str) -> str:
    return (
        " ± is the Monte Carlo error of a mean, at the fitted values; another fit.seed moves one "
        "mouse's score further. With such a model, a verdict takes three of those errors "
        f"and {RESOLUTION[column]} bits, and must hold without any mice whose fits are not sound."
    )


def times(scores: pd.DataFrame) -> list[Table]:
    if not has_times(scores):
        return []
    ranked, rows = ranking(scores, "time_bits"), []
    for place, row in ranked.iterrows():
        against = [difference(row), *_p_values(row)] if place else [""] * 3
        rows.append([row.model, _with_error(row.time_bits, row.time_error), *against, row.verdict])
    note = (
        "Whether each trial is answered and, given the choice, its bin of time. In bits a trial "
        "above the mouse's own histogram of its earlier trials, which knows no stimulus."
    )
    header = ["Model", "Bits of time", "Less the best", "p", "Adjusted p", "Verdict"]
    if len(rows) == 1:
        return [Table("Prediction of times", note, header[:2], [rows[0][:2]])]
    return [Table("Prediction of times", note + _simulated("time_bits"), header, rows)]


def checks(fits: Sequence[Fit]) -> list[Table]:
    rows = [
        [fit.model, f"{own.sound.sum()} of {len(own)}", str(own.refined.sum())]
        + [f"{gap:.3f}" if gap == gap else "" for gap in own[["choice_gap", "time_gap"]].max()]
        + [f"{own[name].sum():,}" for name in ("untimed", "unexplained")]
        for fit in fits
        if len(own := fit.checks)
    ]
    note = (
        "A gap is what the stand-in loses against the filter, in bits a trial, in the worst mouse. "
        "Where it was too large, the stand-in was refined; if it still was, the fit is not sound. "
        "An untimed trial counts by its choice. An unexplained one ended as no particle's did, and "
        "was told to them all."
    )
    header = ["Model", "Sound", "Refined", "Choice gap", "Time gap", "Untimed", "Unexplained"]
    return [Table("The stand-in against the filter", note, header, rows)] if rows else []


def held_out_picture(scores: pd.DataFrame, out: Path) -> list[Picture]:
    if scores.empty or scores.model.nunique() == 1:
        return []
    caption = "A dot for each mouse, and the mean, with its 95% interval if there are six mice."
    figure: Any = fit_figures.scores(scores, list(ranking(scores).model)).figure
    return [picture(figure, out, "scores", "Prediction, mouse by mouse", caption)]


def _which_trials(fits: Sequence[Fit]) -> str:
    """A sentence on those that were scored."""
    fitted = [fit for fit in fits if not fit.settings.get("given")]
    if not fitted:
        return "Scored on every free choice."
    folds = fitted[0].settings.get("folds")
    split = f"each of {folds} folds of sessions in turn" if folds else "every second session"
    text = f"Scored on the free choices of {split}, after a fit to the others."
    mice = {result["mouse"] for fit in fitted for result in fit.results if result.get("stretches")}
    if mice:
        text += f" Where a mouse has one session (n = {len(mice)}), stretches of it are held out."
    return text


def held_out(scores: pd.DataFrame, fits: Sequence[Fit]) -> list[Table]:
    """The `fits` tell which trials were held out."""
    if scores.empty:
        return []
    wide = by_mouse(scores)
    if len(wide.columns) == 1:
        error = errors(scores)
        rows = [[name, _with_error(x, error[name])] for name, x in wide.mean().items()]
        note = f"{_which_trials(fits)} In bits a trial above a coin, as a mean across mice."
        return [Table("Prediction of choices", note, ["Model", "Bits"], rows)]
    ranked, rows = ranking(scores), []
    base = fit_figures.yardstick(list(wide)) or wide.columns[-1]
    for place, row in ranked.iterrows():
        gain = "" if row.model == base else difference(compare_paired(wide[row.model], wide[base]))
        against = [difference(row), *_p_values(row), f"{row.ahead} of {row.mice}"]
        own = [row.model, _with_error(row.held_out_bits, row.error), gain]
        rows.append(own + (against if place else [""] * len(against)) + [row.verdict])
    note = (
        f"{_which_trials(fits)} In bits a trial above a coin, as means across mice, with paired "
        f"95% intervals that go with p; adjusted p allows for all pairs. {EXACT}"
    )
    note += _simulated("held_out_bits") * bool(ranked.error.any())
    header = ["Model", "Bits", f"Less {base}", "Less the best", "p", "Adjusted p"]
    found = [
        Table(
            "Prediction of held-out choices", note, [*header, "Beats the best in", "Verdict"], rows
        )
    ]
    if least_p(len(wide)) > LEVEL:
        text = f"It takes 6 mice to show that one model is better, and this is from {len(wide)}."
        found.append(Table("Too few mice", "", [text], []))
    return found


def one_mouse(scores: pd.DataFrame) -> list[Table]:
    """The scores of a fit to one mouse, which allow no verdict."""
    ordered = scores.sort_values("held_out_bits", ascending=False)
    rows = [[row.model, f"{row.held_out_bits:.3f}"] for row in ordered.itertuples()]
    note = "Above a coin, on the trials that were held out of the fit."
    return [Table("Prediction", note, ["Model", "Held-out bits a trial"], rows)] if rows else []


def head_to_head(scores: pd.DataFrame, models: list[str]) -> list[Table]:
    found = pairs(scores)
    rows = [
        [
            row.model,
            row.against,
            difference(row),
            *_p_values(row),
            f"{row.ahead:g} of {row.mice:g}",
            "worse" if row.real else CANNOT_TELL,
        ]
        for _, row in found[found.model.isin(models) & found.against.isin(models)].iterrows()
    ]
    note = "Paired 95% intervals go with p; adjusted p allows for all pairs, baselines included."
    header = ["Model", "Against", "Difference (bits)", "p", "Adjusted p", "Ahead in", "Verdict"]
    return [Table("Head to head", note, header, rows)] if rows else []


def commonest(selection: pd.DataFrame) -> list[Table]:
    sure = selection.protected_exceedance.max() >= SURE
    rows = [
        [
            row.model,
            str(row.best_in),
            f"{row.frequency:.2f}",
            f"{row.protected_exceedance:.3f}",
            ("commonest" if sure else CANNOT_TELL) * (place == 0),
        ]
        for place, row in selection.iterrows()
    ]
    note = (
        "Random-effects selection, which lets each mouse have its own model (Rigoux et al. 2014), "
        "on held-out likelihoods. The protected exceedance is the chance that a model is the "
        f"commonest, allowing that all may be equally so. A verdict takes {SURE}."
    )
    header = ["Model", "Best or tied in", "Share of mice", "Protected exceedance", "Verdict"]
    return [Table("If mice differ", note, header, rows)] if len(rows) > 1 else []


def likelihoods(fits: Sequence[Fit]) -> list[Table]:
    """Summed over the mice in which all the exact fits are of the same trials."""
    tables = [own for _, own in shared_likelihoods(fits).groupby("model", sort=False)]
    shared = set.intersection(*(set(table.mouse) for table in tables)) if tables else set()
    rows = []
    for table in tables if shared else ():
        sums = table[table.mouse.isin(shared)].drop(columns=["mouse", "model"]).sum()
        counts = [f"{sums[name]:,.0f}" for name in ("trials", "parameters")]
        rows.append(
            [
                table.model.iloc[0],
                *counts,
                *(f"{sums[n]:,.3f}" for n in ("log_likelihood", "aic", "bic")),
            ]
        )
    note = f"Exact, on all sessions, summed over mice (n = {len(shared)}). Lower AIC is better."
    header = ["Model", "Trials", "Parameters", "Log-likelihood", "AIC", "BIC"]
    return [Table("Likelihood", note, header, rows)] if rows else []
