"""What the reductions share: their arguments, and NumPy's conventions for them."""

from collections.abc import Collection
from typing import Any, NamedTuple

from warpfold._adapters import Adapter, Array, Shape, adapter_of
from warpfold._arguments import (
    axis_index,
    check_output,
    per_sequence,
    read_offsets,
)
from warpfold._core import DType, Operator
from warpfold._dtypes import Accumulate
from warpfold._operation import Operation, Outline
from warpfold._ops._folds import REDUCE, by_offsets, fold, types_of
from warpfold._ops._spans import joined, joined_shape, spanned

REDUCTIONS: dict[str, "Reduction"] = {}
"""By name. Each adds itself."""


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
        REDUCTIONS[name] = self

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
