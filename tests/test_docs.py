"""Runs each page's examples, in order.

A block that opens with a comment such as `# name.py` is saved under that name. Other Python blocks
are run, and so are `mousesim` commands. A comment `<!-- not run: why -->` exempts the next block.
"""

import re
import shlex
import sys
from pathlib import Path

import pytest
from helpers import ROOT, cli, write

import mousesim as ms
from mousesim.scenario.model import BASES
from mousesim.scenario.plugins import catalogue, is_built_in, usable

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run: .*? -->\n)?```(\w+)\n(.*?)```", re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, capsys, monkeypatch, request):
    text, names, ran = page.read_text(), {"__name__": "example"}, 0
    if "from torch" in text:
        pytest.importorskip("torch")
    if " data/" in text or '"data/' in text:
        Path("data").symlink_to(request.getfixturevalue("real_data"))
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


def test_the_component_reference_is_current():
    assert (ROOT / "docs/components.md").read_text() == component_reference(), (
        "run tests/test_docs.py"
    )


if __name__ == "__main__":
    (ROOT / "docs/components.md").write_text(component_reference())
