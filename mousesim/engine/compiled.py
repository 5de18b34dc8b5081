"""The compiled engine: one machine-code function for each composition of classes."""

import inspect
import operator
import warnings
from collections.abc import Iterator
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock
from numpy.random import SFC64
from pydantic import BaseModel

from mousesim.components.base import Declared
from mousesim.engine.explaining import explain
from mousesim.engine.language import pipeline
from mousesim.engine.linking import connect
from mousesim.engine.memory import Image, Shape, can_assign
from mousesim.engine.objects import Attribute, Member, ObjectType, numba_type, viewer
from mousesim.engine.rewrite import inherited
from mousesim.engine.translate import MISSING, Translator
from mousesim.numerics.cache import ContentCache, digest
from mousesim.support.errors import CompileError

_MAX_PROGRAMS = 64
_programs: dict[Shape, "Program"] = {}


def _shapes(shape: Shape) -> Iterator[Shape]:
    yield shape
    for _, kind in shape.kinds:
        if kind.form == "object":
            yield from _shapes(kind.detail)


def _bases(cls: type) -> list[type]:
    return [base for base in cls.__mro__ if base not in BaseModel.__mro__]


def code_hash(cls: type) -> str:
    """A hash of a class's methods, with the helpers and constants that they read."""
    translator = Translator({cls.__module__.partition(".")[0]})
    members = [(name, m) for base in _bases(cls) for name, m in vars(base).items()]
    return digest(
        [(name, translator.function(m).key) for name, m in members if inspect.isfunction(m)]
    )


class Program:
    """The `run` method of one shape of object, compiled, or the reason why it cannot be."""

    def __init__(self, shape: Shape) -> None:
        classes = list(dict.fromkeys(part.cls for part in _shapes(shape)))
        bases = list(dict.fromkeys(base for cls in classes for base in _bases(cls)))
        self.translator = Translator({base.__module__.partition(".")[0] for base in bases})
        for base in bases:
            self._watch(base)
        self._members: dict[type, dict[str, tuple[Member, str]]] = {cls: {} for cls in classes}
        self._reach()
        self.problem: str | None = None
        self.entry = self._compile(self._type(shape))

    def _watch(self, cls: type) -> None:
        now, before = vars(cls).values(), tuple(vars(cls).values())
        self.translator.checks.append(
            lambda: len(now) == len(before) and all(map(operator.is_, now, before))
        )

    def _reach(self) -> None:
        """Translate every member, of any of the classes, whose name the code so far uses."""
        seen: set[str] = set()
        while names := (self.translator.read | {"run"}) - seen:
            seen |= names
            for cls, members in self._members.items():
                for name in sorted(names):
                    if found := self._member(cls, name):
                        members[name] = found

    def _member(self, cls: type, name: str) -> tuple[Member, str] | None:
        plain, bases = name.partition("@")[0], _bases(cls)
        if plain != name:
            after = [i for i, base in enumerate(bases) if inherited(plain, base) == name]
            bases = bases[after[0] + 1 :] if after else []
        value = next((vars(base)[plain] for base in bases if plain in vars(base)), MISSING)
        if isinstance(value, property) and value.fget:
            form, item = "property", self.translator.function(value.fget)
        elif isinstance(value, staticmethod):
            form, item = "static", self.translator.value(value.__func__, ())
        elif inspect.isfunction(value) or isinstance(value, classmethod):
            form, item = "method", self.translator.function(getattr(value, "__func__", value))
        elif value is not MISSING:
            form, item = "constant", self.translator.value(value, ())
        else:
            return None
        return None if item.value is MISSING else (Member(form, item.value), item.key)

    def _type(self, shape: Shape) -> ObjectType:
        attributes = {
            name: Attribute(
                kind,
                word,
                self._type(kind.detail) if kind.form == "object" else numba_type(kind),
                kind.targeted or (can_assign(kind) and name in self.translator.assigned),
            )
            for name, kind, word in shape.offsets()
            if kind.form != "text" or name in self.translator.read  # or each would compile anew
        }
        members = self._members[shape.cls]
        key = digest(
            [
                (
                    name,
                    a.word,
                    str(a.type),
                    a.assigned,
                    a.kind._replace(detail=None),
                    a.kind.detail is SFC64,
                )
                for name, a in attributes.items()
            ],
            sorted((name, member.form, key) for name, (member, key) in members.items()),
        )
        label = shape.cls.__name__
        return ObjectType(
            f"{label}#{key}", label, attributes, {k: v[0] for k, v in members.items()}
        )

    def _compile(self, root: ObjectType) -> Any:
        view = viewer(root)

        def entry(address: int) -> None:
            view(address).run()

        entry.__qualname__ = f"entry_{digest(root.name)}"
        dispatcher = numba.njit(
            entry, pipeline_class=pipeline.WholePipeline, no_cfunc_wrapper=True, nogil=True
        )
        dispatcher._cache = ContentCache(root.name)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", numba.NumbaWarning)
            pipeline.failures.clear()
            try:
                compiled = dispatcher.compile((numba.types.uintp,))
            except Exception:
                if not pipeline.failures:
                    raise
                self.problem = explain()
                for translation in filter(None, self.translator.functions.values()):
                    translation.value._compiler._failed_cache.clear()  # so the next can explain too
                return None
        # The machine code points at Python objects that only this result keeps alive.
        (self._result,) = dispatcher.overloads.values()
        connect(self._result)
        return compiled


def program_for(image: Image) -> Program:
    """Up-to-date compiled code for the image's root. Raises `CompileError` if there is none."""
    with global_compiler_lock:  # a Dask worker runs mice in several threads
        program = _programs.get(image.shape)
        if program is None or not program.translator.is_current():
            if len(_programs) >= _MAX_PROGRAMS:
                del _programs[next(iter(_programs))]
            program = _programs[image.shape] = Program(image.shape)
    if program.problem:
        raise CompileError(program.problem)
    return program


class Stopped(Exception):
    """Compiled code stopped. `reached` holds the root's attributes as they were at that moment."""

    def __init__(self, cause: Exception, reached: dict[str, Any]) -> None:
        super().__init__(str(cause))
        self.reached = reached


def run_compiled(root: Declared) -> None:
    """`root.run()`, compiled. If it stops, the objects are put back as they were.

    Random generators are not put back, since the trial loop restarts them.
    """
    image = Image(root)
    program = program_for(image)
    put_back = image.keep()
    try:
        try:
            program.entry(image.address)
        finally:
            image.read_back(program.translator.assigned)
    except BaseException as error:
        reached = vars(root).copy()
        put_back()
        if isinstance(error, Exception):
            raise Stopped(error, reached) from error
        raise
