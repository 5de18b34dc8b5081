"""Says plainly why a hook does not compile."""

import contextlib
import linecache
import re
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

from numba.core.errors import NumbaError

from mousesim.engine.compiler.language.pipeline import failures
from mousesim.engine.compiler.objects import ObjectType

_ADVICE = {
    r"`try`": "test with `if` before the step that may fail",
    r"cannot import": "import at the top of the file",
    r"to a global": "keep it as State",
    r"scipy\.stats|_gen\b": "write its formula with scipy.special or math, or work it out in setup",
    r"statistics\.": "use NumPy's function",
    r"itertools|pairwise|Counter": "use a `for` loop",
    r"\bstr\b|cannot use format": "choose among texts that are written out, or use numbers",
    r"cannot use (bool|int|float)\.": "keep records as plain tuples of numbers, or as arrays",
    r"unlike types": "give it one type on every path",
    r"is given": "declare it with the type that it is given",
    r"": "write it with math, NumPy and loops, or work it out once in setup",
}
"""What to write instead, by the first pattern that the reason has."""


@contextlib.contextmanager
def attempt(owner: ObjectType, forget: Callable[[], None]) -> Iterator[list[str]]:
    """Gives a list, which has the reason if compiling fails within the block."""
    problems, outer = list[str](), failures[:]
    failures.clear()
    try:
        yield problems
    except Exception as error:
        if not (failures or isinstance(error, NumbaError)):
            raise
        plain = f"{owner.label} cannot be compiled: {_reason(str(error), owner)}"
        problems.append(_explain() if failures else plain)
        forget()
    finally:
        failures[:] = outer


def _explain() -> str:
    """One line on `failures`: the class, the source line and the reason."""
    function, _, error = failures[0]
    owners = [t for f in failures for t in f.argument_types[:1] if isinstance(t, ObjectType)]
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    file, line = function.__code__.co_filename, function.__code__.co_firstlineno
    if found := re.search(rf'File "[^"]*{re.escape(Path(file).name)}", line (\d+)', text):
        line = int(found[1])
    line = getattr(getattr(error, "loc", None), "line", None) or line
    source = linecache.getline(file, line).strip()
    where = f"{Path(file).name}, line {line}" + (f" (`{source}`)" if source else "")
    if re.search(r"(?<!rng)\brandom\.\w+\(", source):
        reason = "it draws from global random state, which compiled code cannot; use `rng`"
    elif "list_to_list" in [frame.name for frame in traceback.extract_tb(error.__traceback__)]:
        reason = "a list that has a second name is given another type of number"
    else:
        reason = re.sub(r"#\w{24}", "", _reason(text, owners[0] if owners else None))
    advice = (text for pattern, text in _ADVICE.items() if re.search(pattern, reason))
    reason += "" if "; " in reason else f"; {next(advice)}"
    return f"{owners[0].label if owners else 'A component'} cannot be compiled: {where}: {reason}"


def _reason(text: str, owner: ObjectType | None) -> str:
    if found := re.search(r"Unknown attribute '(\w+)(?:@\w+)?' of type (\w+)#", text):
        attribute = owner.attributes.get(found[1]) if owner and owner.label == found[2] else None
        problem = f"holds {attribute.kind.detail}" if attribute else "is not declared"
        if attribute and attribute.kind.form == "kept":
            problem = (
                "holds what compiled code cannot use; keep numbers, texts, arrays and plain "
                "tuples, in lists, deques and dicts whose items are alike"
            )
        return f"{found[2]}.{found[1]} {problem}"
    if found := re.search(r"Untyped global name '(\w+)'", text):
        return f"compiled code cannot use {found[1]}"
    if found := re.search(r"(?:Cannot|Can't) unify (.*?)(?: for '(\w+).*)?$", text, re.MULTILINE):
        return f"{found[2] or 'a result'} would hold values of unlike types"
    if found := re.search(r"No implementation of function .*?\n\s*>>> (.*)", text, re.DOTALL):
        return f"Numba has no {found[1].splitlines()[0]}"
    lines = [line.strip() for line in text.splitlines()]
    plain = next(
        (line for line in lines if line and not line.startswith("Failed in")), "no reason given"
    )
    return re.sub(r"\.? Raised from .*", "", plain)
