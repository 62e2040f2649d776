"""Means."""

from collections.abc import Collection
from typing import Any, NamedTuple

from warpfold import _dtypes
from warpfold._adapters import Adapter, Array, Differentiator, adapter_of
from warpfold._arguments import (
    MAX_RANK,
    Axes,
    around,
    axis_index,
    axis_or_dim,
    check_output,
    deliver,
    keeps_axes,
    with_extent,
)
from warpfold._core import DType
from warpfold._operation import Gradients, Operation, Outline, Record, Results, Tangents, apply
from warpfold._ops._by_index import Bins, reduce_bins
from warpfold._ops._reductions import reduced_axes, reduced_shape
from warpfold._ops._rows import real_dtype
from warpfold._ops._spans import along_one_axis, joined_shape, spanned
from warpfold._ops._spread import SHARE, ShareArguments
from warpfold._short_cuts import with_short_cuts


class Statistic(Operation[Any]):
    """It keeps its axis. Its arguments are those of `Mean`, with its scalars before `span`."""

    def outlines(self, adapter: Adapter, given: Any) -> tuple[Outline]:
        axis = axis_index(given.axis, given.x.ndim)
        shape = joined_shape(given.x.shape, axis, given.span)
        return (Outline(with_extent(shape, axis, 1), given.dtype),)

    def run(self, adapter: Adapter, given: Any, out: Array) -> Array:
        x, axis, dtype, *scalars, span = given
        real_dtype(adapter, x, "x")
        self.check_result(dtype)
        (out,) = self.allocate(adapter, given) if out is None else (out,)
        named = dict(zip(given._fields[3:-1], scalars, strict=True))
        apply(adapter, self.name, axis, span, x=x, out=out, **named)
        return adapter.finish(out)

    def check_result(self, dtype: DType) -> None:
        if dtype not in _dtypes.REALS:
            raise TypeError(f"dtype is {dtype.name}, which {self.name} cannot give")

    def read(self, x: Array, dtype: Any) -> tuple[Adapter, Array, DType]:
        adapter = adapter_of(x)
        x = adapter.adopt(x, "x")
        result_dtype = real_dtype(adapter, x, "x")
        if dtype is not None:
            result_dtype = adapter.narrowed(adapter.read_dtype(dtype, "dtype"))
        self.check_result(result_dtype)
        return adapter, x, result_dtype

    def of_axes(
        self, x: Array, axis: Axes, keepdims: bool, dtype: Any, out: Array, *scalars: float
    ) -> Array:
        adapter, x, result_dtype = self.read(x, dtype)
        axes = reduced_axes(axis, x.ndim, takes_several=True)
        shape = reduced_shape(x.shape, axes, keepdims)
        if out is not None:
            check_output(adapter, out, shape, result_dtype, x)
        lines, along, span = spanned(adapter, x, axes)
        if lines.ndim > MAX_RANK:
            lines, along = around(adapter, lines, along), 1
        result = self.call(adapter, self.arguments(lines, along, result_dtype, *scalars, span))
        result = deliver(adapter, result, shape, out)
        return result if shape or out is not None else adapter.scalar(result)


class Arguments(NamedTuple):
    x: Array
    axis: int
    dtype: DType
    span: int = 1


class Mean(Statistic):
    arguments = Arguments

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ()

    @along_one_axis
    def gradients(
        self, adapter: Differentiator, record: Record[Arguments], *incoming: Array
    ) -> Gradients:
        x, axis, _, _ = record.given
        share = SHARE.call(adapter, ShareArguments(incoming[0], axis, x.shape[axis], x.dtype))
        return {"x": adapter.broadcast(share, x.shape)}

    def tangents(
        self, adapter: Differentiator, record: Record[Arguments], tangents: Tangents
    ) -> Results:
        return self.results(adapter, record.given._replace(x=tangents["x"]))


MEAN = Mean("mean")


@with_short_cuts
def mean(
    x: Array,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: Any = None,
    offsets: Array = None,
    index: Array = None,
    bins: int | None = None,
    order: Array = None,
    out: Array = None,
    dim: Axes = None,
    keepdim: bool | None = None,
) -> Array:
    """The sum, in at least float32, divided by the number of items. With none it is NaN.

    `x` is not complex, and integers give float64. The arguments are those of `sum`.

    >>> wf.mean([[1, 2], [3, 5]], axis=1)
    array([1.5, 4. ])
    """
    axis, keepdims = axis_or_dim(axis, dim), keeps_axes(keepdims, keepdim)
    by = Bins(index, bins, order, offsets)
    if offsets is None and not by.gather():
        return MEAN.of_axes(x, axis, keepdims, dtype, out)
    adapter, x, dtype = MEAN.read(x, dtype)
    return reduce_bins(adapter, "mean", x, reduced_axes(axis, x.ndim, False), dtype, None, by, out)
