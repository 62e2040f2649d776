"""The sequences that a call ran along, with the moves that derivative rules are made of."""

from dataclasses import dataclass, replace
from typing import Any

from warpfold import _dtypes
from warpfold._adapters import Array, Differentiator, Shape
from warpfold._ops._reductions import Reduction, ReductionArguments
from warpfold._ops._scans import Scan, ScanArguments
from warpfold._ops.cumsum import CUMSUM


@dataclass(frozen=True)
class Sequences:
    """The lines of an array, or their segments. First and previous are in the call's direction."""

    adapter: Differentiator
    shape: Shape
    axis: int
    reverse: bool = False
    offsets: Array = None
    keys: Array = None
    bins: Array = None
    """The bin of each item. Only `spread` takes it into account."""

    @property
    def backward(self) -> "Sequences":
        return replace(self, reverse=not self.reverse)

    @property
    def length(self) -> int:
        return self.shape[self.axis]

    def by_offsets(self) -> "Sequences":
        """For the operations that take no keys. There is a segment for each item, most empty."""
        if self.keys is None:
            return self
        is_first = replace(self, reverse=False).is_first(self.keys)
        numbers = CUMSUM.call(self.adapter, ScanArguments(is_first, 0))
        offsets = self.adapter.count_up_to(numbers, self.adapter.arange(self.length + 1, numbers))
        return replace(self, offsets=offsets, keys=None)

    def scan(self, scan: Scan, x: Array, exclusive: bool = False) -> Array:
        given = ScanArguments(
            x, self.axis, exclusive, self.reverse, offsets=self.offsets, keys=self.keys
        )
        return scan.call(self.adapter, given)

    def reduce(self, reduction: Reduction, x: Array) -> Array:
        return reduction.call(self.adapter, ReductionArguments(x, self.axis, offsets=self.offsets))

    def positions(self, like: Array) -> Array:
        """Each item's index on the axis, once broadcast."""
        return self.along(self.adapter.arange(self.length, like))

    def spread(self, each: Array) -> Array:
        """Gives each item its sequence's item of `each`, once broadcast."""
        if self.bins is not None:
            inside = self.bins.clip(0, each.shape[self.axis] - 1)
            taken = self.adapter.take(each, inside, self.axis)
            return self.adapter.where(self.along(inside == self.bins), taken, 0)
        if self.offsets is None:
            return each
        return self.adapter.take(each, self._segment_numbers(), self.axis)

    def previous(self, x: Array, at_first: Any) -> Array:
        return self.adapter.where(self.is_first(x), at_first, self._rolled(x, self.axis))

    def first(self, x: Array, if_empty: float) -> Array:
        """The first item of each sequence."""
        adapter, length = self.adapter, self.length
        if adapter.surely(length == 0):
            return adapter.convert(if_empty, adapter.dtype_of(x, "x"), x)
        if self.offsets is None:
            at = adapter.arange(1, x) + (length - 1 if self.reverse else 0)
            return adapter.take(x, at, self.axis)
        offsets = adapter.cast(self.offsets, _dtypes.INT64)
        begins, ends = offsets[:-1], offsets[1:]
        places = (ends - 1 if self.reverse else begins).clip(0, length - 1)
        return adapter.where(
            self.along(begins == ends), if_empty, adapter.take(x, places, self.axis)
        )

    def along(self, vector: Array) -> Array:
        """Lays a 1-D array along the axis."""
        rank = len(self.shape)
        return vector.reshape([vector.shape[0] if axis == self.axis else 1 for axis in range(rank)])

    def _rolled(self, x: Array, axis: int) -> Array:
        return self.adapter.roll(x, -1 if self.reverse else 1, axis)

    def is_first(self, like: Array) -> Array:
        is_first = self.positions(like) == (self.length - 1 if self.reverse else 0)
        keys = self.keys if self.offsets is None else self._segment_numbers()
        if keys is None:
            return is_first
        return is_first | self.along(keys != self._rolled(keys, 0))

    def _segment_numbers(self) -> Array:
        inner = self.adapter.cast(self.offsets[1:-1], _dtypes.INT64)
        return self.adapter.count_up_to(inner, self.adapter.arange(self.length, inner))
