"""A stable sort of positions by their bins."""

import math
from typing import Any, NamedTuple

from warpfold import _core, _dtypes
from warpfold._adapters import Adapter, Array, adapter_of
from warpfold._arguments import companion
from warpfold._core import DType
from warpfold._operation import Extent, Operation, Outline
from warpfold._short_cuts import with_short_cuts


def sort_into(adapter: Adapter, index: Array, items: Array, out: Array, offsets: Array) -> None:
    """Sorts `items` of up to 4 bytes, or with None their positions."""
    index, items = adapter.dense(index), None if items is None else adapter.dense(items)
    _core.bucket(
        adapter.queue(index),
        adapter.export(index),
        adapter.dtype_of(index, "index"),
        adapter.export_if_given(items),
        adapter.export_result(out),
        adapter.dtype_of(out, "order"),
        (adapter.export_result(offsets), adapter.dtype_of(offsets, "offsets")),
    )


class BucketArguments(NamedTuple):
    index: Array
    bins: Extent


class Bucket(Operation[BucketArguments]):
    arguments = BucketArguments
    result_names = ("order", "offsets")
    shared = ("index",)

    def outlines(self, adapter: Adapter, given: BucketArguments) -> tuple[Outline, Outline]:
        is_long = adapter.dtype_of(given.index, "index") in (_dtypes.INT64, DType.uint64)
        dtype = _dtypes.INT64 if is_long else _dtypes.INT32
        return Outline(given.index.shape, dtype), Outline((given.bins + 1,), dtype)

    def run(self, adapter: Adapter, given: BucketArguments, out: Array) -> tuple[Array, Array]:
        order, offsets = self.allocate(adapter, given)
        sort_into(adapter, given.index, None, order, offsets)
        return adapter.finish(order), adapter.finish(offsets)

    def common_values(self, adapter: Adapter, x: Array) -> dict[str, list[Any]]:
        index = adapter.empty((math.prod(x.shape),), _dtypes.INT64, x)
        return {"index": [index], "bins": [x.shape[-1]]}


BUCKET = Bucket("bucket")


def read_integers(adapter: Adapter, given: Any, name: str, x: Array) -> Array:
    array = companion(adapter, given, name, _dtypes.INT64, x)
    if (dtype := adapter.dtype_of(array, name)) not in _dtypes.INTEGERS:
        raise TypeError(f"{name} has dtype {dtype.name}, and must have integers")
    if array.ndim != 1:
        raise ValueError(f"{name} has shape {tuple(array.shape)}, and must be 1-D")
    return array


def read_bins(adapter: Adapter, bins: Any) -> Any:
    """A tracer's symbol stays one."""
    if not adapter.is_size(bins):
        if isinstance(bins, bool) or not hasattr(bins, "__index__"):
            raise TypeError(f"bins must be an integer, not {type(bins).__name__}")
        bins = bins.__index__()
    if not (adapter.holds(bins >= 0) and adapter.holds(bins <= 1 << 31)):
        raise ValueError(f"bins is {bins}, and must be from 0 to 2^31")
    return bins


@with_short_cuts
def bucket(index: Array, bins: int) -> tuple[Array, Array]:
    """Sorts positions by their index, and keeps those of equal index in order.

    Bin k has the positions `order[offsets[k]:offsets[k + 1]]`. The reductions take both, so one
    sort serves many calls.

    Args:
        index: A 1-D array of integers from 0 to `bins - 1`.
        bins: How many there are, up to 2^31.

    Returns:
        `order` and `offsets`. They are int64 if the index has 64 bits, and otherwise int32.

    >>> wf.bucket([2, 0, 2, 0], 3)
    (array([1, 3, 0, 2]), array([0, 2, 2, 4]))
    """
    adapter = adapter_of(index)
    index = read_integers(adapter, index, "index", index)
    order, offsets = BUCKET.call(adapter, BucketArguments(index, read_bins(adapter, bins)))
    return order, offsets
