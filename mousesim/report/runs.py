"""Writes the report that a run folder's task asks for."""

import logging
from pathlib import Path

from mousesim.pages.page import Written, listings, whole_report, write_report_page
from mousesim.pages.report import Report
from mousesim.pages.saving import styled
from mousesim.paradigms.joystick.task import JoystickTask
from mousesim.runs import tasks
from mousesim.runs.folder import Run, require_columns
from mousesim.studies import silencing


@whole_report
def write_report(
    run: str | Path | Run, against: str | Path | None = None, run_plugins: bool = False
) -> Written:
    """Write `report/report.html` and its figures into a run folder, as `mousesim report` does.

    The groups of `against`, a run folder of the same task, stand beside the run's; on the wheel,
    IBL's mice do otherwise. `run_plugins` allows a plugin task's own measures and figures, and
    the silencing of joystick mice that need plugins.
    """
    run, notes = Run(run.path if isinstance(run, Run) else run), []
    recorded, other = run.info["task"], None if against is None else Run(against)
    task = tasks.built_in_tasks()[recorded["built_in"]]
    if other:
        require_columns(other, task.columns or run.roles, recorded["name"])
    if (hooks := recorded.get("own_hooks")) and run_plugins:
        task = tasks.load_task(recorded["name"], run.written_scenario()["plugins"], run.path)
    elif hooks:
        notes.append(
            f"Left out, since it would run the scenario's plugins: {recorded['name']}'s own "
            f"{', '.join(hooks)}. --run-plugins allows that."
        )
        logging.getLogger("mousesim").warning("%s", notes[0])
    report = Report(run, task, other, lead=notes)
    obstacle = None
    if issubclass(task, JoystickTask):
        report.studies, obstacle = silencing.study(run, run_plugins)
    with styled():
        tasks.ask(task.build_report, report)
    lead = report.lead + ([f"Silencing is left out: {obstacle}."] if obstacle else [])
    parts = report.opening, report.pictures, report.tables
    return write_report_page(report.out, run.info["name"], lead, *parts, listings(run))
