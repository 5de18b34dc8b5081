"""The report on the joystick task, with the findings of Suhaimi et al. (2022) put to the test."""

from collections.abc import Iterator

import pandas as pd

from mousesim import files, layout
from mousesim.analysis.groups import compare_paired, holm
from mousesim.errors import InputError
from mousesim.report import joystick_figures as figures
from mousesim.report.any_task import progress
from mousesim.report.joystick_measures import HALF, KINDS, Stage, silenced, stages
from mousesim.report.page import Written, listings, write_report_page
from mousesim.report.panels import MAX_PANELS, picture
from mousesim.report.saving import styled
from mousesim.report.tables import Table, estimate, p_value
from mousesim.runs.folder import Run

Contrast = tuple[str, str, pd.Series, pd.Series]
"""A finding, its measure, and the values by mouse that it says are higher and lower."""


def _contrasts(
    steps: pd.DataFrame, shares: pd.DataFrame, lesions: pd.DataFrame
) -> Iterator[Contrast]:
    if steps.phase.nunique() > 1:
        by_mouse = steps.groupby("mouse").n_ticks
        yield (
            "Learning shortens trials",
            "Steps, naive and expert",
            by_mouse.first(),
            by_mouse.last(),
        )
    for kind in KINDS if len(shares) else ():
        overall = 100 * shares.pivot_table(kind, "mouse", "stage")
        if {"naive", "expert"} <= set(overall):
            finding = f"Learning adds {kind} units"
            yield finding, "% of units, expert and naive", overall.expert, overall.naive
        layers = 100 * shares[shares.stage == "expert"].pivot_table(kind, "mouse", "layer")
        if layers.shape[1] > 1:
            finding = f"Higher layers have more {kind} units"
            yield (
                finding,
                "% of the last layer and the first",
                layers.iloc[:, -1],
                layers.iloc[:, 0],
            )
    for (kind, dose), own in (
        lesions[lesions.dose != HALF].set_index("mouse").groupby(["kind", "dose"])
    ):
        finding = f"Silencing {kind} units harms more than controls"
        yield finding, f"Steps, {dose} and controls", own.silenced, own.control


def _findings(group: str, contrasts: list[Contrast]) -> Table:
    tests = pd.DataFrame([compare_paired(higher, lower) for *_, higher, lower in contrasts])
    tests, rows = tests.assign(p=holm(tests.p)), []
    for (finding, measure, higher, lower), (_, test) in zip(
        contrasts, tests.iterrows(), strict=True
    ):
        verdict = (
            "not shown" if not test.p < 0.05 else "holds" if test.difference > 0 else "reversed"
        )
        difference = estimate(test.rename({"difference": "mean"}))
        means = f"{measure}: {higher.mean():.2f}, {lower.mean():.2f}"
        rows.append([finding, means, difference, p_value(test.p), f"{test.mice:g}", verdict])
    note = (
        "Paired across mice, with 95% intervals; p is adjusted for the table by Holm's method. "
        "A naive mouse's movements hardly depend on its place, which leaves little for a policy "
        "unit to follow."
    )
    header = ["Finding", "Measure", "Difference", "p", "Mice", "Here"]
    return Table(f"The study's findings: {group}", note, header, rows)


def _obstacle(run: Run, plugins: bool) -> str | None:
    if not (run.path / layout.SAVED).exists():
        return "it needs the mice, which 'save_mice: true' keeps"
    if run.written_scenario().get("plugins") and not plugins:
        return "it would run the scenario's plugins, which --run-plugins allows"
    return None


def _measure(
    run: Run, plugins: bool
) -> tuple[dict[str, dict[str, Stage]], pd.DataFrame, pd.DataFrame, str | None]:
    """Each group's first mouse, every unit, the effects of silencing, and why any are missing."""
    examples: dict[str, dict[str, Stage]] = {}
    units, lesions, obstacle = [], [], _obstacle(run, plugins)
    for file, trials in zip(run.files(), run.by_mouse(), strict=True):
        who = trials[["group", "mouse"]].iloc[0].to_dict()
        if not (found := stages(run, file, trials)):
            continue
        examples.setdefault(who["group"], found)
        units += [
            s.units.assign(stage=name, **who) for name, s in found.items() if s.units is not None
        ]
        if not obstacle and "expert" in found and (expert := found["expert"].units) is not None:
            try:
                saved = run.path / layout.SAVED / file.with_suffix(".npz").name
                lesions.append(silenced(saved, expert, who["mouse"]).assign(**who))
            except InputError as error:
                obstacle = str(error)
    tables = [
        pd.concat(parts, ignore_index=True)
        if parts
        else pd.DataFrame(columns=["group", "mouse", *keys])
        for parts, keys in [(units, ["stage", "layer", *KINDS]), (lesions, ["kind", "dose"])]
    ]
    return examples, tables[0], tables[1], obstacle


@styled()
def report_joystick(run: Run, plugins: bool) -> Written:
    out = run.path / layout.REPORT
    steps, by_phase, learning = progress(run, out, "Steps")
    examples, units, lesions, obstacle = _measure(run, plugins)
    files.write(out / "units.parquet", units.to_parquet())
    files.write(out / "silencing.parquet", lesions.to_parquet())
    groups = list(steps.group.unique()[:MAX_PANELS])
    keys = ["group", "mouse", "stage", "layer"]
    shares = units[units.group.isin(groups)].groupby(keys, as_index=False)[list(KINDS)].mean()
    lesions = lesions[lesions.group.isin(groups)]
    opening, pictures = [by_phase], [learning]
    for number, group in enumerate(groups, 1):
        if contrasts := list(_contrasts(*(t[t.group == group] for t in (steps, shares, lesions)))):
            opening.append(_findings(group, contrasts))
        if group not in examples:
            continue
        caption = (
            "The first mouse. Dots are starts; the square is the reward zone. Value is the mean "
            "of 0.95 to the steps left; arrows are a quarter of the mean movement."
        )
        figure = figures.behaviour(examples[group])
        pictures.append(picture(figure, out, f"arena-{number}", f"In the arena: {group}", caption))
        if (last := list(examples[group].values())[-1]).examples:
            caption = "Its clearest units of each class, and some of neither. Yellow is high."
            figure = figures.tuning(last)
            pictures.append(picture(figure, out, f"tuning-{number}", f"Tuning: {group}", caption))
    if len(shares):
        caption = "At a false discovery rate of 5%. Bands are 95% intervals across mice."
        pictures.append(picture(figures.shares(shares), out, "units", "Units by layer", caption))
    if len(lesions):
        caption = (
            "A line a mouse, and the mean. Controls: as many other active units of each layer."
        )
        pictures.append(picture(figures.silencing(lesions), out, "silencing", "Silencing", caption))
    lead = ["All these mice are simulated. Naive is the first phase, and expert the last."]
    lead += [f"Silencing is left out: {obstacle}."] if obstacle else []
    return write_report_page(out, run.info["name"], lead, opening, pictures, [], listings(run))
