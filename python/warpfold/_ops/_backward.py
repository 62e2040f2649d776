"""The backward calls of the scans and reductions whose gradient depends on their input."""

import math
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from warpfold import _core, _dtypes
from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._arguments import MAX_RANK, around, axis_index
from warpfold._core import DType
from warpfold._operation import Operation, Outline, Results
from warpfold._ops._spans import joined_shape


def launch_backward(
    adapter: Adapter,
    formula: str,
    arrays: dict[str, Array],
    accumulator: DType,
    axis: int,
    scalar: float = 0.0,
    span: int = 1,
    reverse: bool = False,
    exclusive: bool = False,
) -> None:
    """The arrays have the names that the formula declares, and may be None."""
    queue = adapter.queue(arrays["gradient"])
    if arrays.get("offsets") is not None:
        arrays["offsets"] = adapter.dense(arrays["offsets"])
    adapter.export_operands(arrays)
    _core.backward(formula, queue, arrays, accumulator, scalar, axis, span, reverse, exclusive)


class BackwardArguments(NamedTuple):
    """Those of the forward call, and the gradient of its result with the rank of `x`."""

    x: Array
    gradient: Array
    axis: int
    in_double: bool = False
    """Whether the forward call asked for an accumulator that is wider than float32."""
    offsets: Array | None = None
    flags: Array | None = None
    keys: Array | None = None
    exclusive: bool = False
    reverse: bool = False
    correction: float = 0.0
    span: int = 1
    summaries: Array | None = None
    """From `Backward.reduce_and_keep`. Without them the call reduces `x` itself."""


def widened(adapter: Adapter, x: Array, other: Array) -> tuple[Array, Array]:
    """Both in one dtype, of 32-bit parts or more."""
    wide = _dtypes.inexact_holder(adapter.dtype_of(x, "x"), adapter.dtype_of(other, "gradient"))
    return adapter.cast(x, wide), adapter.cast(other, wide)


def _lie_crosswise(adapter: Adapter, out: Array, gradient: Array, axis: int) -> bool:
    """Whether each has its neighbours in memory along another axis, and neither along `axis`.

    A scan's threads could then follow only one of them.
    """
    strides = adapter.strides_on_gpu(out), adapter.strides_on_gpu(gradient)
    own, other = (
        min(
            [(step, at) for at, step in enumerate(each) if step and out.shape[at] > 1], default=None
        )
        for each in strides
    )
    if own is None or other is None or axis_index(axis, out.ndim) in (own[1], other[1]):
        return False
    return strides[1][own[1]] >= 8 * other[0]


class Backward(Operation[BackwardArguments]):
    """Gives the gradient of `x`, which lies in memory as `x` does."""

    arguments = BackwardArguments
    shared = ("offsets", "flags", "keys")

    def __init__(
        self,
        forward: str,
        formula: str,
        steps: Callable[[Differentiator, BackwardArguments], Array],
        sign: float = 0.0,
    ) -> None:
        """Second derivatives come from `steps`, which get a span of 1 and widened arrays.

        `sign` is 1 for a maximum, and -1 for a minimum.
        """
        super().__init__(f"{forward}_backward")
        self._formula, self._steps, self._sign = formula, steps, sign
        self._is_scan = formula.startswith("running")

    def outlines(self, adapter: Adapter, given: BackwardArguments) -> tuple[Outline]:
        return (Outline(given.x.shape, adapter.dtype_of(given.x, "x")),)

    def allocate(self, adapter: Adapter, given: BackwardArguments) -> list[Array]:
        return [adapter.empty_in_order_of(given.x)]

    def run(self, adapter: Adapter, given: BackwardArguments, out: Array) -> Array:
        x, gradient, axis, in_double, offsets, flags, keys, exclusive, reverse = given[:9]
        scalar, span = given.correction, given.span
        other = _dtypes.FLOAT64 if in_double else adapter.dtype_of(gradient, "gradient")
        accumulator = _dtypes.inexact_holder(adapter.dtype_of(x, "x"), other)
        (out,) = self.allocate(adapter, given)
        may_be_in_place = self._is_scan and not exclusive and gradient.dtype == x.dtype
        if may_be_in_place and span == 1 and _lie_crosswise(adapter, out, gradient, axis):
            gradient = adapter.store(gradient.detach(), out)
        arrays = {"x": x, "out": out, "gradient": gradient, "summaries": given.summaries}
        arrays |= {"offsets": offsets, "flags": flags, "keys": keys}
        options = (self._sign or scalar, span, reverse, exclusive)
        launch_backward(adapter, self._formula, arrays, accumulator, axis, *options)
        return adapter.finish(out)

    def common_values(self, adapter: Adapter, x: Array) -> dict[str, list[Any]]:
        shared = adapter.empty((), adapter.dtype_of(x, "x"), x)
        return {} if self._is_scan else {"gradient": [shared]}

    def batched(
        self, adapter: Differentiator, given: BackwardArguments, mapped: Collection[str], size: int
    ) -> Results:
        if given.flags is None and given.keys is None:
            return super().batched(adapter, given, mapped, size)
        return self.one_by_one(adapter, given, mapped, size)  # the steps' scans take one line

    def composed(self, adapter: Differentiator, given: BackwardArguments) -> Results:
        x, gradient = [
            adapter.reshape(each, joined_shape(each.shape, given.axis, given.span))
            for each in widened(adapter, given.x, given.gradient)
        ]
        found = self._steps(adapter, given._replace(x=x, gradient=gradient, span=1))
        return (adapter.cast(found.reshape(given.x.shape), adapter.dtype_of(given.x, "x")),)

    def reduce_and_keep(
        self, adapter: Adapter, forward: Any, result: Outline, accumulator: DType
    ) -> tuple[Array, Array] | None:
        """`run_and_keep` of the forward reduction, which computes in that accumulator."""
        x, span, offsets = forward.x, forward.span, getattr(forward, "offsets", None)
        item, items = adapter.dtype_of(x, "x"), math.prod(x.shape)
        if item not in _dtypes.REALS or x.ndim > MAX_RANK or items == 0:
            return None
        wide, axis = _dtypes.inexact_holder(item, item), axis_index(forward.axis, x.ndim)
        if accumulator is not wide or result.dtype not in (item, wide):
            return None
        # A summary is an index or a struct, and is stored as any dtype of its size.
        pair = DType.complex128 if wide is _dtypes.FLOAT64 else DType.int64
        dtype = DType.int32 if self._sign else pair
        are_many = (
            2.5 * math.prod(result.shape) * _dtypes.BYTES[dtype] > items * _dtypes.BYTES[item]
        )
        if are_many or math.prod(x.shape[axis : axis + span]) >= 2**31:
            return None

        shape = (*result.shape[: axis + 1], *[1] * (span - 1), *result.shape[axis + 1 :])
        out, summaries = (
            adapter.empty(result.shape, result.dtype, x),
            adapter.empty(shape, dtype, x),
        )
        arrays = {"x": x, "summaries": summaries, "out": out if span == 1 else out.reshape(shape)}
        arrays["offsets"] = None if offsets is None else adapter.dense(offsets)
        adapter.export_operands(arrays)
        scalar = self._sign or getattr(forward, "correction", 0.0)
        _core.reduce_and_keep(self._formula, adapter.queue(x), arrays, wide, scalar, axis, span)
        return out, summaries

    def of_call(
        self, adapter: Differentiator, forward: Any, incoming: Array, summaries: Array = None
    ) -> Array:
        """`forward` has the arguments of the forward call, by the same names."""
        x, span = forward.x, forward.span
        shape, axis = x.shape, axis_index(forward.axis, x.ndim)
        incoming = adapter.part_for(adapter.dtype_of(x, "x"), incoming)
        if self._sign:  # the gradient does not change with the items, but for jumps
            x = adapter.constant(x)
        if span != 1:
            kept = (*shape[:axis], *[1] * span, *shape[axis + span :])
            incoming = adapter.reshape(incoming, shape if self._is_scan else kept)
        if len(shape) > MAX_RANK:
            x, incoming, axis = around(adapter, x, axis), around(adapter, incoming, axis), 1
        in_double = getattr(forward, "accumulate", None) in _IN_DOUBLE
        options = {name: getattr(forward, name) for name in _OPTIONS if name in forward._fields}
        options["summaries"] = summaries
        found = self.call(adapter, BackwardArguments(x, incoming, axis, in_double, **options))
        return found.reshape(shape) if len(shape) > MAX_RANK else found


_IN_DOUBLE = (DType.float64, DType.complex128, DType.dbldbl, _dtypes.ACCURATE)
_OPTIONS = BackwardArguments._fields[BackwardArguments._fields.index("offsets") :]
