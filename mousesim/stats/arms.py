"""Parts a run's groups by intervention, for the reports that follow mice from phase to phase."""

from collections import defaultdict

import pandas as pd
import pyarrow.parquet as pq

from mousesim.runs.folder import Run
from mousesim.stats import conditions
from mousesim.support.files import read_parquet


class Arms:
    """An arm is a group's trials under the same interventions.

    One that acts on all of a group's trials in a phase is part of that phase, and parts nothing.
    """

    def __init__(self, run: Run) -> None:
        labels: dict[tuple[str, str], set[str]] = defaultdict(set)
        keys = ["group", "phase", conditions.COLUMN]
        for file in run.files():
            if conditions.COLUMN in pq.read_schema(file).names:
                distinct = read_parquet(file, columns=keys).drop_duplicates()
                for group, phase, label in distinct.values:
                    labels[group, phase].add(label)
        self.always = {key: conditions.common(own) for key, own in labels.items()}
        self.parted = {group for (group, _), own in labels.items() if len(own) > 1}

    def split(self, trials: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """One mouse's rows by the name of their arm, which becomes their `group`."""
        group = trials.group.iloc[0]
        rest = trials.drop(columns=conditions.COLUMN, errors="ignore")
        if group not in self.parted:
            return {group: rest}
        own = [
            "+".join(name for name in label.split("+") if name not in self.always[group, phase])
            for phase, label in zip(trials.phase, trials.intervention, strict=True)
        ]
        arms = {
            f"{group}, {label or 'control'}": rest[rows]
            for label, rows in conditions.masks({conditions.COLUMN: pd.Series(own)}).items()
        }
        return {name: rows.assign(group=name) for name, rows in arms.items()}

    def notes(self) -> list[str]:
        """What acts on whole phases."""
        places = defaultdict(list)
        for (group, phase), names in self.always.items():
            for name in sorted(names):
                places[name].append(f"{group} in {phase}")
        return [
            f"“{name}” acts on every trial of {', '.join(own)}." for name, own in places.items()
        ]
