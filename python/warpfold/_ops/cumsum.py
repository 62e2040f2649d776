"""Running sums."""

from collections.abc import Collection

from warpfold._adapters import Array, Differentiator
from warpfold._core import Operator
from warpfold._operation import Gradients, Record, Results, Tangents
from warpfold._ops._folds import backward_types, resolve_types
from warpfold._ops._scans import Scan, ScanArguments, public_scan
from warpfold._ops._spans import along_one_axis


class Cumsum(Scan):
    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("offsets", "flags", "keys")

    @along_one_axis
    def gradients(
        self, adapter: Differentiator, record: Record[ScanArguments], *incoming: Array
    ) -> Gradients:
        """The same scan in the other direction, with the same accumulator."""
        x, axis, exclusive, reverse, dtype, accumulate, offsets, flags, keys, _ = record.given
        types = resolve_types(self.operator, x.dtype, dtype, accumulate)
        _, accumulator, written = backward_types(types)
        backward = ScanArguments(
            incoming[0], axis, exclusive, not reverse, written, accumulator, offsets, flags, keys
        )
        return {"x": adapter.as_gradient_of(x.dtype, self.call(adapter, backward))}

    def tangents(
        self, adapter: Differentiator, record: Record[ScanArguments], tangents: Tangents
    ) -> Results:
        return self.results(adapter, record.given._replace(x=tangents["x"]))


CUMSUM = Cumsum("cumsum", Operator.sum)

cumsum = public_scan(
    CUMSUM,
    """Running sums. Bool and small integers are summed in 64 bits, as NumPy does.

    >>> wf.cumsum([1, 2, 3, 4])
    array([ 1,  3,  6, 10])
    >>> wf.cumsum([1, 2, 3, 4], exclusive=True, offsets=[0, 2, 4])
    array([0, 1, 0, 3])
    """,
)
