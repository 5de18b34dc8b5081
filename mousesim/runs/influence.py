"""Finds the parameters that change nothing, and why, by trials with the same random numbers."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

from mousesim.engine.driver import logger
from mousesim.scenario import Scenario, load_scenario
from mousesim.scenario.document import Keys, leaves
from mousesim.scenario.recipe import plain
from mousesim.support.errors import MousesimError

Outcome = Callable[[Scenario], Any]
"""Simulates a scenario of one group, and gives something that `==` can compare."""

COLUMN = "no_effect"
_MAX_SWITCHES = 16
_MAX_MICE = 3  # of a group, in a trial run
_BACKGROUNDS = 4  # settings of a sweep's other parameters, where it has none in common


def _switches(spec: Scenario) -> Iterator[tuple[Keys, Keys, Any]]:
    """Each parameter that is 0 or false: its component, its keys there, and a value that is on."""
    for keys, recipe in spec.cohort[0].recipes():
        for at, value in leaves(recipe.values) if keys[0] != "protocol" else ():
            if isinstance(value, int | float) and not value:
                yield keys, at, {bool: True, int: 1}.get(type(value), 0.1)


def _with(spec: Scenario, keys: Keys, at: Keys, value: Any) -> Scenario:
    group = spec.cohort[0]
    recipe = dict(group.recipes())[keys]
    changed = group.with_recipes({keys: recipe.with_value(at, value)})
    return spec.model_copy(update={"cohort": [changed]})


def _withheld(spec: Scenario, key: str) -> Scenario:
    """With an intervention on no trial. Without it at all, the mouse would compile again."""
    never = {
        k: p.model_copy(update={"fraction": 0}) for k, p in spec.interventions.items() if k == key
    }
    return spec.model_copy(update={"interventions": spec.interventions | never})


def _differ(specs: Sequence[Scenario], outcome: Outcome) -> bool:
    first = outcome(specs[0])
    return any(outcome(spec) != first for spec in specs[1:])


def why_idle(name: str, specs: Sequence[Scenario], outcome: Outcome) -> str:
    """Why scenarios of one group, which differ in the parameter `name`, have the same outcome."""
    settings = [plain([spec.cohort, spec.interventions, spec.seed]) for spec in specs]
    if all(other == settings[0] for other in settings):
        return "the value does not reach the group, which may set its own"
    tries = [
        (f"the intervention {key!r} keeps it from acting", [_withheld(s, key) for s in specs])
        for key in specs[0].interventions
    ]
    shared = [off for off in _switches(specs[0]) if all(off in _switches(s) for s in specs)]
    shared.sort(key=lambda off: off[0][-1] not in name.split("."))  # its own component first
    for keys, at, value in shared[:_MAX_SWITCHES]:
        other, state = ".".join(map(str, keys[-1:] + at)), "false" if value is True else "0"
        tries.append((f"{other} is {state}", [_with(s, keys, at, value) for s in specs]))
    for reason, changed in tries:
        try:
            if _differ(changed, outcome):
                return reason
        except MousesimError:  # a value that these mice cannot live with
            continue
    return "nothing that is measured depends on it over this range"


@dataclasses.dataclass
class Sweep:
    """A finished sweep. `measure` gives a scenario's rows, as a point of it would have them."""

    spec: Scenario
    design: list[dict[str, Any]]
    table: pd.DataFrame
    measure: Callable[[Scenario], list[dict[str, Any]]]

    def _outcome(self, spec: Scenario) -> str:
        return repr(self.measure(spec))  # NaN is then equal to NaN

    def _specs(self, group: str, point: int, name: str, values: list[Any]) -> list[Scenario]:
        """A few of the group's mice, at one point but for these values of one parameter."""
        specs = []
        for value in values:
            spec = load_scenario(self.spec, self.design[point] | {name: value})
            own = spec.group(group)
            few = own.model_copy(update={"size": min(own.size, _MAX_MICE)})
            specs.append(spec.model_copy(update={"cohort": [few]}))
        return specs

    def _idle(self, name: str, group: str, results: pd.Series) -> list[list[int]]:
        """The sets of points among which the parameter changes nothing."""
        lines = defaultdict(list)
        for point in results.index:
            lines[repr(self.design[point] | {name: None})].append(point)
        varied = [
            line for line in lines.values() if len({repr(self.design[p][name]) for p in line}) > 1
        ]
        if varied:
            return [line for line in varied if results[line].nunique() == 1]
        values = [self.design[point][name] for point in results.index]
        if len(set(map(repr, values))) < 2:
            return []
        for point in results.index[:_BACKGROUNDS]:
            tried = [min(values), self.design[point][name], max(values)]
            if _differ(self._specs(group, point, name, tried), self._outcome):
                return []
        return [sorted(results.index, key=lambda point: self.design[point][name])]

    def marked(self) -> pd.DataFrame:
        """The table, with the column `no_effect` if a parameter has none; and a notice of it."""
        table, said = self.table, defaultdict[str, list[str]](list)
        texts = pd.Series("", table.index)
        measured = table.drop(columns=["point", *self.design[0]])
        rows = pd.util.hash_pandas_object(measured, index=False)
        for (group, own), name in itertools.product(table.groupby("group"), self.design[0]):
            if not (lines := self._idle(name, group, rows[own.index].groupby(own.point).sum())):
                continue
            ends = [self.design[point][name] for point in (lines[0][0], lines[0][-1])]
            reason = why_idle(name, self._specs(group, lines[0][0], name, ends), self._outcome)
            idle = own.index[own.point.isin([point for line in lines for point in line])]
            texts[idle] += f"; {name}: {reason}"
            count, total = own.point[idle].nunique(), own.point.nunique()
            where = f" at {count:,} of {total:,} points" * (count < total)
            said[f"{name} has no effect{where}: {reason}"].append(group)
        for text, groups in said.items():
            some = len(groups) < table.group.nunique()
            logger.warning("%s%s.", f"In {', '.join(groups)}, " * some, text)
        return table.assign(**{COLUMN: texts.str.removeprefix("; ")}) if said else table
