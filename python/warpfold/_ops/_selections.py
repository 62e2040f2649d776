"""What `select`, `partition` and `unique` share."""

import math
import numbers
from abc import abstractmethod
from collections.abc import Collection
from typing import Any, NamedTuple

from warpfold import _core, _dtypes
from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._arguments import companion
from warpfold._core import DType
from warpfold._operation import Extent, Gradients, Operation, Outline, Record, Results, Tangents
from warpfold._ops._scans import ScanArguments
from warpfold._ops.cumsum import CUMSUM


class MaskArguments(NamedTuple):
    x: Array
    mask: Array
    capacity: Extent
    count_dtype: DType


class Selection(Operation[Any]):
    """Its arguments are those of `MaskArguments`, perhaps with no mask. Its arrays are 1-D."""

    result_names = ("items", "count")

    def outlines(self, adapter: Adapter, given: Any) -> tuple[Outline, Outline]:
        items = Outline((given.capacity,), adapter.dtype_of(given.x, "x"))
        return items, Outline((), given.count_dtype)

    def run(self, adapter: Adapter, given: Any, out: Array) -> Results:
        x = adapter.dense(given.x)
        mask = adapter.dense(_as_mask(adapter, given.mask)) if "mask" in given._fields else None
        items, count = self.allocate(adapter, given)
        _core.select(
            _core.Selection[self.name],
            adapter.dtype_of(x, "x"),
            given.count_dtype,
            adapter.export(x),
            adapter.export_if_given(mask),
            adapter.export_result(items),
            adapter.export_result(count),
            adapter.queue(x),
        )
        return adapter.finish(items), count

    def common_values(self, adapter: Adapter, x: Array) -> dict[str, list[Any]]:
        n = math.prod(x.shape)
        mask = adapter.empty((n,), _dtypes.BOOL, x)
        values = {"x": x.reshape((n,)), "mask": mask, "capacity": n, "count_dtype": _dtypes.INT64}
        return {name: [value] for name, value in values.items()}

    def with_capacity(self, adapter: Adapter, capacity: Any, *arrays: Array) -> Any:
        """The public call. With no capacity, a first call only counts."""
        counter = adapter.narrowed(_dtypes.INT64)
        if capacity is not None:
            given = self.arguments(*arrays, _read_capacity(adapter, capacity), counter)
            items, count = self.call(adapter, given)
            return items, adapter.scalar(count)
        size = None
        if not adapter.is_capturing(arrays[0]):
            size = adapter.wait_for_size(self.call(adapter, self.arguments(*arrays, 0, counter))[1])
        if size is None:
            raise ValueError(
                f"wf.{self.name} cannot wait for its count in a CUDA graph, under vmap or in a "
                "traced function; give it a capacity"
            )
        return self.call(adapter, self.arguments(*arrays, size, counter))[0]

    @abstractmethod
    def places(self, adapter: Differentiator, given: Any) -> Array:
        """For each item of x, its index among the results. Beyond them if it has none."""

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("mask",)

    def gradients(
        self, adapter: Differentiator, record: Record[Any], *incoming: Array
    ) -> Gradients:
        given, of_items = record.given, incoming[0]
        if adapter.surely(given.capacity == 0):
            dtype = adapter.dtype_of(of_items, "the gradient")
            return {"x": adapter.full(given.x.shape, 0, dtype, of_items)}
        places = self.places(adapter, given)
        has_place = places < given.capacity
        taken = adapter.take(of_items, adapter.where(has_place, places, 0), 0)
        return {"x": adapter.where(has_place, taken, 0)}

    def tangents(self, adapter: Differentiator, record: Record[Any], tangents: Tangents) -> Results:
        return self.results(adapter, record.given._replace(x=tangents["x"]))[0], None

    def batched(
        self, adapter: Differentiator, given: Any, mapped: Collection[str], size: int
    ) -> Results:
        return self.one_by_one(adapter, given, mapped, size)


def kept_before(adapter: Differentiator, mask: Array, dtype: DType) -> Array:
    return CUMSUM.call(adapter, ScanArguments(mask, 0, exclusive=True, dtype=dtype))


def _read_capacity(adapter: Adapter, capacity: Any) -> Any:
    if type(capacity) not in (int, bool) and isinstance(capacity, numbers.Integral):
        capacity = int(capacity)
    if not adapter.is_size(capacity):
        raise TypeError(f"capacity must be an integer, not {type(capacity).__name__}")
    if not adapter.holds(capacity >= 0):
        raise ValueError(f"capacity is {capacity}, and must not be negative")
    return capacity


def _as_mask(adapter: Adapter, mask: Array) -> Array:
    if (dtype := adapter.dtype_of(mask, "mask")) is not _dtypes.BOOL:
        raise TypeError(f"mask has dtype {dtype.name}, and must have bool, as `mask != 0` has")
    return mask


def flattened(adapter: Adapter, x: Array) -> Array:
    return x if x.ndim == 1 else adapter.reshape(x, (math.prod(x.shape),))


def items_and_mask(adapter: Adapter, x: Any, mask: Any) -> tuple[Array, Array]:
    x = adapter.adopt(x, "x")
    mask = _as_mask(adapter, companion(adapter, mask, "mask", _dtypes.BOOL, x))
    pairs = zip(mask.shape, x.shape, strict=False)
    if mask.ndim != x.ndim or not all(adapter.holds(own == wanted) for own, wanted in pairs):
        raise ValueError(f"mask has shape {tuple(mask.shape)}, but x has shape {tuple(x.shape)}")
    return flattened(adapter, x), flattened(adapter, mask)
