"""NumPy's conventions for scans and reductions, brought down to one axis of one array."""

import math
from typing import Any

from warpfold import _dtypes
from warpfold._arguments import (
    MAX_RANK,
    around,
    axis_index,
    check_output,
    companion,
    deliver,
    read_offsets,
    with_extent,
)
from warpfold._direct import Arithmetic, Segments
from warpfold._kinds import Array, Kind, Shape, kind_of

_ARITHMETIC = ("sum", "prod", "logsumexp")  # these have an identity, and autocast widens them


def read_arithmetic(
    kind: Kind, operation: str, x: Array, dtype: Any, accumulate: Any, out: Array
) -> Arithmetic:
    item = kind.dtype_of(x, "x")
    if dtype is not None:
        result = kind.narrowed(kind.name_dtype(dtype, "dtype"))
    elif (
        item in _dtypes.SHORT_REALS
        and operation in _ARITHMETIC
        and out is None
        and kind.is_autocast(x)
    ):
        result = "float32"
    else:
        result = kind.narrowed(_dtypes.default_result(operation, item))
    if accumulate is not None and not (
        isinstance(accumulate, str) and accumulate == _dtypes.ACCURATE
    ):
        accumulate = kind.name_dtype(accumulate, "accumulate")
    return operation, item, _dtypes.accumulator(operation, item, result, accumulate), result


def _read_marks(kind: Kind, marks: Any, argument: str, x: Array) -> Array:
    array = companion(kind, marks, argument, "bool" if argument == "flags" else "int64", x)
    dtype = kind.dtype_of(array, argument)
    if dtype != "bool" and dtype not in _dtypes.INTEGERS:
        raise TypeError(f"{argument} has dtype {dtype}, and must have integers or bool")
    if x.ndim != 1 or array.shape != x.shape:
        raise ValueError(
            f"{argument} has shape {tuple(array.shape)} and x has shape {tuple(x.shape)}, but they "
            "must be 1-D and of one length"
        )
    return array


def _read_segments(kind: Kind, x: Array, axis: int, cuts: tuple[Any, Any, Any]) -> Segments:
    offsets, flags, keys = cuts
    if (offsets is None) + (flags is None) + (keys is None) < 2:
        raise TypeError("only one of offsets, flags and keys can be given")
    if offsets is not None:
        return "offsets", read_offsets(kind, offsets, x, x.shape[axis])
    if flags is not None:
        return "flags", _read_marks(kind, flags, "flags", x)
    return "keys", _read_marks(kind, keys, "keys", x)


def _read_initial(kind: Kind, initial: Any, accumulator: str, x: Array) -> Array:
    if not isinstance(initial, (int, float, complex)) and getattr(initial, "ndim", None) != 0:
        raise TypeError(f"initial must be one number, not {type(initial).__name__}")
    return kind.cast(companion(kind, initial, "initial", accumulator, x), accumulator)


def scanned_axis(kind: Kind, x: Array, axis: Any) -> tuple[Array, int]:
    if x.ndim == 0 or (axis is None and x.ndim > 1):
        x = kind.reshape(x, (-1,))
    return x, 0 if axis is None else axis_index(axis, x.ndim)


def scan(
    operation: str,
    x: Array,
    axis: Any,
    exclusive: bool,
    reverse: bool,
    dtype: Any,
    accumulate: Any,
    cuts: tuple[Any, Any, Any] | None,
    out: Array,
    expression: str = "",
    initial: Any = None,
) -> Array:
    """`cuts` has the offsets, the flags and the keys."""
    kind = kind_of(x)
    x = kind.adopt(x, "x")
    arithmetic = read_arithmetic(kind, operation, x, dtype, accumulate, out)
    x, axis = scanned_axis(kind, x, axis)
    segments = None if cuts is None else _read_segments(kind, x, axis, cuts)
    if initial is not None:
        initial = _read_initial(kind, initial, arithmetic[2], x)
    if out is not None:
        check_output(kind, out, x.shape, arithmetic[3], x)

    form = "exclusive" if exclusive else "inclusive"
    fold = kind.calls(x, out).fold
    if x.ndim <= MAX_RANK:
        return fold(kind, form, arithmetic, x, axis, reverse, segments, expression, initial, out)
    merged = around(kind, x, axis)
    result = fold(kind, form, arithmetic, merged, 1, reverse, segments, expression, initial, None)
    return deliver(kind, result, x.shape, out)


def reduced_axes(axis: Any, rank: int, takes_several: bool) -> list[int]:
    if axis is None:
        return list(range(rank))
    if not (takes_several and isinstance(axis, (tuple, list, range))):
        return [axis_index(axis, max(rank, 1))][:rank]
    axes = sorted([axis_index(each, rank) for each in axis])
    if len(set(axes)) != len(axes):
        raise ValueError(f"axis names one axis twice: {axis}")
    return axes


def reduced_shape(shape: Shape, axes: list[int], keepdims: bool) -> tuple[int, ...]:
    kept = [axis for axis in range(len(shape)) if keepdims or axis not in axes]
    return tuple([1 if axis in axes else shape[axis] for axis in kept])


def joined(kind: Kind, x: Array, axes: list[int]) -> tuple[Array, int]:
    """Makes one axis of these, in which items keep their C order. That may need a copy."""
    if len(axes) == 1:
        return x, axes[0]
    if len(axes) == x.ndim:
        return kind.reshape(x, (-1,)), 0
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    at = axes[0] if axes else 0
    shape = [x.shape[axis] for axis in kept]
    length = math.prod([x.shape[axis] for axis in axes])
    moved = kind.permute(x, kept[:at] + axes + kept[at:])
    return kind.reshape(moved, [*shape[:at], length, *shape[at:]]), at


def reduce(
    operation: str,
    x: Array,
    axis: Any,
    keepdims: bool,
    dtype: Any,
    accumulate: Any,
    offsets: Any,
    out: Array,
    expression: str = "",
    initial: Any = None,
) -> Array:
    kind = kind_of(x)
    x = kind.adopt(x, "x")
    arithmetic = read_arithmetic(kind, operation, x, dtype, accumulate, out)
    takes_several = offsets is None and operation not in ("argmin", "argmax")
    axes = reduced_axes(axis, x.ndim, takes_several)
    lines, along = joined(kind, x, axes)
    if initial is not None:
        initial = _read_initial(kind, initial, arithmetic[2], x)

    segments, count = None, 1
    if offsets is not None:
        segments = _read_segments(kind, lines, along, (offsets, None, None))
        count = segments[1].shape[0] - 1
        shape = with_extent(lines.shape, along, count)
    elif lines.shape[along] == 0 and operation not in _ARITHMETIC and initial is None:
        raise ValueError(f"x has no items along the axis, and {operation} has no identity")
    else:
        shape = reduced_shape(x.shape, axes, keepdims)
    if out is not None:
        check_output(kind, out, shape, arithmetic[3], x)

    fold = kind.calls(x, out).fold
    if lines.ndim > MAX_RANK:
        lines, along = around(kind, lines, along), 1
    elif out is not None:
        # Only axes of one item come and go, so this is a view. A subclass may reshape otherwise.
        target = kind.adopt(out, "out").reshape(with_extent(lines.shape, along, count))
        fold(kind, "reduce", arithmetic, lines, along, False, segments, expression, initial, target)
        return out
    result = fold(
        kind, "reduce", arithmetic, lines, along, False, segments, expression, initial, None
    )
    result = deliver(kind, result, shape, out)
    return kind.scalar(result) if out is None and not shape else result
