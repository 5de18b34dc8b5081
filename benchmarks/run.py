"""`make bench`: each target as a ratio of measurements from this one run.

Contenders take turns in short rounds, and a ratio is the median over rounds, so a machine whose
speed drifts affects both sides alike. Exits with 1 if a target is missed.
"""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import unittest.mock
from pathlib import Path

# The fastest settings found for XLA on one core; with its defaults it is several times slower.
os.environ["XLA_FLAGS"] = (
    "--xla_cpu_multi_thread_eigen=false --xla_cpu_experimental_ynn_fusion_type= "
    "--xla_cpu_prefer_vector_width=512"
)
os.environ["JAX_PLATFORMS"] = "cpu"

import calls
import exports
import hypothesis_speed
import likelihood
import mechanisms
import model
import numpy
import pandas
import pong
import waits
from measuring import RELEASED, command, judge, missed, ratio, source_of, take_turns, timed
from pydantic import Field
from threadpoolctl import threadpool_limits

import mousesim
from mousesim.engine.driver import Engine
from mousesim.fitting.likelihood import Exact, Likelihood
from mousesim.fitting.maximising import Search
from mousesim.fitting.model import Model
from mousesim.fitting.subjects import Subject
from mousesim.importing.folder import write_import
from mousesim.scenario.document import dump
from mousesim.simulation.lone import LoneMouse

TRIALS = 3000
SIMPLER = "d79830f"
PEER_PACKAGE = "aind-dynamic-foraging-models[rl]==0.22.0"


class LeakyBelief(mousesim.KalmanBelief):
    """A user's subclass. Its leak is too small to change the length of trials."""

    leak: float = Field(1e-9, ge=0, le=1)

    def update(self, evidence, engaged, rng):
        self.mean *= 1 - self.leak
        super().update(evidence, engaged, rng)


def ours(folder=None, **mouse):
    """Making 32 mice and simulating them; with a `folder`, writing their files too."""
    scenario = mousesim.load_scenario(model.scenario(TRIALS, **mouse), mice=32)
    ticks = mousesim.Cohort(scenario, engine="compiled").run().trials.n_ticks.sum()

    def work():
        if folder:
            mousesim.run(scenario, folder, overwrite=True, engine="compiled")
        else:
            mousesim.Cohort(scenario, engine="compiled").run()
        return ticks

    return work


def against_baselines(folder):
    from jax_cohort import JaxCohort
    from torch_loop import TorchMouse

    torch_mouse, strides = TorchMouse(0), (4, 8, 16)
    contenders = {
        "mousesim": ours(),
        "mousesim, to disk": ours(folder / "a"),
        "subclass": ours(belief=LeakyBelief),
        "TorchPolicy": ours(policy="TorchPolicy"),
        "torch loop": lambda: sum(torch_mouse.trial()[0] for _ in range(60)),
    }
    cohorts = {stride: JaxCohort(0, stride) for stride in strides}
    for stride, cohort in cohorts.items():
        cohort.advance(8000)  # compiles
        contenders[f"JAX, stride {stride}"] = lambda cohort=cohort: cohort.advance(8000)[0]
    rates = take_turns(contenders, 11)
    for name, values in rates.items():
        print(f"  {name:<20}{statistics.median(values):>14,.0f} ticks/s")
    ticks, trials, correct = cohorts[8].advance(8000)
    reached = int(cohorts[8].mice["trials"].mean())
    same = mousesim.Run(folder / "a").trials.query(f"{reached - trials / 256} < trial <= {reached}")
    print(
        f"  One model: near trial {reached}, JAX has {ticks / trials:.0f} ticks a trial and "
        f"{correct / trials:.1%} correct; mousesim has {same.n_ticks.mean():.0f} and "
        f"{same.correct.mean():.1%}"
    )
    best = max((v for k, v in rates.items() if k.startswith("JAX")), key=statistics.median)
    to_disk = rates["mousesim, to disk"]
    judge("mousesim, writing files / torch loop (rate)", ratio(to_disk, rates["torch loop"]), 1000)
    judge("mousesim, writing files / fastest JAX (rate)", ratio(to_disk, best), 3)
    print(f"  Keeping the trials in memory: {ratio(rates['mousesim'], best):.2f} × JAX")
    judge("TorchPolicy / MLPPolicy (time)", ratio(rates["mousesim"], rates["TorchPolicy"]), high=2)
    judge("subclass / built-in (time)", ratio(rates["mousesim"], rates["subclass"]), high=1.25)


def mechanisms_against_classes(folder):
    def contender(**mouse):
        scenario = mousesim.load_scenario(model.scenario(TRIALS, **mouse))

        def work():
            return mousesim.Mouse(None, scenario, engine="compiled").run().trials.n_ticks.sum()

        work()
        return work

    def cost(mechanism, slots):
        pair = {"class": contender(**slots), "mechanism": contender(mechanisms={"m": mechanism})}
        return ratio(*take_turns(pair, 101).values())

    for name, pair in mechanisms.PAIRS.items():
        judge(f"mechanism / class (time): {name}", cost(*pair), high=1.05)
    probed = cost(mechanisms.Squashed, {"policy": {"type": mechanisms.SquashedPolicy}})
    print(f"  Clipping the logits, whose slopes only the mechanism finds: {probed:.2f} ×")


def one_and_a_thousand():
    scenario = mousesim.load_scenario(model.scenario(1000))

    rates = {1: [], 1000: []}
    for _ in range(3):
        for size, repeats in [(1, 200), (1000, 1)]:
            cohorts = [mousesim.Cohort(scenario, mice=size, seed=seed) for seed in range(repeats)]
            _, seconds = timed(lambda cohorts=cohorts: [cohort.run() for cohort in cohorts])
            rates[size].append(sum(cohort.trials.n_ticks.sum() for cohort in cohorts) / seconds)
    judge("cohort of 1 / cohort of 1,000 (rate)", ratio(rates[1], rates[1000]), 0.8, 1.25)


def whole_commands(folder):
    def run(out, mice, sessions=12, workers=1):
        (file := folder / "bench.yaml").write_text(dump(model.scenario(750, sessions)))
        options = "--mice", mice, "--workers", workers, "--out", folder / out, "--overwrite"
        return command("-m", "mousesim", "run", file, *options)

    run("warm", 1)
    pairs = [(run("warm", 1)[0], command("-c", "import torch, mesa")[0]) for _ in range(5)]
    judge("one mouse / 'import torch, mesa' (time)", ratio(*zip(*pairs, strict=True)), high=2)
    base = run("base", 40)
    for what, large in [("mice", run("more", 400)), ("trials", run("more", 40, sessions=120))]:
        judge(f"ten times the {what} (time)", large[0] / base[0], high=11)
        judge(f"ten times the {what} (peak memory)", large[1] / base[1], high=1.3)
    pairs = [(run("one", 1000)[0], run("two", 1000, workers=2)[0]) for _ in range(3)]
    files = zip(*(mousesim.Run(folder / name).by_mouse() for name in ("one", "two")), strict=True)
    judge(
        "two workers: share of mice with identical trials",
        statistics.mean(a.equals(b) for a, b in files),
        1,
    )
    judge("two workers / one, 1,000 mice (rate)", ratio(*zip(*pairs, strict=True)), 1.7)


def import_cost(folder):
    """27 mice of 25,500 trials in IBL's export, and ten times as many, in files and in one."""
    if real := os.environ.get("MOUSESIM_TEST_DATA"):
        files = sorted(Path(real, "ibl-mice").glob("*.csv"))
    else:
        files = exports.write(folder / "exports", mice=27)

    def with_pandas():
        for file in files:
            pandas.read_csv(file).to_parquet(folder / f"{file.stem}.parquet")

    def imported():
        write_import(files, folder / "imported", None, None, None, True)

    rounds = [(timed(imported)[1], timed(with_pandas)[1]) for _ in range(8)][1:]
    print(f"  27 mice: ours {min(rounds)[0]:.2f} s, pandas {min(b for _, b in rounds):.2f} s")
    judge("import / pandas' read and write (time)", ratio(*zip(*rounds, strict=True)), high=3)
    for what, joined in [("a file each", False), ("one file", True)]:
        options = "--out", folder / "imported", "--overwrite"
        data = (exports.copies(files, folder / f"{joined}{n}", n, joined) for n in (1, 10))
        base, large = (command("-m", "mousesim", "import", own, *options) for own in data)
        judge(f"importing ten times the mice, {what} (peak memory)", large[1] / base[1], high=1.5)
        judge(f"importing ten times the mice, {what} (time)", large[0] / base[0], high=11)


def sweep_overhead(folder):
    simulating, simulate = [], LoneMouse.run

    def run(mouse):
        result, seconds = timed(lambda: simulate(mouse))
        simulating.append(seconds)
        return result

    mousesim.Mouse(scenario="ibl").compile()
    ranges = {"learning_rule.fast_rate": (0, 0.05), "sensor.noise": (0.2, 1)}
    with unittest.mock.patch.object(LoneMouse, "run", run):
        _, seconds = timed(
            lambda: mousesim.sweep("ibl", folder / "sweep", ranges=ranges, points=100, mice=4)
        )
    judge("sweep of 100 points / its simulation (time)", seconds / sum(simulating), high=1.2)


def ten_thousand_mice(folder):
    from distributed import LocalCluster

    (file := folder / "many.yaml").write_text(
        dump(
            {"extends": "ibl", "protocol": [{"name": "test", "trials": 750, "blocks": "IBLBlocks"}]}
        )
    )
    runs, reports = {}, {}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        for mice in (1000, 10_000):
            options = "--mice", mice, "--scheduler", cluster.scheduler_address
            runs[mice] = command(
                "-m", "mousesim", "run", file, *options, "--out", folder / f"{mice}"
            )
    for mice in runs:
        reports[mice] = command("-m", "mousesim", "report", folder / f"{mice}")
    print(f"  10,000 mice: run {runs[10_000][0]:.0f} s, report {reports[10_000][0]:.0f} s")
    judge(
        "10,000 / 1,000 mice on Dask (coordinator's peak memory)",
        runs[10_000][1] / runs[1000][1],
        high=1.3,
    )
    judge("10,000 / 1,000 mice, report (time)", reports[10_000][0] / reports[1000][0], high=11)
    print(f"  The report's peak memory grows {reports[10_000][1] / reports[1000][1]:.2f} times")


TEST_TRIALS = """
import time, mousesim
mice = list(mousesim.Cohort("ibl").agents)
for mouse in mice:
    mouse.compile()
    mouse.run_trials(sum(own.trials for own in mouse.plan if own.phase == "training"))
start = time.process_time()
for mouse in mice:
    mouse.run()
print(time.process_time() - start)
"""


def default_mouse(folder):
    """`ibl` against the simpler one that it replaced: a test trial, and `make demo`'s commands."""
    source_of(SIMPLER, folder / "simpler")
    found = {}
    for turn, name in itertools.product(range(2), ("simpler", "ours")):
        variables = {"MOUSESIM_CACHE": str(folder / f"{name}-cache"), "PYTHONSAFEPATH": "1"}
        variables |= {"PYTHONPATH": str(folder / name)} if name == "simpler" else {}
        with unittest.mock.patch.dict(os.environ, variables):
            out = folder / f"{name}-{turn}"
            steps = ("run", "ibl", "--out", out), ("report", out)
            found[name, turn] = sum(command("-m", "mousesim", *step)[0] for step in steps)
            if turn:
                found[name, 2] = float(subprocess.check_output([sys.executable, "-c", TEST_TRIALS]))
    for turn, what in enumerate(["the demo, with an empty cache", "the demo again", "test trials"]):
        ours, theirs = found["ours", turn], found["simpler", turn]
        judge(f"{what} / {SIMPLER} ({theirs:.1f} s)", ours / theirs, high=1.3 if turn == 2 else 1)


def fitting_cost(folder):
    """`ibl` on the 27 mice, or the first `FIT_MICE`, against 0.2.0's method of moments."""
    if real := os.environ.get("MOUSESIM_TEST_DATA"):
        mice = mousesim.import_mice(Path(real, "ibl-mice"), folder / "ibl-mice")
    else:
        mice = mousesim.run("ibl", folder / "ibl-mice", mice=27)
    tables = list(itertools.islice(mice.by_mouse(), int(os.environ.get("FIT_MICE", 27))))
    source_of(RELEASED, folder / "released")
    pandas.concat(tables).to_csv(file := folder / "mice.csv", index=False)

    def seconds(name, **variables):
        """With an empty cache, and then again if the fit is ours."""
        variables |= {"MOUSESIM_CACHE": str(folder / f"{name}-cache"), "PYTHONSAFEPATH": "1"}
        with unittest.mock.patch.dict(os.environ, variables):
            command("-m", "mousesim", "import", file, "--out", data := folder / f"{name}-data")
            options = "--data", data, "--sessions", 14, "--workers", 2, "--overwrite"
            fit = "-m", "mousesim", "fit", "ibl", *options, "--out", folder / name
            return [command(*fit)[0] for _ in range(1 + (name == "ours"))]

    (theirs,), (cold, warm) = (
        seconds("theirs", PYTHONPATH=str(folder / "released")),
        seconds("ours"),
    )
    print(
        f"  {len(tables)} mice: {cold:.0f} s, or {warm:.0f} s once learned; 0.2.0: {theirs:.0f} s"
    )
    judge("fitting the mice, learning included / 0.2.0 (rate)", theirs / cold, 5)
    judge("each further mouse / 0.2.0 (rate)", theirs / warm, 20)


def _foraging(folder):
    """Ten real mice, if they are at hand, or else as many simulated trials."""
    if real := os.environ.get("MOUSESIM_TEST_DATA"):
        data = Path(real, "foraging-hou")
        return mousesim.import_mice(data, folder / "foraging", task="bandit", overwrite=True)
    changes = {"protocol.test.sessions": 28, "task.baited": True}
    return mousesim.run("hattori", folder / "foraging", overrides=changes, overwrite=True)


def class_against_numba(folder):
    own = next(_foraging(folder).by_mouse())
    exact = Exact(Model.of(mousesim.load_scenario(likelihood.scenario())))
    for trials in (own[own.session == own.session.iloc[0]], own):
        contenders = (
            Likelihood(exact, Subject.of(trials, exact.model.task, None, 0), Engine("compiled")),
            likelihood.ByHand(trials),
        )

        def search(odds):
            return timed(lambda: Search(odds).best([exact.start], 6, numpy.random.default_rng(0)))

        with threadpool_limits(1):
            rounds = [[search(odds) for odds in contenders] for _ in range(8)][1:]
        (ours, _), (theirs, _) = rounds[0]
        judge("  their log-likelihoods' difference", abs(ours.value - theirs.value), high=0.001)
        times = zip(*([seconds for _, seconds in both] for both in rounds), strict=True)
        judge(f"a class / Numba by hand, {len(trials):,} trials (time)", ratio(*times), high=2)


def against_foraging_models(folder):
    """The peer has an environment of its own, since its requirements differ from ours."""
    if not (python := os.environ.get("PEER_PYTHON")):
        subprocess.run([sys.executable, "-m", "venv", folder / "peer"], check=True)
        python = folder / "peer/bin/python"
        subprocess.run([python, "-m", "pip", "install", "-q", PEER_PACKAGE], check=True)
    mice = _foraging(folder)
    session = next(mice.by_mouse()).query("session == session.min()")
    session.to_csv(file := folder / "session.csv", index=False)
    done = subprocess.run(
        [python, "-c", likelihood.PEER, file], capture_output=True, text=True, check=True
    )
    seconds, reached = map(float, done.stdout.split()[-2:])
    data = mousesim.import_mice(session, task="bandit")
    fits = [
        timed(lambda: mousesim.fit("hattori", data, folder / "one", overwrite=True))
        for _ in range(8)
    ]
    ours = statistics.median(seconds for _, seconds in fits[1:])
    best = fits[-1][0].likelihoods.log_likelihood[0]
    print(f"  One session: ours {ours:.2f} s, {best:.4f}; the peer {seconds:.0f} s, {reached:.4f}")
    judge("our likelihood / the peer's", numpy.exp(best - reached), 0.999)
    judge("one session, the whole of `fit` / the peer (rate)", seconds / ours, 200)
    models = "wsls", "q-learning", "hattori", "bari", "rflr", "ideal-observer"
    options = "--out", folder / "rank", "--workers", 2, "--overwrite"
    rank = ("-m", "mousesim", "rank", *models, "--data", mice.path, *options)
    with unittest.mock.patch.dict(os.environ, MOUSESIM_CACHE=str(folder / "cache")):
        cold, warm = command(*rank)[0], command(*rank)[0]
    print(f"  Ranking six models on ten mice: {warm:.0f} s, and {cold:.0f} s with compiling")
    judge("that ranking / the peer's one session (time)", warm / seconds, high=1)


def fitting_memory(folder):
    def fit(mice):
        data = mousesim.run("hattori", folder / "data", mice=mice, overwrite=True).path
        options = "--data", data, "--out", folder / "fit", "--overwrite", "--effort", 0.3
        return command("-m", "mousesim", "fit", "hattori", *options)[1]

    fit(3)
    judge("fitting 200 mice / 20 (peak memory)", fit(200) / fit(20), high=1.3)


def value_learning(folder):
    import gymnasium
    import torch
    from stable_baselines3 import A2C

    import mousesim.environments

    torch.set_num_threads(1)
    critic = {"policy": {"type": "DeepPolicy", "layers": 1}, "learning_rule": "ActorCritic"}
    rates = take_turns({"REINFORCE": ours(), "actor-critic": ours(**critic)}, 7)
    print("  " + ", ".join(f"{k} {statistics.median(v):,.0f} ticks/s" for k, v in rates.items()))
    judge("actor-critic / REINFORCE (rate)", ratio(rates["actor-critic"], rates["REINFORCE"]), 0.5)
    for layers, units, target in [(2, 64, 10), (4, 256, 1)]:
        changes = {"policy.layers": layers, "policy.units": units, "policy.value_head": "separate"}
        changes |= {"learning_rule.steps_per_update": 5, "interventions": None}
        mouse = mousesim.Mouse(scenario=mousesim.load_scenario("joystick", changes))
        mouse.compile()
        network = {"net_arch": [units] * layers, "activation_fn": torch.nn.ReLU}
        environment = gymnasium.make("mousesim/Joystick-v0")
        theirs = A2C("MlpPolicy", environment, 3e-4, 5, use_rms_prop=False, policy_kwargs=network)

        def our_steps(mouse=mouse):
            mouse.run_trials(2000)
            return mouse.trials.n_ticks[-2000:].sum()

        contenders = {"ours": our_steps, "A2C": lambda a=theirs: a.learn(1000).num_timesteps}
        rates = take_turns(contenders, 5)
        print(
            "  " + ", ".join(f"{k} {statistics.median(v):,.0f} steps/s" for k, v in rates.items())
        )
        what = f"actor-critic / Stable-Baselines3's A2C, {layers} × {units} (rate)"
        judge(what, ratio(rates["ours"], rates["A2C"]), target)


def against_himalaya(folder):
    """Five held-out runs, each with a penalty for each voxel from four inner folds."""
    import numpy as np
    from himalaya.ridge import RidgeCV

    from mousesim.analysis import encode
    from mousesim.stats import arrays, encoding

    rng, runs = np.random.default_rng(0), np.arange(2000) // 400
    x = rng.standard_normal((2000, 400), np.float32)
    y = x @ rng.standard_normal((400, 10_000), np.float32) * rng.random(10_000, np.float32) / 20
    y += rng.standard_normal(y.shape, np.float32)

    def theirs():
        scores = []
        for train, test in arrays.splits(runs, 0):
            z = (x - x[train].mean(0)) / x[train].std(0)
            inner = arrays.splits(arrays.run_numbers(runs[train], len(train)), 0)
            model = RidgeCV(encoding.PENALTIES, cv=inner).fit(z[train], y[train] - y[train].mean(0))
            predicted = arrays.unit_length(model.predict(z[test]))
            scores.append((predicted * arrays.unit_length(y[test])).sum(0))
        return np.mean(scores, 0)

    found, our_time = timed(lambda: encode(x, y, runs, components=None, permutations=0).r)
    expected, their_time = timed(theirs)
    print(f"  10,000 voxels: ours {our_time:.1f} s, himalaya {their_time:.1f} s")
    judge("encoding / himalaya (rate)", their_time / our_time, 1)
    judge(
        "voxels whose r is within 0.0001 of himalaya's",
        np.mean(abs(found - expected) < 1e-4),
        0.999,
    )


def making_mice():
    for name, scenario in [("the benchmark's", model.scenario(TRIALS)), ("an ibl", "ibl")]:
        spec = mousesim.load_scenario(scenario, mice=200)
        seconds = min(timed(lambda spec=spec: mousesim.Cohort(spec))[1] for _ in range(9))
        judge(f"making {name} mouse (ms)", 1000 * seconds / 200, high=1)


def on_one_core(folder):
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    against_baselines(folder)
    one_and_a_thousand()
    making_mice()


# "core" goes last, since it pins the process.
PARTS = {
    "commands": whole_commands,
    "waits": waits.starting,
    "reports": waits.reporting,
    "explorer": waits.exploring,
    "export": waits.exporting,
    "hypotheses": hypothesis_speed.measure,
    "calls": calls.measure,
    "cluster": ten_thousand_mice,
    "import": import_cost,
    "sweep": sweep_overhead,
    "ibl": default_mouse,
    "fit": fitting_cost,
    "likelihood": class_against_numba,
    "peer": against_foraging_models,
    "fit-memory": fitting_memory,
    "value": value_learning,
    "pong": pong.measure,
    "encoding": against_himalaya,
    "mechanisms": mechanisms_against_classes,
    "core": on_one_core,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for name, part in PARTS.items():
            if name in (sys.argv[1:] or PARTS):
                part(Path(temporary))
    sys.exit(1 if missed else 0)
