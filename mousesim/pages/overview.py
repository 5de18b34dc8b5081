"""Chooses the report that suits a run folder."""

from pathlib import Path

import pyarrow.parquet as pq

from mousesim.pages.any_task import report_any_task
from mousesim.pages.page import Written, whole_report
from mousesim.paradigms.joystick.report import report_joystick
from mousesim.paradigms.joystick.task import JoystickTask
from mousesim.paradigms.pavlovian.report import report_pavlovian
from mousesim.paradigms.pavlovian.task import PavlovianTask
from mousesim.paradigms.wheel import statistics
from mousesim.paradigms.wheel.report import report_wheel
from mousesim.runs.folder import Run
from mousesim.support.errors import InputError


@whole_report
def write_report(
    run: str | Path | Run, against: str | Path | None = None, run_plugins: bool = False
) -> Written:
    """Write `report/report.html` and its figures into a run folder, as `mousesim report` does.

    On the wheel task, the groups of the run folder `against`, or else IBL's mice, stand beside the
    run's. On the joystick task, mice that need plugins are silenced only with `run_plugins`.
    """
    run = Run(run.path if isinstance(run, Run) else run)
    columns = set(pq.read_schema(run.files()[0]).names)
    if columns >= set(statistics.NEEDED):
        return report_wheel(run, against)
    if against is not None:
        raise InputError("--against is for runs of the wheel task")
    if columns >= set(JoystickTask.columns):
        return report_joystick(run, run_plugins)
    return report_pavlovian(run) if columns >= set(PavlovianTask.columns) else report_any_task(run)
