"""Runs each page's examples, in order.

A block that opens with a comment such as `# name.py` is saved under that name. Other Python blocks
are run, and so are `mousesim` commands. A comment `<!-- not run: why -->` exempts the next block.
"""

import importlib
import inspect
import re
import shlex
import sys
from pathlib import Path

import pytest
from helpers import ROOT, cli, write

import mousesim as ms
from mousesim.components.base import is_built_in
from mousesim.scenario.model import BASES
from mousesim.scenario.plugins import catalogue, usable

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run: .*? -->\n)?```(\w+)\n(.*?)```", re.DOTALL)
UNDRAWN = {"analysis", "cookbook", "real-mice", "experiments", "filter", "likelihood"}
"""Other tests render these pages' kinds of figure."""


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, capsys, monkeypatch, request):
    text, names, ran = page.read_text(), {"__name__": "example"}, 0
    if "from torch" in text:
        pytest.importorskip("torch")
    if " data/" in text or '"data/' in text:
        Path("data").symlink_to(request.getfixturevalue("real_data"))
    if page.stem in UNDRAWN:
        request.getfixturevalue("undrawn")
        monkeypatch.setattr("mousesim.paradigms.wheel.measures._PSEUDO_SESSIONS", 1)
    Path("scenarios").symlink_to(ROOT / "scenarios")
    monkeypatch.syspath_prepend(Path.cwd())
    for exempt, language, code in BLOCK.findall(text):
        if exempt:
            continue
        if file := re.match(r"# (\w+)\.(py|yaml|csv)\n", code):
            write(f"{file[1]}.{file[2]}", code)
            monkeypatch.delitem(sys.modules, file[1], raising=False)
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
            ran += 1
        elif language == "bash":
            for line in re.findall(r"^mousesim (.*)", code.replace("\\\n", ""), re.MULTILINE):
                status, _, message = cli(capsys, *shlex.split(line, comments=True))
                assert status == 0, f"mousesim {line}: {message}"
                ran += 1
    assert ran or "<!-- not run" in text


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
                ]


def component_reference():
    classes = {name: cls for name, cls in catalogue([]).items() if is_built_in(cls)}
    pages = [ms.describe_components(n) for base in BASES.values() for n in usable(classes, base)]
    head = "# Component reference\n\nMade from the classes' declarations, as `mousesim components NAME` is."
    return "\n\n".join([head, *pages]) + "\n"


PUBLIC = {
    "mousesim": None,
    "mousesim.analysis": None,
    "mousesim.report": None,
    "mousesim.report.fits": ["report_fit", "report_ranking", "report_recovery"],
    "mousesim.report.pixels": ["report_pixels"],
    "mousesim.pixels.training": ["train_dqn", "random_frames"],
    "mousesim.pixels.network": ["load_network"],
    "mousesim.pixels.vae": ["train_vae"],
    "mousesim.pixels.study": ["pixel_study"],
}
CLASSES = ["Mouse", "Cohort", "Run", "Fit"]


def entry(name, member):
    summary = " ".join((member.__doc__ or "").partition("\n\n")[0].split())
    if not isinstance(member, property):
        parameters = inspect.signature(member).parameters.values()
        kept = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
        name += re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(kept)))
    return f"- `{name}`" + (f"  \n  {summary}" if summary else "")


def api_reference():
    lines = [
        "# Python reference",
        "",
        "Made from the docstrings, of which `help()` shows the rest.",
    ]
    for module_name, names in PUBLIC.items():
        module = importlib.import_module(module_name)
        found = {name: getattr(module, name) for name in names or module.__all__}
        lines += ["", f"## `{module_name}`", ""]
        lines += [entry(name, item) for name, item in found.items() if inspect.isfunction(item)]
        for name in (name for name in CLASSES if name in found):
            cls = found[name]
            lines += [
                "",
                f"### `{name}`",
                "",
                entry(name, cls.__init__),
                f"  {cls.__doc__.splitlines()[0]}",
            ]
            members = {k: v for b in cls.__mro__ if is_built_in(b) for k, v in vars(b).items()}
            own = (key for key in members if not key.startswith("_"))
            own = (key for key in own if not isinstance(members[key], dict))  # Mesa's tables
            lines += [entry(f".{key}", getattr(cls, key)) for key in own]
    return "\n".join(lines) + "\n"


MADE = {"components.md": component_reference, "api.md": api_reference}


@pytest.mark.parametrize("name", MADE)
def test_the_references_are_current(name):
    assert (ROOT / "docs" / name).read_text() == MADE[name](), "run tests/test_docs.py"


if __name__ == "__main__":
    for name, make in MADE.items():
        (ROOT / "docs" / name).write_text(make())
