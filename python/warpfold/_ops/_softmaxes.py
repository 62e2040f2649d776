"""What softmax and log-softmax share, which is all but their formula."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

from warpfold import _dtypes
from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._arguments import (
    MAX_RANK,
    axis_index,
    axis_or_dim,
    check_output,
    deliver,
    read_offsets,
)
from warpfold._core import DType
from warpfold._operation import Gradients, Operation, Outline, Record, Results, Tangents, apply
from warpfold._ops._exp import exp
from warpfold._ops._row_steps import cast_like, row_sums, widened
from warpfold._ops._rows import outline_of, read_rows
from warpfold._ops._segment_softmax import SEGMENT_SOFTMAX, SegmentArguments


class BackwardArguments(NamedTuple):
    y: Array
    gradient: Array
    axis: int = -1


class SoftmaxBackward(Operation[BackwardArguments]):
    """From the result `y` of the forward call."""

    arguments = BackwardArguments

    def __init__(self, name: str, is_log: bool) -> None:
        super().__init__(name)
        self._is_log = is_log

    def outlines(self, adapter: Adapter, given: BackwardArguments) -> tuple[Outline]:
        return (outline_of(adapter, given.y),)

    def run(self, adapter: Adapter, given: BackwardArguments, out: Array) -> Array:
        y, gradient, axis = given
        of_x = adapter.empty_like(y)
        apply(adapter, self.name, axis, x=y, gradient=gradient, out=of_x)
        return adapter.finish(of_x)

    def composed(self, adapter: Differentiator, given: BackwardArguments) -> Results:
        y, gradient = widened(adapter, given.y), widened(adapter, given.gradient)
        if self._is_log:
            of_x = gradient - exp(adapter, y) * row_sums(adapter, gradient, given.axis)
        else:
            of_x = y * (gradient - row_sums(adapter, y * gradient, given.axis))
        return (cast_like(adapter, of_x, given.y),)


class Arguments(NamedTuple):
    x: Array
    dtype: DType | None = None
    """Of the result: that of x, or a wider one."""
    axis: int = -1


class Softmax(Operation[Arguments]):
    arguments = Arguments

    def __init__(self, function: str) -> None:
        super().__init__(function)
        self._is_log = function == "log_softmax"
        self.backward = SoftmaxBackward(f"{function}_backward", self._is_log)

    def along(self, adapter: Adapter, given: Arguments, offsets: Any, out: Array = None) -> Array:
        if offsets is None:
            return self.call(adapter, given, out)
        x, dtype, axis = given.x, self.outlines(adapter, given)[0].dtype, given.axis
        offsets = read_offsets(adapter, offsets, x, x.shape[axis])
        given_segments = SegmentArguments(x, dtype, axis, offsets, self._is_log)
        return SEGMENT_SOFTMAX.call(adapter, given_segments, out)

    def outlines(self, adapter: Adapter, given: Arguments) -> tuple[Outline]:
        dtype = adapter.dtype_of(given.x, "x") if given.dtype is None else given.dtype
        return (Outline(given.x.shape, dtype),)

    def run(self, adapter: Adapter, given: Arguments, out: Array) -> Array:
        x, dtype, axis = given
        if out is None:
            out = adapter.empty_like(x, dtype)
        apply(adapter, self.name, axis, x=x, out=out)
        return adapter.finish(out)

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("result",)

    def gradients(
        self, adapter: Differentiator, record: Record[Arguments], *incoming: Array
    ) -> Gradients:
        backward = BackwardArguments(record.results["result"], incoming[0], record.given.axis)
        of_x = self.backward.call(adapter, backward)
        return {"x": adapter.as_gradient_of(record.given.x.dtype, of_x)}

    def tangents(
        self, adapter: Differentiator, record: Record[Arguments], tangents: Tangents
    ) -> Results:
        result, axis = record.results["result"], record.given.axis
        of_x = cast_like(adapter, tangents["x"], result)
        if not self._is_log:  # its Jacobian is symmetric
            return self.backward.results(adapter, BackwardArguments(result, of_x, axis))
        shares, of_x = exp(adapter, widened(adapter, result)), widened(adapter, of_x)
        return (cast_like(adapter, of_x - row_sums(adapter, shares * of_x, axis), result),)


def read_and_run(
    softmax: Softmax, x: Array, axis: Any, dim: Any, dtype: Any, offsets: Any, out: Array
) -> Array:
    if dim is not None:
        axis = axis_or_dim(axis, dim, default=-1)
    adapter, x, item = read_rows(x, is_autocast=False)
    if dtype is not None:
        dtype = adapter.narrowed(adapter.read_dtype(dtype, "dtype"))
        if dtype not in _dtypes.REALS:
            raise TypeError(f"dtype is {dtype.name}, which {softmax.name} cannot give")
        if dtype is not _dtypes.inexact_holder(item, dtype):
            x = adapter.cast(x, dtype)
    elif item in _dtypes.SHORT_REALS and out is None and adapter.is_autocast(x):
        dtype = _dtypes.FLOAT32
    if type(axis) is not int or axis != -1:
        axis = axis_index(axis, x.ndim) - x.ndim
    if out is not None:
        check_output(adapter, out, x.shape, item if dtype is None else dtype, x)
    if x.ndim <= MAX_RANK:
        return softmax.along(adapter, Arguments(x, dtype, axis), offsets, out)
    before, (length, *after) = x.shape[:axis], x.shape[axis:]
    flat = adapter.reshape(x, (math.prod(before), length, math.prod(after)))
    return deliver(
        adapter, softmax.along(adapter, Arguments(flat, dtype, 1), offsets), x.shape, out
    )
