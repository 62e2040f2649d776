"""What the scans share: their arguments, and NumPy's conventions for them."""

import inspect
from collections.abc import Collection
from typing import Any, NamedTuple, Protocol

from warpfold import _dtypes
from warpfold._adapters import Adapter, Array, Differentiator, adapter_of
from warpfold._arguments import (
    MAX_RANK,
    axis_index,
    axis_or_dim,
    check_output,
    companion,
    read_offsets,
    truth,
)
from warpfold._core import DType, Operator, SegmentsBy
from warpfold._dtypes import Accumulate
from warpfold._operation import Operation, Outline, Results
from warpfold._ops._folds import EXCLUSIVE, INCLUSIVE, by_offsets, fold, read_items, types_of
from warpfold._ops._spans import joined_shape
from warpfold._short_cuts import with_short_cuts

_ARGUMENTS = """
Args:
    x: An array of NumPy, PyTorch, CuPy or JAX, or a list. The result is of the same kind.
    axis: Also spelled `dim`. With None, `x` is flattened first.
    exclusive: Leave each item out of its own result. The first is then the identity.
    reverse: Run from the last item to the first.
    dtype: Of the result.
    accumulate: The dtype to compute in, or "accurate" for one wider than the result.
    offsets: Scan each segment `offsets[i]:offsets[i + 1]` of the axis by itself.
    flags: For a 1-D `x`, start a segment at each item whose flag is not 0.
    keys: For a 1-D `x`, scan each group of equal neighbouring keys by itself.
    out: Where the result goes, with its shape and dtype. It may be `x`.
"""


class ScanArguments(NamedTuple):
    x: Array
    axis: int
    exclusive: bool = False
    reverse: bool = False
    dtype: DType | None = None
    accumulate: Accumulate | None = None
    offsets: Array | None = None
    flags: Array | None = None
    keys: Array | None = None
    span: int = 1


class Scan(Operation[ScanArguments]):
    arguments = ScanArguments
    shared = ("offsets", "flags", "keys")

    def __init__(self, name: str, operator: Operator) -> None:
        super().__init__(name)
        self.operator = operator

    def outlines(self, adapter: Adapter, given: ScanArguments) -> tuple[Outline]:
        shape = joined_shape(given.x.shape, given.axis, given.span)
        return (Outline(shape, types_of(adapter, self.operator, given)[2]),)

    def run(self, adapter: Adapter, given: ScanArguments, out: Array) -> Array:
        x, axis, exclusive, reverse, _, _, offsets, flags, keys, span = given
        segments = None
        if offsets is not None:
            segments = by_offsets(offsets)
        elif flags is not None:
            segments = SegmentsBy.flags, flags
        elif keys is not None:
            segments = SegmentsBy.keys, keys
        form, types = EXCLUSIVE if exclusive else INCLUSIVE, types_of(adapter, self.operator, given)
        return fold(adapter, form, self.operator, types, x, axis, reverse, segments, out, span=span)

    def common_values(self, adapter: Adapter, x: Array) -> dict[str, list[Any]]:
        exclusive = [False, True] if self.operator is Operator.sum else [False]
        return {"exclusive": exclusive, "reverse": [False, True]}

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("x", "offsets", "flags", "keys")

    def batched(
        self, adapter: Differentiator, given: ScanArguments, mapped: Collection[str], size: int
    ) -> Results:
        if given.flags is None and given.keys is None:
            return super().batched(adapter, given, mapped, size)
        return self.one_by_one(adapter, given, mapped, size)  # their kernel takes one line


def scanned_axis(adapter: Adapter, x: Array, axis: Any) -> tuple[Array, int]:
    rank = x.ndim
    if rank == 0 or (axis is None and rank > 1):
        x, rank = adapter.reshape(x, (-1,)), 1
    return x, 0 if axis is None else axis_index(axis, rank)


def scanned_span(adapter: Adapter, x: Array, axis: Any, is_whole: bool) -> tuple[Array, int, int]:
    """An operation's `x`, `axis` and `span`. Segments need one axis, so they may need a copy."""
    if axis is None and is_whole and 1 < x.ndim <= MAX_RANK:
        return x, 0, x.ndim
    return *scanned_axis(adapter, x, axis), 1


def _read_marks(adapter: Adapter, marks: Any, argument: str, default: DType, x: Array) -> Array:
    array = companion(adapter, marks, argument, default, x)
    dtype = adapter.dtype_of(array, argument)
    if dtype is not _dtypes.BOOL and dtype not in _dtypes.INTEGERS:
        raise TypeError(f"{argument} has dtype {dtype.name}, and must have integers or bool")
    if x.ndim != 1 or array.shape != x.shape:
        raise ValueError(
            f"{argument} has shape {tuple(array.shape)} and x has shape {tuple(x.shape)}, but they "
            "must be 1-D and of one length"
        )
    return array


def _read_segments(
    adapter: Adapter, x: Array, axis: int, offsets: Any, flags: Any, keys: Any
) -> tuple[Array, Array, Array]:
    if (offsets is None) + (flags is None) + (keys is None) < 2:
        raise TypeError("only one of offsets, flags and keys can be given")
    if offsets is not None:
        return read_offsets(adapter, offsets, x, x.shape[axis]), None, None
    if flags is not None:
        return None, _read_marks(adapter, flags, "flags", _dtypes.BOOL, x), None
    return None, None, _read_marks(adapter, keys, "keys", _dtypes.INT64, x)


def read_and_scan(
    scan: Scan,
    adapter: Adapter,
    x: Array,
    axis: Any,
    exclusive: bool,
    reverse: bool,
    dtype: Any,
    accumulate: Any,
    offsets: Any,
    flags: Any,
    keys: Any,
    out: Array,
) -> Array:
    x, (_, accumulator, result) = read_items(adapter, scan.operator, x, dtype, accumulate, out)
    is_whole = offsets is None and flags is None and keys is None
    x, axis, span = scanned_span(adapter, x, axis, is_whole)
    if not is_whole:
        offsets, flags, keys = _read_segments(adapter, x, axis, offsets, flags, keys)
    if out is not None:
        check_output(adapter, out, joined_shape(x.shape, axis, span), result, x)
    given = ScanArguments(
        x, axis, exclusive, reverse, result, accumulator, offsets, flags, keys, span
    )
    return scan.call(adapter, given, out)


def read_and_locate(
    scan: Scan, x: Array, axis: Any, reverse: Any, offsets: Any, out: Array
) -> Array:
    """For the scans that give indices, which have fewer options."""
    reverse = truth(reverse, "reverse")
    return read_and_scan(
        scan, adapter_of(x), x, axis, False, reverse, None, None, offsets, None, None, out
    )


class PublicScan(Protocol):
    def __call__(
        self,
        x: Array,
        axis: int | None = None,
        *,
        exclusive: bool = False,
        reverse: bool = False,
        dtype: Any = None,
        accumulate: Any = None,
        offsets: Array = None,
        flags: Array = None,
        keys: Array = None,
        out: Array = None,
        dim: int | None = None,
    ) -> Array: ...


def public_scan(scan: Scan, summary: str) -> PublicScan:
    def call(
        x: Array,
        axis: int | None = None,
        *,
        exclusive: bool = False,
        reverse: bool = False,
        dtype: Any = None,
        accumulate: Any = None,
        offsets: Array = None,
        flags: Array = None,
        keys: Array = None,
        out: Array = None,
        dim: int | None = None,
    ) -> Array:
        axis = axis if dim is None else axis_or_dim(axis, dim)
        exclusive = exclusive is not False and truth(exclusive, "exclusive")
        reverse = reverse is not False and truth(reverse, "reverse")
        adapter = adapter_of(x)
        return read_and_scan(
            scan, adapter, x, axis, exclusive, reverse, dtype, accumulate, offsets, flags, keys, out
        )

    call.__name__ = call.__qualname__ = scan.name
    call.__module__ = "warpfold"
    call.__doc__ = f"{inspect.cleandoc(summary)}\n{_ARGUMENTS}"
    return with_short_cuts(call)
