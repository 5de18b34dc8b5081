"""The one model that every contender simulates: the paper's, with every tick engaged."""

CONTRASTS = (0.0, 0.0625, 0.125, 0.25, 1.0)
NOISE, UNITS, BOUND, MAX_TICKS = 0.5, 64, 20, 500
CORRECT, WRONG, PER_TICK = 10.0, -10.0, -0.03
RATE, DISCOUNT = 0.001, 0.99


def scenario(trials: int, sessions: int = 1, **mouse: object) -> dict[str, object]:
    """The same model for mousesim."""
    rewards = {"correct": CORRECT, "wrong": WRONG, "timeout": WRONG, "per_tick": PER_TICK}
    return {
        "task": {
            "contrasts": list(CONTRASTS),
            "rewards": rewards,
            "tick": 0.01,
            "timeout": MAX_TICKS * 0.01,
        },
        "protocol": [{"name": "test", "sessions": sessions, "trials": trials}],
        "mouse": {
            "sensor": {"noise": NOISE},
            "attention": "AlwaysEngaged",
            "policy": {"units": UNITS, "activation": "tanh"},
            "plant": {"bound": BOUND},
            "learning_rule": {"learning_rate": RATE, "discount": DISCOUNT},
            **mouse,
        },
    }
