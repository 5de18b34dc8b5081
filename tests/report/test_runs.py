import html.parser
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cli, small, write

import mousesim as ms
from mousesim.paradigms.wheel import measures
from mousesim.report import write_report


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.links, self.ids = [], set()
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        found = self.links if tag == "a" else self.sources
        found += [value for name, value in attributes if name in ("src", "href")]
        self.ids |= {f"#{value}" for name, value in attributes if name == "id"}

    def handle_data(self, data):
        self.text += data + "\n"


@pytest.mark.panels
def test_groups_with_awkward_names_stay_text_in_a_self_contained_page():
    names = ["../x <b>x</b>", "=1+1 $5_a$ $\\bad$"]
    protocol = [{"name": "test", "trials": 600, "blocks": "IBLBlocks"}]
    scenario = small(
        protocol=protocol, name="<script>", sample=1, cohort=[{"name": n, "size": 2} for n in names]
    )
    run = ms.run(scenario, "out")
    page = Page(write_report("out").page)
    assert all(name in page.text for name in names) and not {"b", "script"} & page.tags
    assert len(page.sources) == 9 and all(source.startswith("data:") for source in page.sources)
    body = page.text.partition("Files: ")[2]
    assert body.index("Block shift") < body.index("Choices\n") < body.index("Versions")
    assert {link for link in page.links if link[0] == "#"} == page.ids and len(page.ids) > 12
    written = {p.relative_to("out/report").as_posix() for p in Path("out/report").rglob("*.*")}
    assert set(page.links) - page.ids == written - {"report.html"}
    assert "eLife 10:e63711" in page.text and os.listdir() == ["out"]
    assert {"psychometric.png", "psychometric.pdf", "network.pdf"} <= set(os.listdir("out/report"))
    easy = run.trials.query("abs(contrast) == 1 and choice != 0 and p_right != 0.5")
    table = pd.read_parquet("out/report/mice.parquet").set_index("mouse")
    assert table.accuracy_1.to_dict() == easy.groupby("mouse").correct.mean().to_dict()


def test_one_mouse_without_blocks_against_an_imported_one_that_always_goes_right(capsys, figures):
    ms.run(small(90), "out")
    rows = "".join(f"{contrast},right\n" for contrast in [-1, -0.25, 0, 0.25, 1] * 5).replace(
        "\n0,right", "\n0.1,right"
    )
    ms.import_mice(write("lab.csv", "contrast,choice\n" + rows), "real", group="ours")
    status, summary, _ = cli(capsys, "report", "out", "--against", "real")
    assert status == 0 and "ours (n = 1)" in summary and "IBL" not in summary
    assert summary.splitlines()[1].count("not identifiable") == 2 and "nan" not in summary
    assert "nan" not in Page(write_report("real").page).text.split()


@pytest.mark.parametrize(
    ("correct", "p_right", "drawn"), [(0.55, 0.5, True), (0.95, 0.5, False), (0.7, 0.8, False)]
)
def test_real_mice_have_a_learning_curve_only_from_their_training(correct, p_right, drawn):
    rng = np.random.default_rng(0)
    block = np.where(np.arange(500) // 50 % 2, p_right, round(1 - p_right, 1))
    side = np.where(rng.random(500) < block, 1, -1)
    choice = np.where(rng.random(500) < correct, side, -side)
    real = ms.import_mice(pd.DataFrame({"contrast": side, "choice": choice, "p_right": block}))
    assert ("learning" in dir(real.plot)) == drawn


def test_the_report_compares_groups_and_sizes_the_experiment(monkeypatch, figures):
    monkeypatch.setattr("mousesim.stats.measures.MAX_DETAILED", 2)
    groups = [
        {"name": "sharp", "size": 6},
        {"name": "twin", "size": 6},
        {"name": "blind", "size": 6, "mouse": {"sensor": {"noise": 30}}},
    ]
    compare = {
        name: {"statistic": "accuracy_1", "groups": ["sharp", name]} for name in ("twin", "blind")
    }
    ms.run(small(1500, sample=0, cohort=groups, compare=compare), "out")
    written = write_report("out")
    twin, blind = written.summary.splitlines()[-2:]
    assert twin.endswith("no difference found") and blind.endswith("at 1,500 trials")
    assert (
        "Each group minus sharp" in Page(written.page).text
        and "first 2 mice" in Page(written.page).text
    )
    assert "power" in figures and len(pd.read_parquet("out/report/mice.parquet")) == 18


def cells(summary, start):
    line = next(line for line in summary.splitlines() if line.startswith(start))
    return re.split(r"\s{3,}", line)[1:]


def test_a_laser_is_shown_apart_with_the_trials_that_went_unanswered(figures):
    protocol = [{"name": name, "trials": 500, "blocks": "IBLBlocks"} for name in ("early", "test")]
    plans = {
        "laser": {"phases": ["test"], "fraction": 0.5, "disengage": 0.95},
        "lesion": {"phases": ["test"], "groups": ["cut"], "silence": [0]},
        "drug": {"phases": ["early"], "groups": ["sham"], "mice": [1], "disengage": True},
    }
    cohort = [{"name": "sham", "size": 2}, {"name": "cut", "size": 2}]
    compare = {"x": {"statistic": "accuracy_1", "groups": ["sham", "cut"]}}
    more = {"interventions": plans, "cohort": cohort, "compare": compare, "task": {"timeout": 1}}
    run = ms.run(small(protocol=protocol, sample=1, **more), "out")
    summary = write_report(run).summary
    names = ["sham, no intervention", "sham, laser", "cut, lesion", "cut, laser+lesion"]
    assert cells(summary, " ")[:4] == [f"{name} (n = 2)" for name in names]
    keys, test = ["group", "mouse", "intervention"], run.trials.query("phase == 'test'")
    missed = (test.choice == 0).groupby([test[key] for key in keys]).mean()
    assert pd.read_parquet("out/report/mice.parquet").set_index(keys).no_choice.equals(missed)
    assert cells(summary, "Trials without a choice")[1].startswith(
        f"{100 * missed['sham', :, 'laser'].mean():.2f} ["
    )
    assert re.search(r"sham +early +drug .* 100\.00 ", summary)
    assert (
        summary.count("too few mice to tell") == summary.count("Trials without a choice (%): ") == 2
    )

    class Hooked(ms.WheelTask):
        @classmethod
        def judged_trials(cls, trials):
            return super().judged_trials(trials)

    found = (measures.measure(run, task, decode=()) for task in (ms.WheelTask, Hooked))
    for group, hooked in zip(*found, strict=True):
        assert all(group.mice[key].equals(hooked.mice[key]) for key in ("statistics", "switch"))
        for key, most in [("psychometric", 1), ("switch", 1), ("times", 1.5)]:
            table = group.tables[key]
            assert not (table.low < 0).any() and not (table.high > most).any()


@pytest.mark.parametrize(
    ("scenario", "changes", "laser"),
    [
        ("dopamine", {"protocol.*.trials": 20}, {"set": {"sensor.noise": 1}}),
        (
            "joystick",
            {"protocol.*.trials": 4, "policy.units": 4, "task.steps": 30},
            {"silence": "all"},
        ),
    ],
)
def test_other_tasks_keep_a_laser_apart(scenario, changes, laser, figures):
    changes = changes | {
        "interventions.laser": {"trials": {"step": 2}, **laser},
        "save_mice": False,
    }
    run = ms.run(scenario, "out", overrides=changes, mice=2, engine="python")
    summary, group = write_report(run).summary, run.mice.group[0]
    if scenario == "dopamine":
        assert f"{group}, control" in summary and f"{group}, laser" in summary
        return
    on = run.trials.query("phase == 'test' and intervention == 'no-learning+laser'").n_ticks.mean()
    assert re.search(rf"test +no-learning\+laser +{on:.2f}", summary)
    assert re.search(rf"naive and expert: [\d.]+, {on:.2f} .* too few mice", summary)
