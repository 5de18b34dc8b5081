"""The summaries and one-line plots of a fit and a ranking."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mousesim.fitting import Fit, Ranking
from mousesim.fitting.comparison import ranking
from mousesim.fitting.variables import SPREAD
from mousesim.pages import fit_figures, scores
from mousesim.pages.page import Written
from mousesim.pages.saving import styled
from mousesim.report import fits
from mousesim.report.notebook import new_axes, summary
from mousesim.support import files, layout
from mousesim.support.errors import InputError, suggest


def _scores(table: pd.DataFrame, ax: Axes | None) -> Axes:
    if table.empty:
        raise InputError("there are no scores, as no session was held out")
    order = list(ranking(table).model)
    return fit_figures.scores(table, order, ax or new_axes((6, 0.4 * len(order) + 0.9)))


class FitPlots:
    """`scores` and `latents` return their axes. The report's other figures come whole, by name."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit

    def _position(self, mouse: str | None) -> int:
        fitted = {r["mouse"]: i for i, r in enumerate(self._fit.results) if "parameters" in r}
        if mouse is not None and mouse not in fitted:
            raise InputError(f"{self._fit.path} has no fit of {mouse!r}; {suggest(mouse, fitted)}")
        return fitted[mouse or next(iter(fitted))]

    def _latents(self, mouse: str | None) -> tuple[pd.DataFrame, list[str]]:
        """With the names of those that vary, and of those first the ones that take many values."""
        file = self._fit.path / layout.LATENTS / layout.file_name(self._position(mouse))
        table = files.read_parquet(file) if file.exists() else self._fit.latents
        names = (name for name in table if "." in name and not name.endswith(SPREAD))
        counts = {name: count for name in names if (count := table[name].nunique()) > 1}
        return table, sorted(counts, key=lambda name: counts[name] <= 3)

    def scores(self, ax: Axes | None = None) -> Axes:
        """Each mouse's held-out score, under the model and under each baseline."""
        return _scores(self._fit.scores, ax)

    def latents(
        self,
        variable: str | None = None,
        mouse: str | None = None,
        sessions: Any = None,
        ax: Axes | None = None,
    ) -> Axes:
        """A variable along a mouse's sessions, or some of them; by default the first of each."""
        table, varying = self._latents(mouse)
        if (variable := variable or next(iter(varying), "")) not in table:
            raise InputError(f"there is no latent {variable!r}; {suggest(variable, varying)}")
        if sessions is not None:
            table = table[table.session.isin([sessions] if isinstance(sessions, int) else sessions)]
            if table.empty:
                raise InputError(f"that mouse has no session {sessions}")
        return fit_figures.latent(table, variable, ax or new_axes((9, 2.6)))

    @styled()
    def _figures(self, mouse: str | None = None, run_plugins: bool = False) -> dict[str, Any]:
        """By name: each figure, with its title and caption."""
        shown = None if mouse is None else [self._fit.results[self._position(mouse)]["mouse"]]
        found = fits.beside_twins(self._fit, run_plugins, shown).figures
        return {name: (figure, *texts) for figure, name, *texts in found}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)

        def draw(mouse: str | None = None, run_plugins: bool = False) -> Figure:
            """With `mouse`, a figure that has a panel for each keeps to that one."""
            if name not in (figures := self._figures(mouse, run_plugins)):
                raise InputError(f"the fit has no plot {name!r}; {suggest(name, dir(self))}")
            figure: Figure = figures[name][0]
            return figure

        return draw

    def __dir__(self) -> list[str]:
        return ["scores", "latents", *self._figures(self._fit.fitted[0]["mouse"])]

    def __repr__(self) -> str:
        return f"<Plots: {', '.join(dir(self))}>"

    def _report(self, run_plugins: bool = False) -> Written:
        return fits.report_fit(self._fit, run_plugins)

    def _summary(self) -> str:
        fit = self._fit
        verb = "scored on" if fit.settings.get("given") else "fitted to"
        heading = f"{fit.model}, {verb} {len(fit.fitted)} of {len(fit.results)} mice, in {fit.path}"
        tables = scores.held_out(fit.scores, [fit]) + fits.overall(fit)
        return summary(heading, tables, dir(self) if fit.fitted else [])


class RankingPlots:
    def __init__(self, result: Ranking) -> None:
        self._result = result

    def scores(self, ax: Axes | None = None) -> Axes:
        """Each mouse's held-out score under each model."""
        return _scores(self._result.scores, ax)

    def __repr__(self) -> str:
        return "<Plots: scores>"

    def _report(self) -> Written:
        return fits.report_ranking(self._result)

    def _summary(self) -> str:
        heading = f"A ranking of {len(self._result.fits)} models, in {self._result.path}"
        return summary(heading, fits.verdicts(self._result), ["scores"])
