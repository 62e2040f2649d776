"""The reductions' public functions, which reduce whole axes, segments or bins."""

import inspect
from typing import Any, Protocol

from warpfold._adapters import Array, adapter_of
from warpfold._arguments import Axes, axis_or_dim, keeps_axes
from warpfold._core import Operator
from warpfold._ops._by_index import Bins, reduce_bins
from warpfold._ops._folds import ARITHMETIC, read_items
from warpfold._ops._reductions import Reduction, reduce_axes, reduced_axes, require_items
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
