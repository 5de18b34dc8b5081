"""The controls: a section for each component and phase, made when it is opened."""

import functools
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nicegui import run, ui

from mousesim.components import SLOTS
from mousesim.explorer.controls import Control, controls
from mousesim.explorer.setting import MECHANISMS, Setting
from mousesim.explorer.widgets import keep_in_step
from mousesim.scenario.document import Keys, Place, parse
from mousesim.scenario.recipe import plain

Change = Callable[..., bool]
"""Calls a method of the setting with the arguments that follow, and says whether that worked."""

_SHARED = "All groups"


def _about(cls: type) -> str:
    return inspect.cleandoc(cls.__doc__ or "").partition("\n")[0].replace("`", "")


class Sidebar:
    def __init__(self, setting: Setting, change: Change, can_fit: bool) -> None:
        self.setting, self.change, self.can_fit = setting, change, can_fit
        self.opened: set[Keys] = set()
        self.box = ui.column().classes("w-full gap-0")
        self.build()

    def _then_build(self, *arguments: Any) -> None:
        self.change(*arguments)
        self.build()

    def build(self) -> None:
        setting, recipes = self.setting, self.setting.recipes()
        with self.box.clear():
            if len(setting.spec.cohort) > 1 or any(map(setting.overruling, recipes)):
                names = {None: _SHARED} | {group.name: group.name for group in setting.spec.cohort}
                chosen = ui.select(
                    names, value=setting.group, label="Change", on_change=self._choose
                )
                chosen.props("dense options-dense stack-label").classes("w-full px-3")
            self._heading("The mouse")
            for slot in SLOTS:
                self._section(("mouse", slot), slot, recipes["mouse", slot].cls.__name__)
            self._heading("Mechanisms, in the order that they act")
            self._mechanisms()
            self._heading("The experiment")
            self._section(("task",), "task", recipes["task",].cls.__name__)
            for keys in (keys for keys in recipes if keys[0] == "protocol"):
                self._section(keys, f"phase {keys[1]}", recipes[keys].cls.__name__)
            with ui.column().classes("w-full px-3"):
                self._count(("seed",), lambda: setting.spec.seed)

    def _choose(self, event: Any) -> None:
        self.setting.group = event.value
        self.build()

    def _heading(self, text: str) -> None:
        ui.label(text).classes("px-3 pt-3 text-xs uppercase tracking-wide text-grey-7")

    def _classes(self, keys: Keys, label: str, chosen: str | None) -> ui.select:
        """A list that is filled when it is opened, since each class has to be tried."""
        known = [chosen] if chosen else []
        select = ui.select(known, value=chosen, label=label).classes("w-full")

        async def fill() -> None:
            select.props("loading")
            names = await run.io_bound(self.setting.copy().options, keys) or []
            select.set_options([*dict.fromkeys([*names, *known])])
            select.props(remove="loading")

        return select.props("dense options-dense").on("focus", fill)

    def _if_changed(self, element: ui.element, keys: Keys) -> None:
        element.bind_visibility_from(self, "setting", lambda setting: bool(setting.under(keys)))

    def _undo_button(self, keys: Keys) -> None:
        """It marks a value that is not the files'."""
        button = ui.button(icon="undo", on_click=lambda: self._then_build(self.setting.undo, keys))
        button.props("flat dense round size=xs color=orange-9").tooltip("Changed. Click to undo")
        button.props["aria-label"] = "Undo"
        self._if_changed(button, keys)

    def _mechanisms(self) -> None:
        setting, present = self.setting, self.setting.shown.mouse.mechanisms

        def add(event: Any) -> None:
            if self.change(setting.add, event.value):
                self.opened.add((*MECHANISMS, setting.mechanisms()[-1]))
            self.build()

        self._classes(MECHANISMS, "Add a mechanism", None).on_value_change(add).classes("px-3")
        for name in setting.mechanisms():

            def buttons(name: str = name) -> None:
                switch = ui.switch(value=name in present).props("dense size=sm").on("click.stop")
                switch.on_value_change(lambda e: self._then_build(setting.switch, name, e.value))
                switch.props["aria-label"] = f"Switch {name}"
                remove = ui.button(icon="close").props("flat dense round size=xs color=grey-7")
                remove.on("click.stop", lambda: self._then_build(setting.remove, name))
                remove.props["aria-label"] = f"Remove {name}"

            caption = present[name].cls.__name__ if name in present else "off"
            self._section((*MECHANISMS, name), name, caption, buttons)

    def _section(self, keys: Keys, title: str, caption: str, buttons: Any = None) -> None:
        with ui.expansion(value=keys in self.opened).props("dense").classes("w-full") as section:
            section.props["data-part"] = title
            with (
                section.add_slot("header"),
                ui.row().classes("w-0 grow items-center no-wrap gap-2"),
            ):
                ui.label(title).classes("font-medium")
                self._if_changed(
                    ui.badge("changed", color="orange-9"),
                    keys[:2] if keys[0] == "protocol" else keys,
                )
                ui.label(caption).classes("hint w-0 grow truncate")
                if buttons:
                    buttons()
            body = ui.column().classes("w-full gap-2")

        def fill() -> None:
            (self.opened.add if section.value else self.opened.discard)(keys)
            with body.clear():
                if section.value and keys in self.setting.recipes():
                    self._component(keys)

        section.on_value_change(fill)
        fill()

    def _component(self, keys: Keys) -> None:
        setting, recipe = self.setting, self.setting.recipes()[keys]
        if "mechanisms" not in keys:
            classes = self._classes(keys, "Class", recipe.cls.__name__)
            classes.on_value_change(lambda e: self._then_build(setting.swap, keys, e.value))
        ui.label(_about(recipe.cls)).classes("hint")
        if groups := setting.overruling(keys):
            ui.label(f"Some of this is overruled in {', '.join(groups)}.").classes(
                "hint text-orange-10"
            )
        if keys[0] == "protocol":

            def length(name: str) -> Any:
                return next(getattr(p, name) for p in setting.shown.protocol if p.name == keys[1])

            for name in filter(length, ("sessions", "trials")):
                self._count((*keys[:2], name), functools.partial(length, name))
        for control in controls(recipe):
            with ui.column().classes("w-full gap-0") as box:
                box.props["data-parameter"] = ".".join(map(str, control.keys))
                self._control(keys, control)
                ui.label((control.field.description or "").replace("`", "")).classes("hint")

    def _count(self, keys: Keys, read: Callable[[], int]) -> None:
        with ui.row().classes("w-full items-center no-wrap gap-2"):
            box = ui.number(str(keys[-1]), value=read()).props("dense").classes("grow")
            keep_in_step(box, read, lambda value: self.change(self.setting.set, keys, round(value)))
            self._undo_button(keys)

    def _control(self, component: Keys, control: Control) -> None:
        name, setting = ".".join(map(str, control.keys)), self.setting
        keys = *component, *control.keys

        def now() -> Control:
            own = controls(setting.recipes()[component])
            return next(one for one in own if one.keys == control.keys)

        def as_text() -> str:
            return json.dumps(plain(now().value), ensure_ascii=False)

        def typed() -> None:
            self.change(lambda: setting.set(keys, plain(parse(box.value, Place(name, Path.cwd())))))
            box.value = as_text()

        if control.number is not None:
            return self._slider(name, keys, control, now)
        with ui.row().classes("w-full items-center no-wrap gap-2"):
            if isinstance(control.value, bool):
                box: Any = ui.checkbox(name, value=control.value)
            elif control.value in control.options:
                box = ui.select(control.options, label=name, value=control.value)
            else:
                box = ui.input(name, value=as_text()).on("change", typed)
            if not isinstance(box, ui.input):
                keep_in_step(box, lambda: now().value, lambda x: self.change(setting.set, keys, x))
            box.props("dense options-dense").classes("grow")
            self._undo_button(keys)

    def _slider(self, name: str, keys: Keys, control: Control, now: Callable[[], Control]) -> None:
        """A fit seeks the value along the slider, which grows to hold one that is typed."""
        low, high, step = control.span()

        def give(value: float, is_free: bool, dragged: bool = False) -> None:
            nonlocal low, high
            ends = min(low, value), max(high, value)
            made = self.change(
                self.setting.set, keys, control.written(value, ends if is_free else None)
            )
            if made:
                low, high = ends
            number.value = now().number
            if not (made and dragged):  # or it would be pulled back under the hand
                slider.props.update(min=low, max=high)
                slider.value = number.value
            remark.text = now().remark

        with ui.row().classes("w-full items-center no-wrap gap-2"):
            ui.label(name).classes("grow")
            self._undo_button(keys)
            if self.can_fit and keys[0] == "mouse":
                free = (
                    ui.checkbox("fit", value=control.is_free).props("dense size=xs").classes("hint")
                )
                keep_in_step(free, lambda: now().is_free, lambda on: give(now().number or 0, on))
            number = ui.number(value=control.number, step=step).props("dense borderless")
            number.classes("w-20").props["aria-label"] = name
        slider = ui.slider(min=low, max=high, step=step, value=control.number)
        slider.props("dense").classes("px-1").on(
            "update:model-value",
            lambda event: give(event.args, now().is_free, dragged=True),
            throttle=0.15,
            trailing_events=True,
        )
        remark = ui.label(control.remark).classes("hint italic")
        keep_in_step(number, lambda: now().number, lambda value: give(value, now().is_free))
