"""A range of longer sequences: one rank's part of them, or one chunk of a stream.

It is first summarized. With the summaries of all that comes before, it then gives the bits of one
call on the whole.
"""

from warpfold import _core, _dtypes
from warpfold._adapters import Adapter, Array
from warpfold._arguments import MAX_RANK, around, with_extent
from warpfold._core import Form
from warpfold._ops._folds import Types
from warpfold._ops.linear_recurrence import state_dtype

ALONE_ITEMS = 1 << 24
"""An aligned block this large gains more from a launch of its own than the launch costs."""


class Shard:
    """Of a sum, or with gates of the recurrence."""

    def __init__(
        self,
        adapter: Adapter,
        form: Form,
        types: Types,
        x: Array,
        axis: int,
        reverse: bool,
        gates: Array = None,
    ) -> None:
        if x.ndim > MAX_RANK:
            x, gates, axis = (
                around(adapter, x, axis),
                None if gates is None else around(adapter, gates, axis),
                1,
            )
        self.adapter, self.form, self.x, self.gates = adapter, form, x, gates
        self.axis, self.reverse, self.length = axis, reverse, x.shape[axis]
        self.line_shape = with_extent(x.shape, axis, 1)
        self.item, self.accumulator, self.result = types
        self._native = _core.Shard(
            form,
            self.item if gates is None else adapter.dtype_of(gates, "a"),
            self.item,
            self.accumulator,
            self.result,
            adapter.export_if_given(gates),
            adapter.export(x),
            axis,
            reverse,
            adapter.queue(x),
        )
        self.summary_bytes = self._native.summary_bytes

    def new_bytes(self, count: int) -> Array:
        return self.adapter.empty((count,), _dtypes.UINT8, self.x)

    def summarize(self, first: int, summary_bytes: int) -> Array:
        """`first` counts the positions before it, in the direction of the call."""
        self.scratch = self.new_bytes(self._native.locate(first, ALONE_ITEMS))
        summary = self.new_bytes(summary_bytes)
        self._native.summarize(self.adapter.export(summary), self.adapter.export(self.scratch))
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
        adapter, x = self.adapter, self.x
        out = adapter.empty(
            self.line_shape if self.form is Form.reduce else x.shape, self.result, x
        )
        final = adapter.empty(self.line_shape, self.accumulator, x) if wants_final else None
        self._native.finish(
            adapter.export_if_given(earlier),
            adapter.export(summaries),
            count,
            rank,
            summaries.shape[0] // count,
            adapter.export(self.scratch),
            adapter.export_if_given(initial),
            adapter.export(out),
            adapter.export_if_given(final),
            adapter.export_if_given(merged),
        )
        return adapter.finish(out), final


def recurrence_shard(adapter: Adapter, a: Array, b: Array, axis: int, reverse: bool) -> Shard:
    """`a` and `b` have one shape."""
    item = adapter.dtype_of(b, "b")
    types = item, state_dtype(adapter, a, b), item
    return Shard(adapter, Form.inclusive, types, b, axis, reverse, a)
