"""How the wheel task's measures are shown, and their ranges."""

import math
from typing import Any

# Each statistic's label, scale and digits, in the order of the report's full table.
STATISTICS = {
    "no_choice": ("Trials without a choice (%)", 100, 2),
    "shift": ("Block shift", 1, 2),
    "tau": ("τ after a switch (trials)", 1, 1),
    "repeat_after_reward": ("Guess repeats a rewarded choice (%)", 100, 1),
    "repeat_after_error": ("Guess repeats an error (%)", 100, 1),
    "slow": ("Trials over 2 s (%)", 100, 1),
    "slow_after_slow": ("Trials over 2 s, after one such (%)", 100, 1),
    "trials_to_learn": ("Trials to 90% on easy contrasts", 1, 0),
    "trials_to_criterion": ("Trials to criterion", 1, 0),
    "activity_difference": ("Hidden activity's change between blocks (%)", 100, 2),
    "decoding_activity": ("Block decoded from activity, 2% noise (%)", 100, 1),
    "decoding_weights": ("Block decoded from weights, 2% noise (%)", 100, 1),
}
_RANGES = {
    (0.0, 1.0): "changed_mind correct decoding_activity decoding_weights followed late no_choice "
    "null null_high repeat_after_error repeat_after_reward rightward share slow slow_after_slow",
    (-1.0, 1.0): "bias shift",
    (0.0, 0.5): "lapse_high lapse_low",
    (0.0, 2.0): "activity_difference threshold",
    (0.0, math.inf): "first_movement group_tau peak_speed tau trials",
    (3.0, math.inf): "trials_to_criterion",
    (20.0, math.inf): "trials_to_learn",
}
_LIMITS = {name: limits for limits, names in _RANGES.items() for name in names.split()}


def contrast_of(name: str) -> float | None:
    """That of a statistic such as `accuracy_0.25` or `time_1`."""
    kind, _, contrast = name.partition("_")
    return float(contrast) if kind in ("accuracy", "time") and contrast[:1].isdigit() else None


def describe(name: str) -> dict[str, Any]:
    """Empty for a name that is not the wheel's."""
    kind, found = name.partition("_")[0], dict[str, Any]()
    shown = STATISTICS.get(name)
    if (contrast := contrast_of(name)) is not None:
        at = f"at {100 * contrast:g}% contrast"
        accuracy = kind == "accuracy"
        shown = (f"Correct {at} (%)", 100, 1) if accuracy else (f"Median time {at} (s)", 1, 2)
    if kind == "accuracy":
        found = {"limits": (0.0, 1.0), "beside": "no_choice"}
    elif kind == "time" or name in ("median", "average", "response_time"):
        found = {"limits": (0.0, math.inf), "timed": True, "unit": "s"}
    elif name in _LIMITS:
        found = {"limits": _LIMITS[name], "digits": 2, "unit": "trials" * (name == "group_tau")}
    return found | dict(zip(("label", "scale", "digits"), shown or (), strict=False))
