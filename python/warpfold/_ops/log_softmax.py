"""The logarithm of softmax."""

from typing import Any

from warpfold._adapters import Array
from warpfold._ops._softmaxes import Softmax, read_and_run
from warpfold._short_cuts import with_short_cuts

LOG_SOFTMAX = Softmax("log_softmax")


@with_short_cuts
def log_softmax(
    x: Array,
    axis: int = -1,
    dtype: Any = None,
    offsets: Array = None,
    *,
    out: Array = None,
    dim: int | None = None,
) -> Array:
    """`x - logsumexp(x)`. The arguments are those of `softmax`.

    >>> wf.log_softmax([0.0, -1000.0])
    array([    0., -1000.])
    """
    return read_and_run(LOG_SOFTMAX, x, axis, dim, dtype, offsets, out)
