"""Reads the arguments of a public call on a chunk or a shard."""

from typing import Any, NamedTuple

from warpfold import _dtypes
from warpfold._adapters import Array, adapter_of
from warpfold._arguments import axis_index, device_of, truth, with_extent
from warpfold._core import DType, Form, Operator
from warpfold._ops._folds import read_items
from warpfold._ops._reductions import reduced_axes, reduced_shape
from warpfold._ops._scans import scanned_axis
from warpfold._ops._spans import joined
from warpfold._ops.linear_recurrence import read_initial, read_steps
from warpfold._sharding.shard import Shard, recurrence_shard

Signature = dict[str, object]
"""What the calls on all the shards must have in common, under the names that messages use."""


class Request(NamedTuple):
    """A public call on a shard, with its arguments read and checked."""

    shard: Shard
    signature: Signature
    shape: tuple[int, ...]
    final_shape: tuple[int, ...] | None = None
    initial: Array = None

    def deliver(self, result: Array, final: Array) -> Any:
        if tuple(result.shape) != self.shape:
            result = result.reshape(self.shape)
        if self.final_shape is not None:
            return result, final.reshape(self.final_shape)
        return result if self.shape else self.shard.adapter.scalar(result)


def _signature(call: str, shard: Shard, x: Array, axis: int, **others: object) -> Signature:
    extents = ["*" if each == axis else str(extent) for each, extent in enumerate(x.shape)]
    is_accurate = shard.accumulator is DType.dbldbl
    return {
        "the call": call,
        "the dtype of the items": shard.item.name,
        "the shape, where * is the axis": f"({', '.join(extents)})",
        "dtype": shard.result.name,
        "accumulate": _dtypes.ACCURATE if is_accurate else shard.accumulator.name,
        **others,
    }


def read_cumsum(
    x: Array, axis: Any, exclusive: Any, reverse: Any, dtype: Any, accumulate: Any
) -> Request:
    exclusive, reverse = truth(exclusive, "exclusive"), truth(reverse, "reverse")
    adapter = adapter_of(x)
    x, types = read_items(adapter, Operator.sum, x, dtype, accumulate, None)
    x, axis = scanned_axis(adapter, x, axis)
    shard = Shard(adapter, Form.exclusive if exclusive else Form.inclusive, types, x, axis, reverse)
    signature = _signature("cumsum", shard, x, axis, exclusive=exclusive, reverse=reverse)
    return Request(shard, signature, tuple(x.shape))


def read_sum(x: Array, axis: Any, keepdims: bool, dtype: Any, accumulate: Any) -> Request:
    adapter = adapter_of(x)
    x, types = read_items(adapter, Operator.sum, x, dtype, accumulate, None)
    axes = reduced_axes(axis, x.ndim, True)
    if x.ndim != 0 and not axes:
        raise ValueError("axis is empty, and must name the axis that x is a part of")
    lines, along = joined(adapter, x, axes)
    shape = reduced_shape(x.shape, axes, keepdims)
    shard = Shard(adapter, Form.reduce, types, lines, along, False)
    if axis is None or x.ndim == 0:  # flattened, and so of any shape
        signature = _signature("sum", shard, lines, along, keepdims=keepdims, axes=[along])
    else:
        signature = _signature("sum", shard, x, axes[0], keepdims=keepdims, axes=axes)
    signature["the shape of the result"] = str(shape)
    return Request(shard, signature, shape)


def read_recurrence(
    a: Any, b: Any, axis: Any, initial: Any, reverse: Any, return_final: Any
) -> Request:
    reverse, return_final = truth(reverse, "reverse"), truth(return_final, "return_final")
    adapter, a, b = read_steps(a, b)
    axis = axis_index(axis, b.ndim)
    shard = recurrence_shard(adapter, a, b, axis, reverse)
    final_shape = with_extent(b.shape, axis, None)
    if initial is not None:
        initial = read_initial(adapter, initial, shard.accumulator, b, final_shape)
        if device_of(initial) != device_of(b):
            raise ValueError(f"initial is on {device_of(initial)}, but b is on {device_of(b)}")
        initial = adapter.reshape(initial, shard.line_shape)
    signature = {
        "the call": "",
        "the dtype of a": adapter.dtype_of(a, "a").name,
        **_signature("linear_recurrence", shard, b, axis, reverse=reverse),
        "whether initial is given": initial is not None,
    }
    return Request(shard, signature, tuple(b.shape), final_shape if return_final else None, initial)


def first_difference(signature: Signature, others: Signature) -> tuple[str, object, object] | None:
    """Its name and its two values. The call comes first, since it settles what else there is."""
    for name, value in signature.items():
        if others[name] != value:
            return name, value, others[name]
    return None
