"""Reductions whose items are gathered into bins: by an index, or by an order and offsets."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

from warpfold import _core, _dtypes
from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._arguments import (
    MAX_RANK,
    around,
    axis_index,
    check_output,
    deliver,
    read_offsets,
    with_extent,
)
from warpfold._core import DType, Operator
from warpfold._dtypes import Accumulate
from warpfold._operation import (
    Extent,
    Gradients,
    Operation,
    Outline,
    Record,
    Results,
    Tangents,
    apply,
    exported,
)
from warpfold._ops._folds import REDUCE, by_offsets, fold, types_of
from warpfold._ops._quotient import divide_by_counts
from warpfold._ops._reductions import REDUCTIONS
from warpfold._ops._spans import joined
from warpfold._ops._spread import SPREAD, SpreadArguments
from warpfold._ops.bucket import (
    BUCKET,
    BucketArguments,
    read_bins,
    read_integers,
    sort_into,
)

# To take these through the sort is much faster than to gather them one by one.
_NARROW = (
    *(_dtypes.BOOL, DType.int8, DType.uint8, DType.int16, DType.uint16, *_dtypes.SHORT_REALS),
    *(_dtypes.INT32, DType.uint32, _dtypes.FLOAT32),
)
_LOCATORS = {"min": "argmin", "max": "argmax"}


class BinArguments(NamedTuple):
    x: Array
    axis: int
    reduction: str
    """The name of an Operator, or "mean"."""
    dtype: DType
    accumulate: Accumulate | None = None
    bins: Extent = 0
    index: Array | None = None  # type: ignore[assignment]
    order: Array | None = None
    offsets: Array | None = None
    """With no index. With no order either, they divide the axis itself."""
    op: str = ""
    initial: Array | None = None


def _find_bins(adapter: Adapter, given: BinArguments) -> tuple[Array, Array, Array]:
    """The items, and the order and the offsets to reduce them by."""
    x, index, order, offsets = given.x, given.index, given.order, given.offsets
    if index is None:
        if order is not None:
            order, offsets = adapter.dense(order), adapter.dense(offsets)
            places = exported(adapter, order, "order"), exported(adapter, offsets, "offsets")
            _core.check_order(adapter.queue(x), *places, x.shape[given.axis])
        return x, order, offsets
    offsets = adapter.empty((given.bins + 1,), _dtypes.INT32, x)
    is_narrow = x.ndim == 1 and adapter.dtype_of(x, "x") in _NARROW
    if is_narrow and given.reduction not in _LOCATORS.values():
        sort_into(adapter, index, x, items := adapter.empty_like(x), offsets)
        return items, None, offsets
    sort_into(adapter, index, None, order := adapter.empty(index.shape, _dtypes.INT32, x), offsets)
    return x, order, offsets


def _spread_of(adapter: Differentiator, given: BinArguments, gradient: Array) -> SpreadArguments:
    """Hands each item its bin's gradient, for a call with no order."""
    x, index = given.x, given.index
    if index is not None and adapter.dtype_of(index, "index") is not _dtypes.INT32:
        index = adapter.cast(index, _dtypes.INT64)
    dtype = x.dtype if isinstance(x, Outline) else adapter.dtype_of(x, "x")
    gradient = adapter.part_for(dtype, gradient)
    return SpreadArguments(gradient, given.axis, x.shape[given.axis], dtype, given.offsets, index)


class BinReduction(Operation[BinArguments]):
    """The bins take the place of the axis."""

    arguments = BinArguments
    shared = ("index", "order", "offsets", "initial")

    def outlines(self, adapter: Adapter, given: BinArguments) -> tuple[Outline]:
        bins = given.bins if given.offsets is None else given.offsets.shape[0] - 1
        axis = axis_index(given.axis, given.x.ndim)
        return (Outline(with_extent(given.x.shape, axis, bins), given.dtype),)

    def run(self, adapter: Adapter, given: BinArguments, out: Array) -> Array:
        (result,) = self.allocate(adapter, given) if out is None else (out,)
        x, order, offsets = _find_bins(adapter, given)
        if given.reduction == "mean":
            apply(adapter, "mean", given.axis, 1, offsets, order, x=x, out=result)
        else:
            operator = Operator[given.reduction]
            types = types_of(adapter, operator, given)
            options = (False, by_offsets(offsets), result, given.op, given.initial, 1, order)
            fold(adapter, REDUCE, operator, types, x, given.axis, *options)
        return adapter.finish(result) if out is None else out


class BinSum(BinReduction):
    """Sums and means, whose gradients need no items."""

    serves = ("bucket",)

    def common_values(self, adapter: Adapter, x: Array) -> dict[str, list[Any]]:
        """Of rows, and of single items."""
        count = math.prod(x.shape)
        return {
            "x": [x, x.reshape((count,))],
            "reduction": ["sum", "mean"],
            "bins": [8, 1 << 16],
            "index": [adapter.empty((it,), _dtypes.INT64, x) for it in (x.shape[0], count)],
        }

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("index", "order", "offsets")

    def gradients(
        self, adapter: Differentiator, record: Record[BinArguments], *incoming: Array
    ) -> Gradients:
        given, gradient = record.given, incoming[0]
        shape, dtype = given.x
        axis = axis_index(given.axis, len(shape))
        if given.reduction == "mean":
            gradient = _shares_of(adapter, given, gradient, axis, dtype)
        if given.order is None:
            return {"x": SPREAD.call(adapter, _spread_of(adapter, given, gradient))}
        # An order may name an item any number of times, and the item gets each bin's gradient.
        offsets: Array = given.offsets
        starts = adapter.cast(offsets[1:-1], _dtypes.INT64)
        bins = adapter.count_up_to(starts, adapter.arange(given.order.shape[0], starts))
        uses, offsets = BUCKET.call(adapter, BucketArguments(given.order, shape[axis]))
        gradient, order = adapter.part_for(dtype, gradient), adapter.take(bins, uses, 0)
        back = BinArguments(gradient, axis, "sum", dtype, order=order, offsets=offsets)
        return {"x": self.call(adapter, back)}

    def tangents(
        self, adapter: Differentiator, record: Record[BinArguments], tangents: Tangents
    ) -> Results:
        return self.results(adapter, record.given._replace(x=tangents["x"]))


def _shares_of(
    adapter: Differentiator, given: BinArguments, gradient: Array, axis: int, dtype: DType
) -> Array:
    """What each item of a bin gets of its mean's gradient."""
    offsets = given.offsets
    if offsets is None:
        _, offsets = BUCKET.call(adapter, BucketArguments(given.index, given.bins))
    wide, offsets = _dtypes.inexact_holder(dtype, given.dtype), adapter.cast(offsets, _dtypes.INT64)
    counts = (offsets[1:] - offsets[:-1]).clip(1).reshape(-1, *[1] * (gradient.ndim - axis - 1))
    return divide_by_counts(adapter, adapter.cast(gradient, wide), counts)


class NonlinearBinReduction(BinReduction):
    """Most of its derivatives are those of the reduction by offsets, on the items in order."""

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("x", "index", "order", "offsets")

    def _in_order(self, adapter: Differentiator, given: BinArguments) -> tuple[Array, Any, Any]:
        """The order, the reduction by offsets, and its arguments."""
        if given.reduction not in REDUCTIONS:
            raise NotImplementedError("warpfold::reduce has no derivative")
        order, offsets, reduction = given.order, given.offsets, REDUCTIONS[given.reduction]
        if order is None:
            order, offsets = BUCKET.call(adapter, BucketArguments(given.index, given.bins))
        # The call itself reports a bad order. A framework's gather would end the GPU's context.
        inside = adapter.cast(order, _dtypes.INT64).clip(0, given.x.shape[given.axis] - 1)
        items = adapter.take(given.x, inside, given.axis)
        options = (given.axis, given.dtype, given.accumulate, offsets)
        return order, reduction, reduction.arguments(items, *options)

    def composed(self, adapter: Differentiator, given: BinArguments) -> Results:
        _, reduction, in_order = self._in_order(adapter, given)
        return (reduction.call(adapter, in_order),)

    def gradients(
        self, adapter: Differentiator, record: Record[BinArguments], *incoming: Array
    ) -> Gradients:
        given = record.given
        if given.index is not None and given.reduction in _LOCATORS:
            return {"x": self._of_extremes(adapter, given, incoming[0])}
        order, reduction, in_order = self._in_order(adapter, given)
        of_items = reduction.gradients(adapter, Record(in_order, {}, ["x"]), *incoming)["x"]
        dtype, length = adapter.dtype_of(given.x, "x"), given.x.shape[given.axis]
        back = BinArguments(of_items, given.axis, "sum", dtype, bins=length, index=order)
        return {"x": SUM_BY_INDEX.call(adapter, back)}

    def _of_extremes(self, adapter: Differentiator, given: BinArguments, gradient: Array) -> Array:
        """Only a bin's first extreme gets its gradient, so no item need be copied."""
        dtype, locator = adapter.narrowed(_dtypes.INT64), _LOCATORS[given.reduction]
        search = BinArguments(adapter.constant(given.x), given.axis, locator, dtype)
        places = self.call(adapter, search._replace(bins=given.bins, index=given.index))
        spread = _spread_of(adapter, given, gradient)._replace(places=places)
        if dtype is _dtypes.INT64:
            return SPREAD.call(adapter, spread)
        return SPREAD.composed(adapter, spread)[0]  # JAX has no int64 by default


SUM_BY_INDEX = BinSum("sum_by_index")
REDUCE_BY_INDEX = NonlinearBinReduction("reduce_by_index")


class Bins(NamedTuple):
    """As the caller wrote them."""

    index: Any
    bins: Any
    order: Any
    offsets: Any

    def gather(self) -> bool:
        return self.index is not None or self.bins is not None or self.order is not None

    def read(self, adapter: Adapter, x: Array, length: int) -> tuple[int, Array, Array, Array]:
        """Those fields of `BinArguments`."""
        index, bins, order, offsets = self
        if (index is None) != (bins is None):
            raise TypeError("index and bins go together, and only one is given")
        if index is not None:
            if order is not None or offsets is not None:
                raise TypeError("index takes the place of order and offsets, and both are given")
            index = read_integers(adapter, index, "index", x)
            if not adapter.holds(index.shape[0] == length):
                raise ValueError(f"index has {index.shape[0]} items, but the axis has {length}")
            return read_bins(adapter, bins), index, None, None
        if offsets is None:
            raise TypeError("order needs offsets, which divide it into bins")
        if order is not None:
            order = read_integers(adapter, order, "order", x)
            length = order.shape[0]
        return 0, None, order, read_offsets(adapter, offsets, x, length)


def reduce_bins(
    adapter: Adapter,
    reduction: str,
    x: Array,
    axes: list[int],
    dtype: DType,
    accumulator: Accumulate | None,
    by: Bins,
    out: Array,
    *others: Any,
) -> Array:
    """The `others` are the last fields of `BinArguments`."""
    lines, axis = joined(adapter, x, axes)
    places = by.read(adapter, lines, lines.shape[axis])
    operation = SUM_BY_INDEX if reduction in ("sum", "mean") else REDUCE_BY_INDEX
    given = BinArguments(lines, axis, reduction, dtype, accumulator, *places, *others)
    shape = operation.outlines(adapter, given)[0].shape
    if out is not None:
        check_output(adapter, out, shape, dtype, x)
    if lines.ndim > MAX_RANK:
        given = BinArguments(around(adapter, lines, axis), 1, *given[2:])
        return deliver(adapter, operation.call(adapter, given), shape, out)
    return operation.call(adapter, given, out)
