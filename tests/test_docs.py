"""Runs each page's examples, in order.

A block that opens with a comment such as `# name.py` is saved under that name. Other Python blocks
are run, and so are `mousesim` commands. A comment `<!-- not run: why -->` exempts the next block,
though its commands must still parse. After `<!-- slow test: COMMAND OPTIONS -->`, the slow tests
run the block, and shorten that command with those options.
"""

import functools
import importlib
import importlib.util
import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from helpers import ROOT, cli, write

import mousesim as ms
from mousesim.cli import app
from mousesim.components.base import is_built_in
from mousesim.scenario.model import BASES
from mousesim.scenario.plugins import catalogue, usable

DOCS = ROOT / "docs"
TUTORIAL = DOCS / "tutorial.md"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
BLOCK = re.compile(r"(<!-- (?:not run|slow test): .*? -->\n)?```(\w+)\n(.*?)```", re.DOTALL)
UNDRAWN = {
    "tutorial",
    "how-to/analysis",
    "how-to/cookbook",
    "how-to/experiments",
    "how-to/likelihood",
    "how-to/writing-a-task",
    "how-to/real-mice",
    "reference/filter",
}
"""Other tests render these pages' kinds of figure."""


def name_of(page):
    return page.relative_to(ROOT).with_suffix("").as_posix().removeprefix("docs/")


def commands(code):
    lines = re.findall(r"^mousesim (.*)", code.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def run_examples(page, capsys, monkeypatch, request, slow=False):
    """What each example printed: each slow one, or each of the others."""
    text, names, printed = page.read_text(), {"__name__": "example"}, []
    if "from torch" in text:
        pytest.importorskip("torch")
    if " data/" in text or '"data/' in text:
        Path("data").symlink_to(request.getfixturevalue("real_data"))
    if slow or name_of(page) in UNDRAWN:
        request.getfixturevalue("undrawn")
        monkeypatch.setattr("mousesim.paradigms.wheel.measures._PSEUDO_SESSIONS", 1)
    Path("scenarios").symlink_to(ROOT / "scenarios")
    monkeypatch.syspath_prepend(Path.cwd())
    for comment, language, code in BLOCK.findall(text):
        shorter = re.match(r"<!-- slow test: (\w+) (.*) -->", comment)
        if comment.startswith("<!-- not run"):
            continue
        if file := re.match(r"# (\w+)\.(py|yaml|csv)\n", code):
            write(f"{file[1]}.{file[2]}", code)
            monkeypatch.delitem(sys.modules, file[1], raising=False)
        elif bool(shorter) != slow:
            continue
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
            printed.append(capsys.readouterr().out)
        elif language == "bash":
            for words in commands(code):
                if shorter and words[0] == shorter[1]:
                    words += shlex.split(shorter[2])
                status, output, message = cli(capsys, *words)
                assert status == 0, f"mousesim {shlex.join(words)}: {message}"
                printed.append(output)
    return printed


@pytest.mark.parametrize(
    "page", [p for p in PAGES if p != TUTORIAL and BLOCK.search(p.read_text())], ids=name_of
)
def test_examples_run(page, capsys, monkeypatch, request):
    if not run_examples(page, capsys, monkeypatch, request):
        assert any(comment for comment, _, _ in BLOCK.findall(page.read_text())), "nothing ran"
        pytest.skip("nothing ran: each example is marked as slow or as not run")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if "<!-- slow test" in p.read_text()], ids=name_of
)
def test_slow_examples_run(page, capsys, monkeypatch, request):
    assert run_examples(page, capsys, monkeypatch, request, slow=True)


def test_every_command_parses_even_if_it_is_not_run():
    known = typer.main.get_command(app).commands
    blocks = [code for page in PAGES for _, _, code in BLOCK.findall(page.read_text())]
    lines = [words for code in blocks for words in commands(code) if words[0] != "--version"]
    assert len(lines) > 50
    for name, *arguments in lines:
        known[name].make_context(name, arguments)


def test_the_tutorial_prints_what_it_says(capsys, monkeypatch, request):
    _, ranking, values, imported = run_examples(TUTORIAL, capsys, monkeypatch, request)
    text = TUTORIAL.read_text()

    def verdicts(output):
        table = re.search(r"^Model +Bits.*\n((?:\w.*\n)+)", output, re.MULTILINE)[1]
        return [(row.split()[0], row.split("  ")[-1].strip()) for row in table.splitlines()]

    assert verdicts(ranking) == verdicts(text)
    assert verdicts(ranking)[:2] == [("sticky", "best"), ("plain", "worse")]
    fitted = dict(re.findall(r"^(mouse\.\S+) +(\S+)$", values, re.MULTILINE))
    said = re.findall(r"^\| `(mouse\.\S+)` \| (\S+) \| \S+ \| (\S+) to (\S+) ", text, re.MULTILINE)
    assert len(said) == len(fitted) == 3
    for name, planted, low, high in said:
        assert float(low) < float(planted) < float(high)
        assert float(low) <= float(fitted[name]) <= float(high), name
    assert "2 mice" in imported


def test_the_readme_shows_the_tutorials_hypothesis():
    blocks = BLOCK.findall((ROOT / "README.md").read_text())
    (hypothesis,) = (code for _, language, code in blocks if language == "python")
    assert hypothesis in TUTORIAL.read_text()


def test_the_version_is_the_changelogs_newest(capsys):
    newest = re.search(r"^## (\d.+)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)
    assert cli(capsys, "--version")[:2] == (0, f"mousesim {newest[1]}\n")


def test_the_site_builds_and_loads_nothing_from_elsewhere():
    for module in ("sphinx", "myst_parser", "furo"):
        if importlib.util.find_spec(module) is None:
            pytest.skip("it needs the extra `docs`")
    build = [sys.executable, "-m", "sphinx", "-W", "--quiet", str(DOCS), "site"]
    done = subprocess.run(build, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert all(Path("site", f"{name_of(page)}.html").exists() for page in PAGES[1:])
    remote = r"""["']?\s*(?:https?:)?//"""
    loads = re.compile(
        rf"<(?!a\s)\w+\s[^>]*?\b(?:src|srcset|href|data)={remote}|url\({remote}|@import\s*{remote}"
    )
    for tag in ('<script src="https://a.invalid/b">', '<link rel="x" href="//a.invalid">'):
        assert loads.search(tag)
    for file in (*Path("site").rglob("*.html"), *Path("site").rglob("*.css")):
        assert not loads.findall(file.read_text(encoding="utf-8")), file


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{name_of(page)}: {target}"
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
    "mousesim.fitting": ["Ranking"],
    "mousesim.analysis": None,
    "mousesim.report": None,
    "mousesim.report.fits": ["report_fit", "report_ranking", "report_recovery"],
    "mousesim.report.pixels": ["report_pixels"],
    "mousesim.pixels.training": ["train_dqn", "random_frames"],
    "mousesim.pixels.network": ["load_network"],
    "mousesim.pixels.vae": ["train_vae"],
    "mousesim.pixels.study": ["pixel_study"],
}
CLASSES = ["Mouse", "Cohort", "Run", "Fit", "Ranking"]


def entry(name, member):
    summary = " ".join((member.__doc__ or "").partition("\n\n")[0].split())
    if not isinstance(member, property | functools.cached_property):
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
    assert (DOCS / "reference" / name).read_text() == MADE[name](), "run tests/test_docs.py"


if __name__ == "__main__":
    for name, make in MADE.items():
        (DOCS / "reference" / name).write_text(make())
