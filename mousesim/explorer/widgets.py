"""What the page's tabs share: a figure that can be saved, a table, a box and an error."""

import base64
import re
from collections.abc import Callable
from html import escape
from typing import Any

from nicegui import ui

from mousesim.explorer.cohorts import Shown
from mousesim.pages.tables import Table
from mousesim.support.files import as_csv

CSS = """
body { color: #222; }
.hint { color: #666; font-size: 12px; line-height: 1.25; overflow-wrap: anywhere; }
.fault { background: #FDECEA; color: #8A1C12; padding: 8px 12px; white-space: pre-wrap; }
.stale img, .stale table { opacity: .35; }
.numbers h2 { font-size: 14px; font-weight: 500; line-height: 2; letter-spacing: 0; }
.numbers :is(td, th) { text-align: left; padding: 2px 18px 2px 0; border-bottom: 1px solid #ddd; }
.note { color: #666; font-size: 12px; margin-top: 4px; }
.wide { overflow-x: auto; }
@keyframes unfold { from { left: 7.6%; } to { left: 79.2%; } }
.curtain { position: absolute; top: 0; bottom: 10.5%; right: 20.8%; left: 79.2%; background: #fff; }
.curtain.playing { animation: unfold 3s linear; }
"""


class Picture:
    """As an image, an SVG can run no script, whatever names are in it."""

    def __init__(self, name: str) -> None:
        self.shown: Shown | None = None
        with ui.column().classes("gap-0 w-full").props(f"data-figure={name}") as self.box:
            with ui.row().classes("w-full items-center gap-0 no-wrap"):
                self.title = ui.label().classes("font-medium grow")
                for kind in ("svg", "csv"):
                    button = ui.button(kind, on_click=lambda kind=kind: self._save(name, kind))
                    button.props("flat dense size=sm color=grey-8")
            with ui.element().classes("relative w-full") as self.frame:
                self.image = ui.element("img").classes("w-full")
            self.caption = ui.label().classes("hint")
        self.box.visible = False

    def _save(self, name: str, kind: str) -> None:
        if self.shown:
            text = self.shown.svg if kind == "svg" else as_csv(self.shown.table)
            ui.download.content(text, f"{name}.{kind}")

    def show(self, shown: Shown | None, stale: bool = False) -> None:
        self.box.visible = shown is not None
        self.box.classes(**{"add" if stale else "remove": "stale"})
        if shown and shown is not self.shown:
            self.shown, self.title.text, self.caption.text = shown, shown.title, shown.caption
            encoded = base64.b64encode(shown.svg.encode()).decode()
            self.image.props.update(src=f"data:image/svg+xml;base64,{encoded}", alt=shown.title)
            self.image.update()
            self.box.style(f"max-width: {shown.width}px")


class Numbers:
    def __init__(self) -> None:
        self.html = ui.html(sanitize=False).classes("numbers w-full")  # `as_html` escapes

    def show(self, tables: list[Table], stale: bool = False) -> None:
        self.html.content = "<br>".join(f"<h2>{escape(t.title)}</h2>{t.as_html()}" for t in tables)
        self.html.classes(**{"add" if stale else "remove": "stale"})


def keep_in_step(control: Any, read: Callable[[], Any], write: Callable[[Any], Any]) -> None:
    """Write what is entered, and then show the value that is in use, which may be another.

    Typing counts after a pause, or at Enter. An empty box stays empty until it is left.
    """

    def entered(event: Any) -> None:
        if event.value not in (None, read()):
            write(event.value)
        if event.value not in (None, read()):
            control.value = read()
            control.update()  # which a change that comes from the browser would not get

    control.on_value_change(entered).on("blur", lambda: control.set_value(read()))
    if isinstance(control, ui.number):
        control.props("debounce=1200")


def offer(select: ui.select, names: list[str]) -> None:
    """Its choice stays if it is among them, and is else the first."""
    select.set_options(
        names, value=select.value if select.value in names else next(iter(names), None)
    )


def in_page_terms(message: str) -> str:
    """With the name of a box in place of the command line's option."""
    return re.sub(r"--(sessions|effort)\b", lambda found: f"“{found[1].title()}”", message)


def fault() -> ui.label:
    label = ui.label().classes("fault w-full").props("role=alert")
    return label.bind_visibility_from(label, "text", bool)
