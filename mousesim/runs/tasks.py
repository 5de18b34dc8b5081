"""The task that a folder records, the class that speaks for it, and calling that class's hooks."""

import functools
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mousesim.components.base import is_built_in
from mousesim.components.task import Task
from mousesim.scenario import plugins
from mousesim.scenario.document import Place
from mousesim.support import files, layout
from mousesim.support.errors import InputError, MousesimError

Roles = Mapping[str, str | None]

_GENERAL = "mouse", "group", "phase", "session", "trial", "reward", "n_ticks", "intervention"
_REPORT_HOOKS = (
    "judged_trials",
    "measure_mouse",
    "measure_curves",
    "describe_measure",
    "main_measures",
    "build_report",
)


@functools.cache
def built_in_tasks() -> dict[str, type[Task]]:
    classes = plugins.catalogue([]).items()
    return {name: cls for name, cls in classes if issubclass(cls, Task) and is_built_in(cls)}


def own_hooks(task: type[Task]) -> list[str]:
    """The report's hooks that a user's class overrides."""
    own = {name for base in task.__mro__ if not is_built_in(base) for name in vars(base)}
    return [name for name in _REPORT_HOOKS if name in own]


def with_role(roles: Roles, role: str) -> list[str]:
    return [column for column, own in roles.items() if own == role]


def describe_task(task: type[Task]) -> dict[str, Any]:
    """`run.json`'s entry `task`, by which a folder is reported on without running its plugins."""
    described = {
        "name": task.__name__,
        "built_in": next(base.__name__ for base in task.__mro__ if is_built_in(base)),
        "columns": {name: task.roles.get(name) for name in task.columns},
    }
    return described | ({"own_hooks": hooks} if (hooks := own_hooks(task)) else {})


def task_of_format_1(trials: Sequence[Path]) -> dict[str, Any]:
    """The entry `task` that format 1 lacks, from the columns of a folder's trials files."""
    names = [name for file in trials[:1] for name in files.columns(file) if name not in _GENERAL]
    fitting = (task for task in built_in_tasks().values() if set(task.columns) <= set(names))
    task = max(fitting, key=lambda task: len(task.columns))
    return describe_task(task) | ({} if task.columns else {"columns": dict.fromkeys(names)})


def load_task(name: str, entries: Sequence[str], folder: Path) -> type[Task]:
    """A user's class, after running the plugins that a folder's scenario names."""
    task = plugins.classes_with(entries, Place(layout.SCENARIO, folder)).get(name)
    if task is None or not issubclass(task, Task):
        raise InputError(
            f"{folder} has no plugin with {name}; where that class is defined, call "
            "mousesim.report.write_report with run_plugins=True"
        )
    return task


def ask(hook: Callable[..., Any], *arguments: Any) -> Any:
    """Call a task's hook. If a user's own fails, say where."""
    try:
        return hook(*arguments)
    except (MousesimError, OSError):
        raise
    except Exception as error:
        if getattr(hook, "func", hook).__module__.partition(".")[0] == "mousesim":
            raise
        _, *frames = traceback.extract_tb(error.__traceback__)
        where = f" at {Path(frames[0].filename).name}, line {frames[0].lineno}" if frames else ""
        raise InputError(
            f"{hook.__qualname__} raised {type(error).__name__}{where}: {error}"
        ) from error
