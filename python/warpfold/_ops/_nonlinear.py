"""Scans and reductions whose derivative rule reads their input."""

import math
from abc import abstractmethod

from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._arguments import axis_index
from warpfold._core import Operator
from warpfold._operation import Gradients, Record, Results, Tangents
from warpfold._ops._backward import Backward, BackwardArguments, widened
from warpfold._ops._exp import exp
from warpfold._ops._folds import types_of
from warpfold._ops._reductions import Reduction, ReductionArguments
from warpfold._ops._scans import Scan, ScanArguments
from warpfold._ops._sequences import Sequences
from warpfold._ops._spans import with_one_axis
from warpfold._ops.cumsum import CUMSUM
from warpfold._ops.linear_recurrence import LINEAR_RECURRENCE, RecurrenceArguments
from warpfold._ops.sum import SUM

_SIGNS = {Operator.max: 1.0, Operator.min: -1.0}


def recur(sequences: Sequences, gates: Array, inputs: Array) -> Array:
    """The gates are 0 at the first item of each sequence, so keys need not be passed on."""
    given = RecurrenceArguments(
        gates, inputs, sequences.axis, None, sequences.reverse, sequences.offsets, False
    )
    return LINEAR_RECURRENCE.call(sequences.adapter, given)[0]


def share_of(adapter: Differentiator, part: Array, whole: Array) -> Array:
    """exp(part - whole), and 0 for a masked item, where that could be NaN."""
    gap = adapter.where((part == whole) & (whole == math.inf), 0, part - whole)
    return exp(adapter, adapter.where(part == -math.inf, -math.inf, gap))


def _sequences_of(adapter: Differentiator, given: ScanArguments | BackwardArguments) -> Sequences:
    x, keys = given.x, given.keys
    if given.flags is not None:
        keys = CUMSUM.call(adapter, ScanArguments(given.flags != 0, 0))
    axis = axis_index(given.axis, x.ndim)
    return Sequences(adapter, x.shape, axis, given.reverse, given.offsets, keys)


class NonlinearScan(Scan):
    formula: str
    """Of the extension, for the gradient."""

    def __init__(self, name: str, operator: Operator) -> None:
        super().__init__(name, operator)
        self.backward = Backward(name, self.formula, self._steps, _SIGNS.get(operator, 0.0))

    @abstractmethod
    def gradient_by_steps(self, sequences: Sequences, x: Array, incoming: Array) -> Array:
        """Of the inclusive scan, for second derivatives. Both arrays have one wide dtype."""

    @abstractmethod
    def tangent(self, sequences: Sequences, x: Array, of_x: Array) -> Array:
        """Of the inclusive scan. Both arrays have one wide dtype."""

    def _steps(self, adapter: Differentiator, given: BackwardArguments) -> Array:
        sequences, incoming = _sequences_of(adapter, given), given.gradient
        if given.exclusive:  # its results are the inclusive ones, one place later
            incoming = sequences.backward.previous(incoming, 0)
        return self.gradient_by_steps(sequences, given.x, incoming)

    def gradients(
        self, adapter: Differentiator, record: Record[ScanArguments], *incoming: Array
    ) -> Gradients:
        return {"x": self.backward.of_call(adapter, record.given, incoming[0])}

    def tangents(
        self, adapter: Differentiator, record: Record[ScanArguments], tangents: Tangents
    ) -> Results:
        given, result = with_one_axis(adapter, record.given), record.results["result"]
        sequences, (x, _) = _sequences_of(adapter, given), widened(adapter, given.x, result)
        tangent = self.tangent(sequences, *widened(adapter, x, tangents["x"].reshape(x.shape)))
        if given.exclusive:
            tangent = sequences.previous(tangent, 0)
        return (adapter.cast(tangent, adapter.dtype_of(result, "result")),)


def slopes_times(
    adapter: Differentiator, backward: Backward, record: Record[ReductionArguments], of_x: Array
) -> Array:
    """A reduction's tangent. An item reaches one result, so the gradient of ones has all slopes."""
    given, result = record.given, record.results["result"]
    x, _ = widened(adapter, given.x, result)
    ones = adapter.full(result.shape, 1, adapter.dtype_of(x, "x"), x)
    terms = backward.of_call(adapter, given._replace(x=x), ones).conj() * of_x
    dtype, offsets = adapter.dtype_of(result, "result"), getattr(given, "offsets", None)
    return SUM.call(
        adapter, ReductionArguments(terms, given.axis, dtype, None, offsets, given.span)
    )


class NonlinearReduction(Reduction):
    formula: str
    """Of the extension, for the gradient."""

    def __init__(self, name: str, operator: Operator) -> None:
        super().__init__(name, operator)
        self.backward = Backward(name, self.formula, self._steps, _SIGNS.get(operator, 0.0))

    @abstractmethod
    def gradient_by_steps(self, sequences: Sequences, x: Array, incoming: Array) -> Array:
        """For second derivatives. Both arrays have one wide dtype."""

    def _steps(self, adapter: Differentiator, given: BackwardArguments) -> Array:
        return self.gradient_by_steps(_sequences_of(adapter, given), given.x, given.gradient)

    def run_and_keep(
        self, adapter: Adapter, given: ReductionArguments
    ) -> tuple[Array, Array] | None:
        (result,), types = self.outlines(adapter, given), types_of(adapter, self.operator, given)
        return self.backward.reduce_and_keep(adapter, given, result, types[1])

    def gradients(
        self, adapter: Differentiator, record: Record[ReductionArguments], *incoming: Array
    ) -> Gradients:
        summaries = record.results.get("summaries")
        return {"x": self.backward.of_call(adapter, record.given, incoming[0], summaries)}

    def tangents(
        self, adapter: Differentiator, record: Record[ReductionArguments], tangents: Tangents
    ) -> Results:
        return (slopes_times(adapter, self.backward, record, tangents["x"]),)
