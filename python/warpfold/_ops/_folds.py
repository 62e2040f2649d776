"""What the scans and reductions share: their dtypes, and the call of the extension."""

from functools import cache
from typing import Any

from warpfold import _core, _dtypes
from warpfold._adapters import Adapter, Array
from warpfold._arguments import MAX_RANK, around, axis_index, deliver, per_sequence
from warpfold._core import DType, Form, Operator, SegmentsBy
from warpfold._dtypes import Accumulate
from warpfold._ops._spans import joined_shape

INCLUSIVE, EXCLUSIVE, REDUCE = Form.inclusive, Form.exclusive, Form.reduce
_OFFSETS = SegmentsBy.offsets

ARITHMETIC = (Operator.sum, Operator.prod, Operator.logsumexp)
"""These have an identity, and autocast widens them."""

Types = tuple[DType, DType, DType]
"""Of the items, the accumulator and the result."""

Segments = tuple[SegmentsBy, Array]


def resolve_types(
    operator: Operator, item: DType, dtype: DType | None, accumulate: Accumulate | None
) -> Types:
    result = _dtypes.default_result(operator, item) if dtype is None else dtype
    return item, _dtypes.accumulator(operator, item, result, accumulate), result


def backward_types(types: Types) -> Types:
    """For the gradient of a running sum. It has the items' dtype, if a scan can give that."""
    item, accumulator, result = types
    if accumulator is DType.dbldbl or (result in _dtypes.COMPLEX and item not in _dtypes.COMPLEX):
        return result, accumulator, _dtypes.inexact_holder(item, result)
    return result, accumulator, item


_known_types = cache(resolve_types)

# The public functions look here, since torch.compile traces them, and warns of a cache.
_DEFAULT_TYPES = {
    operator: {item: resolve_types(operator, item, None, None) for item in _dtypes.ORDERED}
    for operator in Operator
}


def types_of(adapter: Adapter, operator: Operator, given: Any) -> Types:
    """For an operation's arguments, which have `x`, `dtype` and `accumulate`."""
    return _known_types(operator, adapter.dtype_of(given.x, "x"), given.dtype, given.accumulate)


def read_items(
    adapter: Adapter, operator: Operator, x: Array, dtype: Any, accumulate: Any, out: Array
) -> tuple[Array, Types]:
    x = adapter.adopt(x, "x")
    item = adapter.dtype_of(x, "x")
    if dtype is not None:
        result = adapter.narrowed(adapter.read_dtype(dtype, "dtype"))
    elif (
        item in _dtypes.SHORT_REALS
        and operator in ARITHMETIC
        and out is None
        and adapter.is_autocast(x)
    ):
        result = _dtypes.FLOAT32
    else:
        types = _DEFAULT_TYPES[operator].get(item) or resolve_types(operator, item, None, None)
        result = adapter.narrowed(types[2])
        if accumulate is None and result is types[2]:
            return x, types
    if accumulate is not None and not (
        isinstance(accumulate, str) and accumulate == _dtypes.ACCURATE
    ):
        accumulate = adapter.read_dtype(accumulate, "accumulate")
    return x, (item, _dtypes.accumulator(operator, item, result, accumulate), result)


def by_offsets(offsets: Array) -> Segments | None:
    return None if offsets is None else (_OFFSETS, offsets)


def export_segments(
    adapter: Adapter, segments: Segments | None
) -> tuple[SegmentsBy, object, DType] | None:
    if segments is None:
        return None
    by, array = segments
    return by, adapter.export(adapter.dense(array)), adapter.dtype_of(array, by._name_)


def fold(
    adapter: Adapter,
    form: Form,
    operator: Operator,
    types: Types,
    x: Array,
    axis: int,
    reverse: bool,
    segments: Segments | None,
    out: Array,
    expression: str = "",
    initial: Array = None,
    span: int = 1,
    order: Array = None,
) -> Array:
    """A reduction keeps its axis. An `order` is dense and checked, and needs an `out`."""
    item, accumulator, dtype = types
    rank, result = x.ndim, out
    axis = axis if 0 <= axis < rank else axis_index(axis, rank)
    offsets = None if segments is None else segments[1]
    if rank > MAX_RANK:
        options = (1, reverse, segments, None, expression, initial)
        result = fold(adapter, form, operator, types, around(adapter, x, axis), *options)
        shape = per_sequence(x.shape, axis, offsets) if form is REDUCE else x.shape
        return deliver(adapter, result, shape, out)

    if segments is not None and segments[0] is not _OFFSETS:
        x = adapter.dense(x)  # the kernel for flags and keys takes dense arrays only
        result = out if out is not None and adapter.dense(out) is out else None
    if result is None and form is REDUCE:
        shape = per_sequence(joined_shape(x.shape, axis, span), axis, offsets)
        result = adapter.empty(shape, dtype, x)
    elif result is None and span != 1:
        result = adapter.empty(joined_shape(x.shape, axis, span), dtype, x)
    elif result is None:
        result = adapter.empty_like(x, dtype)
    _core.fold(
        form,
        operator,
        item,
        accumulator,
        dtype,
        adapter.export(x),
        adapter.export_result(result),
        axis,
        reverse,
        adapter.queue(x),
        segments and export_segments(adapter, segments),
        expression,
        None if initial is None else adapter.export(initial),
        span,
        None if order is None else (adapter.export(order), adapter.dtype_of(order, "order")),
    )
    if out is None:
        return adapter.finish(result)
    return out if result is out else adapter.store(result, out)
