"""Where the minima are."""

from warpfold._adapters import Array
from warpfold._arguments import axis_or_dim, keeps_axes
from warpfold._core import Operator
from warpfold._ops._by_index import Bins
from warpfold._ops._reduction_calls import read_and_locate
from warpfold._ops._reductions import Reduction
from warpfold._short_cuts import with_short_cuts

ARGMIN = Reduction("argmin", Operator.argmin)


@with_short_cuts
def argmin(
    x: Array,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    offsets: Array = None,
    index: Array = None,
    bins: int | None = None,
    order: Array = None,
    out: Array = None,
    dim: int | None = None,
    keepdim: bool | None = None,
) -> Array:
    """As `argmax`, for the minimum.

    >>> wf.argmin([3, 1, 4, 1, 5], offsets=[0, 2, 2, 5])
    array([ 1, -1,  3])
    """
    axis, keepdims = axis_or_dim(axis, dim), keeps_axes(keepdims, keepdim)
    return read_and_locate(ARGMIN, x, axis, keepdims, Bins(index, bins, order, offsets), out)
