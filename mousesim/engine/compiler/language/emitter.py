"""Finds the rule for a call, and gives rules the means to write guarded machine code.

A rule takes the emitter and the call's arguments, and returns the result. It is written once: the
type of a call is found by running its rule on a scratch function.
"""

import collections
import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils, errors, imputils, typing
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target

from mousesim.engine.compiler.language import python_calls
from mousesim.engine.compiler.language.kinds import (
    KINDS,
    TAGGED,
    Held,
    Known,
    Text,
    Unsupported,
    describe,
    general,
    kinds_of,
    likeliest,
    machine,
    plain,
    scalar,
    slot,
    title,
    type_of,
    unify,
)
from mousesim.engine.compiler.language.python_calls import HandBack

WORD = ir.IntType(64)
Rule = TypeVar("Rule", bound=Callable[..., Any])
_rules: dict[Any, list[Callable[..., Any]]] = collections.defaultdict(list)
_whole: set[Any] = set()

stand_ins: list[Callable[..., Any]] = []
"""Each may give other arguments, with the same meaning, for a call that no rule has taken."""


class Value(NamedTuple):
    type: Any
    ir: Any


def rule(*functions: Any, whole: bool = False) -> Callable[[Rule], Rule]:
    """Offer a rule for these functions. It raises `Unsupported` to leave a call to the next.

    Each number that it gets has one kind, and nothing may be None or not, unless it is `whole`.
    """

    def register(method: Rule) -> Rule:
        for function in functions:
            _rules[function].append(method)
        _whole.update(functions if whole else ())
        return method

    return register


def only(condition: object) -> None:
    """Leave the call to the next rule, unless the condition holds."""
    if not condition:
        raise Unsupported("")


class Emitter:
    """Writes the code of calls. With no `place`, the function's name, it only finds types."""

    def __init__(self, context: Any, builder: Any, place: str | None) -> None:
        self.context, self.builder, self.place = context, builder, place
        self.dry = place is None
        self.lists_end_here: Callable[[], bool] = lambda: True  # no local list is used later
        self._owned: list[Value] = []

    def constant(self, value: Any) -> Value:
        kind = type_of(value)
        kind = types.maybe_literal(value) or kind
        return Value(kind, self.context.get_constant_generic(self.builder, kind, value))

    def undefined(self, kind: Any) -> Value:
        return Value(kind, self.context.get_constant_undef(kind))

    def cast(self, value: Value, kind: Any) -> Value:
        return Value(kind, self.context.cast(self.builder, value.ir, value.type, kind))

    def items(self, value: Value) -> list[Value]:
        """Those of a tuple."""
        parts = cgutils.unpack_tuple(self.builder, value.ir, len(value.type))
        return [Value(*pair) for pair in zip(value.type, parts, strict=True)]

    def pack(self, items: list[Value]) -> Value:
        kind = types.Tuple([item.type for item in items])
        return Value(kind, self.context.make_tuple(self.builder, kind, [i.ir for i in items]))

    def own(self, value: Value) -> Value:
        """Note a new reference, which is dropped when the rule ends."""
        self._owned.append(value)
        return value

    def stop(self, why: str) -> None:
        """Hand the trial back to Python."""
        if self.dry:
            self.builder.unreachable()
        else:
            message = (f"{self.place}: {why}",)
            self.context.call_conv.return_user_exc(self.builder, HandBack, message)

    def require(self, condition: Any, why: str) -> None:
        """Hand the trial back to Python, unless the condition holds."""
        with cgutils.if_unlikely(self.builder, self.builder.not_(condition)):
            self.stop(why)

    def scoped(self, work: Callable[[], Value]) -> Value:
        """A new reference to the result of `work`, whose code is undone if it is unsupported."""
        blocks, start = self.builder.function.blocks, self.builder.block
        sizes = len(blocks), len(start.instructions)
        outer, self._owned = self._owned, []
        try:
            result = work()
            owned = [value for value in self._owned if value.ir is not result.ir]
            if not self.dry:
                if len(owned) == len(self._owned):
                    self.context.nrt.incref(self.builder, *result)
                for value in owned:
                    self.context.nrt.decref(self.builder, *value)
            return result
        except Unsupported:
            del blocks[sizes[0] :], start.instructions[sizes[1] :]
            start.terminator = None
            self.builder.position_at_end(start)
            raise
        finally:
            self._owned = outer

    def choose(self, arms: Iterable[tuple[Any, Callable[[], Value]]]) -> Value:
        """The result of the first arm whose condition holds; the last needs none.

        An arm that is unsupported hands back, unless they all are.
        """
        builder, results, refusals = self.builder, [], []
        for condition, work in arms:
            if condition is not None:
                here, rest = builder.append_basic_block(), builder.append_basic_block()
                builder.cbranch(condition, here, rest)
                builder.position_at_end(here)
            try:
                results.append((self.scoped(work), builder.block))
            except Unsupported as refusal:
                refusals.append(refusal)
                self.stop(refusal.msg.partition("\n")[0] or "a value has an unusual type")
            if condition is not None:
                builder.position_at_end(rest)
        if not results:
            raise refusals[-1]
        kind, end = likeliest([value.type for value, _ in results]), builder.append_basic_block()
        builder.position_at_end(end)
        merged = builder.phi(self.context.get_value_type(kind))
        for value, block in results:
            builder.position_at_end(block)
            if unify(kind, value.type) == kind:
                merged.add_incoming(self.cast(value, kind).ir, builder.block)
                builder.branch(end)
            else:
                self.stop(f"a result is {describe(value.type)}, not {describe(kind)}")
        builder.position_at_end(end)
        return self.own(Value(kind, merged))

    def each_case(self, value: Value, work: Callable[[Value], Value]) -> Value:
        """`work(value)`, written for each kind that the value may have, and for None."""
        builder, kinds = self.builder, kinds_of(value.type)
        if isinstance(value.type, types.Optional):
            optional = self.context.make_helper(builder, value.type, value.ir)
            absent, present = builder.not_(optional.valid), Value(value.type.type, optional.data)
            return self.choose(
                [
                    (absent, lambda: work(self.constant(None))),
                    (None, lambda: self.each_case(present, work)),
                ]
            )
        if len(kinds) < 2:
            return work(value)

        def case(kind: type) -> Value:
            wide = Value(TAGGED[slot(kind)], builder.extract_value(value.ir, slot(kind)))
            return work(Value(scalar(kind), self.cast(wide, plain(kind)).ir))

        tag = builder.extract_value(value.ir, 0)
        tests = [builder.icmp_signed("==", tag, tag.type(KINDS.index(k))) for k in kinds[:-1]]
        cases = [functools.partial(case, kind) for kind in kinds]
        return self.choose(zip([*tests, None], cases, strict=True))

    def call(self, function: Any, *arguments: Value, **keywords: Value) -> Value:
        """Write a call as Python would make it."""
        given = [*arguments, *keywords.values()]
        foreign = isinstance(function, Dispatcher) or hasattr(function, "has_compiled_form")
        if foreign or (function in _rules and function not in _whole):
            for i, value in enumerate(given):
                if isinstance(value.type, types.Optional) or len(kinds_of(value.type)) > 1:

                    def again(case: Value, i: int = i) -> Value:
                        values, n = [*given[:i], case, *given[i + 1 :]], len(arguments)
                        named = dict(zip(keywords, values[n:], strict=True))
                        return self.call(function, *values[:n], **named)

                    return self.each_case(value, again)
        if foreign:
            bare = {name: self.bare(value) for name, value in keywords.items()}
            method = self.compiled if isinstance(function, Dispatcher) else self.numba
            return method(function, *map(self.bare, arguments), **bare)
        reason = ""
        for method in _rules.get(function, ()):
            work = functools.partial(method, self, *arguments, **keywords)
            try:
                if _accepts(method, len(arguments), tuple(keywords)):
                    return self.own(self.scoped(work))
            except Unsupported as refusal:
                reason = reason or refusal.msg
        for stand_in in stand_ins:
            if values := stand_in(self, function, given):
                named = dict(zip(keywords, values[len(arguments) :], strict=True))
                return self.call(function, *values[: len(arguments)], **named)
        if python_calls.allows(function, [value.type for value in given]):
            return self.own(Value(*python_calls.write(self, function, given, tuple(keywords))))
        if not reason and function in _rules:
            reason = f"compiled code has no {title(function)} of "
            reason += " and ".join(describe(value.type) for value in given)
        raise Unsupported(reason or f"compiled code cannot use {title(function)}")

    def bare(self, value: Value) -> Value:
        """The value in Numba's own types, for code that has Numba's own meaning."""
        if isinstance(value.type, types.BaseAnonymousTuple):
            return self.pack([self.bare(item) for item in self.items(value)])
        if len(kinds_of(value.type)) > 1 or isinstance(
            value.type, Known | Text | Held | types.List
        ):
            raise Unsupported(f"a Numba function cannot be given {describe(value.type)}")
        return Value(machine(general(value.type)), value.ir)

    def numba(self, function: Any, *values: Value, result: Any = None) -> Value:
        """Call Numba's version of a function. Knowing the `result`'s type saves a slow search."""
        kinds = tuple(value.type for value in values)
        if result is None:
            typer = self.context.typing_context
            function = typer.resolve_value_type(function)
            signature = typer.resolve_function_type(function, kinds, {})
        else:
            signature = typing.signature(result, *kinds)
        if self.dry:
            return self.undefined(signature.return_type)
        cast = [self.cast(*pair).ir for pair in zip(values, signature.args, strict=True)]
        made = self.context.get_function(function, signature)(self.builder, cast)
        made = self.context.get_dummy_value() if made is None else made
        return self.own(Value(signature.return_type, made))

    def compiled(self, dispatcher: Any, *arguments: Value, **keywords: Value) -> Value:
        """Call a function that Numba compiles."""
        try:
            given = inspect.signature(dispatcher.py_func).bind(*arguments, **keywords)
        except TypeError as error:
            raise Unsupported(str(error)) from None
        values = [
            given.arguments.get(name) or self.undefined(types.Omitted(parameter.default))
            for name, parameter in given.signature.parameters.items()
        ]
        values = [self.cast(value, general(value.type)) for value in values]
        kinds = tuple(value.type for value in values)
        try:
            dispatcher.compile(kinds)
        except errors.NumbaError as error:
            if not getattr(dispatcher, "is_strict", False):
                raise
            raise Unsupported("") from error
        callee = dispatcher.overloads[kinds]
        if self.dry:
            return self.undefined(callee.signature.return_type)
        self.context.add_linking_libs([callee.library])
        call = imputils.user_function(callee.fndesc, ())
        made = call(self.context, self.builder, callee.signature, [value.ir for value in values])
        return self.own(Value(callee.signature.return_type, made))


@functools.cache
def _accepts(method: Any, count: int, keywords: tuple[str, ...]) -> bool:
    try:
        inspect.signature(method).bind(*range(1 + count), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


class _NoLibrary:
    def __init__(self) -> None:
        self.notes: set[Any] = set()

    def add_linking_library(self, library: Any) -> None:
        pass


@functools.lru_cache(maxsize=10_000)
def result_type(function: Any, kinds: tuple[Any, ...], keywords: tuple[str, ...] = ()) -> Any:
    """The type of a call with arguments of these types, the last of them by keyword."""
    context = cpu_target.target_context.subtarget(enable_nrt=True)
    scratch = ir.Function(ir.Module(), context.call_conv.get_function_type(types.none, ()), "dry")
    scratch.append_basic_block()
    e = Emitter(context, ir.IRBuilder(scratch.append_basic_block()), None)
    with context.push_code_library(_NoLibrary()):
        return invoke(e, function, [e.undefined(kind) for kind in kinds], keywords).type


def invoke(e: Emitter, function: Any, values: list[Value], keywords: tuple[str, ...]) -> Value:
    """A new reference to a call's result. The last of the values are the keywords'."""
    count = len(values) - len(keywords)
    named = dict(zip(keywords, values[count:], strict=True))
    return e.scoped(lambda: e.call(function, *values[:count], **named))
