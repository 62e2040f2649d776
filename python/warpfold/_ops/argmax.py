"""Where the maxima are."""

from warpfold._adapters import Array
from warpfold._arguments import axis_or_dim, keeps_axes
from warpfold._core import Operator
from warpfold._ops._reductions import Reduction, read_and_locate
from warpfold._short_cuts import with_short_cuts

ARGMAX = Reduction("argmax", Operator.argmax)


@with_short_cuts
def argmax(
    x: Array,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    offsets: Array = None,
    out: Array = None,
    dim: int | None = None,
    keepdim: bool | None = None,
) -> Array:
    """The index of the first maximum, or of the first NaN. The arguments are those of `max`.

    With `offsets` it still counts from the start of the axis, and is -1 for an empty segment.

    >>> wf.argmax([[1, 5, 5], [7, 4, 2]], axis=1)
    array([1, 0])
    """
    axis, keepdims = axis_or_dim(axis, dim), keeps_axes(keepdims, keepdim)
    return read_and_locate(ARGMAX, x, axis, keepdims, offsets, out)
