"""The linear recurrence, and its gradients."""

from collections.abc import Collection
from typing import Any, NamedTuple

from warpfold import _core, _dtypes
from warpfold._adapters import Adapter, Array, Differentiator, Shape, adapter_of, is_plain_data
from warpfold._arguments import (
    MAX_RANK,
    around,
    axis_index,
    axis_or_dim,
    broadcast,
    check_broadcast,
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
from warpfold._ops._reductions import ReductionArguments
from warpfold._ops._rows import outline_if, outline_of
from warpfold._ops._sequences import Sequences
from warpfold._ops.sum import SUM
from warpfold._short_cuts import with_short_cuts


class RecurrenceArguments(NamedTuple):
    """The states keep the axis. `a` and `initial` are broadcast along their axes of one item."""

    a: Array
    b: Array
    axis: int
    initial: Array | None = None
    reverse: bool = False
    offsets: Array | None = None
    return_final: bool = True


def state_dtype(adapter: Adapter, a: Array, b: Array) -> DType:
    return _dtypes.inexact_holder(adapter.dtype_of(a, "a"), adapter.dtype_of(b, "b"))


def _common_gates(adapter: Adapter, x: Array) -> list[Array]:
    """A gate that is a number has the state's dtype. Integers never get this far."""
    dtypes = {x.dtype, state_dtype(adapter, x, x)} if x.dtype in _dtypes.INEXACT else ()
    return [adapter.empty_like(x, dtype) for dtype in sorted(dtypes)]


def _states_before(
    sequences: Sequences, states: Array, initial: Array | None, state: DType
) -> Array:
    """The state that each gate multiplies."""
    adapter, start = sequences.adapter, 0
    if initial is not None:
        shape = per_sequence(sequences.shape, sequences.axis, sequences.offsets)
        start = sequences.spread(adapter.broadcast(adapter.cast(initial, state), shape))
    return sequences.previous(adapter.cast(states, state), start)


def _summed_like(adapter: Differentiator, gradient: Array, x: Array) -> Array:
    """The gradient of an `x` that was broadcast."""
    for axis, extent in enumerate(x.shape):
        if adapter.surely(extent == 1) and not adapter.surely(gradient.shape[axis] == 1):
            gradient = SUM.call(adapter, ReductionArguments(gradient, axis))
    return adapter.cast(gradient, adapter.dtype_of(x, "x"))


class RecurrenceBackwardArguments(NamedTuple):
    """`a` has the dtype of `gradient` or of a state. With no `states`, it gets no gradient."""

    gradient: Array
    a: Array
    axis: int
    states: Array | None = None
    initial: Array | None = None
    final_gradient: Array | None = None
    reverse: bool = False
    offsets: Array | None = None
    wants_initial: bool = False


class LinearRecurrenceBackward(Operation[RecurrenceBackwardArguments]):
    arguments = RecurrenceBackwardArguments
    result_names = ("of_b", "of_a", "of_initial")
    shared = ("offsets",)

    def outlines(
        self, adapter: Adapter, given: RecurrenceBackwardArguments
    ) -> tuple[Outline | None, ...]:
        return (
            outline_of(adapter, given.gradient),
            outline_if(given.states is not None, adapter, given.a, "a"),
            outline_if(given.wants_initial, adapter, given.initial, "initial"),
        )

    def run(
        self, adapter: Adapter, given: RecurrenceBackwardArguments, out: Array
    ) -> tuple[Array, ...]:
        gradient, a, axis, states, initial, of_final, reverse, offsets, _ = given
        gate, item = adapter.dtype_of(a, "a"), adapter.dtype_of(gradient, "gradient")
        of_b, of_a, of_initial = self.allocate(adapter, given)
        arrays = (gradient, of_b, of_final, of_initial, a, states, of_a, initial)
        _core.recurrence_backward(
            gate,
            item,
            _dtypes.inexact_holder(gate, item),
            tuple(map(adapter.export_if_given, arrays)),
            axis_index(axis, gradient.ndim),
            reverse,
            adapter.queue(gradient),
            export_segments(adapter, by_offsets(offsets)),
        )
        return adapter.finish(of_b), of_a, of_initial

    def common_values(self, adapter: Adapter, x: Array) -> dict[str, list[Any]]:
        return {"a": _common_gates(adapter, x)}

    def composed(self, adapter: Differentiator, given: RecurrenceBackwardArguments) -> Results:
        """That of b is a recurrence that runs the other way, with each gate one place on."""
        gradient, a, axis, states, initial, of_final, reverse, offsets, wants_initial = given
        axis, state = axis_index(axis, gradient.ndim), state_dtype(adapter, a, gradient)
        sequences = Sequences(adapter, gradient.shape, axis, reverse, offsets)
        gates = adapter.broadcast(adapter.cast(a, state), gradient.shape).conj()
        later_gates, inputs = sequences.backward.previous(gates, 1), adapter.cast(gradient, state)
        backward = RecurrenceArguments(
            later_gates, inputs, axis, of_final, not reverse, offsets, wants_initial
        )
        of_b, at_first = LINEAR_RECURRENCE.call(adapter, backward)
        of_a = of_initial = None
        if states is not None:
            before = _states_before(sequences, states, initial, state)
            of_a = _summed_like(adapter, of_b * before.conj(), a)
        if wants_initial:
            of_initial = _summed_like(adapter, at_first * sequences.first(gates, 1), initial)
        return adapter.cast(of_b, adapter.dtype_of(gradient, "gradient")), of_a, of_initial


LINEAR_RECURRENCE_BACKWARD = LinearRecurrenceBackward("linear_recurrence_backward")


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

    def common_values(self, adapter: Adapter, x: Array) -> dict[str, list[Any]]:
        return {"a": _common_gates(adapter, x), "return_final": [False, True]}

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("a", "initial", "offsets", *(["states"] if "a" in wanted else []))

    def gradients(
        self, adapter: Differentiator, record: Record[RecurrenceArguments], *incoming: Array
    ) -> Gradients:
        a, _, axis, initial, reverse, offsets, return_final = record.given
        gate, state = adapter.dtype_of(a, "a"), state_dtype(adapter, a, incoming[0])
        backward = RecurrenceBackwardArguments(
            incoming[0],
            a if gate is adapter.dtype_of(incoming[0], "gradient") else adapter.cast(a, state),
            axis,
            record.results["states"] if "a" in record.wanted else None,
            None if initial is None else adapter.cast(initial, state),
            incoming[1] if return_final else None,
            reverse,
            offsets,
            "initial" in record.wanted,
        )
        of_b, of_a, of_initial = LINEAR_RECURRENCE_BACKWARD.results(adapter, backward)
        of_a = None if of_a is None else adapter.as_gradient_of(gate, of_a)
        return {"a": of_a, "b": of_b, "initial": of_initial}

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
            sequences = Sequences(adapter, b.shape, axis_index(axis, b.ndim), reverse, offsets)
            before = _states_before(sequences, record.results["states"], initial, state)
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


def _fitted(adapter: Adapter, x: Array, argument: str, shape: Shape, stretches: bool) -> Array:
    """With the rank of `shape`. Unless it stretches, it keeps its axes of one item, so that the
    backward pass sums its gradient."""
    if stretches or surely_equal(adapter, x.shape, shape):
        return broadcast(adapter, x, argument, shape)
    check_broadcast(adapter, x, argument, shape)
    return adapter.reshape(x, (1,) * (len(shape) - x.ndim) + tuple(x.shape))


def read_steps(a: Any, b: Any, stretches: bool = True) -> tuple[Adapter, Array, Array]:
    """The gates and the inputs. They have one shape if the gates stretch."""
    adapter, a, b = _read_pair(a, b)
    if surely_equal(adapter, a.shape, b.shape):
        return adapter, a, b
    shape = _common_shape(adapter, a, b)
    return adapter, _fitted(adapter, a, "a", shape, stretches), broadcast(adapter, b, "b", shape)


def read_initial(
    adapter: Adapter, initial: Any, state: DType, b: Array, shape: Shape, stretches: bool = True
) -> Array:
    initial = companion(adapter, initial, "initial", state, b, "b")
    if adapter.dtype_of(initial, "initial") in _dtypes.COMPLEX and state not in _dtypes.COMPLEX:
        raise TypeError("initial is complex, but a and b are real")
    return _fitted(adapter, adapter.cast(initial, state), "initial", shape, stretches)


def _with_three_axes(adapter: Adapter, given: RecurrenceArguments) -> RecurrenceArguments:
    """For more axes than the extension takes."""
    a, b, axis, initial, _, offsets, _ = given
    if initial is not None:
        initial = adapter.broadcast(initial, per_sequence(b.shape, axis, offsets))
    arrays = adapter.broadcast(a, b.shape), b, initial
    a, b, initial = [x if x is None else around(adapter, x, axis) for x in arrays]
    return given._replace(a=a, b=b, axis=1, initial=initial)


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
    adapter, a, b = read_steps(a, b, stretches=False)
    shape = tuple(b.shape)
    axis = axis_index(axis_or_dim(axis, dim, default=-1), len(shape))
    if offsets is None:
        final_shape = with_extent(shape, axis, None)
    else:
        offsets = read_offsets(adapter, offsets, b, shape[axis], "b")
        final_shape = with_extent(shape, axis, offsets.shape[0] - 1)
    if initial is not None:
        state = state_dtype(adapter, a, b)
        initial = read_initial(adapter, initial, state, b, final_shape, stretches=False)
        if offsets is None:
            initial = adapter.reshape(initial, (*initial.shape[:axis], 1, *initial.shape[axis:]))

    given = RecurrenceArguments(a, b, axis, initial, reverse, offsets, return_final)
    if b.ndim <= MAX_RANK:
        h, final = LINEAR_RECURRENCE.call(adapter, given)
    else:
        h, final = LINEAR_RECURRENCE.call(adapter, _with_three_axes(adapter, given))
        h = h.reshape(shape)
    return (h, final.reshape(final_shape)) if return_final else h
