"""The scans with a built-in operator. All have one signature."""

import inspect
from typing import Any, Protocol

from warpfold import _folds
from warpfold._arguments import axis_or_dim, truth
from warpfold._kinds import Array, kind_of

_ARGUMENTS = """
Args:
    x: An array of NumPy, PyTorch, CuPy or JAX, or a list. The result is of the same kind.
    axis: Also spelled `dim`. With None, `x` is flattened first.
    exclusive: Leave each item out of its own result. The first is then the identity.
    reverse: Run from the last item to the first.
    dtype: Of the result.
    accumulate: The dtype to compute in, or "accurate" for one wider than the result.
    offsets: Scan each segment `offsets[i]:offsets[i + 1]` of the axis by itself.
    flags: For a 1-D `x`, start a segment at each item whose flag is not 0.
    keys: For a 1-D `x`, scan each run of equal keys by itself.
    out: Where the result goes, with its shape and dtype. It may be `x`.
"""


class Scan(Protocol):
    def __call__(
        self,
        x: Array,
        axis: int | None = None,
        *,
        exclusive: bool = False,
        reverse: bool = False,
        dtype: Any = None,
        accumulate: Any = None,
        offsets: Array = None,
        flags: Array = None,
        keys: Array = None,
        out: Array = None,
        dim: int | None = None,
    ) -> Array: ...


def _scan(name: str, operation: str, summary: str) -> Scan:
    def call(
        x: Array,
        axis: int | None = None,
        *,
        exclusive: bool = False,
        reverse: bool = False,
        dtype: Any = None,
        accumulate: Any = None,
        offsets: Array = None,
        flags: Array = None,
        keys: Array = None,
        out: Array = None,
        dim: int | None = None,
    ) -> Array:
        axis = axis if dim is None else axis_or_dim(axis, dim)
        exclusive = exclusive is not False and truth(exclusive, "exclusive")
        reverse = reverse is not False and truth(reverse, "reverse")
        is_whole = offsets is None and flags is None and keys is None
        if is_whole and dtype is None and accumulate is None:
            form = "exclusive" if exclusive else "inclusive"
            result = kind_of(x).scan_at_once(operation, form, x, axis, reverse, out)
            if result is not None:
                return result
        cuts = None if is_whole else (offsets, flags, keys)
        return _folds.scan(operation, x, axis, exclusive, reverse, dtype, accumulate, cuts, out)

    call.__name__ = call.__qualname__ = name
    call.__module__ = "warpfold"
    call.__doc__ = f"{inspect.cleandoc(summary)}\n{_ARGUMENTS}"
    return call


cumsum = _scan(
    "cumsum",
    "sum",
    """Running sums. Bool and small integers are summed in 64 bits, as NumPy does.

    >>> wf.cumsum([1, 2, 3, 4])
    array([ 1,  3,  6, 10])
    >>> wf.cumsum([1, 2, 3, 4], exclusive=True, offsets=[0, 2, 4])
    array([0, 1, 0, 3])
    """,
)

cumprod = _scan(
    "cumprod",
    "prod",
    """Running products. Of reals, only a result can overflow, and no step on the way to it.

    >>> wf.cumprod([[1.0, 2.0], [3.0, 4.0]], axis=0)
    array([[1., 2.],
           [3., 8.]])
    """,
)

cummax = _scan(
    "cummax",
    "max",
    """Running maxima, which are NaN from the first NaN on. `cumargmax` has their indices.

    >>> wf.cummax([2, 1, 5, 3])
    array([2, 2, 5, 5])
    """,
)

cummin = _scan(
    "cummin",
    "min",
    """Running minima, which are NaN from the first NaN on. `cumargmin` has their indices.

    >>> wf.cummin([2, 1, 5, 3], reverse=True)
    array([1, 1, 3, 3])
    """,
)

logcumsumexp = _scan(
    "logcumsumexp",
    "logsumexp",
    """`log(cumsum(exp(x)))`, with no overflow on the way. Items may be -inf.

    >>> wf.logcumsumexp([-np.inf, 1000.0, 1000.0]).round(3)
    array([    -inf, 1000.   , 1000.693])
    """,
)
