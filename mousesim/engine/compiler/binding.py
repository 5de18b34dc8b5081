"""Joins an object to its machine code and to the hooks that need Python, and runs it."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from numba.core.compiler_lock import global_compiler_lock

from mousesim.components.base import GLOBAL_GENERATORS, Declared
from mousesim.engine import seeding
from mousesim.engine.compiler import bridges
from mousesim.engine.compiler.hooks import Call, Row
from mousesim.engine.compiler.language import boxes, observed_types
from mousesim.engine.compiler.language.python_calls import running
from mousesim.engine.compiler.layouts import CALLERS
from mousesim.engine.compiler.programs import program_for
from mousesim.engine.compiler.reading_back import CompiledImage
from mousesim.engine.memory import Shape
from mousesim.engine.streams import Streams
from mousesim.engine.surprises import Surprise


class Binding:
    """An object, laid out and joined to its program. Raises `CompileError` if it has none."""

    def __init__(self, root: Declared, demoted: Mapping[str, str], streams: Streams | None) -> None:
        self.streams = streams
        self._rows: list[tuple[Any, str]] = []
        self._alive: list[Any] = []
        self._seeded_at = -1
        with global_compiler_lock:  # a Dask worker runs mice in several threads
            while True:
                self.image = CompiledImage(root)
                self.program = program = program_for(self.image, demoted)
                if not (program.misfits and program.loosens(self.image)):
                    break
            self.entry, self.notices = program.entry, program.notices
            self._found, self._seeds = program.found(), program.seeds
            self._shared = bridges.Shared(self.image, program.layouts)
            self._bind()

    def _address(self, owner: Declared) -> int:
        return ctypes.addressof(self.image.objects[id(owner)][2])

    def _bind(self) -> None:
        """Give each of a user's objects its table of hooks."""
        program, tables = self.program, dict[int, dict[int, list[Any]]]()
        self.locked = self.image.saves_in_python
        for shape, call, unit in program.units:
            self.locked |= unit.in_python and unit.problem != ""
            for owner in self.image.views[shape].values():
                function = None if unit.problem is None else self._bridge(owner, shape, call)
                name = f"{shape.cls.__name__}.{CALLERS.get(call.name, call.name)}"
                row = (call.number(), unit.address, id(function), 0), name
                tables.setdefault(id(owner), {}).setdefault(call.slot, []).append(row)
                self._alive.append(function)
        for key, slots in tables.items():
            table = (ctypes.c_int64 * (max(slots) + 1))()
            for slot, rows in slots.items():
                made = (Row * len(rows))(*(words for words, _ in rows))
                table[slot] = ctypes.addressof(made)
                self._rows += zip(made, (name for _, name in rows), strict=True)
            self.image.objects[key][2][0] = ctypes.addressof(table)
            self._alive.append(table)

    def _bridge(self, owner: Declared, shape: Shape, call: Call) -> Callable[..., Any]:
        method = self.program.layouts.methods[shape.cls][call.name]
        function = functools.partial(method.function, owner)
        if method.form == "static":
            function = method.function
        objects = {
            place: {
                self._address(other): other
                for other, own, _ in self.image.objects.values()
                if any(own.cls is alike.cls for alike in self.program.shapes[kind])
            }
            for place, kind in enumerate(call.arguments)
            if isinstance(kind, str)
        }
        owners = [owner, *(other for found in objects.values() for other in found.values())]
        before = self._seeder() if self.streams else None
        return bridges.bridge(self._shared, owners, call.name, function, objects, before)

    def _seeder(self) -> Callable[[], None]:
        """Seeding takes longer than a trial, so it waits until some hook is seen to draw."""
        streams: Any = self.streams
        _, shape, memory = self.image.objects[id(streams)]
        word = next(word for name, _, word in shape.offsets() if name == "place")
        calls = 0

        def seed() -> None:
            if memory[word] != self._seeded_at:
                self._seeded_at = memory[word]
                seeding.seed_trial(streams, self._seeded_at)

        def watch() -> None:
            nonlocal calls
            if (calls := calls + 1) in (2, 64, 2048):
                self._require_no_draws()

        return seed if self._seeds else watch

    def _require_no_draws(self) -> None:
        if self.streams and not self._seeds and seeding.global_state() != self._untouched:
            self.program.seeds = True
            raise Surprise

    @contextlib.contextmanager
    def _with_python(self, seed: tuple[int, ...]) -> Iterator[None]:
        classes = self.program.layouts.classes if self.notices else ()
        with GLOBAL_GENERATORS, seeding.seeded(classes, *seed):
            self._seeded_at, self._untouched = -1, self.notices and seeding.global_state()
            try:
                yield
            except Exception:  # which a draw without the trial's seed may have caused
                if self.notices:
                    self._require_no_draws()
                raise
            finally:
                del boxes.pool[boxes.SPARE :]
            if self.notices:
                self._require_no_draws()

    def run(self, *seed: int) -> None:
        """After any exception, the objects must be put back and laid out anew."""
        outer, running.image = getattr(running, "image", None), self.image  # a hook may run a mouse
        try:
            with self._with_python(seed) if self.locked else contextlib.nullcontext():
                self.entry(self.image.address, self.locked)
        except Surprise as surprise:
            if self.program.found() == self._found:  # no type that compiled code has covers it
                observed_types.found.update(dict.fromkeys(surprise.args))
            raise
        except bridges.Unshareable as error:
            self.program.problem = str(error)
            raise Surprise from None
        finally:
            running.image = outer

    def read_back(self) -> None:
        """Give the objects the values that `run` left."""
        self.image.read_back(self.program.assigned)

    def failed_hook(self) -> str | None:
        return next((name for row, name in self._rows if row[3]), None)
