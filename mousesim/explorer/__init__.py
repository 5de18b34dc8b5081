"""A local page that shows a scenario's mice beside real ones as its controls are moved."""

import importlib.util
from pathlib import Path

from mousesim.importing.mapping import Given
from mousesim.importing.sources import Data
from mousesim.support.errors import InputError


def explore(
    scenario: str | Path = "ibl",
    data: Data | None = None,
    *,
    mapping: Given = None,
    plugins: list[str] | None = None,
    port: int = 0,
    browser: bool = True,
) -> None:
    """Serve the explorer on this machine until Ctrl-C. Without a `port`, any free one is taken."""
    if importlib.util.find_spec("nicegui") is None:
        raise InputError("the explorer needs an extra: pip install 'mousesim-neuro[explore]'")
    from mousesim.explorer import server
    from mousesim.explorer.setting import Setting
    from mousesim.importing.folder import as_run
    from mousesim.runs.folder import require_columns
    from mousesim.runs.tasks import built_in_tasks, describe_task

    with server.listening(port) as socket:
        setting = Setting(scenario, plugins or [])
        real = None if data is None else as_run(data, setting.task, mapping)
        if real:
            built_in = built_in_tasks()[describe_task(setting.task)["built_in"]]
            require_columns(real, built_in.columns or setting.task.roles, setting.task.__name__)
        server.serve(socket, setting, real, browser)
