"""The machine code for one composition of classes: a trial loop, and the hooks that it calls."""

import functools
from collections.abc import Mapping
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mousesim.components.base import is_built_in
from mousesim.engine.compiler import building, explaining, hooks
from mousesim.engine.compiler.hooks import Call, Hook, Unit
from mousesim.engine.compiler.language import observed_types, pipeline
from mousesim.engine.compiler.language.emitter import WORD
from mousesim.engine.compiler.layouts import CALLERS, Layouts
from mousesim.engine.compiler.objects import ObjectType
from mousesim.engine.memory import Image, Shape
from mousesim.engine.ownership import loosen, table_of
from mousesim.support.cache import digest
from mousesim.support.errors import CompileError, compiler_failures

_MAX_PROGRAMS, _MAX_ROUNDS = 64, 40
_SELDOM = "start_", "end_", "last_", "next_", "rest", "conclude", "backward", "before_", "run"
_programs: dict[Any, "Program"] = {}


def _entry(root: ObjectType) -> Any:
    """Runs the object at an address. It takes Python's lock for the while, if asked to."""

    @intrinsic
    def run(typing: Any, address: Any, locked: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
            code = method.overloads[root,]
            context.add_linking_libs([code.library])
            python = context.get_python_api(builder)
            lock = cgutils.alloca_once(builder, python.gil_state)
            with builder.if_then(values[1]):
                builder.store(builder.load(python.gil_ensure()), lock)
            callee = context.declare_function(builder.module, code.fndesc)
            owner = builder.inttoptr(values[0], WORD.as_pointer())
            status, _ = context.call_conv.call_function(
                builder, callee, types.none, [root], [owner]
            )
            with builder.if_then(values[1]):
                python.gil_release(lock)
            with cgutils.if_unlikely(builder, status.is_error):
                context.call_conv.return_status_propagate(builder, status)

        return types.none(address, locked), write

    def start(owner: Any) -> None:
        owner.run()

    start.__qualname__ = f"start_{digest(root.name)}"
    method = pipeline.fragment(start)
    method.compile((root,))
    return lambda address, locked: run(address, locked)


class Program:
    """`problem` says why there is none. `notices` say why each hook that runs in Python does."""

    def __init__(self, shape: Shape, demoted: Mapping[str, str]) -> None:
        self.layouts, self.demoted = Layouts(shape, Hook), demoted
        self.assigned = self.layouts.all_assigned()
        self.seeds = False  # whether a hook in Python has been seen to draw from a global generator
        self._kept = [
            (part, name, self.layouts.root(part.cls, name))
            for part in self.layouts.shapes
            for name, kind in part.kinds
            if kind.form == "kept"
        ]
        self._roots = {root for *_, root in self._kept}
        self._salts: dict[Shape, tuple[tuple[str, str, Any], ...]] = {}
        self.misfits: set[tuple[str, str]] = set()
        self._linked_with: Any = None

    def found(self, roots: Any = None) -> dict[str, Any]:
        return {
            r: observed_types.found[r]
            for r in sorted(roots or self._roots)
            if r in observed_types.found
        }

    def is_linked(self) -> bool:
        return bool(self._linked_with == self.found())

    def loosens(self, image: Image) -> bool:
        """Leave to Python each attribute that does not keep to its type, if there are any."""
        return any(
            loosen(shape.cls, name)
            for shape, owners in image.views.items()
            for name, kind in shape.kinds
            if (shape.cls.__name__, name) in self.misfits and kind.form != "kept"
            if not any((key, name) in image.tapped for key in owners)
        )

    def link(self, image: Image) -> None:
        """Compile the loop and the hooks, until they agree on every type."""
        for shape, name, root in self._kept:
            for owner in image.views[shape].values():
                if name in (table := table_of(owner, name)):
                    observed_types.note((root, ()), observed_types.of_value(table[name]))
        self.problem: str | None = "the types of the hooks' results do not settle"
        hooks.settle.append(self._result)
        try:
            with compiler_failures():
                for _ in range(_MAX_ROUNDS):
                    if self._try_linking():
                        break
        except CompileError as error:
            self.problem = str(error)
        finally:
            hooks.settle.pop()
        self._linked_with = self.found()

    def _try_linking(self) -> bool:
        outer = self.layouts.outer(self._salts)
        self.shapes: dict[str, list[Shape]] = {}
        for shape in self.layouts.shapes:
            alike = self.shapes.setdefault(outer[id(shape)].name, [])
            alike += [shape] * (shape not in alike)
        root = outer[id(self.layouts.shapes[0])]
        loop, calls = building.once(root.name, functools.partial(self._loop, root))
        while True:
            before = self.found()
            self.units = [
                (shape, call, self._unit(shape, call))
                for call in calls
                for shape in self.shapes[call.owner]
            ]
            if self.found() == before:
                break
        unexpected = [
            (shape, call, u.result) for shape, call, u in self.units if u.result is not None
        ]
        for shape, call, result in unexpected:
            salt = call.name, self._given(call), result
            self._salts[shape] = *self._salts.get(shape, ()), salt
        if not unexpected:
            stuck = (unit.problem for *_, unit in self.units if not unit.address)
            self.problem = next(stuck, None)
            self.entry = loop.entry_point
            self.notices = list(dict.fromkeys(u.problem for *_, u in self.units if u.problem))
            self.hints = self._hints()
        return not unexpected

    def _hints(self) -> list[str]:
        """For the hooks that compile, and yet call NumPy through Python on every tick."""
        own = {f.__qualname__ for f in self.layouts.translator.functions if not is_built_in(f)}
        return [
            f"{shape.cls.__name__}.{CALLERS.get(call.name, call.name)} calls {', '.join(slow)} "
            "through Python on every tick, which takes ten ticks' time or more. To be fast, call "
            "it once a trial, or write out its arithmetic"
            for shape, call, unit in self.units
            if not call.name.startswith(_SELDOM)
            if (
                slow := sorted(
                    {note.function for note in unit.slow if note.place in own} - {"print"}
                )
            )
        ]

    def _forget(self) -> None:
        """Numba would remember a failure without its cause, which the next message needs."""
        for translation in filter(None, self.layouts.translator.functions.values()):
            translation.value._compiler._failed_cache.clear()

    def _loop(self, root: ObjectType) -> tuple[Any, list[Call]]:
        with explaining.attempt(root, self._forget) as problems:
            code = building.build(_entry(root), root.name, (types.uintp, types.boolean), nogil=True)
        if problems:
            raise CompileError(problems[0])
        return code, sorted((n for n in code.library.notes if isinstance(n, Call)), key=str)

    def _given(self, call: Call) -> str:
        return str(
            [kind.partition("#")[0] if isinstance(kind, str) else kind for kind in call.arguments]
        )

    def _result(self, call: Call) -> Any:
        """While the loop is typed: the usual type of a hook's result, or else its own."""
        shape = self.shapes[call.owner][0]
        for name, given, result in self._salts.get(shape, ())[::-1]:
            if (name, given) == (call.name, self._given(call)):
                return result
        result = self._unit(shape, call).result
        return call.result if result is None else result

    def _unit(self, shape: Shape, call: Call) -> Unit:
        cls, name = shape.cls, CALLERS.get(call.name, call.name)
        problem = getattr(cls, "in_python", self.demoted.get(f"{cls.__name__}.{name}"))
        if problem is None:
            kinds = [
                self.layouts.inner(self.shapes[kind][0]) if isinstance(kind, str) else kind
                for kind in call.arguments
            ]
            found = functools.partial(self.found, {root for *_, root in self._kept})
            unit = hooks.compiled(call, [self.layouts.inner(shape), *kinds], found, self._forget)
            if (problem := unit.problem) is None:
                return unit
            self.misfits.update(unit.misfits)
        self._roots.add(root := self.layouts.root(cls, f"{name}({self._given(call)})"))
        unit = hooks.in_python(call, root)
        return unit._replace(problem=unit.problem or problem)


def program_for(image: Image, demoted: Mapping[str, str]) -> Program:
    """Up-to-date code for the image's root. Raises `CompileError` if there is none.

    `demoted` hooks, such as "Leaky.update", run in Python for the reason that each is given.
    """
    key = image.shape, *demoted
    program = _programs.get(key)
    if program is None or not program.layouts.translator.is_current():
        if len(_programs) >= _MAX_PROGRAMS:
            del _programs[next(iter(_programs))]
        program = _programs[key] = Program(image.shape, dict(demoted))
    if not program.is_linked():
        program.link(image)
    if program.problem:
        raise CompileError(program.problem)
    return program
