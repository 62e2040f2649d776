"""The first of each run of equal neighbours."""

from collections.abc import Collection
from typing import Any, NamedTuple

from warpfold._adapters import Array, Differentiator, adapter_of
from warpfold._core import DType
from warpfold._operation import Extent, Record, Results, Tangents
from warpfold._ops._selections import MaskArguments, Selection, flattened
from warpfold._ops.select import SELECT
from warpfold._short_cuts import with_short_cuts


class Arguments(NamedTuple):
    x: Array
    capacity: Extent
    count_dtype: DType


def _by_mask(adapter: Differentiator, given: Arguments) -> MaskArguments:
    x, capacity, count_dtype = given
    mask = (x != adapter.roll(x, 1, 0)) | (adapter.arange(x.shape[0], x) == 0)
    return MaskArguments(x, mask, capacity, count_dtype)


class Unique(Selection):
    arguments = Arguments

    def places(self, adapter: Differentiator, given: Arguments) -> Array:
        return SELECT.places(adapter, _by_mask(adapter, given))

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("x",)

    def tangents(self, adapter: Differentiator, record: Record[Any], tangents: Tangents) -> Results:
        given = _by_mask(adapter, record.given)._replace(x=tangents["x"])
        return SELECT.results(adapter, given)[0], None


UNIQUE = Unique("unique")


@with_short_cuts
def unique(x: Array, *, capacity: int | None = None) -> Any:
    """Drops each item that equals the one before it in C order, as `torch.unique_consecutive` does.

    It does not sort. No NaN equals another. The arguments are those of `select`.

    >>> wf.unique([1, 1, 2, 2, 2, 1])
    array([1, 2, 1])
    """
    adapter = adapter_of(x)
    return UNIQUE.with_capacity(adapter, capacity, flattened(adapter, adapter.adopt(x, "x")))
