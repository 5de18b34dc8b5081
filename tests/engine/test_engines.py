import json
import os
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from helpers import in_new_process, small, write

import mousesim as ms
from mousesim.engine.compiler import programs
from mousesim.engine.streams import Streams


@pytest.mark.parametrize("name", ["paper", "ibl"])
@pytest.mark.parametrize("trials", [300, pytest.param(1000, marks=pytest.mark.slow)])
def test_both_engines_give_the_same_trials(name, trials):
    changes = {"protocol.*.sessions": 1, "protocol.*.trials": trials // 2}
    python, fast = (
        ms.Mouse(scenario=name, engine=e, **changes).run() for e in ("python", "compiled")
    )
    assert len(python.trials) == trials
    assert python.trials.equals(fast.trials)
    np.testing.assert_array_equal(python.policy.weights, fast.policy.weights)


class Counting(ms.Mechanism):
    calls: int = ms.State(0)

    def on_logits(self, logits, rng):
        self.calls += 1
        logits[0] += rng.random()


def test_a_dozing_mouse_does_without_its_network_unless_that_could_show():
    def lived(variable, **more):
        scenario = small(15, record={"r": {"every": "tick", "variables": [variable]}})
        changes = {"attention.engaged_time": 0.05, "mechanisms.counting": Counting} | more
        return ms.Mouse(None, scenario, engine="python", **changes).run()

    class Prying(ms.Mechanism):
        policy: ms.MLPPolicy = ms.Link()

        def on_attention(self, engaged, rng):
            return engaged and self.policy.hidden[0] < 2

    class Gliding(ms.Wheel):
        def move(self, action, engaged, rng):
            super().move(action, engaged, rng)

    quick = lived("engaged")
    assert quick.policy.ticks_idle and quick.counting.calls == quick.trials.n_ticks.sum()
    for full in (
        lived("policy.hidden"),
        lived("engaged", **{"mechanisms.prying": Prying}),
        lived("engaged", plant=Gliding),
    ):
        assert not full.policy.ticks_idle and full.trials.equals(quick.trials)
        np.testing.assert_array_equal(full.policy.weights, quick.policy.weights)


def test_changing_values_does_not_recompile():
    ms.Mouse(None, small(), engine="compiled").run()
    before = dict(programs._programs)
    changes = {"sensor.noise": 1, "policy.units": 20, "task.timeout": 9, "task.contrasts": [1]}
    record = {"all": {"every": "tick", "variables": ["policy.hidden"]}}
    ms.Mouse(None, small(70, record=record), engine="compiled", **changes).run()
    assert programs._programs == before


class Exotic(ms.GaussianSensor):
    def sense(self, stimulus, rng):
        return stimulus + scipy.stats.t.ppf(rng.random(), 3)


def test_a_class_that_cannot_compile_runs_in_python_after_one_line(caplog):
    cohort = ms.Cohort(small(3, sessions=2), mice=2, sensor=Exotic).run()
    assert len(cohort.trials) == 12
    (message,) = caplog.messages
    assert "Exotic" in message and "scipy.stats.t.ppf(rng.random(), 3)" in message
    with pytest.raises(ms.CompileError, match="Exotic"):
        ms.Mouse(None, small(), sensor=Exotic, engine="compiled").run()


class Failing(ms.GaussianSensor):
    mode: int = 0
    trials: int = ms.State(0)
    level: float = ms.State(0.0)

    def start_trial(self, rng):
        self.trials += 1

    def sense(self, stimulus, rng):
        if self.trials == 25:
            if self.mode == 1:
                raise ValueError("blinded")
            if self.mode == 2:
                return np.nan
            if self.mode == 3:
                self.level = np.nan
        return super().sense(stimulus, rng)


@pytest.mark.parametrize("engine", ["python", "compiled"])
@pytest.mark.parametrize(
    ("mode", "what"),
    [
        (1, "Failing raised ValueError.*blinded"),
        (2, "Failing.sense returned NaN"),
        (3, "Failing.level"),
    ],
)
def test_a_failure_names_mouse_trial_and_class_and_keeps_finished_mice(engine, mode, what):
    groups = [{"name": "fine", "size": 2}, {"name": "ill", "mouse": {"sensor": {"mode": mode}}}]
    with pytest.raises(ms.SimulationError, match=f"mouse ill-001, session 1, trial 25: .*{what}"):
        ms.run(small(cohort=groups), "out", overrides={"sensor": Failing}, engine=engine)
    assert ms.Run("out", partial=True).trials.groupby("mouse").size().to_dict() == {
        "fine-001": 30,
        "fine-002": 30,
    }
    with pytest.raises(ms.InputError, match="unfinished: it has 2 of 3"):
        ms.Run("out")


def test_diverging_weights_stop_the_run():
    rule = {"optimiser": "ascent", "average": False, "learning_rate": 1e38}
    with pytest.raises(ms.SimulationError, match=r"NaN is in MLPPolicy.*Reinforce"):
        ms.Mouse(None, small(), learning_rule=rule, engine="python").run()


def test_restarted_streams_are_repeatable_uniform_and_unrelated():
    streams, draws = Streams.create(), []
    for trial in [*range(4000), 0]:
        streams.restart(1, trial)
        draws.append([streams.sensor.random(), streams.sensor.random(), streams.policy.random()])
        streams.sensor.integers(10, dtype=np.uint32)  # leaves half a word in the generator
    assert draws[0] == draws.pop()
    draws = np.array(draws)
    assert all(scipy.stats.kstest(column, "uniform").pvalue > 0.001 for column in draws.T)
    related = np.corrcoef(np.hstack([draws[1:], draws[:-1]]).T) - np.eye(6)
    assert np.abs(related).max() < 0.06
    streams.restart(1, 5)
    state = streams.sensor.bit_generator.state
    assert (state["state"]["state"][3], state["has_uint32"]) == (1, 0)


def test_the_cache_is_used_by_a_new_process_and_never_after_an_edit():
    write("settings.py", "SHIFT = 0.25\n")
    plugin = """
        import gc
        import numpy as np
        import settings
        from mousesim import GaussianSensor, State

        class Shifted(GaussianSensor):
            seen: float = State(0.0)

            def sense(self, stimulus, rng):
                self.seen = np.nanmedian(np.exp(np.zeros(3))) * settings.SHIFT  # calls into NumPy
                return super().sense(stimulus, rng)

            def setup(self, rng):
                super().setup(rng)
                gc.collect()  # what the cached code calls must last until the second mouse
    """
    write("shifted.py", plugin)
    scenario = small(5, plugins=["shifted.py"], record={"r": {"variables": ["sensor.seen"]}})
    scenario["cohort"] = [{"name": "pair", "size": 2}]
    scenario["mouse"]["sensor"] = "Shifted"
    write("s.yaml", json.dumps(scenario))
    ms.run("s.yaml", "first", engine="compiled")

    def mine():
        files = Path(os.environ["MOUSESIM_CACHE"]).glob("*.code")
        return {file: file.stat().st_ino for file in files if b"Shifted" in file.read_bytes()}

    cached = mine()
    assert (
        in_new_process("run", "s.yaml", "--out", "second", "--engine", "compiled").returncode == 0
    )
    assert cached and mine() == cached and not ms.Run("second").info["fallbacks"]
    assert ms.Run("second").trials.equals(ms.Run("first").trials)
    stamp = os.stat("settings.py")
    write("settings.py", "SHIFT = 0.75\n")
    os.utime("settings.py", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert set(ms.run("s.yaml", "third", engine="compiled").recording("r")["sensor.seen"]) == {0.75}
    assert set(ms.run("first", "again", engine="compiled").recording("r")["sensor.seen"]) == {0.25}
