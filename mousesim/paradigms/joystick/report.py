"""The report on the joystick task, with the findings of Suhaimi et al. (2022) put to the test."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from mousesim.pages.panels import MAX_PANELS
from mousesim.pages.report import Report
from mousesim.pages.tables import Table, estimate, p_value
from mousesim.paradigms.joystick import figures
from mousesim.paradigms.joystick.measures import HALF, KINDS, PLACE, each_arm, stages, where_sought
from mousesim.stats.arms import Arms
from mousesim.stats.groups import LEVEL, adjust, compare_paired, least_p
from mousesim.support import files

Finding = tuple[str, str, pd.Series, pd.Series]
"""A finding, its measure, and the values by mouse that it says are higher and lower."""


def _findings(
    steps: pd.DataFrame, shares: pd.DataFrame, lesions: pd.DataFrame
) -> Iterator[Finding]:
    ends = steps.pivot_table("n_ticks", "mouse", "stage")
    if {"naive", "expert"} <= set(ends):
        yield "Learning shortens trials", "Steps, naive and expert", ends.naive, ends.expert
    for kind, name in KINDS.items() if len(shares) else ():
        own = where_sought(shares, kind)
        overall = 100 * own.pivot_table(kind, "mouse", "stage")
        if {"naive", "expert"} <= set(overall):
            finding = f"Learning adds {name}"
            yield finding, "% of units, expert and naive", overall.expert, overall.naive
        layers = 100 * own[own.stage == "expert"].pivot_table(kind, "mouse", "layer")
        if layers.shape[1] > 1:
            finding = f"Higher layers have more {name}"
            last, first = layers.iloc[:, -1], layers.iloc[:, 0]
            yield finding, "% of the last layer and the first", last, first
    tested = lesions[lesions.dose != HALF].set_index("mouse")
    for (kind, dose), own in tested.groupby(["kind", "dose"]):
        finding = f"Silencing {KINDS[kind]} harms more than controls"
        yield finding, f"Steps, {dose} and controls", own.silenced, own.control


def _verdicts(group: str, findings: list[Finding]) -> Table:
    tests = pd.DataFrame(
        compare_paired(higher, lower, (0, 100) if measure.startswith("%") else None)
        for _, measure, higher, lower in findings
    )
    rows = []
    for i, test in adjust(tests).iterrows():
        finding, measure, higher, lower = findings[i]
        if test.p_adjusted < LEVEL:
            verdict = "holds" if test.difference > 0 else "reversed"
        else:
            verdict = "not shown" if least_p(int(test.mice)) < LEVEL else "too few mice"
        difference = estimate(test.rename({"difference": "mean"}))
        both = (higher - lower).dropna().index
        means = f"{measure}: {higher[both].mean():.2f}, {lower[both].mean():.2f}"
        ps = map(p_value, (test.p, test.p_adjusted))
        rows += [[finding, means, difference, *ps, f"{test.mice:g}", verdict]] * bool(len(both))
    note = (
        "Paired across mice. The 95% intervals go with p, and the verdict with p as adjusted for "
        "the table by Holm's method. No p is below what an exact test could give with so many "
        "mice. A naive mouse's movements hardly depend on its place, which leaves little for a "
        "policy unit to follow. Shuffles are the study's test, which most smooth maps pass. Of "
        "separate networks, value units are counted in the critic and policy units in the actor."
    )
    header = ["Finding", "Measure", "Difference", "p", "Adjusted p", "Mice", "Here"]
    return Table(f"The study's findings: {group}", note, header, rows)


def build(report: Report) -> None:
    """It takes the tables "units" and "silencing" from the study of silencing."""
    arms, means, firsts = Arms(report.run), [], dict[str, tuple[Path, pd.DataFrame]]()
    report.lead += ["All these mice are simulated. Naive is the first phase, and expert the last."]
    report.lead += arms.notes()
    report.add_progress(report.opening, ["n_ticks", "reward"], bins=50)
    for file, arm, trials in each_arm(report.run, arms):
        means.append(trials.groupby(["group", "mouse", "stage"], as_index=False).n_ticks.mean())
        firsts.setdefault(arm, (file, trials))
    for name, table in report.studies.items():
        files.write(report.out / f"{name}.parquet", table.to_parquet())
    steps, groups = pd.concat(means), list(firsts)[:MAX_PANELS]
    units, lesions = report.studies["units"], report.studies["silencing"]
    units, lesions = units[units.group.isin(groups)], lesions[lesions.group.isin(groups)]
    shares = units.groupby(["group", "mouse", "stage", *PLACE], as_index=False)[list(KINDS)].mean()
    for number, group in enumerate(groups, 1):
        if findings := list(_findings(*(t[t.group == group] for t in (steps, shares, lesions)))):
            report.opening.append(_verdicts(group, findings))
        if not (found := stages(report.run, *firsts[group])):
            continue
        caption = (
            "The first mouse. Dots are starts; the square is the reward zone. Value is the mean "
            "of 0.95 to the steps left; arrows are a quarter of the mean movement."
        )
        report.add_figure(
            figures.behaviour(found), f"arena-{number}", f"In the arena: {group}", caption
        )
        last, mouse = list(found)[-1], firsts[group][1].mouse.iloc[0]
        own = units[(units.group == group) & (units.mouse == mouse) & (units.stage == last)]
        caption = "Its clearest units of each class, and some of neither. Yellow is high."
        report.add_figure(
            figures.tuning(found[last], own), f"tuning-{number}", f"Tuning: {group}", caption
        )
    if len(shares):
        caption = "At a false discovery rate of 5%. Bands are 95% intervals across mice."
        report.add_figure(figures.shares(shares), "units", "Units by layer", caption)
    if len(lesions):
        caption = (
            "A line a mouse, and the mean. Controls: as many other active units of each layer."
        )
        report.add_figure(figures.silencing(lesions), "silencing", "Silencing", caption)
    report.add_measures_if_asked()
