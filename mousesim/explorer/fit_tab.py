"""The tab that fits the setting to one real mouse."""

import functools
import shutil
import tempfile
from typing import Any, NamedTuple

import pandas as pd
from nicegui import ui

import mousesim
from mousesim.explorer.cohorts import Shown
from mousesim.explorer.widgets import Numbers, Picture, in_page_terms, offer
from mousesim.explorer.work import Latest, Ticket
from mousesim.fitting import Fit
from mousesim.pages import fit_figures, scores
from mousesim.pages.saving import styled
from mousesim.pages.tables import Table, estimate
from mousesim.runs.folder import Run
from mousesim.scenario import Scenario
from mousesim.support import layout
from mousesim.support.errors import InputError
from mousesim.support.files import read_parquet

_ACROSS_MICE = "parameters", "agreement"  # figures that say nothing of one
_FLAGS = {"at_bound": "at a bound", "unconstrained": "unconstrained"}
_LATENT = "The model's state on each trial, given the mouse's own earlier choices and rewards."


class Request(NamedTuple):
    """All that a fit depends on."""

    spec: Scenario
    position: int  # of the mouse
    options: dict[str, Any]


def _fit(request: Request, trials: pd.DataFrame, folder: str) -> Any:
    tempfile.tempdir = folder  # so that a fit that is stopped leaves nothing elsewhere
    return mousesim.fit(request.spec, trials, tempfile.mkdtemp(), **request.options).path


def _values(fit: Fit) -> Table:
    rows = [
        [
            fit_figures.short(row.parameter),
            row.no_effect or estimate(row.rename({"value": "mean"}), digits=None),
            ", ".join(text for flag, text in _FLAGS.items() if row[flag] and not row.no_effect),
        ]
        for _, row in fit.parameters.iterrows()
    ]
    note = (
        "With 95% intervals. At a bound: the best value may lie beyond the slider; type one there "
        "to widen it. Unconstrained: the interval covers most of the slider."
    )
    title, note = f"Fitted to {fit.fitted[0]['mouse']}", " ".join([note, *fit.notes])
    return Table(title, in_page_terms(note), ["Parameter", "Value", ""], rows)


class FitTab:
    def __init__(self, real: Run) -> None:
        self.real, self.folder = real, tempfile.mkdtemp(prefix="mousesim-")
        self.workers = [Latest(), Latest()]  # one fits, and one draws latents
        self.fitted: Request | None = None  # what the results are of
        self.figures: dict[str, Shown] = {}
        self.tables: list[Table] = []
        self.latents: Any = None
        self._offered: Any = None
        with ui.row().classes("w-full items-end"):
            mice = dict(enumerate(real.mice.mouse))
            self.mouse = ui.select(mice, value=0, label="Real mouse", with_input=True)
            self.group = ui.select([], label="Model").classes("w-36")
            self.sessions = ui.number("Sessions", min=1, precision=0, placeholder="all")
            self.effort = ui.number("Effort", value=1, min=0.1, step=0.1, placeholder="1")
            for control in (self.mouse, self.group, self.sessions, self.effort):
                control.props("dense stack-label")
            self.button = ui.button("Fit", on_click=self._start_or_stop)
            self.button.props("dense padding='4px 20px' no-caps")
        ui.label(
            "It seeks the parameters that are ticked “fit”. A model of one decision a trial takes "
            "seconds. One with hidden noise takes some minutes, and less for the next mouse. Fewer "
            "sessions or less effort give a rougher fit sooner."
        ).classes("hint")
        self.status = ui.label().classes("text-orange-10").props("role=status")
        self.numbers = Numbers()
        self.others = ui.row().classes("w-full")
        with ui.row().classes("w-full") as self.choosers:
            self.variable = ui.select([], label="Latent").classes("w-72")
            self.session = ui.select([], label="Along").classes("w-28")
        for control in (self.variable, self.session):
            control.on_value_change(self._ask_latent).props("dense options-dense")
        self.pictures = {"latent": Picture("latent")}

    def show(self, spec: Scenario, name: str) -> None:
        self.spec = spec.model_copy(update={"name": name})
        offer(self.group, [group.name for group in spec.cohort])
        self.group.visible = len(spec.cohort) > 1

    def _request(self) -> Request:
        options = {"group": self.group.value, "effort": self.effort.value or 1}
        options["sessions"] = round(self.sessions.value) if self.sessions.value else None
        return Request(self.spec, self.mouse.value or 0, options)

    def _start_or_stop(self) -> None:
        if self.workers[0].busy:
            self.workers[0].cancel()
        else:
            self.workers[1].cancel()
            self.fitted, self.figures, self.tables, self.latents = None, {}, [], None
            self.workers[0].start(self._work, self._request())

    def _work(self, ticket: Ticket, request: Request) -> None:
        recipes = request.spec.group(request.options["group"]).recipes()
        if not any(mark.bounds for _, recipe in recipes for mark in recipe.marks.values()):
            raise InputError("Nothing is to be fitted. Tick “fit” beside a parameter first.")
        trials = read_parquet(self.real.files()[request.position])
        fit = Fit(ticket.in_process(functools.partial(_fit, request, trials), self.folder))
        with styled():
            figures = {
                name: Shown.of(title, figure, caption=caption)
                for name, (figure, title, caption) in fit.plot._figures(run_plugins=True).items()
                if name not in _ACROSS_MICE
            }
        ticket.check()
        self.tables = [_values(fit), *scores.one_mouse(fit.scores), *scores.checks([fit])]
        self.figures, self.fitted, self.latents = figures, request, fit.plot._latents(None)

    def _ask_latent(self) -> None:
        def draw(ticket: Ticket, table: Any, name: str, session: Any) -> None:
            own = table if session == "All" else table[table.session == session]
            with styled():
                shown = Shown.of(
                    "Along its sessions", fit_figures.latent(own, name).figure, caption=_LATENT
                )
            ticket.check()
            self.figures = self.figures | {"latent": shown}

        if self.latents and self.variable.value and self.session.value:
            self.workers[1].start(draw, self.latents[0], self.variable.value, self.session.value)

    def poll(self) -> None:
        busy, fitted, asked = self.workers[0].busy, self.fitted, self._request()
        old = fitted is not None and (fitted.spec is not asked.spec or fitted[1:] != asked[1:])
        self.button.text = "Stop" if busy else "Fit"
        changed = "This fit is old: the mouse, the model or the options have changed since."
        self.status.text = "Fitting…" if busy else changed * old
        self.choosers.visible = self.latents is not None
        if self.latents and self.latents is not self._offered:
            table, names = self._offered = self.latents
            offer(self.variable, names)
            offer(self.session, ["All", *table.session.unique().tolist()])
            self._ask_latent()
        for name in (name for name in self.figures if name not in self.pictures):
            with self.others:
                self.pictures[name] = Picture(layout.figure_name(name))
        for name, picture in self.pictures.items():
            picture.show(self.figures.get(name), old)
        self.numbers.show(self.tables, old)

    def close(self) -> None:
        self.workers[1].close()
        self.workers[0].close(lambda: shutil.rmtree(self.folder, ignore_errors=True))
