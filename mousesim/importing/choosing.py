"""The task that `--task` names."""

import inspect
import re
from pathlib import Path
from typing import Any

from mousesim.components.task import Task
from mousesim.importing.cells import normal
from mousesim.runs.tasks import built_in_tasks
from mousesim.scenario import Scenario, load_scenario, plugins
from mousesim.scenario.document import Place
from mousesim.scenario.implied import defaults
from mousesim.scenario.loading import bundled
from mousesim.support.errors import InputError, suggest

TaskName = str | Path | type[Task] | Scenario | None


def _in_file(file: str, name: str) -> tuple[type[Task], list[plugins.Plugin]]:
    plugin = plugins.load_plugin(file, Place("--task", Path.cwd()))
    usable = plugins.usable(plugin.classes, Task)
    if name not in usable and (name or len(usable) != 1):
        advice = f"name one, as in {file}:{usable[0]}" if usable else "it defines none"
        raise InputError(f"--task: {file} has the tasks [{', '.join(usable)}]; {advice}")
    found = plugin.classes[name or usable[0]]
    assert issubclass(found, Task)
    return found, [plugin]


def choose_task(given: TaskName) -> tuple[type[Task], list[plugins.Plugin]]:
    """A class, its name, a plugin file or a scenario; and the plugins that it came with."""
    if isinstance(given, type) and issubclass(given, Task):
        return given, []
    if isinstance(given, str | Path | None):
        name = str(given or defaults()["task"])
        short = {
            normal(own).removesuffix("task"): task
            for own, task in built_in_tasks().items()
            if not inspect.isabstract(task)
        }
        if task := short.get(normal(name).removesuffix("task")):
            return task, []
        if file := re.fullmatch(r"(.*\.py)(?::(\w+))?", name, re.IGNORECASE):
            return _in_file(file[1], file[2] or "")
        if isinstance(cls := plugins.catalogue([]).get(name), type) and issubclass(cls, Task):
            return cls, []
        if name.lower() not in bundled() and not Path(name).exists():
            hint = suggest(name, [*short, *bundled()])
            raise InputError(f"--task: {name} is no task, plugin file or scenario; {hint}")
    scenario = load_scenario(given or "")
    own: Any = scenario.cohort[0].task.cls
    return own, [] if own in built_in_tasks().values() else list(scenario.plugins)
