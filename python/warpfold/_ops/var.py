"""Variances."""

import numbers
from collections.abc import Collection
from typing import Any, NamedTuple

from warpfold import _dtypes
from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._arguments import Axes, axis_index, axis_or_dim, keeps_axes
from warpfold._core import DType
from warpfold._operation import Gradients, Record, Results, Tangents
from warpfold._ops._backward import Backward, BackwardArguments
from warpfold._ops._nonlinear import slopes_times
from warpfold._ops.mean import MEAN, Statistic
from warpfold._short_cuts import with_short_cuts


class Arguments(NamedTuple):
    x: Array
    axis: int
    dtype: DType
    correction: float
    span: int = 1


def _gradient_by_steps(adapter: Differentiator, given: BackwardArguments) -> Array:
    deviations, wide = given.x, adapter.dtype_of(given.x, "x")
    for _ in range(2):  # the second removes the first mean's rounding error
        deviations = deviations - MEAN.call(adapter, MEAN.arguments(deviations, given.axis, wide))
    freedom = given.x.shape[given.axis] - given.correction
    # A comparison would fix a traced size.
    return 2 * deviations * (given.gradient / ((freedom + abs(freedom)) / 2))


_BACKWARD = Backward("var", "var_backward", _gradient_by_steps)


class Var(Statistic):
    arguments = Arguments

    def run_and_keep(self, adapter: Adapter, given: Arguments) -> tuple[Array, Array] | None:
        x, strides = given.x, adapter.strides_on_gpu(given.x)
        steps = [(step, at) for at, step in enumerate(strides) if step and x.shape[at] > 1]
        are_columns = steps and not 0 <= min(steps)[1] - axis_index(given.axis, x.ndim) < given.span
        if are_columns and adapter.dtype_of(x, "x") is _dtypes.FLOAT64:
            return None  # with a summary, a total is too large for the quick kernels of columns
        accumulator = _dtypes.inexact_holder(adapter.dtype_of(x, "x"), given.dtype)
        return _BACKWARD.reduce_and_keep(
            adapter, given, *self.outlines(adapter, given), accumulator
        )

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("x",)

    def gradients(
        self, adapter: Differentiator, record: Record[Arguments], *incoming: Array
    ) -> Gradients:
        summaries = record.results.get("summaries")
        return {"x": _BACKWARD.of_call(adapter, record.given, incoming[0], summaries)}

    def tangents(self, adapter: Differentiator, record: Record[Any], tangents: Tangents) -> Results:
        return (slopes_times(adapter, _BACKWARD, record, tangents["x"]),)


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
