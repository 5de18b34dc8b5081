"""The tables of the wheel task's report."""

import numpy as np
import pandas as pd

from mousesim.components.task import Task
from mousesim.pages.tables import MEANS, Table, by_phase, estimate, statistics
from mousesim.paradigms.wheel import labels
from mousesim.paradigms.wheel.figures import BLOCKS
from mousesim.paradigms.wheel.psychometric_fit import PARAMETERS
from mousesim.stats.measures import Findings
from mousesim.stats.scales import describe

_ALWAYS = "shift", "tau"


def headline(task: type[Task], groups: list[Findings]) -> Table:
    names = ["shift", "tau", "accuracy_1", "accuracy_0.125", "no_choice", "time_0", "time_1"]
    names += ["slow", "trials_to_learn", "trials_to_criterion"]
    note = (
        "Means across mice, with 95% intervals. The shift is P(right) at zero contrast in right "
        "blocks minus left blocks; τ is how fast those choices follow a switch. Accuracy is over "
        "answered trials."
    )
    return statistics("In brief", note, task, names + added(groups), groups, _ALWAYS)


def other_phases(task: type[Task], groups: list[Findings]) -> list[Table]:
    """The phases that the rest of the report leaves out, where an intervention acts in them."""
    if not (found := [group.mice["phases"] for group in groups if "phases" in group.mice]):
        return []
    mice, limits = pd.concat(found), {group.label: group.limits for group in groups}
    mice = mice[mice.groupby(["group", "phase"]).intervention.transform("max") != ""]
    mice["group"] = mice.group.map({group.group: group.label for group in groups})
    names = ["shift", "accuracy_1", "accuracy_0.125", "no_choice", "time_0"]
    note = f"{MEANS} Accuracy is over answered trials."
    table = by_phase("Interventions in other phases", note, task, names, mice, limits.__getitem__)
    return [table] if table.rows else []


def added(groups: list[Findings]) -> list[str]:
    """The statistics that a user's subclass gives."""
    names = (name for group in groups for name in group.tables["statistics"].statistic)
    return [name for name in dict.fromkeys(names) if not labels.describe(name)]


def everything(task: type[Task], groups: list[Findings], own: list[Findings]) -> Table:
    """The contrasts listed are those of the run's `own` groups."""
    known = {name for group in own for name in group.tables["statistics"].statistic}
    levels = sorted((at, n) for n in known if (at := labels.contrast_of(n)) is not None)
    accuracies, times = ([n for _, n in levels if n.startswith(k)] for k in ("accuracy", "time"))
    names = list(dict.fromkeys([*accuracies, "no_choice", *times, *labels.STATISTICS]))
    note = (
        "A guess is a choice at zero contrast. Accuracy is over answered trials, in biased "
        "blocks if there are any."
    )
    return statistics("All statistics", note, task, names, groups, _ALWAYS)


def spread(task: type[Task], groups: list[Findings]) -> Table:
    rows = []
    for name in ("trials_to_learn", "accuracy_1", "accuracy_0.125", "no_choice", "shift", "time_0"):
        text, scale, digits, *_ = describe(task, name)
        sds = [np.nan if (row := group.statistic(name)) is None else row.sd for group in groups]
        if np.isfinite(sds).any():
            rows.append(
                [text, *("–" if np.isnan(sd) else f"{scale * sd:.{digits}f}" for sd in sds)]
            )
    header = ["", *(group.name for group in groups)]
    return Table("Variability", "Standard deviations between mice.", header, rows)


def fits(groups: list[Findings]) -> Table:
    rows = []
    for group in groups:
        table = group.tables.get("fits", pd.DataFrame(columns=["block"]))
        for block in sorted(set(group.tables.get("psychometric", table).block)):
            own = table[table.block == block]
            found = own.set_index("parameter") if len(own) and own.mice.max() else None
            cells = [estimate(None if found is None else found.loc[p], 100, 1) for p in PARAMETERS]
            count = 0 if found is None else found.mice.max()
            rows.append([group.name, BLOCKS[block][0], *cells, f"{count:g} of {group.size}"])
    parameters = ["Bias (%)", "Threshold (%)", "Lapse, low (%)", "Lapse, high (%)"]
    note = "IBL's erf function with two lapse rates, fitted to each mouse."
    return Table("Psychometric fits", note, ["Group", "Block", *parameters, "Mice fitted"], rows)
