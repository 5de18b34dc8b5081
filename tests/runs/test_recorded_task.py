import json
from pathlib import Path

import pytest
from helpers import ROOT, small, snapshot

import mousesim as ms
from mousesim.runs import tasks


def as_format_1(folder):
    record = json.loads((path := Path(folder, "run.json")).read_text())
    path.write_text(json.dumps(record | {"format_version": 1}).replace('"task"', '"_"'))
    return record["task"]


@pytest.mark.parametrize("scenario", ["paper", "dopamine", "joystick"])
def test_a_folder_of_format_1_gets_its_task_without_being_written_to(scenario):
    short = {"protocol": [{"name": "test", "trials": 1}], "interventions": None, "policy.units": 2}
    ms.run(scenario, "out", overrides=short, mice=1, engine="python")
    recorded, before = as_format_1("out"), snapshot("out")
    assert ms.Run("out").info["task"] == recorded and snapshot("out") == before


def test_stored_real_mice_are_of_the_wheel_and_unknown_columns_of_no_built_in_task():
    stored = ms.Run(ROOT / "tests/stored/format-1/kinds/imported")
    assert stored.info["task"] == tasks.describe_task(ms.WheelTask)
    run = ms.run(small(2), "out", engine="python")
    run.trials.drop(columns=["p_right", "side", "contrast"]).to_parquet(run.files()[0])
    as_format_1("out")
    task = ms.Run("out").info["task"]
    assert task["built_in"] == "Task"
    assert task["columns"] == dict.fromkeys(["choice", "correct", "response_time"])
