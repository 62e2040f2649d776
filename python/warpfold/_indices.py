"""Where the minima and maxima are. Of equal items the lowest index wins, and a NaN beats all."""

from warpfold import _folds
from warpfold._arguments import axis_or_dim, truth
from warpfold._kinds import Array


def argmax(
    x: Array,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    offsets: Array = None,
    out: Array = None,
    dim: int | None = None,
) -> Array:
    """The index of the first maximum, or of the first NaN. The arguments are those of `max`.

    With `offsets` it still counts from the start of the axis, and is -1 for an empty segment.

    >>> wf.argmax([[1, 5, 5], [7, 4, 2]], axis=1)
    array([1, 0])
    """
    axis, keepdims = axis_or_dim(axis, dim), truth(keepdims, "keepdims")
    return _folds.reduce("argmax", x, axis, keepdims, None, None, offsets, out)


def argmin(
    x: Array,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    offsets: Array = None,
    out: Array = None,
    dim: int | None = None,
) -> Array:
    """As `argmax`, for the minimum.

    >>> wf.argmin([3, 1, 4, 1, 5], offsets=[0, 2, 2, 5])
    array([ 1, -1,  3])
    """
    axis, keepdims = axis_or_dim(axis, dim), truth(keepdims, "keepdims")
    return _folds.reduce("argmin", x, axis, keepdims, None, None, offsets, out)


def _running(
    operation: str, x: Array, axis: object, reverse: bool, offsets: Array, out: Array
) -> Array:
    cuts = None if offsets is None else (offsets, None, None)
    return _folds.scan(operation, x, axis, False, truth(reverse, "reverse"), None, None, cuts, out)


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
    return _running("argmax", x, axis_or_dim(axis, dim), reverse, offsets, out)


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
    return _running("argmin", x, axis_or_dim(axis, dim), reverse, offsets, out)
