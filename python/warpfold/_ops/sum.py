"""Sums."""

from collections.abc import Collection

from warpfold._adapters import Array, Differentiator
from warpfold._core import Operator
from warpfold._operation import Gradients, Record, Results, Tangents
from warpfold._ops._reduction_calls import public_reduction
from warpfold._ops._reductions import Reduction, ReductionArguments
from warpfold._ops._spans import along_one_axis
from warpfold._ops._spread import SPREAD, SpreadArguments


class Sum(Reduction):
    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("offsets",)

    @along_one_axis
    def gradients(
        self, adapter: Differentiator, record: Record[ReductionArguments], *incoming: Array
    ) -> Gradients:
        x, axis, _, _, offsets, _ = record.given
        if offsets is None:
            return {"x": adapter.broadcast(adapter.as_gradient_of(x.dtype, incoming[0]), x.shape)}
        gradient = adapter.part_for(x.dtype, incoming[0])
        given = SpreadArguments(gradient, axis, x.shape[axis], x.dtype, offsets)
        return {"x": SPREAD.call(adapter, given)}

    def tangents(
        self, adapter: Differentiator, record: Record[ReductionArguments], tangents: Tangents
    ) -> Results:
        return self.results(adapter, record.given._replace(x=tangents["x"]))


SUM = Sum("sum", Operator.sum)

sum = public_reduction(
    SUM,
    """Sums. Bool and small integers are summed in 64 bits, as NumPy does.

    >>> wf.sum([[1, 2], [3, 4]], axis=1)
    array([3, 7])
    >>> wf.sum([1, 2, 3, 4], offsets=[0, 3, 3, 4])
    array([6, 0, 4])
    """,
)
