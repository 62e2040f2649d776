"""Where the running minima are."""

from warpfold._adapters import Array
from warpfold._arguments import axis_or_dim
from warpfold._core import Operator
from warpfold._ops._scans import Scan, read_and_locate
from warpfold._short_cuts import with_short_cuts

CUMARGMIN = Scan("cumargmin", Operator.argmin)


@with_short_cuts
def cumargmin(
    x: Array,
    axis: int | None = None,
    *,
    reverse: bool = False,
    offsets: Array = None,
    out: Array = None,
    dim: int | None = None,
) -> Array:
    """As `cumargmax`, for `cummin`.

    >>> wf.cumargmin([2, 1, 5, 0])
    array([0, 1, 1, 3])
    """
    return read_and_locate(CUMARGMIN, x, axis_or_dim(axis, dim), reverse, offsets, out)
