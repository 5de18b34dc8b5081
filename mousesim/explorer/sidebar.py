"""The controls: a section for each component and phase, made when it is opened."""

import functools
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nicegui import ui

from mousesim.components import SLOTS
from mousesim.explorer.controls import Control, controls
from mousesim.explorer.setting import Setting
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
            self._heading("Mechanisms")
            self._mechanisms()
            self._heading("The experiment")
            self._section(("task",), "task", recipes["task",].cls.__name__)
            for keys in (keys for keys in recipes if keys[0] == "protocol"):
                self._section(keys, f"phase {keys[1]}", recipes[keys].cls.__name__)
            with ui.column().classes("w-full px-3"):
                self._count("seed", setting.spec.seed, ("seed",))

    def _choose(self, event: Any) -> None:
        self.setting.group = event.value
        self.build()

    def _heading(self, text: str) -> None:
        ui.label(text).classes("px-3 pt-3 text-xs uppercase tracking-wide text-grey-7")

    def _mechanisms(self) -> None:
        setting, present = self.setting, self.setting.shown.mouse.mechanisms
        options = setting.options("mechanism")

        def add(event: Any) -> None:
            if self.change(setting.add, event.value):
                self.opened.add(("mouse", "mechanisms", [*setting.shown.mouse.mechanisms][-1]))
            self.build()

        adder = ui.select([*options], label="Add a mechanism", on_change=add)
        adder.props("dense options-dense").classes("w-full px-3")
        for name in sorted([*present, *setting.switched_off()]):

            def buttons(name: str = name) -> None:
                switch = ui.switch(value=name in present).props("dense size=sm").on("click.stop")
                switch.on_value_change(lambda e: self._then_build(setting.switch, name, e.value))
                switch.props["aria-label"] = f"Switch {name}"
                remove = ui.button(icon="close").props("flat dense round size=xs color=grey-7")
                remove.on("click.stop", lambda: self._then_build(setting.remove, name))
                remove.props["aria-label"] = f"Remove {name}"

            caption = present[name].cls.__name__ if name in present else "off"
            self._section(("mouse", "mechanisms", name), name, caption, buttons)

    def _section(self, keys: Keys, title: str, caption: str, buttons: Any = None) -> None:
        with ui.expansion(value=keys in self.opened).props("dense").classes("w-full") as section:
            section.props["data-part"] = title
            with (
                section.add_slot("header"),
                ui.row().classes("w-0 grow items-center no-wrap gap-2"),
            ):
                ui.label(title).classes("font-medium")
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
            names = [*dict.fromkeys([*setting.options(str(keys[-1])), recipe.cls.__name__])]
            classes = ui.select(names, value=recipe.cls.__name__, label="Class")
            classes.on_value_change(lambda e: self._then_build(setting.swap, keys, e.value))
            classes.props("dense options-dense").classes("w-full")
        ui.label(_about(recipe.cls)).classes("hint")
        if groups := setting.overruling(keys):
            ui.label(f"Some of this is overruled in {', '.join(groups)}.").classes(
                "hint text-orange-10"
            )
        if keys[0] == "protocol":
            phase = next(phase for phase in setting.shown.protocol if phase.name == keys[1])
            for name in (name for name in ("sessions", "trials") if getattr(phase, name)):
                self._count(name, getattr(phase, name), (*keys[:2], name))
        for control in controls(recipe):
            with ui.column().classes("w-full gap-0") as box:
                box.props["data-parameter"] = ".".join(map(str, control.keys))
                self._control(keys, control)
                ui.label((control.field.description or "").replace("`", "")).classes("hint")
                if control.remark:
                    ui.label(control.remark).classes("hint italic")

    def _count(self, name: str, value: int, keys: Keys) -> None:
        def changed(event: Any) -> None:
            if event.value is not None:
                self.change(self.setting.set, keys, int(event.value))

        ui.number(name, value=value, on_change=changed).props("dense debounce=500").classes(
            "w-full"
        )

    def _control(self, keys: Keys, control: Control) -> None:
        name, setting = ".".join(map(str, control.keys)), self.setting

        def now() -> Control:
            return next(
                own for own in controls(setting.recipes()[keys]) if own.keys == control.keys
            )

        def give(value: Any) -> None:
            setting.set((*keys, *control.keys), now().written(value))

        def typed(text: str) -> None:
            setting.set((*keys, *control.keys), plain(parse(text, Place(name, Path.cwd()))))

        def freed(free: bool) -> None:
            setting.set((*keys, *control.keys), now().freed(free))

        if isinstance(control.value, bool):
            ui.checkbox(
                name, value=control.value, on_change=lambda e: self.change(give, e.value)
            ).props("dense")
        elif control.value in control.options:
            chosen = ui.select(control.options, label=name, value=control.value)
            chosen.on_value_change(lambda e: self.change(give, e.value))
            chosen.props("dense options-dense").classes("w-full")
        elif control.number is not None:
            can_free = self.can_fit and keys[0] == "mouse"
            self._slider(
                name, control, functools.partial(self.change, give), freed if can_free else None
            )
        else:
            text = ui.input(name, value=json.dumps(plain(control.value))).props("dense")
            text.on("change", lambda: self.change(typed, text.value)).classes("w-full")

    def _slider(self, name: str, control: Control, give: Callable[[Any], bool], freed: Any) -> None:
        low, high, step = control.span()
        last = control.number

        def moved(value: float | None, dragged: bool = False) -> None:
            nonlocal last
            if value is not None and value != last:
                before, last = last, value
                last = value if give(value) else before
                number.value = last
                if last != value or not dragged:  # or it would be pulled back under the hand
                    slider.value = last

        with ui.row().classes("w-full items-center no-wrap gap-2"):
            ui.label(name).classes("grow")
            if freed:
                free = (
                    ui.checkbox("fit", value=control.is_free).props("dense size=xs").classes("hint")
                )
                free.on_value_change(lambda event: self.change(freed, event.value))
            number = (
                ui.number(value=last, step=step)
                .props("dense borderless debounce=600")
                .classes("w-20")
            )
            number.props["aria-label"] = name
        slider = ui.slider(min=low, max=high, step=step, value=last).props("dense").classes("px-1")
        slider.on(
            "update:model-value", lambda e: moved(e.args, True), throttle=0.15, trailing_events=True
        )
        number.on_value_change(lambda event: moved(event.value))
