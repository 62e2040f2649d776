"""Variances."""

import numbers
from collections.abc import Collection
from typing import Any, NamedTuple

from warpfold import _dtypes
from warpfold._adapters import Array, Differentiator
from warpfold._arguments import Axes, axis_or_dim, keeps_axes
from warpfold._core import DType
from warpfold._operation import Gradients, Record, Results, Tangents
from warpfold._ops._spans import along_one_axis, with_one_axis
from warpfold._ops.mean import MEAN, Statistic
from warpfold._ops.sum import SUM
from warpfold._short_cuts import with_short_cuts


class Arguments(NamedTuple):
    x: Array
    axis: int
    dtype: DType
    correction: float
    span: int = 1


def _slopes(adapter: Differentiator, given: Arguments) -> Array:
    """Each result's derivatives by its items, in at least float32."""
    x, axis, dtype, correction, _ = given
    wide = _dtypes.inexact_holder(adapter.dtype_of(x, "x"), dtype)
    deviations = adapter.cast(x, wide)
    for _ in range(2):  # the second removes the first mean's rounding error
        deviations = deviations - MEAN.call(adapter, MEAN.arguments(deviations, axis, wide))
    freedom = x.shape[axis] - correction
    return 2 * deviations / ((freedom + abs(freedom)) / 2)  # a comparison would fix a traced size


class Var(Statistic):
    arguments = Arguments

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("x",)

    @along_one_axis
    def gradients(
        self, adapter: Differentiator, record: Record[Arguments], *incoming: Array
    ) -> Gradients:
        slopes = _slopes(adapter, record.given)
        of_x = slopes * adapter.cast(incoming[0], adapter.dtype_of(slopes, "x"))
        return {"x": adapter.cast(of_x, adapter.dtype_of(record.given.x, "x"))}

    def tangents(
        self, adapter: Differentiator, record: Record[Arguments], tangents: Tangents
    ) -> Results:
        given = with_one_axis(adapter, record.given)
        terms = _slopes(adapter, given) * tangents["x"].reshape(given.x.shape)
        return SUM.results(adapter, SUM.arguments(terms, given.axis, given.dtype))


VAR = Var("var")


@with_short_cuts
def var(
    x: Array,
    axis: Axes = None,
    correction: float = 0,
    *,
    keepdims: bool = False,
    dtype: Any = None,
    out: Array = None,
    dim: Axes = None,
    keepdim: bool | None = None,
) -> Array:
    """`sum((x - mean(x))**2) / (n - correction)`, in one pass, and right beside a large mean.

    `correction` is 0 by default, as in NumPy, where PyTorch's is 1. The other arguments are those
    of `mean`.

    >>> wf.var(np.array([[1, 3], [1e7, 1e7 + 1]], np.float32), axis=1, correction=1)
    array([2. , 0.5], dtype=float32)
    """
    if not isinstance(correction, numbers.Real):
        raise TypeError(f"correction must be a number, not {type(correction).__name__}")
    axis, keepdims = axis_or_dim(axis, dim), keeps_axes(keepdims, keepdim)
    return VAR.of_axes(x, axis, keepdims, dtype, out, float(correction))
