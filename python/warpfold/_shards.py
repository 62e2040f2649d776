"""A stretch of longer sequences: one rank's part of them, or one chunk of a stream.

It is first summarized. With the summaries of all that comes before, it then gives the bits of one
call on the whole.
"""

from typing import Any, NamedTuple

from warpfold import _core, _dtypes, _folds, _recurrence
from warpfold._arguments import MAX_RANK, around, axis_index, device_of, truth, with_extent
from warpfold._direct import Arithmetic
from warpfold._kinds import Array, Kind, kind_of

ALONE_ITEMS = 1 << 24
"""An aligned block this large gains more from a launch of its own than the launch costs."""


class Shard:
    """`form` is "inclusive", "exclusive" or "reduce". With gates it is the recurrence."""

    def __init__(
        self,
        kind: Kind,
        form: str,
        arithmetic: Arithmetic,
        x: Array,
        axis: int,
        reverse: bool,
        gates: Array = None,
    ) -> None:
        if x.ndim > MAX_RANK:
            x, gates, axis = (
                around(kind, x, axis),
                None if gates is None else around(kind, gates, axis),
                1,
            )
        self.kind, self.form, self.x, self.gates = kind, form, x, gates
        self.axis, self.reverse, self.length = axis, reverse, x.shape[axis]
        self.line_shape = with_extent(x.shape, axis, 1)
        _, item, self.accumulator, self.result = arithmetic
        self._native = _core.Shard(
            form,
            item if gates is None else kind.dtype_of(gates, "a"),
            item,
            self.accumulator,
            self.result,
            self._export(gates),
            kind.export(x),
            axis,
            reverse,
            kind.queue(x),
        )
        self.summary_bytes = self._native.summary_bytes

    def new_bytes(self, count: int) -> Array:
        return self.kind.empty((count,), "uint8", self.x)

    def summarize(self, first: int, summary_bytes: int) -> Array:
        """`first` counts the positions before it, in the direction of the call."""
        self.scratch = self.new_bytes(self._native.locate(first, ALONE_ITEMS))
        summary = self.new_bytes(summary_bytes)
        self._native.summarize(self.kind.export(summary), self.kind.export(self.scratch))
        return summary

    def finish(
        self,
        summaries: Array,
        count: int = 1,
        rank: int = 0,
        *,
        initial: Array = None,
        wants_final: bool = False,
        earlier: Array = None,
        merged: Array = None,
    ) -> tuple[Array, Array]:
        """The result and the final state, with the shard's axes. `initial` is dense."""
        kind, x = self.kind, self.x
        out = kind.empty(self.line_shape if self.form == "reduce" else x.shape, self.result, x)
        final = kind.empty(self.line_shape, self.accumulator, x) if wants_final else None
        self._native.finish(
            self._export(earlier),
            kind.export(summaries),
            count,
            rank,
            summaries.shape[0] // count,
            kind.export(self.scratch),
            self._export(initial),
            kind.export(out),
            self._export(final),
            self._export(merged),
        )
        return kind.finish(out), final

    def _export(self, array: Array) -> object:
        return None if array is None else self.kind.export(array)


class Request(NamedTuple):
    """A public call on a shard, with its arguments read and checked."""

    shard: Shard
    terms: dict[str, str]
    """What the calls on all the shards must have in common."""
    shape: tuple[int, ...]
    final_shape: tuple[int, ...] | None = None
    initial: Array = None

    def deliver(self, result: Array, final: Array) -> Any:
        if tuple(result.shape) != self.shape:
            result = result.reshape(self.shape)
        if self.final_shape is not None:
            return result, final.reshape(self.final_shape)
        return result if self.shape else self.shard.kind.scalar(result)


def _terms(call: str, x: Array, axis: int, arithmetic: Arithmetic, **others: Any) -> dict[str, str]:
    extents = ["*" if each == axis else str(extent) for each, extent in enumerate(x.shape)]
    return {
        "the call": call,
        "the dtype of the items": arithmetic[1],
        "the shape, where * is the axis": f"({', '.join(extents)})",
        "dtype": arithmetic[3],
        "accumulate": arithmetic[2].replace("dbldbl", _dtypes.ACCURATE),
        **{name: str(value) for name, value in others.items()},
    }


def read_cumsum(
    x: Array, axis: Any, exclusive: Any, reverse: Any, dtype: Any, accumulate: Any
) -> Request:
    exclusive, reverse = truth(exclusive, "exclusive"), truth(reverse, "reverse")
    kind = kind_of(x)
    x = kind.adopt(x, "x")
    arithmetic = _folds.read_arithmetic(kind, "sum", x, dtype, accumulate, None)
    x, axis = _folds.scanned_axis(kind, x, axis)
    shard = Shard(kind, "exclusive" if exclusive else "inclusive", arithmetic, x, axis, reverse)
    terms = _terms("cumsum", x, axis, arithmetic, exclusive=exclusive, reverse=reverse)
    return Request(shard, terms, tuple(x.shape))


def read_sum(x: Array, axis: Any, keepdims: Any, dtype: Any, accumulate: Any) -> Request:
    keepdims = truth(keepdims, "keepdims")
    kind = kind_of(x)
    x = kind.adopt(x, "x")
    arithmetic = _folds.read_arithmetic(kind, "sum", x, dtype, accumulate, None)
    axes = _folds.reduced_axes(axis, x.ndim, True)
    if x.ndim != 0 and not axes:
        raise ValueError("axis is empty, and must name the axis that x is a part of")
    lines, along = _folds.joined(kind, x, axes)
    shape = _folds.reduced_shape(x.shape, axes, keepdims)
    if axis is None or x.ndim == 0:  # flattened, and so of any shape
        terms = _terms("sum", lines, along, arithmetic, keepdims=keepdims, axes=[along])
    else:
        terms = _terms("sum", x, axes[0], arithmetic, keepdims=keepdims, axes=axes)
    terms["the shape of the result"] = str(shape)
    return Request(Shard(kind, "reduce", arithmetic, lines, along, False), terms, shape)


def recurrence_shard(kind: Kind, a: Array, b: Array, axis: int, reverse: bool) -> Shard:
    """`a` and `b` have one shape."""
    return Shard(kind, "inclusive", _recurrence_arithmetic(kind, a, b), b, axis, reverse, a)


def _recurrence_arithmetic(kind: Kind, a: Array, b: Array) -> Arithmetic:
    item = kind.dtype_of(b, "b")
    return "recurrence", item, _dtypes.inexact_holder(kind.dtype_of(a, "a"), item), item


def read_recurrence(
    a: Any, b: Any, axis: Any, initial: Any, reverse: Any, return_final: Any
) -> Request:
    reverse, return_final = truth(reverse, "reverse"), truth(return_final, "return_final")
    kind, a, b = _recurrence.read_steps(a, b)
    axis = axis_index(axis, b.ndim)
    shard = recurrence_shard(kind, a, b, axis, reverse)
    final_shape = with_extent(b.shape, axis, None)
    if initial is not None:
        initial = _recurrence.read_initial(kind, initial, shard.accumulator, b, final_shape)
        if device_of(initial) != device_of(b):
            raise ValueError(f"initial is on {device_of(initial)}, but b is on {device_of(b)}")
        initial = kind.reshape(initial, shard.line_shape)
    terms = {
        "the call": "",
        "the dtype of a": kind.dtype_of(a, "a"),
        **_terms("linear_recurrence", b, axis, _recurrence_arithmetic(kind, a, b), reverse=reverse),
        "whether initial is given": str(initial is not None),
    }
    return Request(shard, terms, tuple(b.shape), final_shape if return_final else None, initial)


def first_difference(terms: dict[str, str], others: dict[str, str]) -> tuple[str, str, str] | None:
    """The term, and its two values. The first term is the call, which settles what others exist."""
    for name, value in terms.items():
        if others[name] != value:
            return name, value, others[name]
    return None
