"""Says when a disengaged tick can do without the network, since nothing would show the lack."""

from collections.abc import Iterable, Mapping
from typing import Any

from mousesim.components import inspection
from mousesim.components.base import is_built_in
from mousesim.components.fast_synapses import FastSlowReinforce
from mousesim.components.learning import NoLearning, Reinforce
from mousesim.components.logit_use import only
from mousesim.components.mechanism import Mechanism
from mousesim.components.policy import MLPPolicy

_RULES = Reinforce, FastSlowReinforce, NoLearning  # they take nothing from such a tick's action
_LEFT_STALE = {"action", "policy.hidden", "policy.logits", "policy.probabilities"}


def _may_notice(part: Any) -> bool:
    if isinstance(part, Mechanism) and part.has("on_logits") and not only(type(part), "+=", "-="):
        return True
    return not is_built_in(type(part)) and any(
        {"policy", "learning_rule", "move"} & {function.__name__, *inspection.names(function)}
        for function in inspection.functions(type(part))
    )


def can_idle(parts: Mapping[str, Any], recorded: Iterable[str]) -> bool:
    """Whether `Policy._idle` may take the place of `act` in a mouse with these recordings."""
    return (
        type(parts["policy"]) is MLPPolicy
        and type(parts["learning_rule"]) in _RULES
        and _LEFT_STALE.isdisjoint(recorded)
        and not any(map(_may_notice, parts.values()))
    )
