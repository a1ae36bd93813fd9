"""Parameters that may have spoilt an operand before the failing call.

A weight of another dtype is promoted, and one with too many rows gives a wider result, so the call
that fails is a later one. Each note here is a fact about the model, and none says what caused what.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from errbridge._diagnosis import arrays, reading
from errbridge._diagnosis.models import Models
from errbridge._diagnosis.operands import Operand

#: With more odd parameters than this, the model was probably meant to be so.
_MAX_SUSPECTS = 2

#: The shape of a parameter of PyTorch's own layers, from the settings of the layer.
_BUILT_FOR: dict[tuple[str, str], Callable[[Any], tuple[int, ...]]] = {
    ("Linear", "weight"): lambda made: (made["out_features"], made["in_features"]),
    ("Linear", "bias"): lambda made: (made["out_features"],),
    ("Embedding", "weight"): lambda made: (made["num_embeddings"], made["embedding_dim"]),
    ("LayerNorm", "weight"): lambda made: made["normalized_shape"],
    ("LayerNorm", "bias"): lambda made: made["normalized_shape"],
    ("MultiheadAttention", "in_proj_weight"): lambda made: (
        3 * made["embed_dim"], made["embed_dim"],
    ),
    ("MultiheadAttention", "in_proj_bias"): lambda made: (3 * made["embed_dim"],),
    **{
        (f"Conv{rank}d", "weight"): lambda made: (
            made["out_channels"], made["in_channels"] // made["groups"], *made["kernel_size"],
        )
        for rank in (1, 2, 3)
    },
}  # fmt: skip


class Suspect(NamedTuple):
    operand: Operand
    #: What is odd about it, as the rest of a sentence.
    remark: str
    #: The fix, with `{}` for its name.
    help: str = ""


def _parameters(models: Models) -> Iterator[tuple[Any, str, Any]]:
    for layer in models.layers:
        for key, parameter in reading.torch_table(layer, "_parameters").items():
            if parameter is not None:
                yield layer, key, parameter


def misshapen(models: Models, sizes: Collection[int]) -> list[Suspect]:
    """Parameters with another shape than their layer's settings, in a size that the error has."""
    found = []
    for layer, key, parameter in _parameters(models):
        kind = reading.class_name(layer).removeprefix("NonDynamicallyQuantizable")
        if (kind, key) not in _BUILT_FOR or not reading.class_module(layer).startswith("torch.nn."):
            continue
        expected = _BUILT_FOR[kind, key](reading.own_attributes(layer))
        shape = arrays.describe(parameter).shape
        for axis, (size, meant) in enumerate(zip(shape or (), expected, strict=False)):
            is_odd = type(meant) is int and size not in (0, meant)
            if is_odd and any(seen and seen % size == 0 for seen in sizes):
                remark = f"but its {kind} was built for a size of {meant} on axis {axis}"
                found.append(Suspect(Operand.of(parameter, owner=layer), remark))
                break
    return found if len(found) <= _MAX_SUSPECTS else []


def odd_ones(models: Models, fact: str, values: Collection[str]) -> list[Suspect]:
    """The few parameters whose `dtype` or `device` is one of `values`, unlike all the others'."""
    groups: dict[str, dict[int, tuple[Any, Any]]] = {}
    for layer, _, parameter in _parameters(models):
        if value := getattr(arrays.describe(parameter), fact):
            groups.setdefault(value, {})[id(parameter)] = (layer, parameter)
    if len(groups) != 2:
        return []
    (rare, few), (usual, many) = sorted(groups.items(), key=lambda group: len(group[1]))
    if rare not in values or len(few) > _MAX_SUSPECTS or len(many) <= len(few):
        return []
    if any(getattr(facts, fact) == rare for facts in _inputs(models)):
        return []  # The model's input explains it as well.
    has, verb = ("are on", "move") if fact == "device" else ("have dtype", "convert")
    remark = f"but {len(many)} of the model's {len(many) + len(few)} parameters {has} {usual}"
    fix = f"load values into {{}} on {usual}" if rare == "meta" else f"{verb} {{}} to {usual}"
    return [Suspect(Operand.of(tensor, owner=layer), remark, fix) for layer, tensor in few.values()]


def _inputs(models: Models) -> Iterator[arrays.Facts]:
    """The arrays with which the outermost module was called."""
    variables = models.running[-1].variables
    named = dict.values(reading.entries(variables.get("kwargs")) or {})
    return map(arrays.describe, (*(reading.elements(variables.get("args")) or ()), *named))
