"""Minima."""

from warpfold._core import Operator
from warpfold._ops._extremes import Extreme
from warpfold._ops._reduction_calls import public_reduction
from warpfold._ops.argmin import ARGMIN

MIN = Extreme("min", Operator.min, ARGMIN)

min = public_reduction(
    MIN,
    """Minima, which are NaN if any item is. `argmin` has their indices.

    >>> wf.min([[1, 5], [3, 4]], axis=1, keepdims=True)
    array([[1],
           [3]])
    """,
)
