"""RMSNorm, alone or after a residual connection, and its gradient."""

import numbers
from collections.abc import Collection
from typing import Any, NamedTuple

from warpfold import _dtypes
from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._arguments import companion
from warpfold._operation import Gradients, Outline, Record, Results, Tangents, apply
from warpfold._ops._norms import Norm
from warpfold._ops._row_steps import (
    cast_like,
    column_sums,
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
    real_dtype,
    run_on_rows,
)
from warpfold._short_cuts import with_short_cuts


def _plain(adapter: Differentiator, x: Array, eps: float) -> Array:
    """With no weight, and not rounded."""
    return RMS_NORM.call(adapter, Arguments(widened(adapter, x), None, eps))


def _through_plain(adapter: Differentiator, x: Array, change: Array, eps: float) -> Array:
    """The gradient of `_plain`. Its Jacobian is symmetric, so this is also its tangent."""
    given = BackwardArguments(widened(adapter, x), widened(adapter, change), None, None, eps, False)
    return RMS_NORM_BACKWARD.results(adapter, given)[0]


class BackwardArguments(NamedTuple):
    x: Array
    gradient: Array
    of_sum: Array | None
    weight: Array | None
    eps: float
    wants_weight: bool
    weight_offset: float = 0.0


class RmsNormBackward(Norm[BackwardArguments]):
    arguments = BackwardArguments
    result_names = ("of_x", "of_weight")
    summed = ("of_weight",)

    def outlines(self, adapter: Adapter, given: BackwardArguments) -> tuple[Outline | None, ...]:
        return outline_of(adapter, given.x), outline_if(
            given.wants_weight, adapter, given.weight, "weight"
        )

    def run(self, adapter: Adapter, given: BackwardArguments, out: Array) -> tuple[Array, Array]:
        x, gradient, of_sum, weight, eps, _, offset = given
        of_x, of_weight = self.allocate(adapter, given)
        arrays = {"x": x, "gradient": gradient, "sum_gradient": of_sum, "weight": weight}
        arrays.update(out=of_x, weight_gradient=of_weight)
        apply(adapter, "rms_norm_backward", **arrays, epsilon=eps, weight_offset=offset or None)
        return adapter.finish(of_x), of_weight

    def sums_columns(self, given: BackwardArguments) -> bool:
        return given.wants_weight

    def with_weights_apart(self, adapter: Differentiator, given: BackwardArguments) -> Results:
        x, gradient, _, weight, eps, _, offset = given
        weighted = times_weight(adapter, widened(adapter, gradient), weight, offset)
        return self._finished(adapter, given, _through_plain(adapter, x, weighted, eps))

    def composed(self, adapter: Differentiator, given: BackwardArguments) -> Results:
        x, gradient, _, weight, eps, _, offset = given
        weighted = times_weight(adapter, widened(adapter, gradient), weight, offset)
        plain = _plain(adapter, x, eps)
        scale = inverse_root_mean_square(adapter, widened(adapter, x), eps)
        of_x = (weighted - plain * row_means(adapter, weighted * plain)) * scale
        return self._finished(adapter, given, of_x)

    def _finished(self, adapter: Differentiator, given: BackwardArguments, of_x: Array) -> Results:
        x, gradient, of_sum, weight, eps, wants_weight, _ = given
        of_x = cast_like(adapter, of_x if of_sum is None else of_x + of_sum, x)
        if not wants_weight:
            return of_x, None
        return of_x, column_sums(adapter, gradient * _plain(adapter, x, eps), weight)


RMS_NORM_BACKWARD = RmsNormBackward("rms_norm_backward")


class Arguments(NamedTuple):
    x: Array
    weight: Array | None
    eps: float
    weight_offset: float = 0.0


class RmsNorm(Norm[Arguments]):
    arguments = Arguments

    def outlines(self, adapter: Adapter, given: Arguments) -> tuple[Outline]:
        return (outline_of(adapter, given.x),)

    def run(self, adapter: Adapter, given: Arguments, out: Array) -> Array:
        x, weight, eps, offset = given
        out = adapter.empty_like(x) if out is None else out
        apply(
            adapter,
            "rms_norm",
            x=x,
            out=out,
            weight=weight,
            epsilon=eps,
            weight_offset=offset or None,
        )
        return adapter.finish(out)

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("x", "weight")

    def gradients(
        self, adapter: Differentiator, record: Record[Arguments], *incoming: Array
    ) -> Gradients:
        x, weight, eps, offset = record.given
        backward = BackwardArguments(
            x, incoming[0], None, weight, eps, "weight" in record.wanted, offset
        )
        of_x, of_weight = RMS_NORM_BACKWARD.call(adapter, backward)
        return {"x": of_x, "weight": of_weight}

    def tangents(
        self, adapter: Differentiator, record: Record[Arguments], tangents: Tangents
    ) -> Results:
        x, weight, eps, offset = record.given
        total = 0
        if "x" in tangents:
            of_plain = _through_plain(adapter, x, tangents["x"], eps)
            total = times_weight(adapter, of_plain, weight, offset)
        if "weight" in tangents:
            total = total + times_weight(adapter, _plain(adapter, x, eps), tangents["weight"])
        return (cast_like(adapter, total, x),)

    def with_weights_apart(self, adapter: Differentiator, given: Arguments) -> Results:
        x, weight, eps, offset = given
        weighted = times_weight(adapter, _plain(adapter, x, eps), weight, offset)
        return (cast_like(adapter, weighted, x),)


RMS_NORM = RmsNorm("rms_norm")


class ResidualArguments(NamedTuple):
    x: Array
    residual: Array
    weight: Array | None
    eps: float
    weight_offset: float = 0.0


class AddRmsNorm(Norm[ResidualArguments]):
    arguments = ResidualArguments
    serves = ("rms_norm",)
    result_names = ("result", "sum")

    def outlines(self, adapter: Adapter, given: ResidualArguments) -> tuple[Outline, ...]:
        return (outline_of(adapter, given.x),) * 2

    def run(self, adapter: Adapter, given: ResidualArguments, out: Array) -> tuple[Array, Array]:
        x, residual, weight, eps, offset = given
        out, total = adapter.empty_like(x) if out is None else out, adapter.empty_like(x)
        arrays = {"x": x, "out": out, "residual": residual, "sum": total, "weight": weight}
        apply(adapter, "rms_norm", **arrays, epsilon=eps, weight_offset=offset or None)
        return adapter.finish(out), total

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("sum", "weight")

    def gradients(
        self, adapter: Differentiator, record: Record[ResidualArguments], *incoming: Array
    ) -> Gradients:
        _, _, weight, eps, offset = record.given
        of_result, of_sum = incoming
        total, wants_weight = record.results["sum"], "weight" in record.wanted
        backward = BackwardArguments(total, of_result, of_sum, weight, eps, wants_weight, offset)
        of_x, of_weight = RMS_NORM_BACKWARD.call(adapter, backward)
        return {"x": of_x, "residual": of_x, "weight": of_weight}

    def composed(self, adapter: Differentiator, given: ResidualArguments) -> Results:
        total = given.x + given.residual
        return RMS_NORM.call(adapter, Arguments(total, *given[2:])), total

    def with_weights_apart(self, adapter: Differentiator, given: ResidualArguments) -> Results:
        total = given.x + given.residual
        return *RMS_NORM.with_weights_apart(adapter, Arguments(total, *given[2:])), total


ADD_RMS_NORM = AddRmsNorm("add_rms_norm")


def read_weight_offset(offset: Any) -> float:
    if type(offset) is not float:
        if not isinstance(offset, numbers.Real):
            raise TypeError(f"weight_offset must be a number, not {type(offset).__name__}")
        offset = float(offset)
    if not -1e300 < offset < 1e300:
        raise ValueError(f"weight_offset is {offset}, and must be finite")
    return float(offset)


@with_short_cuts
def rms_norm(
    x: Array,
    weight: Array = None,
    eps: float = 1e-6,
    weight_offset: float = 0.0,
    *,
    residual: Array = None,
    out: Array = None,
) -> Any:
    """`x / sqrt(mean(x**2) + eps) * (weight + weight_offset)`, over the last axis.

    Args:
        weight: One item for each column. It may be float32 beside a 16-bit `x`.
        weight_offset: Added to the weight in at least float32. Gemma's models take 1.
        residual: Added to `x` first. The call then returns `(result, x + residual)`.
        out: Where the result goes. It may be `x`.

    >>> wf.rms_norm([[1.0, 7.0]], [10.0, 1.0], eps=0)
    array([[2. , 1.4]])
    >>> wf.rms_norm([1.0, 7.0], [9.0, 0.0], eps=0, weight_offset=1)
    array([2. , 1.4])
    >>> wf.rms_norm([1.0, 3.0], eps=0, residual=[0.0, 4.0])
    (array([0.2, 1.4]), array([1., 7.]))
    """
    adapter, x, item = read_rows(x, is_autocast=False)
    if residual is not None:
        residual = companion(adapter, residual, "residual", item, x)
        if residual.shape != x.shape:
            raise ValueError(
                f"residual has shape {tuple(residual.shape)}, but x has shape {tuple(x.shape)}"
            )
        if residual.dtype != x.dtype:
            item = _dtypes.inexact_holder(item, real_dtype(adapter, residual, "residual"))
            x, residual = adapter.cast(x, item), adapter.cast(residual, item)
    (weight,) = read_weights(adapter, x, item, weight=weight)
    eps, offset = read_eps(eps), read_weight_offset(weight_offset)
    if weight is None and offset != 0:
        raise ValueError("weight_offset is given, but there is no weight to add it to")
    if residual is None:
        return run_on_rows(RMS_NORM, adapter, Arguments(x, weight, eps, offset), item, out)
    given = ResidualArguments(x, residual, weight, eps, offset)
    return run_on_rows(ADD_RMS_NORM, adapter, given, item, out)
