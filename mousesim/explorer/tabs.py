"""The page's tabs. Each starts work in the background, and `poll` shows what is done."""

import shutil
import tempfile
from typing import Any

from nicegui import ui

import mousesim
from mousesim.explorer import unfolding
from mousesim.explorer.cohorts import Cohorts, Shown
from mousesim.explorer.watching import Session, Watcher
from mousesim.explorer.widgets import Numbers, Picture
from mousesim.explorer.work import Latest, Ticket
from mousesim.pages import fit_figures, scores
from mousesim.pages.saving import styled
from mousesim.pages.tables import SINGLES, Table, estimate
from mousesim.runs.folder import Run
from mousesim.scenario import Scenario
from mousesim.support import layout
from mousesim.support.files import read_parquet

_ACROSS_MICE = "parameters", "agreement"  # figures that say nothing of one


class CohortTab:
    def __init__(self, real: Run | None) -> None:
        self.cohorts, self.pictures = Cohorts(real), dict[str, Picture]()
        self.workers = [self.cohorts.simulating, self.cohorts.drawing]
        with ui.row().classes("w-full items-center"):
            self.pin = ui.button("Pin", on_click=lambda: self.cohorts.pin(not self.cohorts.pinned))
            self.pin.props("outline dense no-caps padding='2px 14px'")
            self.status = ui.label().classes("hint").props("role=status")
        self.notices = ui.label().classes("hint whitespace-pre-wrap")
        columns = "repeat(auto-fill, minmax(290px, 1fr))"
        self.grid = ui.grid(columns=columns).classes("w-full gap-x-4 gap-y-2 items-end")
        ui.label(f"Bands and whiskers are 95% intervals across mice. {SINGLES}").classes("hint")
        self.numbers = Numbers()

    def show(self, spec: Scenario, name: str) -> None:
        self.cohorts.show(spec, name)

    def poll(self) -> None:
        own = self.cohorts
        busy, figures = any(worker.busy for worker in self.workers), own.figures
        count = f"{own.drawn} of {own.total} mice" + "…" * busy
        self.status.text = count if own.drawn else "Simulating; new code compiles first…" * busy
        self.pin.text, self.pin.enabled = (
            "Unpin" if own.pinned else "Pin",
            bool(own.own or own.pinned),
        )
        self.notices.text, self.notices.visible = "\n".join(own.notices), bool(own.notices)
        for name in (name for name in figures if name not in self.pictures):
            with self.grid:
                self.pictures[name] = Picture(name)
        for name, picture in self.pictures.items():
            picture.show(figures.get(name), name in own.stale)
        self.numbers.show(None if own.stale else own.summary)

    def close(self) -> None:
        self.cohorts.close()


def _offer(select: ui.select, names: list[str]) -> None:
    """Its choice stays if it is among them, and is else the first."""
    select.set_options(
        names, value=select.value if select.value in names else next(iter(names), None)
    )


def _described(row: dict[str, Any]) -> str:
    shown = {k: f"{v:.3g}" if isinstance(v, float) else v for k, v in row.items()}
    rest = (f"{k} {v}" for k, v in shown.items() if k not in ("mouse", "group", "session", "trial"))
    return f"Trial {row['trial']}: {', '.join(rest)}"


class TrialTab:
    def __init__(self) -> None:
        self.workers = [Latest()]
        self.figures: dict[str, Shown] = {}
        self.watched: tuple[Any, Watcher, Session] | None = None
        self._offered: Session | None = None
        self._quiet = False
        with ui.row().classes("w-full items-end no-wrap"):
            self.group = ui.select([], label="Group").classes("w-36")
            self.mouse = ui.number("Mouse", value=1, min=1).classes("w-20")
            self.session = ui.number("Session", min=1).classes("w-20")
            self.variable = ui.select([], label="Along the session").classes("w-72")
            self.status = ui.label().classes("hint").props("role=status")
        self.pictures = {"session": Picture("session")}
        with ui.row().classes("w-full items-center no-wrap gap-1"):
            for icon, label, step in [
                ("chevron_left", "Earlier", -1),
                ("chevron_right", "Later", 1),
            ]:
                button = ui.button(icon=icon, on_click=lambda step=step: self._step(step))
                button.props(f"flat dense aria-label={label}")
            self.trial = ui.slider(min=1, max=2, value=1).props("dense label").classes("grow px-2")
            ui.button("Play", icon="play_arrow", on_click=self._play).props(
                "flat dense no-caps no-wrap"
            )
        self.pictures["trial"] = Picture("trial")
        with self.pictures["trial"].frame:
            self.curtain = ui.element().classes("curtain")
            self.curtain.on("animationend", lambda: self.curtain.classes(remove="playing"))
        for control in (self.group, self.mouse, self.session, self.variable, self.trial):
            control.on_value_change(self._ask).props("dense options-dense debounce=400")

    def _step(self, step: int) -> None:
        self.trial.value = min(max(self.trial.value + step, 1), self.trial.props["max"])

    def _play(self) -> None:
        self.curtain.classes("playing")

    def show(self, spec: Scenario, name: str) -> None:
        self.spec, names, self._quiet = spec, [group.name for group in spec.cohort], True
        _offer(self.group, names)
        self.group.visible, self._quiet = len(names) > 1, False
        self._ask()

    def _ask(self) -> None:
        if not self._quiet:
            session = max(int(self.session.value or 0), 0) or None
            who = self.spec, self.group.value, max(int(self.mouse.value or 1), 1)
            self.workers[0].start(self._watch, who, session, self.trial.value, self.variable.value)

    def _watch(self, ticket: Ticket, who: Any, number: Any, trial: int, variable: Any) -> None:
        known = self.watched
        alike = known and known[0][0] is who[0] and known[0][1:] == who[1:]
        if not (known and alike and known[2].number == number):
            watcher = Watcher(*who)
            self.watched = known = who, watcher, watcher.session(ticket, number)
        _, watcher, session = known
        variable = (
            variable if variable in session.variables else next(iter(session.variables), None)
        )
        found = watcher.trial(ticket, session.number, trial := min(trial, len(session.trials)))
        with styled():
            whole = Shown.of(
                f"A session of {session.mouse}", unfolding.session(session, variable, trial)
            )
            ticket.check()
            self.figures = {
                "session": whole,
                "trial": Shown.of(_described(found.row), unfolding.trial(found)),
            }

    def poll(self) -> None:
        self.status.text = "Simulating…" * (busy := self.workers[0].busy)
        if self.watched and (session := self.watched[2]) is not self._offered and not busy:
            self._offered, self._quiet, names = session, True, session.variables
            self.session.value, self.session.max = session.number, session.count
            self.trial.props["max"] = len(session.trials)
            self.trial.value = min(self.trial.value, len(session.trials))
            _offer(self.variable, names)
            self._quiet = False
        for name, picture in self.pictures.items():
            picture.show(self.figures.get(name), busy or bool(self.workers[0].error))

    def close(self) -> None:
        self.workers[0].close()


class FitTab:
    def __init__(self, real: Run) -> None:
        self.real, self.folder = real, tempfile.mkdtemp(prefix="mousesim-")
        self.workers = [Latest(), Latest()]  # one fits, and one draws latents
        self.spec: Any = None
        self.fitted: Any = None  # the scenario that `figures` are from
        self.figures: dict[str, Shown] = {}
        self.tables: list[Table] = []
        self.latents: Any = None
        self._offered: Any = None
        with ui.row().classes("w-full items-end"):
            mice = dict(enumerate(real.mice.mouse))
            self.mouse = ui.select(mice, value=0, label="Real mouse", with_input=True).props(
                "dense"
            )
            self.group = ui.select([], label="Model").props("dense").classes("w-36")
            self.sessions = ui.number("Sessions", min=1, placeholder="all").props(
                "dense stack-label"
            )
            self.effort = ui.number("Effort", value=1, min=0.1, step=0.1).props("dense")
            self.button = ui.button("Fit", on_click=self._start_or_stop).props(
                "dense padding='4px 20px' no-caps"
            )
            self.status = ui.label().classes("hint").props("role=status")
        ui.label(
            "It seeks the parameters that are ticked “fit”. A model of one decision a trial takes "
            "seconds. One with hidden noise takes some minutes, and less for the next mouse. Fewer "
            "sessions or less effort give a rougher fit sooner."
        ).classes("hint")
        with ui.row().classes("w-full") as self.choosers:
            self.variable = (
                ui.select([], label="Latent").props("dense options-dense").classes("w-72")
            )
            self.session = ui.select([], label="Along").props("dense options-dense").classes("w-28")
        for control in (self.variable, self.session):
            control.on_value_change(self._ask_latent)
        self.pictures = {"latent": Picture("latent")}
        self.others = ui.row().classes("w-full")
        self.numbers = Numbers()

    def show(self, spec: Scenario, name: str) -> None:
        self.spec, self.name, names = spec, name, [group.name for group in spec.cohort]
        _offer(self.group, names)
        self.group.visible = len(names) > 1

    def _start_or_stop(self) -> None:
        if self.workers[0].busy:
            self.workers[0].cancel()
        else:
            options = {"group": self.group.value, "effort": self.effort.value or 1}
            options["sessions"] = int(self.sessions.value) if self.sessions.value else None
            self.workers[0].start(self._fit, self.spec, self.mouse.value or 0, options)

    def _fit(self, ticket: Ticket, spec: Scenario, position: int, options: Any) -> None:
        trials = read_parquet(self.real.files()[position])
        fit = mousesim.fit(
            spec.model_copy(update={"name": self.name}),
            trials,
            tempfile.mkdtemp(dir=self.folder),
            progress=ticket.check,
            **options,
        )
        with styled():
            drawn = fit.plot._figures(run_plugins=True)
            figures = {
                k: Shown.of(title, f) for k, (f, title, _) in drawn.items() if k not in _ACROSS_MICE
            }
        rows = [
            [
                fit_figures.short(row.parameter),
                row.no_effect or estimate(row.rename({"value": "mean"}), digits=None),
            ]
            for _, row in fit.parameters.iterrows()
        ]
        mouse = fit.fitted[0]["mouse"]
        values = Table(
            "", " ".join(["With 95% intervals.", *fit.notes]), ["Parameter", mouse], rows
        )
        ticket.check()
        self.tables = [values, *scores.one_mouse(fit.scores), *scores.checks([fit])]
        self.figures, self.fitted, self.latents = figures, spec, fit.plot._latents(None)

    def _ask_latent(self) -> None:
        def draw(ticket: Ticket, table: Any, name: str, session: Any) -> None:
            own = table if session == "All" else table[table.session == session]
            with styled():
                shown = Shown.of("Along its sessions", fit_figures.latent(own, name).figure)
            ticket.check()
            self.figures = self.figures | {"latent": shown}

        if self.variable.value and self.session.value:
            self.workers[1].start(draw, self.latents[0], self.variable.value, self.session.value)

    def poll(self) -> None:
        busy, old = self.workers[0].busy, self.fitted is not None and self.fitted is not self.spec
        self.button.text = "Stop" if busy else "Fit"
        working = "Stopping after this step…" if self.workers[0].cancelled else "Fitting…"
        self.status.text = working if busy else "The model has changed since this fit." * old
        self.choosers.visible = self.latents is not None
        if self.latents is not self._offered:
            table, names = self._offered = self.latents
            self.variable.set_options(names, value=next(iter(names), None))
            self.session.set_options(["All", *table.session.unique().tolist()], value="All")
            self._ask_latent()
        for name in (name for name in self.figures if name not in self.pictures):
            with self.others:
                self.pictures[name] = Picture(layout.figure_name(name))
        for name, picture in self.pictures.items():
            picture.show(self.figures.get(name), busy or old)
        self.numbers.show(*self.tables)

    def close(self) -> None:
        self.workers[1].close()
        self.workers[0].close(lambda: shutil.rmtree(self.folder, ignore_errors=True))
