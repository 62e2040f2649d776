"""LayerNorm, and its gradient."""

from collections.abc import Collection
from typing import NamedTuple

from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._operation import Gradients, Outline, Record, Results, Tangents, apply
from warpfold._ops._norms import Norm
from warpfold._ops._row_steps import (
    cast_like,
    column_sums,
    for_columns,
    inverse_root_mean_square,
    row_means,
    times_weight,
    widened,
)
from warpfold._ops._rows import (
    outline_if,
    outline_of,
    read_eps,
    read_rows,
    read_weights,
    run_on_rows,
)
from warpfold._short_cuts import with_short_cuts


def _plain(adapter: Differentiator, x: Array, eps: float) -> Array:
    """With no weight or bias, and not rounded."""
    return LAYER_NORM.call(adapter, Arguments(widened(adapter, x), None, None, eps))


def _through_plain(adapter: Differentiator, x: Array, change: Array, eps: float) -> Array:
    """The gradient of `_plain`. Its Jacobian is symmetric, so this is also its tangent."""
    x, change = widened(adapter, x), widened(adapter, change)
    given = BackwardArguments(x, change, None, None, eps, False, False)
    return LAYER_NORM_BACKWARD.results(adapter, given)[0]


class BackwardArguments(NamedTuple):
    x: Array
    gradient: Array
    weight: Array | None
    bias: Array | None
    eps: float
    wants_weight: bool
    wants_bias: bool


class LayerNormBackward(Norm[BackwardArguments]):
    arguments = BackwardArguments
    result_names = ("of_x", "of_weight", "of_bias")
    summed = ("of_weight", "of_bias")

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

    def sums_columns(self, given: BackwardArguments) -> bool:
        return given.wants_weight or given.wants_bias

    def with_weights_apart(self, adapter: Differentiator, given: BackwardArguments) -> Results:
        weighted = times_weight(adapter, widened(adapter, given.gradient), given.weight)
        return self._finished(adapter, given, _through_plain(adapter, given.x, weighted, given.eps))

    def composed(self, adapter: Differentiator, given: BackwardArguments) -> Results:
        weighted = times_weight(adapter, widened(adapter, given.gradient), given.weight)
        plain, deviations = _plain(adapter, given.x, given.eps), widened(adapter, given.x)
        for _ in range(2):  # the second removes the first mean's rounding error
            deviations = deviations - row_means(adapter, deviations)
        across = row_means(adapter, weighted) + plain * row_means(adapter, weighted * plain)
        scale = inverse_root_mean_square(adapter, deviations, given.eps)
        return self._finished(adapter, given, (weighted - across) * scale)

    def _finished(self, adapter: Differentiator, given: BackwardArguments, of_x: Array) -> Results:
        x, gradient, weight, bias, eps, wants_weight, wants_bias = given
        of_weight = of_bias = None
        if wants_weight:
            of_weight = column_sums(adapter, gradient * _plain(adapter, x, eps), weight)
        if wants_bias:
            of_bias = column_sums(adapter, gradient, bias)
        return cast_like(adapter, of_x, x), of_weight, of_bias


LAYER_NORM_BACKWARD = LayerNormBackward("layer_norm_backward")


class Arguments(NamedTuple):
    x: Array
    weight: Array | None
    bias: Array | None
    eps: float


class LayerNorm(Norm[Arguments]):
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

    def tangents(
        self, adapter: Differentiator, record: Record[Arguments], tangents: Tangents
    ) -> Results:
        x, weight, _, eps = record.given
        total = 0
        if "x" in tangents:
            total = times_weight(adapter, _through_plain(adapter, x, tangents["x"], eps), weight)
        if "weight" in tangents:
            total = total + times_weight(adapter, _plain(adapter, x, eps), tangents["weight"])
        if "bias" in tangents:
            total = total + adapter.broadcast(for_columns(adapter, tangents["bias"], x), x.shape)
        return (cast_like(adapter, total, x),)

    def with_weights_apart(self, adapter: Differentiator, given: Arguments) -> Results:
        x, weight, bias, eps = given
        result = times_weight(adapter, _plain(adapter, x, eps), weight)
        if bias is not None:
            result = result + for_columns(adapter, bias, x)
        return (cast_like(adapter, result, x),)


LAYER_NORM = LayerNorm("layer_norm")


@with_short_cuts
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
