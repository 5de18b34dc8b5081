import numpy as np
import pytest
from scipy import special

import mousesim as ms


def by_the_equations(trials):
    """`forager`'s chance of going right on each trial, at the scenario's own values."""
    found, drifts = [], np.zeros(4)  # gain, stickiness, spells and side
    for _, session in trials.groupby("session"):
        values, last, choices, rewards = {-1: 0.0, 1: 0.0}, 0, 0.0, 0.0
        drifts *= [0.5, 1, 0, 0.25]
        for n, (c, r) in enumerate(zip(session.choice, session.rewarded, strict=True)):
            z = 2.5 * (values[1] - values[-1]) + 0.5 * last + 0.5 * choices + rewards
            z *= 1 - 0.3 * np.exp(-n / 30)
            z *= 0.7 if n and session.choice.iloc[n - 1] == 0 else 1
            cues = np.array([z, last, last, 1])
            found.append(special.expit(z + drifts @ cues))
            if c:
                steps = np.array([0.02, 0.04, 0.05, 0.1]) * ((c > 0) - found[-1]) * cues
                drifts += steps - drifts * [0.002, 0.001, 0.05, 0.002]
                values[c] += (0.5 if r else 0.3) * (r - values[c])
                values[-c] /= 2
                last, choices, rewards = c, 0.8 * choices + 0.2 * c, 0.9 * rewards + 0.1 * c * r
    return np.array(found)


def test_the_forager_follows_its_equations_across_sessions_and_ignored_trials():
    changes = {"task.ignored": 0.1, "protocol.0.sessions": 3, "protocol.0.trials": 100}
    run = ms.run(ms.load_scenario("forager", changes), "run", mice=1, engine="python")
    trials = run.trials
    scored = ms.score("forager", run, "scored", engine="python")
    found = scored.predictions.query("model == 'forager'").p_right.to_numpy()
    assert (trials.choice == 0).sum() > 10
    assert found == pytest.approx(by_the_equations(trials), abs=1e-6)
