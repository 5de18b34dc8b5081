"""Writes the report that a run folder's task asks for."""

import logging
from pathlib import Path

from mousesim.importing.choosing import TaskName
from mousesim.importing.folder import as_run, stored_in
from mousesim.importing.mapping import Given
from mousesim.importing.sources import Data
from mousesim.pages.page import Written, listings, whole_report, write_report_page
from mousesim.pages.report import Report
from mousesim.pages.saving import styled
from mousesim.paradigms.joystick.task import JoystickTask
from mousesim.runs import tasks
from mousesim.runs.folder import Run, require_columns
from mousesim.support import layout
from mousesim.support.errors import InputError


def write_report(
    run: Data,
    against: Data | None = None,
    run_plugins: bool = False,
    *,
    out: str | Path | None = None,
    task: TaskName = None,
    mapping: Given = None,
) -> Written:
    """Write `report/report.html` and its figures into a run folder, as `mousesim report` does.

    The groups of `against`, from the same task, stand beside the run's; on the wheel, IBL's mice do
    otherwise. `run_plugins` allows a plugin task's own measures and figures, and the silencing of
    joystick mice that need plugins. Either may be real trials, which are read with `task` and
    `mapping`. For such a `run`, `out` is the folder to make; without it the page lasts until Python
    exits. A fit's folder gets the fit's report.
    """
    if isinstance(run, str | Path) and (Path(run) / layout.SUMMARIES).is_dir():
        from mousesim.fitting.folder import Fit, is_fit
        from mousesim.report.fits import report_fit

        if is_fit(Path(run)) and (against, out, task, mapping) == (None,) * 4:
            return report_fit(Fit(run), run_plugins)
    report = opened(run, against, run_plugins, out, task, mapping)
    return _write(report.run, report, run_plugins)


def opened(
    run: Data,
    against: Data | None,
    run_plugins: bool,
    out: str | Path | None = None,
    task: TaskName = None,
    mapping: Given = None,
) -> Report:
    """An empty report, which has both as run folders, and the class that may measure them."""
    for_other = against is not None and stored_in(run) is not None
    if out is not None and (for_other or mapping is None) and (own := stored_in(run)):
        raise InputError(f"{own} is a run folder, and its report goes inside it; leave out --out")
    folder = as_run(run, task, None if for_other else mapping, out)
    recorded, notes = folder.info["task"], []
    cls = tasks.built_in_tasks()[recorded["built_in"]]
    plugins = recorded.get("plugins") or folder.written_scenario().get("plugins", [])
    hooks = recorded.get("own_hooks")
    if (hooks or (against is not None and not stored_in(against))) and run_plugins:
        cls = tasks.load_task(recorded["name"], plugins, folder.path)
    elif hooks:
        notes.append(
            f"Left out, since it would run the scenario's plugins: {recorded['name']}'s own "
            f"{', '.join(hooks)}. --run-plugins allows that."
        )
        logging.getLogger("mousesim").warning("%s", notes[0])
    other = None
    if against is not None:
        if not (stored_in(against) or task or cls.columns):
            raise InputError(f"to read real trials of {recorded['name']}, pass --run-plugins")
        other = as_run(against, task or cls, None if stored_in(against) else mapping)
        built_in = tasks.built_in_tasks()[recorded["built_in"]]
        require_columns(other, built_in.columns or folder.roles, recorded["name"])
    return Report(folder, cls, other, lead=notes)


@whole_report
def _write(run: Run, report: Report, run_plugins: bool) -> Written:
    task, obstacle = report.task, None
    if issubclass(task, JoystickTask):
        from mousesim.studies import silencing

        report.studies, obstacle = silencing.study(run, run_plugins)
    with styled():
        tasks.ask(task.build_report, report)
    lead = report.lead + ([f"Silencing is left out: {obstacle}."] if obstacle else [])
    parts = report.opening, report.pictures, report.tables
    return write_report_page(
        report.out, run.info["name"], lead, *parts, listings(run), report.files
    )
