"""Finds what a model settles ahead of its trials: from a free parameter, or by a random draw.

A fit changes parameters in a mouse that is already born, and copies that mouse for its particles.
Both go wrong unless it knows what `setup` and `start_session` have worked out.
"""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mousesim.components import inspection
from mousesim.components.base import is_built_in
from mousesim.components.faults import hooks_of, is_generator
from mousesim.engine.driver import Engine
from mousesim.engine.seeding import seeded
from mousesim.fitting import variables
from mousesim.fitting.maximising import with_entry
from mousesim.fitting.model import Model
from mousesim.fitting.variables import Numbers, Variable
from mousesim.simulation import assembly
from mousesim.simulation.lone import LoneMouse
from mousesim.support.chance import stream
from mousesim.support.errors import InputError, SimulationError

_SHARES = 0.02, 0.35, 0.98  # of a parameter's bounds, at which mice are compared
_BIRTHS = 100  # of a mouse with a user's own setup, in case it seldom draws
_REHEARSED = 25  # trials at a time


@dataclass
class Derived:
    """The `variables` that a mouse has at birth from free `parameters`, given by their places.

    Unless the trial loop can write them all, a mouse must be born anew for other values.
    """

    variables: list[Variable]
    parameters: list[int]
    can_be_written: bool


def reserve(mouse: LoneMouse) -> LoneMouse:
    """Finish its birth, since `reserve` may work out values too."""
    for part in mouse.parts().values():
        with seeded([type(part)], "reserve"):
            assembly.call(part.reserve, 1)
    return mouse


def _newborn(model: Model, point: np.ndarray, number: int = 1, **length: Any) -> LoneMouse:
    """It has only the judged phase, and starts from no other mouse."""
    group = model.at_values(model.spread(point), **length)
    return reserve(LoneMouse(model.scenario([group]), number=number, engine=Engine("python")))


def _usual_point(model: Model) -> np.ndarray:
    """Near the scenario's values, but with none at 0, where it could hide another's effect."""
    return 0.9 * model.start() + 0.1 * stream("birth").random(len(model.free))


def _made_from_parameters(model: Model, one: Numbers, other: Numbers) -> list[Variable]:
    return [name for name in variables.differing(one, other) if name not in model.variables]


def derived(model: Model) -> Derived:
    point = _usual_point(model)
    usual, found = _newborn(model, point), Derived([], [], True)
    at_usual = variables.numbers(usual)

    def changed(moved_point: np.ndarray) -> dict[Variable, int] | None:
        """The size of each variable that differs there; None if the model forbids those values."""
        with contextlib.suppress(InputError):
            moved = variables.numbers(_newborn(model, moved_point))
            return {k: moved[k].size for k in _made_from_parameters(model, at_usual, moved)}
        return None

    if all(changed(np.full(len(point), share)) == {} for share in _SHARES):
        return found  # as for most models, which need no look at each parameter
    for j, share in itertools.product(range(len(point)), _SHARES):
        for variable, size in (changed(with_entry(point, j, share)) or {}).items():
            found.variables += [variable] * (variable not in found.variables)
            found.parameters += [j] * (j not in found.parameters)
            found.can_be_written &= (
                variables.can_be_written(usual, variable) and size == at_usual[variable].size
            )
    if found.parameters and model.group.start_from:
        name = model.names[found.parameters[0]]
        raise InputError(f"{name} shapes the mouse at birth, so use no start_from")
    return found


def drawn(model: Model) -> dict[Variable, int]:
    """Each variable that is drawn at birth, and the number of a mouse in which it is unusual.

    There is none if twins start from a trained mouse, since they take on its state.
    """
    if model.earlier or model.group.start_from:
        return {}
    point = _usual_point(model)
    first = _newborn(model, point)
    classes = (type(part) for part in first.parts().values())
    has_own_setup = any(inspection.functions(cls, ["setup"]) for cls in classes)
    usual, found = variables.numbers(first), dict[Variable, int]()
    for number in range(2, _BIRTHS + 1 if has_own_setup else 3):
        for variable in variables.differing(
            usual, variables.numbers(_newborn(model, point, number))
        ):
            found.setdefault(variable, number)
    return found


def _change(model: Model, mouse: LoneMouse, j: int, point: np.ndarray) -> None:
    setattr(*mouse.locate(model.variables[j]), model.values(point)[j])


def _as_sessions_start(mouse: LoneMouse) -> Numbers:
    for part in mouse.parts().values():
        with seeded([type(part)], "session"):
            for _ in range(2):  # a parameter may act only from the second session
                assembly.call(part.start_session, stream("session"))
    return variables.numbers(mouse)


def _stale(model: Model, j: int, within_sessions: bool) -> Iterator[tuple[Variable, str]]:
    """The variables that keep an old value of parameter j once it changes, and where from."""
    point = _usual_point(model)
    far = with_entry(point, j, 0.9 if point[j] < 0.5 else 0.1)
    usual, changed_at_birth = _newborn(model, point), _newborn(model, point)
    born_far = variables.numbers(_newborn(model, far))
    at_birth = _made_from_parameters(model, variables.numbers(usual), born_far)
    variables.numbers(changed_at_birth)  # which fills its cached properties
    _change(model, changed_at_birth, j, far)
    starts = _as_sessions_start(usual), _as_sessions_start(changed_at_birth)
    each_session = _made_from_parameters(model, *starts) if within_sessions else []
    if not at_birth and not each_session:
        return

    # A variable that changes as the mouse lives is state, of which the parameter is only the start.
    mouse = _newborn(model, point, sessions=2, trials=2 * _REHEARSED + 1)
    mouse.run_trials(1)
    before, changed = variables.numbers(mouse), set[Variable]()
    _change(model, mouse, j, far)
    for _ in range(2):
        mouse.run_trials(_REHEARSED)
        changed.update(variables.differing(before, variables.numbers(mouse)))
    yield from ((name, "in start_session") for name in each_session if name not in changed)
    changed.update(variables.differing(before, variables.numbers(mouse.run())))
    yield from ((name, "only once, at birth") for name in at_birth if name not in changed)


def require_changeable(
    model: Model, varying: Iterable[int], within_sessions: bool, how: str
) -> None:
    """Refuse to vary a parameter that acts through a value which is worked out too early."""
    for j in varying:
        found: list[tuple[Variable, str]] = []
        with contextlib.suppress(InputError, SimulationError):  # the fit reports such faults
            found += _stale(model, j, within_sessions)
        for variable, where in found:
            raise InputError(
                f"{'.'.join(variable)} is worked out from {model.names[j]} {where}, so it would "
                f"not follow that parameter {how}. Move that line to start_trial, or use a property"
            )


def _is_own_generator(value: object) -> bool:
    """SciPy's distributions hold NumPy's global one, which is seeded for each simulation."""
    return is_generator(value) and value is not np.random.mtrand._rand


def require_given_generators(model: Model) -> None:
    """Refuse a generator of a component's own, from which every particle would draw alike."""
    advice = "A fit cannot give each simulation its own noise from that. Draw from the hook's `rng`"
    mouse = _newborn(model, model.start())
    with contextlib.suppress(SimulationError):  # the fit reports that
        mouse.run_trials(1)
    for variable, value in variables.attributes(mouse).items():
        if any(map(_is_own_generator, variables.contents(value))):
            raise InputError(f"{'.'.join(variable)} holds a random generator. {advice}")
    for cls in (type(part) for part in mouse.parts().values() if not is_built_in(type(part))):
        hooks = hooks_of(cls).keys() - {"setup", "reserve"}
        for function in inspection.functions(cls, inspection.mentioned([cls], hooks)):
            for use in inspection.uses(function):
                name = getattr(use.value, "__name__", "")
                if name in ("default_rng", "RandomState", "Random", "seed") and not use.called_bare:
                    raise InputError(f"{cls.__name__} seeds a generator with {use.name}. {advice}")
