"""Running minima."""

from warpfold._core import Operator
from warpfold._ops._extremes import RunningExtreme
from warpfold._ops._scans import public_scan
from warpfold._ops.cumargmin import CUMARGMIN

CUMMIN = RunningExtreme("cummin", Operator.min, CUMARGMIN)

cummin = public_scan(
    CUMMIN,
    """Running minima, which are NaN from the first NaN on. `cumargmin` has their indices.

    >>> wf.cummin([2, 1, 5, 3], reverse=True)
    array([1, 1, 3, 3])
    """,
)
