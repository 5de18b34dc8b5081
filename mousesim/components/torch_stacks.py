"""Tells whether a torch module is a plain stack of linear layers and usual activations."""

import dis
import warnings
from typing import Any, NamedTuple

from mousesim.components import inspection
from mousesim.components.base import GLOBAL_GENERATORS
from mousesim.numerics import activations
from mousesim.numerics.layers import LINEAR, RELU, TANH

_KINDS = {
    "relu": RELU,
    "tanh": TANH,
    "sigmoid": activations.SIGMOID,
    "leakyrelu": activations.LEAKY_RELU,
    "elu": activations.ELU,
    "softplus": activations.SOFTPLUS,
    "silu": activations.SILU,
    "gelu": activations.GELU,
    "logsoftmax": activations.LOG_SOFTMAX,
}
_SETTINGS = {"leakyrelu": ("negative_slope", 0.01), "elu": ("alpha", 1.0), "logsoftmax": ("dim", 0)}
_USUAL = {"beta": 1, "threshold": 20, "approximate": "none", "dtype": None}
_IGNORED = "inplace", "_stacklevel"
_HOOKS = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks"


class Layer(NamedTuple):
    linear: Any
    activation: int = LINEAR
    setting: float = 0.0


def _is_torchs(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).partition(".")[0] == "torch"


def _always_does_the_same(module: Any) -> bool:
    """Tracing sees one call, so the code must not branch, or keep or change anything."""
    if any(getattr(module, hooks) for hooks in _HOOKS) or "forward" in vars(module):
        return False
    own = [base for base in type(module).__mro__ if not _is_torchs(base) and base is not object]
    names = {name for base in own for name in vars(base)} - {"__init__"}
    called = inspection.mentioned(own, ["forward", "__call__"]) & names
    code = (
        c
        for cls in own
        for f in inspection.functions(cls, called)
        for c in inspection.nested(f.__code__)
    )
    return not any(map(_is_irregular, inspection.instructions(*code)))


def _is_irregular(step: dis.Instruction) -> bool:
    changes = step.opname in ("STORE_ATTR", "STORE_GLOBAL", "STORE_SUBSCR", "STORE_DEREF")
    return changes or "_IF_" in step.opname or step.argval in ("append", "print", "random")


def _activation(name: str, given: list[Any], options: dict[str, Any]) -> tuple[int, float] | None:
    name = name.replace("_", "").lower()
    key, setting = _SETTINGS.get(name, ("", 0.0))
    setting = given.pop(0) if given and key else options.pop(key, setting)
    kind = _KINDS.get(name)
    if name == "gelu" and options.pop("approximate", "none") == "tanh":
        kind = activations.GELU_TANH
    odd = [k for k, value in options.items() if k not in _IGNORED and _USUAL.get(k, ...) != value]
    fits = isinstance(setting, int | float) and (key != "dim" or setting in (1, -1))
    return (kind, float(setting)) if kind is not None and fits and not (given or odd) else None


def _step(traced: Any, node: Any) -> Any:
    """A linear layer, an activation with its setting, "" for neither, or None for anything else."""
    from torch import nn

    if node.op != "call_module":
        name = node.target if node.op == "call_method" else getattr(node.target, "__name__", "")
        known = node.op == "call_method" or _is_torchs(node.target)
        return _activation(name, [*node.args[1:]], dict(node.kwargs)) if known else None
    module = traced.get_submodule(node.target)
    if len(node.args) > 1 or node.kwargs or not _is_torchs(type(module)):
        return None
    if type(module) is nn.Identity or (type(module) is nn.Dropout and not module.p):
        return ""
    options = {name: getattr(module, name) for name in getattr(module, "__constants__", ())}
    return module if type(module) is nn.Linear else _activation(type(module).__name__, [], options)


def layers_of(network: Any) -> list[Layer] | None:
    """None unless each step takes just the last one's result, and no layer is used twice."""
    from torch import fx, nn

    if not all(map(_always_does_the_same, network.modules())):
        return None
    try:
        with GLOBAL_GENERATORS, warnings.catch_warnings(action="ignore"):  # it patches all modules
            first, *nodes, last = fx.Tracer().trace(traced := nn.Sequential(network)).nodes
    except Exception:  # whatever cannot be traced is no plain stack
        return None
    layers: list[Layer] = []
    for before, node in zip([first, *nodes], [*nodes, last], strict=True):
        if node.all_input_nodes != [before] or not node.args or node.args[0] is not before:
            return None
        if node is last or (step := _step(traced, node)) == "":
            continue
        if isinstance(step, nn.Linear):
            layers.append(Layer(step))
        elif step and layers and layers[-1].activation == LINEAR:
            layers[-1] = Layer(layers[-1].linear, *step)
        else:
            return None
    tensors = [id(tensor) for layer in layers for tensor in layer.linear.parameters()]
    inner = [layer.activation for layer in layers[:-1]]
    return (
        layers
        if layers and activations.LOG_SOFTMAX not in inner and len(set(tensors)) == len(tensors)
        else None
    )
