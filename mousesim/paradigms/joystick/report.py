"""The report on the joystick task, with the findings of Suhaimi et al. (2022) put to the test."""

from collections.abc import Iterator

import pandas as pd

from mousesim.pages.any_task import progress
from mousesim.pages.arms import Arms
from mousesim.pages.page import Written, listings, write_report_page
from mousesim.pages.panels import MAX_PANELS, picture
from mousesim.pages.saving import styled
from mousesim.pages.tables import Table, estimate, p_value
from mousesim.paradigms.joystick import figures
from mousesim.paradigms.joystick.measures import HALF, KINDS, Stage, silenced, stages
from mousesim.runs.folder import Run
from mousesim.stats.groups import LEVEL, adjust, compare_paired, least_p
from mousesim.support import files, layout
from mousesim.support.errors import InputError

Contrast = tuple[str, str, pd.Series, pd.Series]
"""A finding, its measure, and the values by mouse that it says are higher and lower."""


def _contrasts(
    steps: pd.DataFrame, shares: pd.DataFrame, lesions: pd.DataFrame
) -> Iterator[Contrast]:
    ends = steps.pivot_table("n_ticks", "mouse", "stage")
    if {"naive", "expert"} <= set(ends):
        yield "Learning shortens trials", "Steps, naive and expert", ends.naive, ends.expert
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
    tests = pd.DataFrame(
        compare_paired(higher, lower, (0, 100) if measure.startswith("%") else None)
        for _, measure, higher, lower in contrasts
    )
    tests, rows = adjust(tests), []
    for (finding, measure, higher, lower), (_, test) in zip(
        contrasts, tests.iterrows(), strict=True
    ):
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
        "policy unit to follow."
    )
    header = ["Finding", "Measure", "Difference", "p", "Adjusted p", "Mice", "Here"]
    return Table(f"The study's findings: {group}", note, header, rows)


def _obstacle(run: Run, plugins: bool) -> str | None:
    if not (run.path / layout.SAVED).exists():
        return "it needs the mice, which 'save_mice: true' keeps"
    if run.written_scenario().get("plugins") and not plugins:
        return "it would run the scenario's plugins, which --run-plugins allows"
    return None


def _steps(run: Run, arms: Arms) -> pd.DataFrame:
    """Each mouse's mean `n_ticks` in each arm and `stage`, which is "" for middle phases."""
    found = []
    for trials in run.by_mouse():
        names = {trials.phase.iloc[0]: "naive", trials.phase.iloc[-1]: "expert"}
        for own in arms.split(trials.assign(stage=trials.phase.map(names).fillna(""))).values():
            found.append(own.groupby(["group", "mouse", "stage"], as_index=False).n_ticks.mean())
    return pd.concat(found)


def _measure(
    run: Run, arms: Arms, plugins: bool
) -> tuple[dict[str, dict[str, Stage]], pd.DataFrame, pd.DataFrame, str | None]:
    """Each arm's first mouse, every unit, the effects of silencing, and why any are missing."""
    examples: dict[str, dict[str, Stage]] = {}
    units, lesions, obstacle = [], [], _obstacle(run, plugins)
    for file, everything in zip(run.files(), run.by_mouse(), strict=True):
        experts = []
        for arm, trials in arms.split(everything).items():
            who = {"group": arm, "mouse": trials.mouse.iloc[0]}
            if found := stages(run, file, trials):
                examples.setdefault(arm, found)
            known = {name: s.units for name, s in found.items() if s.units is not None}
            units += [table.assign(stage=name, **who) for name, table in known.items()]
            experts += [(who, known["expert"])] if "expert" in known else []
        for who, expert in () if obstacle else experts[:1]:  # the control's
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
    by_phase, learning = progress(run, out, "Steps")
    arms = Arms(run)
    steps = _steps(run, arms)
    examples, units, lesions, obstacle = _measure(run, arms, plugins)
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
    lead += arms.notes()
    lead += [f"Silencing is left out: {obstacle}."] if obstacle else []
    return write_report_page(out, run.info["name"], lead, opening, pictures, [], listings(run))
