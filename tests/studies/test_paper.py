import html
import re
from pathlib import Path

import pandas as pd
import pytest
from helpers import cli

import mousesim as ms
from mousesim import analysis
from mousesim.studies import paper, paper_claims


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
def test_the_command_writes_each_figure_and_a_verdict_on_each_claim(monkeypatch, capsys):
    def shorter(name, out, overrides, **options):
        less = {"protocol.test.sessions": 1, "protocol.test.trials": 400}
        less |= {"novice.trials": 1, "protocol.training.sessions": 6} if name == "ibl" else {}
        return ms.run(name, out, overrides=overrides | less, **options)

    monkeypatch.setattr(paper, "run", shorter)
    monkeypatch.setattr("mousesim.paradigms.wheel.measures._TRACES", 2)
    monkeypatch.setattr("mousesim.paradigms.wheel.measures._PSEUDO_SESSIONS", 1)
    status, summary, _ = cli(capsys, "paper", "--out", "out", "--mice", 2)
    page = html.unescape(Path("out/report.html").read_text("utf-8"))
    assert status == 0 and page.count("<img") == 5 and "IBL mice" in page
    for name in ("figures-2-3", "figure-4", "figure-5", "figure-6ab", "figure-6c"):
        assert f"<code>{name}.png</code>" in page
        assert Path(f"out/{name}.pdf").read_bytes().startswith(b"%PDF")
    lines = [re.split(r"\s{3,}", line) for line in summary.partition("\n\n")[0].splitlines()]
    verdicts = {claim: cells for claim, *cells in lines}
    assert list(verdicts) == ["Claim", *(claim.text for claim in paper_claims.CLAIMS)]
    for i, name in enumerate(verdicts.pop("Claim")):
        run = ms.Run(f"out/{name}")
        assert f"{name}, engaged" in set(run.mice.group) and run.size == 10
        shift = analysis.block_shift(analysis.under_test(run.trials.query("group == @name")))
        assert verdicts["The curves shift toward the block"][i].endswith(
            f"{shift['shift'].mean():.2f}"
        )
        for claim, cells in verdicts.items():
            measured = cells[i].startswith("Too few mice: ") and cells[i] in page
            assert measured or claim.startswith(("A new block", "On very long")), claim
    assert (
        cli(capsys, "paper", "--out", "out")[0]
        == cli(capsys, "paper", "--out", "x", "--mice", 1)[0]
        == 2
    )


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
def test_six_mice_give_the_clearest_verdicts_of_the_results(monkeypatch):
    """`paper` runs as it is bundled, and `ibl` with a shorter training."""

    def shorter(name, out, overrides, **options):
        less = {"novice.trials": 1, "protocol.training.sessions": 6} if name == "ibl" else {}
        return ms.run(name, out, overrides=overrides | less, **options)

    monkeypatch.setattr(paper, "run", shorter)
    monkeypatch.setattr("mousesim.paradigms.wheel.measures._PSEUDO_SESSIONS", 1)
    lines = paper.reproduce_paper("out", mice=6).summary.splitlines()
    cells = (re.split(r"\s{3,}", line) for line in lines)
    verdicts = {claim: [cell.partition(":")[0] for cell in own] for claim, *own in cells}
    assert verdicts["Accuracy rises with contrast"] == ["Holds", "Holds"]
    assert verdicts["The curves shift toward the block"] == ["Holds", "Holds"]
    assert verdicts["A new block is learned in about 10 trials"] == ["FAILS", "Holds"]
    assert verdicts["Hidden activity is the same within 2%"][0] == "FAILS"
    assert not any("Too few mice" in own for own in verdicts.values())


def test_a_verdict_needs_the_whole_interval():
    def verdict(low, high):
        found = pd.Series({"mean": (low + high) / 2, "low": low, "high": high})
        return (
            paper_claims.Claim("", "", lambda model: found, above=3, below=10)
            .cell(None)
            .partition(":")[0]
        )

    assert [verdict(4, 6), verdict(8, 12), verdict(15, 25), verdict(0, 2)] == [
        "Holds",
        "Not shown",
        "FAILS",
        "FAILS",
    ]


def test_a_claim_needs_the_mice_that_a_test_would():
    def verdict(values):
        return paper_claims.Claim(
            "", "", lambda model: paper_claims._mean(pd.Series(values)), above=0
        ).cell(None)

    assert verdict([1, 1.1, 1.2, 1.1, 1]) == "Too few mice: 1.08"
    assert verdict([1, 1.1, 1.2, 1.1, 1, 1.1]).startswith("Holds: 1.08 [")
    assert verdict([0] * 6) == "FAILS: 0.00 (every mouse)"
