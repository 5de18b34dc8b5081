"""One mouse, as a Mesa agent."""

import collections
import itertools
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mesa

from mousesim.engine.driver import Engine
from mousesim.scenario import DEFAULT, Scenario, Source, load_scenario
from mousesim.simulation.checkpoint import read
from mousesim.simulation.lone import LoneMouse
from mousesim.support.errors import InputError
from mousesim.support.options import EngineName


class _Counters(weakref.WeakKeyDictionary[Any, Iterator[int]]):
    """Stands in for the table by which Mesa 3.3 keeps every model alive for good."""

    def __getitem__(self, model: Any) -> Iterator[int]:
        return self.setdefault(model, itertools.count(1))


if isinstance(getattr(mesa.Agent, "_ids", None), collections.defaultdict):
    mesa.Agent._ids = _Counters(mesa.Agent._ids)


class Mouse(LoneMouse, mesa.Agent):
    """A mouse, which works through its scenario's protocol a trial or a session at a time.

    Keywords override the scenario, as in `Mouse(belief=LeakyBelief(leak=0.1), seed=3)`.
    The same scenario, seed, group and `number` always give the same mouse.
    """

    def __init__(
        self,
        model: mesa.Model | None = None,
        scenario: Source | None = None,
        *,
        group: str | None = None,
        number: int | None = None,
        engine: EngineName | Engine | None = None,
        **overrides: Any,
    ) -> None:
        if model is not None and not isinstance(model, mesa.Model):
            raise InputError("Mouse's first argument is a Mesa model; use Mouse(scenario=...)")
        shared = getattr(model, "spec", None)  # a Cohort's scenario, and with it its engine
        in_cohort = isinstance(shared, Scenario)
        spec = load_scenario(scenario or (shared if shared and in_cohort else DEFAULT), overrides)
        mesa.Agent.__init__(self, mesa.Model(rng=spec.seed) if model is None else model)
        chosen: Any = engine or (getattr(model, "engine", "auto") if in_cohort else "auto")
        engine = chosen if isinstance(chosen, Engine) else Engine(chosen)
        super().__init__(spec, group, int(self.unique_id if number is None else number), engine)

    @classmethod
    def load(cls, path: str | Path, model: mesa.Model | None = None, **overrides: Any) -> "Mouse":
        """The mouse that was saved, ready for its next trial. Its scenario's plugins run."""
        saved = read(Path(path))
        scenario = saved.scenario | (
            {"plugins": overrides.pop("plugins")} if "plugins" in overrides else {}
        )
        mouse = cls(model, scenario, group=saved.group, number=saved.number, **overrides)
        if overrides.keys() - {"engine"}:
            stored = dict(load_scenario(scenario).group(saved.group).recipes())
            for keys, recipe in mouse.spec.group(saved.group).recipes():
                if keys in stored and stored[keys].written() != recipe.written():
                    raise InputError(
                        f"a loaded mouse keeps its saved {keys[-1]}; change it after loading, or "
                        "use a group's start_from"
                    )
        mouse._take_on(saved)
        return mouse
