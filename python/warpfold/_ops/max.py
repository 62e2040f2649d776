"""Maxima."""

from warpfold._core import Operator
from warpfold._ops._extremes import Extreme
from warpfold._ops._reduction_calls import public_reduction
from warpfold._ops.argmax import ARGMAX

MAX = Extreme("max", Operator.max, ARGMAX)

max = public_reduction(
    MAX,
    """Maxima, which are NaN if any item is. `argmax` has their indices.

    >>> wf.max([[1, 5], [3, 4]], axis=0)
    array([3, 5])
    """,
)
