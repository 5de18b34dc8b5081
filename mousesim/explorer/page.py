"""One browser tab's page: its setting, its controls, and the tab that is in view."""

from collections.abc import Callable
from typing import Any

from nicegui import ui

from mousesim.explorer import widgets
from mousesim.explorer.fit_tab import FitTab
from mousesim.explorer.setting import Setting
from mousesim.explorer.sidebar import Sidebar
from mousesim.explorer.tabs import CohortTab, TrialTab
from mousesim.pages.drawing import MODEL
from mousesim.runs.folder import Run
from mousesim.support import layout
from mousesim.support.errors import MousesimError

COHORT, TRIAL, FIT = "Cohort", "One trial", "Fit a mouse"


class Page:
    def __init__(self, setting: Setting, real: Run | None) -> None:
        self.setting, self.refusal, self.broken = setting, "", ""
        self.tabs: dict[str, Any] = {}
        self.showing: dict[str, Any] = {}  # the scenario that each tab was last given
        ui.add_css(widgets.CSS)
        ui.colors(primary=MODEL)
        ui.page_title(f"{setting.name} · mousesim")
        makers: dict[str, Callable[[], Any]] = {
            COHORT: lambda: CohortTab(setting, real),
            TRIAL: TrialTab,
        }
        makers |= {FIT: lambda: FitTab(real)} if real else {}
        with ui.header().classes("bg-white text-black items-center py-0 border-b no-wrap"):
            menu = ui.button(icon="menu").props("flat dense color=grey-8 aria-label=Controls")
            ui.label(setting.name).classes("text-lg font-medium w-60 truncate gt-xs")
            with ui.tabs().props("dense no-caps").classes("shrink-0") as self.chosen:
                for name in makers:
                    ui.tab(name)
            ui.space()
            ui.button("Reset", on_click=self._reset).props("flat dense no-caps color=grey-8")
            ui.button("Save scenario", on_click=self._save).props("flat dense no-caps no-wrap")
        with ui.left_drawer(bordered=True).props("width=320 breakpoint=700").classes("p-0") as side:
            menu.on_click(side.toggle)
            self.sidebar = Sidebar(setting, self.change, real is not None)
        self.fault = widgets.fault().classes("sticky top-10 z-10")
        for name, make in makers.items():
            with (
                ui.column()
                .classes("w-full gap-2")
                .bind_visibility_from(self.chosen, "value", value=name)
            ):
                self.tabs[name] = make()
        self.chosen.set_value(COHORT)
        ui.timer(0.05, self.poll)
        ui.timer(0.3, self._reload)

    def change(self, method: Callable[..., Any], *arguments: Any) -> bool:
        try:
            method(*arguments)
            self.refusal = ""
        except MousesimError as error:
            self.refusal = f"That change was not made. {error}"
        self.poll()
        return not self.refusal

    def _reset(self) -> None:
        if self.change(self.setting.reset):
            self.broken = ""
        self.sidebar.build()

    def _reload(self) -> None:
        try:
            if (dropped := self.setting.reload()) is not None:
                self.broken = self.refusal = ""
                if dropped:
                    ui.notify(
                        f"Dropped, as the files no longer allow it: {dropped}",
                        close_button=True,
                        timeout=20_000,
                    )
                self.sidebar.build()
        except MousesimError as error:
            self.broken = f"{error}\nThe page shows the files as they were before."

    def _save(self) -> None:
        name = layout.figure_name(f"{self.setting.name}-explored.yaml")
        ui.download.content(self.setting.as_yaml(), name)

    def poll(self) -> None:
        """Only the tab in view works."""
        tab, spec = self.tabs[name := self.chosen.value], self.setting.spec
        if self.showing.get(name) is not spec:
            self.showing[name] = spec
            tab.show(spec, self.setting.name + ", changed" * self.setting.changed)
            if name != COHORT and self.showing.get(COHORT) is not spec:
                self.tabs[COHORT].cohorts.simulating.cancel()
        tab.poll()
        faults = [self.broken, self.refusal, *(worker.error for worker in tab.workers)]
        self.fault.text = widgets.in_page_terms("\n".join(filter(None, faults)))

    def close(self) -> None:
        for tab in self.tabs.values():
            tab.close()
