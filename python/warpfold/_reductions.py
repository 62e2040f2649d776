"""The reductions with a built-in operator. All have one signature."""

import inspect
from collections.abc import Sequence
from typing import Any, Protocol

from warpfold import _folds
from warpfold._arguments import axis_or_dim, truth
from warpfold._kinds import Array

Axes = int | Sequence[int] | None

_ARGUMENTS = """
Args:
    x: An array of NumPy, PyTorch, CuPy or JAX, or a list. The result is of the same kind.
    axis: One or a tuple, also spelled `dim`. With None, all of them.
    keepdims: Keep those axes, with one item each.
    dtype: Of the result.
    accumulate: The dtype to compute in, or "accurate" for one wider than the result.
    offsets: Reduce each segment `offsets[i]:offsets[i + 1]` of one axis to item i of that axis.
        An empty segment gives the identity.
    out: Where the result goes, with its shape and dtype.
"""


class Reduction(Protocol):
    def __call__(
        self,
        x: Array,
        axis: Axes = None,
        *,
        keepdims: bool = False,
        dtype: Any = None,
        accumulate: Any = None,
        offsets: Array = None,
        out: Array = None,
        dim: Axes = None,
    ) -> Array: ...


def _reduction(name: str, summary: str) -> Reduction:
    def call(
        x: Array,
        axis: Axes = None,
        *,
        keepdims: bool = False,
        dtype: Any = None,
        accumulate: Any = None,
        offsets: Array = None,
        out: Array = None,
        dim: Axes = None,
    ) -> Array:
        axes, keeps = axis_or_dim(axis, dim), truth(keepdims, "keepdims")
        return _folds.reduce(name, x, axes, keeps, dtype, accumulate, offsets, out)

    call.__name__ = call.__qualname__ = name
    call.__module__ = "warpfold"
    call.__doc__ = f"{inspect.cleandoc(summary)}\n{_ARGUMENTS}"
    return call


sum = _reduction(
    "sum",
    """Sums. Bool and small integers are summed in 64 bits, as NumPy does.

    >>> wf.sum([[1, 2], [3, 4]], axis=1)
    array([3, 7])
    >>> wf.sum([1, 2, 3, 4], offsets=[0, 3, 3, 4])
    array([6, 0, 4])
    """,
)

prod = _reduction(
    "prod",
    """Products. Of reals, only a result can overflow, and no step on the way to it.

    >>> float(wf.prod([2.0**800, 2.0**800, 2.0**-800, 2.0**-799]))
    2.0
    """,
)

max = _reduction(
    "max",
    """Maxima, which are NaN if any item is. `argmax` has their indices.

    >>> wf.max([[1, 5], [3, 4]], axis=0)
    array([3, 5])
    """,
)

min = _reduction(
    "min",
    """Minima, which are NaN if any item is. `argmin` has their indices.

    >>> wf.min([[1, 5], [3, 4]], axis=1, keepdims=True)
    array([[1],
           [3]])
    """,
)

logsumexp = _reduction(
    "logsumexp",
    """`log(sum(exp(x)))`, with no overflow on the way. Items may be -inf.

    >>> round(float(wf.logsumexp([1000.0, 1000.0])), 3)
    1000.693
    """,
)
