"""The other public calls, each on a small input and on one ten times as large.

A command is its call and the imports, which `waits` times.
"""

import functools
import inspect
import itertools
import os
import time

import numpy as np
from measuring import judge

import mousesim
from mousesim import analysis, report
from mousesim.report.fits import report_fit

MODELS = ["q-learning", "rflr", "wsls"]


def on_folders(folder, scale):
    """Each call takes a new folder."""
    wheel = mousesim.run("ibl", folder / "wheel", mice=2 * scale)
    sizes = {"protocol.test.sessions": 6, "protocol.test.trials": 300}
    bandit = mousesim.run("q-learning", folder / "bandit", mice=3 * scale, overrides=sizes)
    short = {"protocol.*.sessions": 2}
    exported = mousesim.run("paper", folder / "short", mice=2 * scale, overrides=short)
    mousesim.export_alf(exported, folder / "alf")
    fitted = mousesim.fit("q-learning", bandit, folder / "fit")
    grid = {"mouse.sensor.noise": np.linspace(0.3, 1, 2 * scale).tolist()}
    return {
        "run": lambda out: mousesim.run("ibl", out, mice=2 * scale),
        "sweep": lambda out: mousesim.sweep("paper", out, grid=grid, mice=2, overrides=short),
        "export_alf": lambda out: mousesim.export_alf(exported, out),
        "import_mice": lambda out: mousesim.import_mice([folder / "alf"], out),
        "score": lambda out: mousesim.score("q-learning", bandit, out),
        "fit": lambda out: mousesim.fit("q-learning", bandit, out),
        "fit, hierarchical": lambda out: mousesim.fit("q-learning", bandit, out, hierarchical=True),
        "rank": lambda out: mousesim.rank(MODELS, bandit, out),
        "recover": lambda out: mousesim.recover(MODELS[:2], out, mice=3 * scale, trials=1000),
        "report_fit": lambda _: report_fit(fitted),
        "write_report, bandit": lambda _: report.write_report(bandit),
        "write_report, against": lambda _: report.write_report(wheel, wheel),
        "reproduce_paper": lambda out: report.reproduce_paper(out, mice=2 * scale),
        "Run.trials": lambda _: mousesim.Run(wheel.path).trials,
        "Run.mice": lambda _: mousesim.Run(wheel.path).mice,
    }


def on_live_mice(scale):
    def trial_by_trial(_):
        mouse = mousesim.Mouse(scenario="ibl")
        return [mouse.run_trial() for _ in range(50 * scale)]

    def session_by_session(_):
        cohort = mousesim.Cohort("ibl", mice=scale)
        return [cohort.step() for _ in range(10)]

    def saving(out):
        for _ in range(scale):
            mousesim.Mouse(scenario="ibl").save(out, overwrite=True)
            mousesim.Mouse.load(out)

    return {
        "Mouse.run_trial": trial_by_trial,
        "Mouse.save, load": saving,
        "Cohort.step": session_by_session,
        "Cohort.run, trials": lambda _: mousesim.Cohort("ibl", mice=scale).run().trials,
        "check_component": lambda _: mousesim.check_component(mousesim.Habit, trials=20 * scale),
    }


def analyses(folder, scale):
    """Every analysis whose required arguments have one of these names."""
    rng, moments = np.random.default_rng(0), 1000 * scale
    features, position = rng.normal(size=(moments, 64)), rng.uniform(-1, 1, (moments, 2))
    trials = mousesim.Run(folder / "wheel").trials
    inputs = {"trials": trials, "activity": features, "features": features, "position": position}
    inputs |= {"responses": features[:, :20] + rng.normal(size=(moments, 20))}
    inputs |= {"actions": rng.integers(-1, 2, moments), "movement": position[::-1]}
    inputs |= {"p_right": np.resize(np.repeat([0.2, 0.8], 50), moments)}
    inputs |= {"patterns": features[: moments // 10], "curve": analysis.switch_curve(trials)}
    found = {}
    for name in analysis.__all__:
        if inspect.isfunction(function := getattr(analysis, name)):
            parameters = inspect.signature(function).parameters.values()
            needed = [p.name for p in parameters if p.default is p.empty]
            if set(needed) <= inputs.keys():
                own = {key: inputs[key] for key in needed}
                if name.startswith("bandit"):
                    own["trials"] = mousesim.Run(folder / "bandit").trials
                found[name] = functools.partial(lambda f, own, _: f(**own), function, own)
    return found


def measure(folder):
    """`CALLS` may name some of them, separated by semicolons."""
    sized, places = [], (folder / f"out-{i}" for i in itertools.count())
    for scale in (1, 10):
        own = folder / f"calls-{scale}"
        sized.append(on_folders(own, scale) | on_live_mice(scale) | analyses(own, scale))

    def seconds(call):
        start = time.process_time()
        call(next(places))
        return time.process_time() - start

    for name in os.environ["CALLS"].split(";") if "CALLS" in os.environ else sized[0]:
        _, small, large = (seconds(sized[size][name]) for size in (0, 0, 1))
        most = 11 if name != "rdm" else 110  # whose result has a hundred times the entries
        judge(
            f"{name}: {small:.2f} s, then {large:.2f} (time)", large / max(small, 0.05), high=most
        )
