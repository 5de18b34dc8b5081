"""The games that a network can play from pixels, several copies at a time."""

from typing import Any

from mousesim.support.errors import InputError, require_extra, suggest

ATARI = ("pong", "enduro", "space-invaders")
WHEELS = {"wheel": False, "background": True}
COPIES = 4
_WAITING_COST = 0.12
"""For each step of training on a wheel. A picture shows no clock, so without this, waiting is
worth as much as turning, to within the values' noise, and trials end unanswered."""


def game_name(game: str) -> str:
    """As this module spells it."""
    names = {name.replace("-", ""): name for name in (*ATARI, *WHEELS)}
    if (key := "".join(filter(str.isalpha, game.lower()))) not in names:
        raise InputError(f"there is no game {game!r}; {suggest(game, names.values())}")
    return names[key]


def depth(game: str) -> int:
    """How many frames a network sees at once."""
    return 1 if game in WHEELS else 4


def environments(game: str, training: bool) -> Any:
    """A Gymnasium vector that shows one frame of each copy, and restarts one as soon as it ends.

    In training on Atari, rewards are cut to ±1, and an episode is a life and not a whole game.
    """
    gymnasium = require_extra("gymnasium", "pixels")
    restart = {"autoreset_mode": gymnasium.vector.AutoresetMode.SAME_STEP}
    if game in WHEELS:
        from mousesim.pixels.wheel import PixelWheel

        copies = gymnasium.vector.SyncVectorEnv(
            [lambda: PixelWheel(WHEELS[game])] * COPIES, **restart
        )
        return gymnasium.wrappers.vector.TransformReward(
            copies, lambda rewards: rewards - _WAITING_COST * training
        )
    emulator = require_extra("ale_py", "pixels")
    emulator.ALEInterface.setLoggerMode(emulator.LoggerMode.Error)
    rules = {"life_loss_info": training, "reward_clipping": training}
    return emulator.AtariVectorEnv(
        game.replace("-", "_"), COPIES, num_threads=1, stack_num=1, **rules, **restart
    )
