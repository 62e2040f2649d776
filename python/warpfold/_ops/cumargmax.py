"""Where the running maxima are."""

from warpfold._adapters import Array
from warpfold._arguments import axis_or_dim
from warpfold._core import Operator
from warpfold._ops._scans import Scan, read_and_locate
from warpfold._short_cuts import with_short_cuts

CUMARGMAX = Scan("cumargmax", Operator.argmax)


@with_short_cuts
def cumargmax(
    x: Array,
    axis: int | None = None,
    *,
    reverse: bool = False,
    offsets: Array = None,
    out: Array = None,
    dim: int | None = None,
) -> Array:
    """The index along the axis of each result of `cummax`. Of equal items the lowest index wins.

    >>> wf.cumargmax([2, 1, 5, 5])
    array([0, 0, 2, 2])
    """
    return read_and_locate(CUMARGMAX, x, axis_or_dim(axis, dim), reverse, offsets, out)
