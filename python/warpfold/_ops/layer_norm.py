"""LayerNorm, and its gradient."""

from collections.abc import Collection
from typing import NamedTuple

from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._operation import Gradients, Operation, Outline, Record, apply
from warpfold._ops._rows import (
    outline_if,
    outline_of,
    read_eps,
    read_rows,
    read_weights,
    run_on_rows,
)


class BackwardArguments(NamedTuple):
    x: Array
    gradient: Array
    weight: Array | None
    bias: Array | None
    eps: float
    wants_weight: bool
    wants_bias: bool


class LayerNormBackward(Operation[BackwardArguments]):
    arguments = BackwardArguments
    result_names = ("of_x", "of_weight", "of_bias")

    def outlines(self, adapter: Adapter, given: BackwardArguments) -> tuple[Outline | None, ...]:
        return (
            outline_of(adapter, given.x),
            outline_if(given.wants_weight, adapter, given.weight, "weight"),
            outline_if(given.wants_bias, adapter, given.bias, "bias"),
        )

    def run(self, adapter: Adapter, given: BackwardArguments, out: Array) -> tuple[Array, ...]:
        x, gradient, weight, _, eps, _, _ = given
        of_x, of_weight, of_bias = self.allocate(adapter, given)
        arrays = {"x": x, "gradient": gradient, "weight": weight}
        arrays.update(out=of_x, weight_gradient=of_weight, bias_gradient=of_bias)
        apply(adapter, "layer_norm_backward", **arrays, epsilon=eps)
        return adapter.finish(of_x), of_weight, of_bias


LAYER_NORM_BACKWARD = LayerNormBackward("layer_norm_backward")


class Arguments(NamedTuple):
    x: Array
    weight: Array | None
    bias: Array | None
    eps: float


class LayerNorm(Operation[Arguments]):
    arguments = Arguments

    def outlines(self, adapter: Adapter, given: Arguments) -> tuple[Outline]:
        return (outline_of(adapter, given.x),)

    def run(self, adapter: Adapter, given: Arguments, out: Array) -> Array:
        x, weight, bias, eps = given
        out = adapter.empty_like(x) if out is None else out
        apply(adapter, "layer_norm", x=x, out=out, weight=weight, bias=bias, epsilon=eps)
        return adapter.finish(out)

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("x", "weight", "bias")

    def gradients(
        self, adapter: Differentiator, record: Record[Arguments], *incoming: Array
    ) -> Gradients:
        x, weight, bias, eps = record.given
        wants = "weight" in record.wanted, "bias" in record.wanted
        backward = BackwardArguments(x, incoming[0], weight, bias, eps, *wants)
        of_x, of_weight, of_bias = LAYER_NORM_BACKWARD.call(adapter, backward)
        return {"x": of_x, "weight": of_weight, "bias": of_bias}


LAYER_NORM = LayerNorm("layer_norm")


def layer_norm(
    x: Array, weight: Array = None, bias: Array = None, eps: float = 1e-5, *, out: Array = None
) -> Array:
    """`(x - mean(x)) / sqrt(var(x) + eps) * weight + bias`, over the last axis.

    `weight`, `bias` and `out` are as in `rms_norm`.

    >>> wf.layer_norm([[2001.0, 2005.0]], bias=[0.0, 10.0], eps=0)
    array([[-1., 11.]])
    """
    adapter, x, item = read_rows(x, is_autocast=out is None)
    weight, bias = read_weights(adapter, x, item, weight=weight, bias=bias)
    return run_on_rows(LAYER_NORM, adapter, Arguments(x, weight, bias, read_eps(eps)), item, out)
