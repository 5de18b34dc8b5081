"""The tabs that simulate. Each starts work in the background, and `poll` shows what is done."""

from typing import Any

from nicegui import ui

from mousesim.explorer import unfolding
from mousesim.explorer.cohorts import Cohorts, Shown
from mousesim.explorer.setting import Setting
from mousesim.explorer.watching import Session, Watcher
from mousesim.explorer.widgets import Numbers, Picture, offer
from mousesim.explorer.work import Latest, Ticket
from mousesim.pages.saving import styled
from mousesim.pages.tables import SINGLES
from mousesim.runs.folder import Run
from mousesim.scenario import Scenario


class CohortTab:
    def __init__(self, setting: Setting, real: Run | None) -> None:
        self.setting = setting
        self.cohorts, self.pictures = Cohorts(real), dict[str, Picture]()
        self.workers = [self.cohorts.simulating, self.cohorts.drawing]
        with ui.row().classes("w-full items-center"):
            self.pin = ui.button("Pin", on_click=self._pin)
            self.pin.props("outline dense no-caps padding='2px 14px'")
            self.status = ui.label().classes("hint").props("role=status")
            self.pinned_values = ui.label().classes("hint")
        self.notices = ui.label().classes("hint whitespace-pre-wrap")
        columns = "repeat(auto-fill, minmax(290px, 1fr))"
        self.grid = ui.grid(columns=columns).classes("w-full gap-x-4 gap-y-2 items-end")
        ui.label(f"Bands and whiskers are 95% intervals across mice. {SINGLES}").classes("hint")
        self.numbers = Numbers()

    def _pin(self) -> None:
        self.cohorts.pin(not self.cohorts.pinned)
        values = self.setting.describe() or "the scenario as it is"
        self.pinned_values.text = f"Pinned: {values}" if self.cohorts.pinned else ""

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
        self.numbers.show([own.summary] if own.summary and not own.stale else [])

    def close(self) -> None:
        self.cohorts.close()


def _described(row: dict[str, Any]) -> str:
    shown = {k: f"{v:.3g}" if isinstance(v, float) else v for k, v in row.items() if v != ""}
    rest = (f"{k} {v}" for k, v in shown.items() if k not in ("mouse", "group", "session", "trial"))
    return f"Trial {row['trial']}: {', '.join(rest)}"


class TrialTab:
    def __init__(self) -> None:
        self.workers = [Latest()]
        self.figures: dict[str, Shown] = {}
        self.watched: tuple[Any, Watcher, Session] | None = None
        self._offered: Session | None = None
        self._quiet = False
        with ui.row().classes("w-full items-end"):
            self.group = ui.select([], label="Group").classes("w-36")
            self.mouse = ui.number("Mouse", value=1, min=1, precision=0).classes("w-20")
            self.session = ui.number("Session", min=1, precision=0, placeholder="last")
            self.session.props("stack-label").classes("w-20")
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
        offer(self.group, names)
        self.group.visible, self._quiet = len(names) > 1, False
        self._ask()

    def _ask(self) -> None:
        if not self._quiet:
            session = max(round(self.session.value or 0), 0) or None
            who = self.spec, self.group.value, max(round(self.mouse.value or 1), 1), session
            self.workers[0].start(self._watch, who, self.trial.value, self.variable.value)

    def _watch(self, ticket: Ticket, who: Any, trial: int, variable: Any) -> None:
        known = self.watched
        alike = known and known[0][0] is who[0] and known[0][1:] == who[1:]
        if not (known and alike):
            watcher = Watcher(*who[:-1])
            self.watched = known = who, watcher, watcher.session(ticket, who[-1])
        _, watcher, session = known
        variable = (
            variable if variable in session.variables else next(iter(session.variables), None)
        )
        found = watcher.trial(ticket, session.number, trial := min(trial, len(session.trials)))
        with styled():
            title = f"Session {session.number} of {session.count}, of {session.mouse}"
            whole = Shown.of(title, *unfolding.session(session, variable, trial))
            ticket.check()
            self.figures = {
                "session": whole,
                "trial": Shown.of(_described(found.row), *unfolding.trial(found)),
            }

    def poll(self) -> None:
        self.status.text = "Simulating…" * (busy := self.workers[0].busy)
        if self.watched and (session := self.watched[2]) is not self._offered and not busy:
            self._offered, self._quiet, names = session, True, session.variables
            self.session.props["max"] = session.count
            self.mouse.props["max"] = self.spec.group(self.group.value).size
            self.trial.props["max"] = len(session.trials)
            self.trial.value = min(self.trial.value, len(session.trials))
            offer(self.variable, names)
            self._quiet = False
        for name, picture in self.pictures.items():
            picture.show(self.figures.get(name), busy or bool(self.workers[0].error))

    def close(self) -> None:
        self.workers[0].close()
