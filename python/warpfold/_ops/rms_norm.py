"""RMSNorm, alone or after a residual connection, and its gradient."""

import numbers
from collections.abc import Collection
from typing import Any, NamedTuple

from warpfold import _dtypes
from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._arguments import companion
from warpfold._operation import Gradients, Operation, Outline, Record, apply
from warpfold._ops._rows import (
    outline_if,
    outline_of,
    read_eps,
    read_rows,
    read_weights,
    real_dtype,
    run_on_rows,
)


class BackwardArguments(NamedTuple):
    x: Array
    gradient: Array
    of_sum: Array | None
    weight: Array | None
    eps: float
    wants_weight: bool
    weight_offset: float = 0.0


class RmsNormBackward(Operation[BackwardArguments]):
    arguments = BackwardArguments
    result_names = ("of_x", "of_weight")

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


RMS_NORM_BACKWARD = RmsNormBackward("rms_norm_backward")


class Arguments(NamedTuple):
    x: Array
    weight: Array | None
    eps: float
    weight_offset: float = 0.0


class RmsNorm(Operation[Arguments]):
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


RMS_NORM = RmsNorm("rms_norm")


class ResidualArguments(NamedTuple):
    x: Array
    residual: Array
    weight: Array | None
    eps: float
    weight_offset: float = 0.0


class AddRmsNorm(Operation[ResidualArguments]):
    arguments = ResidualArguments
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


ADD_RMS_NORM = AddRmsNorm("add_rms_norm")


def read_weight_offset(offset: Any) -> float:
    if type(offset) is not float:
        if not isinstance(offset, numbers.Real):
            raise TypeError(f"weight_offset must be a number, not {type(offset).__name__}")
        offset = float(offset)
    if not -1e300 < offset < 1e300:
        raise ValueError(f"weight_offset is {offset}, and must be finite")
    return float(offset)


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
