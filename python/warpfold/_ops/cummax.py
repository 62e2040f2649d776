"""Running maxima."""

from warpfold._core import Operator
from warpfold._ops._extremes import RunningExtreme
from warpfold._ops._scans import public_scan
from warpfold._ops.cumargmax import CUMARGMAX

CUMMAX = RunningExtreme("cummax", Operator.max, CUMARGMAX)

cummax = public_scan(
    CUMMAX,
    """Running maxima, which are NaN from the first NaN on. `cumargmax` has their indices.

    >>> wf.cummax([2, 1, 5, 3])
    array([2, 2, 5, 5])
    """,
)
