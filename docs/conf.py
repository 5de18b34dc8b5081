"""Builds the manual as a site. Its pages stay plain Markdown, so that they read on a git host."""

import os
import re
from pathlib import Path

project = "mousesim"
extensions = ["myst_parser"]
myst_heading_anchors = 3
smartquotes = False  # it would make a dash of each --option
html_theme = "furo"
html_title = "mousesim"
html_show_copyright = False
html_copy_source = False

DOCS = Path(__file__).resolve().parent
LINK = re.compile(r"\[([^\[\]]+)\]\((\.\./[^)#]+)[^)]*\)")
LISTED = re.compile(r"^\| \[[^\]]+\]\(([^)#]+)\.md\)", re.MULTILINE)


def add_contents(app, name, source):
    """The pages that head the rows of an index's tables are its entries in the sidebar."""
    if Path(name).name == "index":
        source[0] += "\n".join(["\n```{toctree}\n:hidden:\n", *LISTED.findall(source[0]), "```\n"])


def name_what_is_outside(app, name, source):
    """A folder or a page outside the manual is given by its path. Other files become downloads."""

    def replace(link):
        target = ((DOCS / name).parent / link[2]).resolve()
        if target.is_relative_to(DOCS) or not (target.is_dir() or target.suffix == ".md"):
            return link[0]
        path = Path(os.path.relpath(target, DOCS.parent)).as_posix()
        return link[1] if path in link[1] else f"{link[1]} (`{path}`)"

    source[0] = LINK.sub(replace, source[0])


def setup(app):
    app.connect("source-read", add_contents)
    app.connect("source-read", name_what_is_outside)
