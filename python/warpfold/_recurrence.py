"""The linear recurrence."""

from typing import Any

from warpfold import _dtypes
from warpfold._arguments import (
    MAX_RANK,
    around,
    axis_index,
    axis_or_dim,
    broadcast,
    companion,
    is_plain_complex,
    read_offsets,
    truth,
    with_extent,
)
from warpfold._kinds import Array, Kind, is_plain_data, kind_of

_INEXACT = _dtypes.REALS + _dtypes.COMPLEX


def _common_shape(a: Array, b: Array) -> tuple[int, ...]:
    rank = max(a.ndim, b.ndim)
    padded = [(1,) * (rank - x.ndim) + tuple(x.shape) for x in (a, b)]
    return tuple([of_a if of_b == 1 else of_b for of_a, of_b in zip(*padded, strict=True)])


def _inexact(kind: Kind, x: Array, argument: str) -> str:
    dtype = kind.dtype_of(x, argument)
    return dtype if dtype in _INEXACT else kind.narrowed("float64")


def _read_pair(a: Any, b: Any) -> tuple[Kind, Array, Array]:
    """Gives b the result's dtype. The gates keep more digits than that where they have them."""
    if is_plain_data(b) and not is_plain_data(a):
        kind = kind_of(a)
        a = kind.adopt(a, "a")
        item = _inexact(kind, a, "a")
        if is_plain_complex(b):
            item = _dtypes.inexact_holder(item, "complex64")
        b = companion(kind, b, "b", item, a, "a")
    else:
        kind = kind_of(b)
        b = kind.adopt(b, "b")
    result = _inexact(kind, b, "b")
    if is_plain_complex(a):
        result = _dtypes.inexact_holder(result, "complex64")
    a = companion(kind, a, "a", _dtypes.inexact_holder(result, result), b, "b")

    gate = kind.dtype_of(a, "a")
    if gate in _INEXACT and kind.dtype_of(b, "b") not in _INEXACT:
        result = gate
    if gate not in _INEXACT:
        gate = result
    elif gate in _dtypes.COMPLEX:
        result = _dtypes.inexact_holder(gate, result)
    if gate != result:
        gate = _dtypes.inexact_holder(gate, result)
    return kind, kind.cast(a, gate), kind.cast(b, result)


def read_steps(a: Any, b: Any) -> tuple[Kind, Array, Array]:
    """The gates and the inputs, with one shape."""
    kind, a, b = _read_pair(a, b)
    shape = _common_shape(a, b)
    return kind, broadcast(kind, a, "a", shape), broadcast(kind, b, "b", shape)


def read_initial(kind: Kind, initial: Any, state: str, b: Array, shape: tuple[int, ...]) -> Array:
    initial = companion(kind, initial, "initial", state, b, "b")
    if kind.dtype_of(initial, "initial") in _dtypes.COMPLEX and state not in _dtypes.COMPLEX:
        raise TypeError("initial is complex, but a and b are real")
    return broadcast(kind, kind.cast(initial, state), "initial", shape)


def linear_recurrence(
    a: Array,
    b: Array,
    axis: int = -1,
    *,
    initial: Any = None,
    reverse: bool = False,
    offsets: Array = None,
    return_final: bool = False,
    dim: int | None = None,
) -> Any:
    """`h[t] = a[t] * h[t-1] + b[t]` along an axis, in parallel.

    A zero gate or a zero state times anything is zero, so not even a NaN crosses a reset.

    Args:
        a: The gates: an array or a number, which is broadcast with `b`.
        b: The inputs. `h` has their dtype, or a complex one if `a` is complex. Integers
            take the dtype of an array of real gates, and are otherwise `float64`.
        axis: Also spelled `dim`.
        initial: The state before the first step, broadcast to the shape of the final state.
        reverse: `h[t] = a[t] * h[t+1] + b[t]`.
        offsets: Each segment `offsets[i]:offsets[i + 1]` of the axis is a sequence of its own.
        return_final: Return `(h, final)`. The final state has the shape of `h` without the axis,
            or with `offsets` one item there for each sequence. It is not rounded to 16 bits.

    >>> wf.linear_recurrence(0.5, [1.0, 1.0, 1.0], initial=4)
    array([3.  , 2.5 , 2.25])
    >>> wf.linear_recurrence(0.5, [1.0, 1.0, 1.0], offsets=[0, 2, 3], return_final=True)
    (array([1. , 1.5, 1. ]), array([1.5, 1. ]))
    """
    reverse, return_final = truth(reverse, "reverse"), truth(return_final, "return_final")
    kind, a, b = read_steps(a, b)
    shape = tuple(b.shape)
    axis = axis_index(axis_or_dim(axis, dim, default=-1), len(shape))
    if offsets is None:
        sequences, final_shape = 1, with_extent(shape, axis, None)
    else:
        offsets = read_offsets(kind, offsets, b, shape[axis], "b")
        sequences = offsets.shape[0] - 1
        final_shape = with_extent(shape, axis, sequences)
    if initial is not None:
        state = _dtypes.inexact_holder(kind.dtype_of(a, "a"), kind.dtype_of(b, "b"))
        initial = read_initial(kind, initial, state, b, final_shape)
        initial = kind.reshape(initial, with_extent(shape, axis, sequences))

    if len(shape) > MAX_RANK:
        initial = None if initial is None else around(kind, initial, axis)
        a, b, axis = around(kind, a, axis), around(kind, b, axis), 1
    recurrence = kind.calls(a, b, initial).recurrence
    h, final = recurrence(kind, a, b, axis, initial, reverse, offsets, return_final)
    if len(shape) > MAX_RANK:
        h = h.reshape(shape)
    return (h, final.reshape(final_shape)) if return_final else h
