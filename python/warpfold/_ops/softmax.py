"""Softmax."""

from typing import Any

from warpfold._adapters import Array
from warpfold._ops._softmaxes import Softmax, read_and_run
from warpfold._short_cuts import with_short_cuts

SOFTMAX = Softmax("softmax")


@with_short_cuts
def softmax(
    x: Array,
    axis: int = -1,
    dtype: Any = None,
    offsets: Array = None,
    *,
    out: Array = None,
    dim: int | None = None,
) -> Array:
    """`exp(x) / sum(exp(x))`, with no overflow. An item of -inf gives 0.

    `out` may be `x`. The result has the bits of that of `x` converted to `dtype`, and a wider
    `dtype` costs no copy. With `offsets`, as in `sum`, each segment of the axis is a row.

    >>> wf.softmax([[1000.0, -np.inf, 1000.0]])
    array([[0.5, 0. , 0.5]])
    """
    return read_and_run(SOFTMAX, x, axis, dim, dtype, offsets, out)
