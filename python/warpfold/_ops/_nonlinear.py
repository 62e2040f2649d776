"""Scans and reductions whose derivative rule reads their input."""

import math
from abc import abstractmethod

from warpfold import _dtypes
from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._arguments import axis_index
from warpfold._operation import Gradients, Record, Results, Tangents
from warpfold._ops._exp import exp
from warpfold._ops._reductions import Reduction, ReductionArguments
from warpfold._ops._scans import Scan, ScanArguments
from warpfold._ops._sequences import Sequences
from warpfold._ops._spans import along_one_axis, with_one_axis
from warpfold._ops.cumsum import CUMSUM
from warpfold._ops.linear_recurrence import LINEAR_RECURRENCE, RecurrenceArguments
from warpfold._ops.sum import SUM


def recur(sequences: Sequences, gates: Array, inputs: Array) -> Array:
    """The gates are 0 at the first item of each sequence, so keys need not be passed on."""
    given = RecurrenceArguments(
        gates, inputs, sequences.axis, None, sequences.reverse, sequences.offsets, False
    )
    return LINEAR_RECURRENCE.call(sequences.adapter, given)[0]


def share_of(adapter: Differentiator, part: Array, whole: Array) -> Array:
    """exp(part - whole), and 0 for a masked item, where that could be NaN."""
    return exp(adapter, adapter.where(part == -math.inf, -math.inf, part - whole))


def _widened(adapter: Adapter, x: Array, incoming: Array) -> tuple[Array, Array]:
    wide = _dtypes.inexact_holder(adapter.dtype_of(x, "x"), adapter.dtype_of(incoming, "gradient"))
    return adapter.cast(x, wide), adapter.cast(incoming, wide)


def _sequences_of(adapter: Differentiator, given: ScanArguments) -> Sequences:
    x, axis, _, reverse, _, _, offsets, flags, keys, _ = given
    if flags is not None:
        keys = CUMSUM.call(adapter, ScanArguments(flags != 0, 0))
    return Sequences(adapter, x.shape, axis_index(axis, x.ndim), reverse, offsets, keys)


class NonlinearScan(Scan):
    @abstractmethod
    def gradient(self, sequences: Sequences, x: Array, incoming: Array) -> Array:
        """Of the inclusive scan. `x` and `incoming` have one dtype, of 32-bit parts or more."""

    @abstractmethod
    def tangent(self, sequences: Sequences, x: Array, of_x: Array) -> Array:
        """Of the inclusive scan, with dtypes as in `gradient`."""

    @along_one_axis
    def gradients(
        self, adapter: Differentiator, record: Record[ScanArguments], *incoming: Array
    ) -> Gradients:
        x, sequences = record.given.x, _sequences_of(adapter, record.given)
        wide, of_result = _widened(adapter, x, incoming[0])
        if record.given.exclusive:  # its results are the inclusive ones, one place later
            of_result = sequences.backward.previous(of_result, 0)
        gradient = self.gradient(sequences, wide, of_result)
        return {"x": adapter.as_gradient_of(adapter.dtype_of(x, "x"), gradient)}

    def tangents(
        self, adapter: Differentiator, record: Record[ScanArguments], tangents: Tangents
    ) -> Results:
        given, result = with_one_axis(adapter, record.given), record.results["result"]
        sequences, (x, _) = _sequences_of(adapter, given), _widened(adapter, given.x, result)
        tangent = self.tangent(sequences, *_widened(adapter, x, tangents["x"].reshape(x.shape)))
        if given.exclusive:
            tangent = sequences.previous(tangent, 0)
        return (adapter.cast(tangent, adapter.dtype_of(result, "result")),)


class NonlinearReduction(Reduction):
    @abstractmethod
    def gradient(self, sequences: Sequences, x: Array, incoming: Array) -> Array:
        """`x` and `incoming` have one dtype, of 32-bit parts or more."""

    @along_one_axis
    def gradients(
        self, adapter: Differentiator, record: Record[ReductionArguments], *incoming: Array
    ) -> Gradients:
        x, axis, _, _, offsets, _ = record.given
        sequences = Sequences(adapter, x.shape, axis_index(axis, x.ndim), offsets=offsets)
        gradient = self.gradient(sequences, *_widened(adapter, x, incoming[0]))
        return {"x": adapter.as_gradient_of(adapter.dtype_of(x, "x"), gradient)}

    def tangents(
        self, adapter: Differentiator, record: Record[ReductionArguments], tangents: Tangents
    ) -> Results:
        """An item reaches one result, so the gradient of ones has all the derivatives."""
        given, result = record.given, record.results["result"]
        x, _ = _widened(adapter, given.x, result)
        ones = adapter.full(result.shape, 1, adapter.dtype_of(x, "x"), x)
        slopes = self.gradients(adapter, Record(given._replace(x=x), {}, ["x"]), ones)["x"]
        terms, dtype = slopes.conj() * tangents["x"], adapter.dtype_of(result, "result")
        return SUM.results(adapter, given._replace(x=terms, dtype=dtype, accumulate=None))
