"""What the reductions share: their arguments, and NumPy's conventions for them."""

import inspect
from collections.abc import Collection
from typing import Any, NamedTuple, Protocol

from warpfold._adapters import Adapter, Array, Shape, adapter_of
from warpfold._arguments import (
    Axes,
    axis_index,
    axis_or_dim,
    check_output,
    keeps_axes,
    per_sequence,
    read_offsets,
)
from warpfold._core import DType, Operator
from warpfold._dtypes import Accumulate
from warpfold._operation import Operation, Outline
from warpfold._ops._by_index import BY_OFFSETS, Bins, reduce_bins
from warpfold._ops._folds import ARITHMETIC, REDUCE, by_offsets, fold, read_items, types_of
from warpfold._ops._spans import joined, joined_shape, spanned
from warpfold._short_cuts import with_short_cuts

_ARGUMENTS = """
Args:
    x: An array of NumPy, PyTorch, CuPy or JAX, or a list. The result is of the same kind.
    axis: One or a tuple, also spelled `dim`. With None, all of them.
    keepdims: Keep those axes, with one item each. Also spelled `keepdim`.
    dtype: Of the result.
    accumulate: The dtype to compute in, or "accurate" for one wider than the result.
    offsets: Reduce each segment `offsets[i]:offsets[i + 1]` of one axis to item i of that axis.
        An empty segment gives the identity.
    index: With `bins`, reduce the items of one axis whose index is k, in their order, to item k of
        that axis. It is 1-D, with integers from 0 to `bins - 1`.
    bins: How many there are. An empty one gives the identity.
    order: The positions that `offsets` divide, as from `bucket`. The result is that for
        `take(x, order, axis)`, but nothing is copied.
    out: Where the result goes, with its shape and dtype.
"""


class ReductionArguments(NamedTuple):
    x: Array
    axis: int
    dtype: DType | None = None
    accumulate: Accumulate | None = None
    offsets: Array | None = None
    span: int = 1


class Reduction(Operation[ReductionArguments]):
    """Of one axis, which it keeps."""

    arguments = ReductionArguments
    shared = ("offsets",)

    def __init__(self, name: str, operator: Operator) -> None:
        super().__init__(name)
        self.operator = operator
        BY_OFFSETS[name] = self

    def outlines(self, adapter: Adapter, given: ReductionArguments) -> tuple[Outline]:
        return (reduced_outline(given, types_of(adapter, self.operator, given)[2]),)

    def run(self, adapter: Adapter, given: ReductionArguments, out: Array) -> Array:
        types, segments = types_of(adapter, self.operator, given), by_offsets(given.offsets)
        x, axis, span = given.x, given.axis, given.span
        return fold(adapter, REDUCE, self.operator, types, x, axis, False, segments, out, span=span)

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("x", "offsets")


def reduced_outline(given: Any, dtype: DType) -> Outline:
    """For an operation's arguments, which have `x`, `axis`, `span` and `offsets`."""
    axis = axis_index(given.axis, given.x.ndim)
    shape = joined_shape(given.x.shape, axis, given.span)
    return Outline(per_sequence(shape, axis, given.offsets), dtype)


def reduced_axes(axis: Any, rank: int, takes_several: bool) -> list[int]:
    if axis is None:
        return list(range(rank))
    if not (takes_several and isinstance(axis, (tuple, list, range))):
        return [axis_index(axis, max(rank, 1))][:rank]
    axes = sorted([axis_index(each, rank) for each in axis])
    if len(set(axes)) != len(axes):
        raise ValueError(f"axis names one axis twice: {axis}")
    return axes


def reduced_shape(shape: Shape, axes: list[int], keepdims: bool) -> tuple[int, ...]:
    extents = list(shape)
    for axis in axes[::-1]:
        if keepdims:
            extents[axis] = 1
        else:
            del extents[axis]
    return tuple(extents)


def require_items(name: str, x: Array, axes: list[int]) -> None:
    adapter, shape = adapter_of(x), x.shape
    for axis in axes:
        if not adapter.holds(shape[axis] != 0):
            raise ValueError(f"x has no items along the axis, and {name} has no identity")


def reduce_axes(
    operation: Operation[Any],
    adapter: Adapter,
    x: Array,
    axes: list[int],
    keepdims: bool,
    dtype: DType,
    accumulator: DType,
    offsets: Any,
    out: Array,
    *others: Any,
) -> Array:
    """The operation's arguments are `ReductionArguments`, with the `others` before `span`."""
    lines, along, span = (
        spanned(adapter, x, axes) if offsets is None else (*joined(adapter, x, axes), 1)
    )
    if offsets is None:
        shape = reduced_shape(x.shape, axes, keepdims)
    else:
        offsets = read_offsets(adapter, offsets, lines, lines.shape[along])
        shape = tuple(per_sequence(lines.shape, along, offsets))
    given = operation.arguments(lines, along, dtype, accumulator, offsets, *others, span)
    if out is None:
        result = operation.call(adapter, given).reshape(shape)
        return result if shape else adapter.scalar(result)
    check_output(adapter, out, shape, dtype, x)
    # Only axes of one item come and go, so this is a view. A subclass may reshape otherwise.
    target = adapter.adopt(out, "out").reshape(reduced_outline(given, dtype).shape)
    operation.call(adapter, given, target)
    return out


def read_and_locate(
    reduction: Reduction, x: Array, axis: Any, keepdims: bool, by: Bins, out: Array
) -> Array:
    """For the reductions that give indices, which have fewer options and take one axis."""
    adapter = adapter_of(x)
    x, (_, accumulator, result) = read_items(adapter, reduction.operator, x, None, None, out)
    axes = reduced_axes(axis, x.ndim, False)
    if by.gather():
        return reduce_bins(adapter, reduction.name, x, axes, result, accumulator, by, out)
    if by.offsets is None:
        require_items(reduction.name, x, axes)
    return reduce_axes(reduction, adapter, x, axes, keepdims, result, accumulator, by.offsets, out)


class PublicReduction(Protocol):
    def __call__(
        self,
        x: Array,
        axis: Axes = None,
        *,
        keepdims: bool = False,
        dtype: Any = None,
        accumulate: Any = None,
        offsets: Array = None,
        index: Array = None,
        bins: int | None = None,
        order: Array = None,
        out: Array = None,
        dim: Axes = None,
        keepdim: bool | None = None,
    ) -> Array: ...


def public_reduction(reduction: Reduction, summary: str) -> PublicReduction:
    operator, has_identity = reduction.operator, reduction.operator in ARITHMETIC

    def call(
        x: Array,
        axis: Axes = None,
        *,
        keepdims: bool = False,
        dtype: Any = None,
        accumulate: Any = None,
        offsets: Array = None,
        index: Array = None,
        bins: int | None = None,
        order: Array = None,
        out: Array = None,
        dim: Axes = None,
        keepdim: bool | None = None,
    ) -> Array:
        axis, keepdims = axis_or_dim(axis, dim), keeps_axes(keepdims, keepdim)
        adapter = adapter_of(x)
        if operator is Operator.prod and dtype is None and out is None:
            dtype = adapter.autocast_product(x)
        x, (_, accumulator, result) = read_items(adapter, operator, x, dtype, accumulate, out)
        if (by := Bins(index, bins, order, offsets)).gather():
            axes = reduced_axes(axis, x.ndim, False)
            return reduce_bins(adapter, reduction.name, x, axes, result, accumulator, by, out)
        axes = reduced_axes(axis, x.ndim, offsets is None)
        if offsets is None and not has_identity:
            require_items(reduction.name, x, axes)
        return reduce_axes(reduction, adapter, x, axes, keepdims, result, accumulator, offsets, out)

    call.__name__ = call.__qualname__ = reduction.name
    call.__module__ = "warpfold"
    call.__doc__ = f"{inspect.cleandoc(summary)}\n{_ARGUMENTS}"
    return with_short_cuts(call)
