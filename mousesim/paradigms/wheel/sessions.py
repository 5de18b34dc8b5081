"""What else describes a session on the wheel, for telling simulated ones from real."""

import numpy as np

from mousesim.paradigms.wheel.statistics import block_sides
from mousesim.stats.sessions import Features, Session, mean, median


def describe(session: Session) -> Features:
    strength, block = np.abs(session["contrast"]), block_sides(session["p_right"])
    choice, won, time = session["choice"], session["won"], session["time"]
    zero, full = strength == 0, strength >= 0.5
    faint, middling = ~zero & (strength < 0.2), ~full & (strength >= 0.2)
    follows, recent = choice * block, np.convolve(choice, [0, 1, 1, 1])[: len(choice)]
    failed = np.convolve(choice * (1 - won), [0] + [1] * 10)[: len(choice)]
    choices = {
        "Correct below 20% contrast": mean(won[faint]),
        "Correct from 20% to 50% contrast": mean(won[middling]),
        "Correct from 50% contrast": mean(won[full]),
        "Guesses go with the block": mean(follows[zero & (block != 0)]),
        "Guesses go with the last three choices": mean((choice * np.sign(recent))[zero]),
        "Guesses go with the last ten trials' errors": mean((choice * np.sign(failed))[zero]),
    }
    return choices, {
        "Time from 50% contrast (log s)": median(time[full]),
        "Spread of times from 50% contrast (log)": median(np.abs(time[full] - median(time[full]))),
        "Guesses slower than easy trials (log)": median(time[zero]) - median(time[full]),
        "Slower against the block (log)": median(time[follows < 0]) - median(time[follows > 0]),
    }
