"""The softmax or log-softmax of each segment of an axis."""

from collections.abc import Collection
from typing import NamedTuple

from warpfold import _dtypes
from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._arguments import axis_index, per_sequence
from warpfold._core import DType, Operator
from warpfold._operation import Gradients, Operation, Outline, Record, Results, Tangents, apply
from warpfold._ops._exp import exp
from warpfold._ops._folds import REDUCE, by_offsets, fold, resolve_types
from warpfold._ops._row_steps import cast_like, widened
from warpfold._ops._sequences import Sequences
from warpfold._ops.sum import SUM


class SegmentArguments(NamedTuple):
    x: Array
    dtype: DType
    axis: int
    offsets: Array
    is_log: bool


class SegmentSoftmax(Operation[SegmentArguments]):
    arguments = SegmentArguments
    shared = ("offsets",)

    def outlines(self, adapter: Adapter, given: SegmentArguments) -> tuple[Outline]:
        return (Outline(given.x.shape, given.dtype),)

    def run(self, adapter: Adapter, given: SegmentArguments, out: Array) -> Array:
        x, dtype, axis, offsets, is_log = given
        axis, offsets = axis_index(axis, x.ndim), adapter.dense(offsets)
        (result,) = self.allocate(adapter, given) if out is None else (out,)
        item, shape = adapter.dtype_of(x, "x"), per_sequence(x.shape, axis, offsets)
        wide = _dtypes.inexact_holder(item, dtype)
        peak, total = (
            adapter.empty(shape, wide if is_log else item, x),
            adapter.empty(shape, wide, x),
        )
        if is_log:
            apply(adapter, "log_sum_excess", axis, 1, offsets, x=x, out=total, peak=peak)
        else:
            types = resolve_types(Operator.max, item, None, None)
            fold(adapter, REDUCE, Operator.max, types, x, axis, False, by_offsets(offsets), peak)
            apply(adapter, "softmax_scale", axis, 1, offsets, x=x, out=total, peak=peak)
        apply(
            adapter,
            "normalize",
            axis,
            1,
            offsets,
            x=x,
            out=result,
            peak=peak,
            total=total,
            is_log=float(is_log),
        )
        return adapter.finish(result) if out is None else out

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("result", "offsets")

    def gradients(
        self, adapter: Differentiator, record: Record[SegmentArguments], *incoming: Array
    ) -> Gradients:
        y, gradient = widened(adapter, record.results["result"]), widened(adapter, incoming[0])
        if record.given.is_log:
            of_x = gradient - exp(adapter, y) * _sums(adapter, record.given, gradient)
        else:
            of_x = y * (gradient - _sums(adapter, record.given, y * gradient))
        return {"x": adapter.as_gradient_of(record.given.x.dtype, of_x)}

    def tangents(
        self, adapter: Differentiator, record: Record[SegmentArguments], tangents: Tangents
    ) -> Results:
        result, is_log = record.results["result"], record.given.is_log
        y = widened(adapter, result)
        shares, of_x = exp(adapter, y) if is_log else y, cast_like(adapter, tangents["x"], y)
        of_logs = of_x - _sums(adapter, record.given, shares * of_x)
        return (cast_like(adapter, of_logs if is_log else y * of_logs, result),)


def _sums(adapter: Differentiator, given: SegmentArguments, terms: Array) -> Array:
    """Gives each item the sum of its segment."""
    axis = axis_index(given.axis, terms.ndim)
    segments = Sequences(adapter, terms.shape, axis, offsets=given.offsets)
    return segments.spread(segments.reduce(SUM, terms))


SEGMENT_SOFTMAX = SegmentSoftmax("softmax_by_offsets")
