"""What the page's tabs share: a figure that can be saved, a table, and an error."""

import base64

from nicegui import ui

from mousesim.explorer.cohorts import Shown
from mousesim.pages.tables import Table
from mousesim.support.files import as_csv

CSS = """
body { color: #222; }
.hint { color: #666; font-size: 12px; line-height: 1.25; overflow-wrap: anywhere; }
.fault { background: #FDECEA; color: #8A1C12; padding: 8px 12px; white-space: pre-wrap; }
.stale img { opacity: .35; }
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
        self.box.visible = False

    def _save(self, name: str, kind: str) -> None:
        if self.shown:
            text = self.shown.svg if kind == "svg" else as_csv(self.shown.table)
            ui.download.content(text, f"{name}.{kind}")

    def show(self, shown: Shown | None, stale: bool = False) -> None:
        self.box.visible = shown is not None
        self.box.classes(**{"add" if stale else "remove": "stale"})
        if shown and shown is not self.shown:
            self.shown, self.title.text = shown, shown.title
            encoded = base64.b64encode(shown.svg.encode()).decode()
            self.image.props.update(src=f"data:image/svg+xml;base64,{encoded}", alt=shown.title)
            self.image.update()
            self.box.style(f"max-width: {shown.width}px")


class Numbers:
    def __init__(self) -> None:
        self.html = ui.html(sanitize=False).classes("numbers w-full")  # `as_html` escapes

    def show(self, *tables: Table | None) -> None:
        self.html.content = "<br>".join(table.as_html() for table in tables if table)


def fault() -> ui.label:
    label = ui.label().classes("fault w-full").props("role=alert")
    return label.bind_visibility_from(label, "text", bool)
