"""The linear recurrence."""

from collections.abc import Collection
from typing import Any, NamedTuple

from warpfold import _core, _dtypes
from warpfold._adapters import Adapter, Array, Differentiator, adapter_of, is_plain_data
from warpfold._arguments import (
    MAX_RANK,
    around,
    axis_index,
    axis_or_dim,
    broadcast,
    companion,
    is_plain_complex,
    per_sequence,
    read_offsets,
    surely_equal,
    truth,
    with_extent,
)
from warpfold._core import DType
from warpfold._operation import Gradients, Operation, Outline, Record, Results, Tangents
from warpfold._ops._folds import by_offsets, export_segments
from warpfold._ops._sequences import Sequences
from warpfold._short_cuts import with_short_cuts


class RecurrenceArguments(NamedTuple):
    """`a` and `b` have one shape. The initial and the final states keep the axis."""

    a: Array
    b: Array
    axis: int
    initial: Array | None = None
    reverse: bool = False
    offsets: Array | None = None
    return_final: bool = True


def state_dtype(adapter: Adapter, a: Array, b: Array) -> DType:
    return _dtypes.inexact_holder(adapter.dtype_of(a, "a"), adapter.dtype_of(b, "b"))


class LinearRecurrence(Operation[RecurrenceArguments]):
    arguments = RecurrenceArguments
    result_names = ("states", "final")
    shared = ("offsets",)

    def outlines(
        self, adapter: Adapter, given: RecurrenceArguments
    ) -> tuple[Outline, Outline | None]:
        a, b, axis, _, _, offsets, return_final = given
        shape = per_sequence(b.shape, axis_index(axis, b.ndim), offsets)
        final = Outline(shape, state_dtype(adapter, a, b)) if return_final else None
        return Outline(b.shape, adapter.dtype_of(b, "b")), final

    def run(self, adapter: Adapter, given: RecurrenceArguments, out: Array) -> tuple[Array, Array]:
        a, b, axis, initial, reverse, offsets, return_final = given
        gate, item = adapter.dtype_of(a, "a"), adapter.dtype_of(b, "b")
        state, axis = _dtypes.inexact_holder(gate, item), axis_index(axis, b.ndim)
        if b.ndim > MAX_RANK:
            return self._run_with_three_axes(adapter, given._replace(axis=axis))
        states, final = adapter.empty_like(b, item), None
        if return_final:
            final = adapter.empty(per_sequence(b.shape, axis, offsets), state, b)
        if initial is not None:
            initial = adapter.cast(initial, state)
        _core.recurrence(
            gate,
            item,
            state,
            adapter.export(a),
            adapter.export(b),
            adapter.export_result(states),
            adapter.export_if_given(initial),
            adapter.export_if_given(final),
            axis,
            reverse,
            adapter.queue(b),
            export_segments(adapter, by_offsets(offsets)),
        )
        return adapter.finish(states), final

    def _run_with_three_axes(
        self, adapter: Adapter, given: RecurrenceArguments
    ) -> tuple[Array, Array]:
        shape, axis = given.b.shape, given.axis
        a, b, initial = [
            x if x is None else around(adapter, x, axis) for x in (given.a, given.b, given.initial)
        ]
        states, final = self.run(adapter, given._replace(a=a, b=b, axis=1, initial=initial), None)
        if final is not None:
            final = final.reshape(per_sequence(shape, axis, given.offsets))
        return states.reshape(shape), final

    def common_values(self, adapter: Adapter, x: Array) -> dict[str, list[Any]]:
        """A gate that is a number has the state's dtype. Integers never get this far."""
        dtypes = {x.dtype, state_dtype(adapter, x, x)} if x.dtype in _dtypes.INEXACT else ()
        return {"a": [adapter.empty_like(x, dtype) for dtype in sorted(dtypes)]}

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("a", "initial", "offsets", "states") if "a" in wanted else ("a", "offsets")

    def gradients(
        self, adapter: Differentiator, record: Record[RecurrenceArguments], *incoming: Array
    ) -> Gradients:
        """That of b is a recurrence that runs the other way, with each gate one place on."""
        a, b, axis, initial, reverse, offsets, return_final = record.given
        axis = axis_index(axis, a.ndim)
        sequences = Sequences(adapter, a.shape, axis, reverse, offsets)
        of_states, of_final = incoming
        if not return_final:
            state = state_dtype(adapter, a, of_states)
            of_final = adapter.full(per_sequence(a.shape, axis, offsets), 0, state, a)
        gates, wants_initial = sequences.backward.previous(a.conj(), 1), "initial" in record.wanted
        backward = RecurrenceArguments(
            gates, of_states, axis, of_final, not reverse, offsets, wants_initial
        )
        of_b, at_first = self.call(adapter, backward)
        gradients = {"b": of_b}
        if "a" in record.wanted:
            start = 0 if initial is None else adapter.cast(sequences.spread(initial), b.dtype)
            before = sequences.previous(record.results["states"], start)
            gradients["a"] = adapter.cast(of_b * before.conj(), adapter.dtype_of(a, "a"))
        if wants_initial:
            gradients["initial"] = at_first * sequences.first(a, 1).conj()
        return gradients

    def tangents(
        self, adapter: Differentiator, record: Record[RecurrenceArguments], tangents: Tangents
    ) -> Results:
        """The same recurrence, whose inputs have what each gate's change adds to its state."""
        a, b, axis, initial, reverse, offsets, _ = given = record.given
        state = state_dtype(adapter, a, b)
        inputs = adapter.full(b.shape, 0, state, b)
        if "b" in tangents:
            inputs = adapter.cast(tangents["b"], state)
        if "a" in tangents:
            sequences = Sequences(adapter, a.shape, axis_index(axis, a.ndim), reverse, offsets)
            start = 0 if initial is None else adapter.cast(sequences.spread(initial), state)
            before = sequences.previous(adapter.cast(record.results["states"], state), start)
            inputs = inputs + tangents["a"] * before
        of_states, of_final = self.results(
            adapter,
            given._replace(a=adapter.cast(a, state), b=inputs, initial=tangents.get("initial")),
        )
        return adapter.cast(of_states, adapter.dtype_of(b, "b")), of_final


LINEAR_RECURRENCE = LinearRecurrence("linear_recurrence")


def _common_shape(adapter: Adapter, a: Array, b: Array) -> tuple[int, ...]:
    rank = max(a.ndim, b.ndim)
    padded = [(1,) * (rank - x.ndim) + tuple(x.shape) for x in (a, b)]
    pairs = zip(*padded, strict=True)
    return tuple([of_a if adapter.surely(of_b == 1) else of_b for of_a, of_b in pairs])


def _inexact(adapter: Adapter, x: Array, argument: str) -> DType:
    dtype = adapter.dtype_of(x, argument)
    return dtype if dtype in _dtypes.INEXACT else adapter.narrowed(_dtypes.FLOAT64)


def _read_pair(a: Any, b: Any) -> tuple[Adapter, Array, Array]:
    """Gives b the result's dtype. The gates keep more digits than that where they have them."""
    if is_plain_data(b) and not is_plain_data(a):
        adapter = adapter_of(a)
        a = adapter.adopt(a, "a")
        item = _inexact(adapter, a, "a")
        if is_plain_complex(b):
            item = _dtypes.inexact_holder(item, _dtypes.COMPLEX64)
        b = companion(adapter, b, "b", item, a, "a")
    else:
        adapter = adapter_of(b)
        b = adapter.adopt(b, "b")
    result = _inexact(adapter, b, "b")
    if is_plain_complex(a):
        result = _dtypes.inexact_holder(result, _dtypes.COMPLEX64)
    a = companion(adapter, a, "a", _dtypes.inexact_holder(result, result), b, "b")

    gate = adapter.dtype_of(a, "a")
    if gate in _dtypes.INEXACT and adapter.dtype_of(b, "b") not in _dtypes.INEXACT:
        result = gate
    if gate not in _dtypes.INEXACT:
        gate = result
    elif gate in _dtypes.COMPLEX:
        result = _dtypes.inexact_holder(gate, result)
    if gate != result:
        gate = _dtypes.inexact_holder(gate, result)
    return adapter, adapter.cast(a, gate), adapter.cast(b, result)


def read_steps(a: Any, b: Any) -> tuple[Adapter, Array, Array]:
    """The gates and the inputs, with one shape."""
    adapter, a, b = _read_pair(a, b)
    if surely_equal(adapter, a.shape, b.shape):
        return adapter, a, b
    shape = _common_shape(adapter, a, b)
    return adapter, broadcast(adapter, a, "a", shape), broadcast(adapter, b, "b", shape)


def read_initial(
    adapter: Adapter, initial: Any, state: DType, b: Array, shape: tuple[int, ...]
) -> Array:
    initial = companion(adapter, initial, "initial", state, b, "b")
    if adapter.dtype_of(initial, "initial") in _dtypes.COMPLEX and state not in _dtypes.COMPLEX:
        raise TypeError("initial is complex, but a and b are real")
    return broadcast(adapter, adapter.cast(initial, state), "initial", shape)


@with_short_cuts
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

    A zero gate is a reset that not even a NaN crosses. A product of gates has its own exponent, so
    only a state can overflow.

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
    adapter, a, b = read_steps(a, b)
    shape = tuple(b.shape)
    axis = axis_index(axis_or_dim(axis, dim, default=-1), len(shape))
    if offsets is None:
        sequences, final_shape = 1, with_extent(shape, axis, None)
    else:
        offsets = read_offsets(adapter, offsets, b, shape[axis], "b")
        sequences = offsets.shape[0] - 1
        final_shape = with_extent(shape, axis, sequences)
    if initial is not None:
        initial = read_initial(adapter, initial, state_dtype(adapter, a, b), b, final_shape)
        initial = adapter.reshape(initial, with_extent(shape, axis, sequences))

    given = RecurrenceArguments(a, b, axis, initial, reverse, offsets, return_final)
    h, final = LINEAR_RECURRENCE.call(adapter, given)
    return (h, final.reshape(final_shape)) if return_final else h
