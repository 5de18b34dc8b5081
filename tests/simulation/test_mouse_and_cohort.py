import gc
import inspect
import pickle
import subprocess
import sys
import weakref
import zipfile

import mesa
import numpy as np
import pandas as pd
import pytest
from helpers import LEAKY, small, write

import mousesim as ms

STIMULI = ["p_right", "side", "contrast"]


def of(trials, mouse):
    return trials[trials.mouse == mouse].reset_index(drop=True)


def test_a_mouse_depends_only_on_seed_group_and_number():
    alone = ms.Cohort(small(cohort=[{"name": "a", "size": 3}])).run().trials
    assert len({tuple(mouse.n_ticks) for _, mouse in alone.groupby("mouse")}) == 3
    record = {"r": {"every": "tick", "variables": ["policy.weights"]}}
    groups = [{"name": "b"}, {"name": "a", "size": 5}]
    crowded = ms.Cohort(small(cohort=groups, record=record)).run().trials
    assert of(alone, "a-002").equals(of(crowded, "a-002"))
    assert not ms.Cohort(small(cohort=groups), seed=1).run().trials.equals(crowded)


def test_swapping_a_component_leaves_the_stimuli():
    first, second = (
        ms.Mouse(None, small(), attention=a).run().trials
        for a in (ms.MarkovAttention(engaged_time=0.02), ms.AlwaysEngaged)
    )
    assert first[STIMULI].equals(second[STIMULI]) and not first.equals(second)


def test_trial_by_trial_is_the_same_as_all_at_once():
    mouse = ms.Mouse(None, small(5, sessions=3))
    rows = [mouse.run_trial() for _ in range(15)]
    pd.testing.assert_frame_equal(
        pd.DataFrame(rows), ms.Mouse(None, small(5, sessions=3)).run().trials
    )
    assert mouse.finished
    with pytest.raises(ms.InputError, match="finished"):
        mouse.run_trial()


def test_components_can_be_changed_on_a_live_mouse():
    first, second = ms.Cohort(small(), mice=2).mice
    first.sensor = second.sensor = ms.GaussianSensor(noise=0.1)
    first.sensor.noise = 0.0
    first.run_trial()
    assert (first.belief.variance, second.sensor.noise) == (0, 0.1)
    with pytest.raises(ms.InputError, match="must be a Sensor"):
        first.sensor = ms.Wheel()


def test_a_link_cannot_reach_the_task():
    class Cheat(ms.KalmanBelief):
        task: ms.Task = ms.Link()

    with pytest.raises(ms.InputError, match=r"Cheat\.task"):
        ms.Mouse(None, small(), belief=Cheat)


def test_mesas_tools_work():
    cohort = ms.Cohort(small(sessions=2, cohort=[{"name": "a", "size": 2}, {"name": "b"}]))
    collector = mesa.DataCollector(
        agent_reporters={"accuracy": "accuracy", "noise": lambda m: m.sensor.noise}
    )
    while cohort.running:
        cohort.step()
        collector.collect(cohort)
    assert cohort.steps == 2
    assert cohort.agents.groupby("group").count() == {"a": 2, "b": 1}
    assert cohort.agents.select(lambda mouse: mouse.group == "b").get("name") == ["b-001"]
    expected = cohort.trials.groupby(["session", "mouse"]).correct.mean()
    np.testing.assert_allclose(collector.get_agent_vars_dataframe().accuracy, expected)


def test_batch_run_sweeps_seeds_and_parameters():
    scenario = ms.load_scenario(small(sessions=2))
    sweep = {"scenario": scenario, "plant": ms.Wheel(bound=2), "sensor.noise": [0.1, 0.5]}
    rows = mesa.batch_run(ms.Cohort, sweep, display_progress=False)
    direct = ms.Cohort(scenario, plant=ms.Wheel(bound=2), **{"sensor.noise": 0.5}).run()
    assert [row["sensor.noise"] for row in rows] == [0.1, 0.5]
    assert rows[1]["accuracy"] == direct.trials.query("session == 2").correct.mean()


def test_rng_is_mesas_name_for_the_seed():
    def trials(**seed):
        return ms.Cohort(small(3), engine="python", **seed).run().trials

    assert trials(rng=3).equals(trials(seed=3)) and not trials(rng=3).equals(trials(rng=4))
    generator = np.random.default_rng(3)
    first, second = trials(rng=generator), trials(rng=generator)
    assert first.equals(trials(rng=np.random.default_rng(3))) and not first.equals(second)
    with pytest.raises(ms.InputError, match="not both"):
        trials(seed=1, rng=2)


def test_batch_run_gives_each_seed_its_replicate():
    fixed, seeds = {"scenario": ms.load_scenario(small())}, [1, 2, 3]
    expected = [ms.Cohort(**fixed, seed=seed).run().accuracy for seed in seeds]
    if "rng" in inspect.signature(mesa.batch_run).parameters:
        by_rng = mesa.batch_run(ms.Cohort, fixed, rng=seeds, display_progress=False)
    else:
        by_rng = mesa.batch_run(ms.Cohort, fixed | {"rng": seeds}, display_progress=False)
    by_seed = mesa.batch_run(ms.Cohort, fixed | {"seed": seeds}, display_progress=False)
    assert len(set(expected)) > 1 and [row["seed"] for row in by_seed] == seeds
    assert [row["accuracy"] for row in by_seed] == [row["accuracy"] for row in by_rng] == expected


def test_batch_runs_iterations_differ_and_repeat():
    fixed = {"scenario": ms.load_scenario(small(200))}
    first, again = (
        [row["accuracy"] for row in mesa.batch_run(ms.Cohort, fixed, iterations=4)] for _ in "12"
    )
    assert first == again and len(set(first)) > 2 and first[0] == ms.Cohort(**fixed).run().accuracy


def test_mice_live_in_any_mesa_model():
    mice = ms.Mouse.create_agents(mesa.Model(), 3, scenario=ms.load_scenario(small()))
    mice.do("step")
    assert len({tuple(mouse.trials.n_ticks) for mouse in mice}) == 3


def test_a_deleted_cohort_is_freed():
    cohort = ms.Cohort(small(), mice=2).run()
    watched = [weakref.ref(x) for x in (cohort, cohort.mice[0], cohort.mice[0].policy.weights)]
    del cohort
    gc.collect()
    assert [reference() for reference in watched] == [None] * 3


@pytest.mark.parametrize("engine", ["python", "compiled"])
def test_each_record_holds_its_own_moment(engine):
    record = {
        "ticks": {
            "every": "tick",
            "variables": ["policy.probabilities", "policy.hidden", "belief.mean"],
            "mice": [2],
            "trials": {"first": 3, "step": 10},
        },
        "weights": {"variables": ["policy.weights"], "sessions": [2]},
    }
    cohort = ms.Cohort(small(sessions=2, record=record), mice=2, engine=engine).run()
    ticks, mouse = cohort.recording("ticks"), cohort.mice[1]
    lengths = mouse.trials.query("trial in (3, 13, 23)").n_ticks
    assert ticks.groupby(["session", "trial"]).tick.max().to_list() == lengths.to_list()
    assert set(ticks.mouse) == {mouse.name} and len(ticks) == lengths.sum()
    assert len(np.unique(np.stack(ticks["policy.hidden"]), axis=0)) == len(ticks)
    np.testing.assert_allclose(np.stack(ticks["policy.probabilities"]).sum(1), 1)
    weights = np.stack(mouse.recording("weights")["policy.weights"])
    assert len(np.unique(weights, axis=0)) == 30
    np.testing.assert_array_equal(weights[-1], mouse.policy.weights)


def test_fifty_trials_saved_and_fifty_more_are_a_hundred():
    scenario = small(40, sessions=3, plugins=[str(write("leaky.py", LEAKY))])
    changes = {"belief": {"type": "LeakyBelief", "leak": {"uniform": [0.1, 0.2]}}}
    whole, half = (ms.Mouse(None, scenario, number=4, **changes) for _ in range(2))
    whole.run_trials(100)
    half.run_trials(50)
    half.save("mouse.npz")
    loaded = ms.Mouse.load("mouse.npz")
    loaded.run_trials(50)
    assert loaded.belief.leak == whole.belief.leak
    assert loaded.trials.equals(whole.trials[50:].reset_index(drop=True))
    np.testing.assert_array_equal(loaded.policy.weights, whole.policy.weights)
    with pytest.raises(ms.InputError, match="exists"):
        half.save("mouse.npz")


def test_a_component_swapped_in_survives_saving():
    mouse = ms.Mouse(None, small())
    mouse.attention, mouse.sensor.noise = ms.AlwaysEngaged(), 0.125
    mouse.save("mouse.npz")
    loaded = ms.Mouse.load("mouse.npz")
    assert (type(loaded.attention), loaded.sensor.noise) == (ms.AlwaysEngaged, 0.125)


def test_loading_never_unpickles():
    np.savez("objects.npz", mouse=np.array([{}], object))
    with zipfile.ZipFile("raw.npz", "w") as archive:
        archive.writestr("mouse.npy", pickle.dumps({}))
    for name in ("objects.npz", "raw.npz", write("text.npz", "hello"), "missing.npz"):
        with pytest.raises(ms.InputError, match="cannot be read as a saved mouse"):
            ms.Mouse.load(name)


def test_a_class_from_a_script_runs_on_two_workers_without_torch():
    script = (
        LEAKY
        + f"""
import sys, mousesim
runs = [mousesim.run({small()}, f"out{{n}}", overrides={{"belief": LeakyBelief(leak=0.3)}}, mice=3, workers=n, engine="compiled") for n in (1, 2)]
assert runs[0].trials.equals(runs[1].trials) and "torch" not in sys.modules
"""
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)
    assert len(ms.Run("out2").trials) == 90
