"""Where the maxima are."""

from warpfold._adapters import Array
from warpfold._arguments import axis_or_dim, keeps_axes
from warpfold._core import Operator
from warpfold._ops._by_index import Bins
from warpfold._ops._reduction_calls import read_and_locate
from warpfold._ops._reductions import Reduction
from warpfold._short_cuts import with_short_cuts

ARGMAX = Reduction("argmax", Operator.argmax)


@with_short_cuts
def argmax(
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
    """The index of the first maximum, or of the first NaN. The arguments are those of `max`.

    In a segment or a bin it still counts from the start of the axis, and an empty one gives -1.

    >>> wf.argmax([[1, 5, 5], [7, 4, 2]], axis=1)
    array([1, 0])
    """
    axis, keepdims = axis_or_dim(axis, dim), keeps_axes(keepdims, keepdim)
    return read_and_locate(ARGMAX, x, axis, keepdims, Bins(index, bins, order, offsets), out)
