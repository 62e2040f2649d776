"""The scans and reductions as operators. A reduction keeps its axis."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from warpfold import _direct, _dtypes
from warpfold._arguments import axis_index, with_extent
from warpfold._kinds.torch_kind import DTYPES, KIND
from warpfold._torch.fold_gradients import GRADIENTS
from warpfold._torch.library import ops, register
from warpfold._torch.lines import Lines

SCAN_OF = {
    "sum": "cumsum",
    "prod": "cumprod",
    "min": "cummin",
    "max": "cummax",
    "logsumexp": "logcumsumexp",
    "argmin": "cumargmin",
    "argmax": "cumargmax",
}

_TYPES = "ScalarType? dtype=None, str? accumulate=None"
_SCAN = (
    f"(Tensor x, int axis, bool exclusive=False, bool reverse=False, {_TYPES}, "
    "Tensor? offsets=None, Tensor? flags=None, Tensor? keys=None) -> Tensor"
)
_REDUCE = f"(Tensor x, int axis, {_TYPES}, Tensor? offsets=None) -> Tensor"
_EXPRESSION = (
    "(Tensor x, str op, str form, int axis, bool reverse, ScalarType dtype, str accumulator, "
    "Tensor? offsets, Tensor? initial) -> Tensor"
)


def _result(operation: str, x: Tensor, dtype: torch.dtype | None) -> str:
    if dtype is None:
        return _dtypes.default_result(operation, KIND.dtype_of(x, "x"))
    return KIND.name_dtype(dtype, "dtype")


def arithmetic_of(
    operation: str, x: Tensor, dtype: torch.dtype | None, accumulate: str | None
) -> _direct.Arithmetic:
    item, result = KIND.dtype_of(x, "x"), _result(operation, x, dtype)
    accumulator = _dtypes.accumulator(operation, item, result, None)
    if accumulate == "dbldbl" and result == "float64":
        accumulate = _dtypes.ACCURATE
    if accumulate not in (None, accumulator):
        accumulator = _dtypes.accumulator(operation, item, result, accumulate)
    return operation, item, accumulator, result


def _segments(**cuts: Tensor | None) -> _direct.Segments | None:
    return next(((name, cut) for name, cut in cuts.items() if cut is not None), None)


def _reduced_shape(x: Tensor, axis: int, offsets: Tensor | None) -> tuple[int, ...]:
    return with_extent(
        x.shape, axis_index(axis, x.ndim), 1 if offsets is None else offsets.shape[0] - 1
    )


def _scan(
    operation: str,
    x: Tensor,
    axis: int,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: torch.dtype | None = None,
    accumulate: str | None = None,
    offsets: Tensor | None = None,
    flags: Tensor | None = None,
    keys: Tensor | None = None,
) -> Any:
    form = "exclusive" if exclusive else "inclusive"
    arithmetic = arithmetic_of(operation, x, dtype, accumulate)
    segments = _segments(offsets=offsets, flags=flags, keys=keys)
    return _direct.fold(KIND, form, arithmetic, x, axis_index(axis, x.ndim), reverse, segments)


def _fake_scan(
    operation: str,
    x: Tensor,
    axis: int,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: torch.dtype | None = None,
    *others: object,
) -> Tensor:
    return x.new_empty(x.shape, dtype=DTYPES[_result(operation, x, dtype)])


def _reduce(
    operation: str,
    x: Tensor,
    axis: int,
    dtype: torch.dtype | None = None,
    accumulate: str | None = None,
    offsets: Tensor | None = None,
) -> Any:
    arithmetic, segments = (
        arithmetic_of(operation, x, dtype, accumulate),
        _segments(offsets=offsets),
    )
    return _direct.fold(KIND, "reduce", arithmetic, x, axis_index(axis, x.ndim), False, segments)


def _fake_reduce(
    operation: str,
    x: Tensor,
    axis: int,
    dtype: torch.dtype | None = None,
    accumulate: str | None = None,
    offsets: Tensor | None = None,
) -> Tensor:
    return x.new_empty(_reduced_shape(x, axis, offsets), dtype=DTYPES[_result(operation, x, dtype)])


def _save(name: str, ctx: Any, x: Tensor, axis: int, *cuts: Tensor | None) -> None:
    ctx.axis, ctx.shape, ctx.dtype = axis_index(axis, x.ndim), x.shape, x.dtype
    ctx.save_for_backward(x if name in GRADIENTS else None, *cuts)


def _save_scan(name: str, ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, axis, ctx.exclusive, ctx.reverse, _, ctx.accumulate, *cuts = inputs
    _save(name, ctx, x, axis, *cuts)


def _save_reduce(name: str, ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, axis, _, _, offsets = inputs
    _save(name, ctx, x, axis, offsets)


def _widened(x: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
    wide = torch.promote_types(torch.promote_types(x.dtype, gradient.dtype), torch.float32)
    return x.to(wide), gradient.to(wide)


def for_input(ctx: Any, gradient: Tensor) -> Tensor:
    return (gradient if ctx.dtype.is_complex else gradient.real).to(ctx.dtype)


def _scan_backward(name: str, ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    x, offsets, flags, keys = ctx.saved_tensors
    if name == "cumsum":
        options = (ctx.exclusive, not ctx.reverse, None, ctx.accumulate, offsets, flags, keys)
        gradient = ops.cumsum(gradient, ctx.axis, *options)
    else:
        lines = Lines(
            ctx.axis, ctx.reverse, offsets, keys if flags is None else ops.cumsum(flags != 0, 0)
        )
        x, gradient = _widened(x, gradient)
        if ctx.exclusive:  # its results are the inclusive ones, one place later
            gradient = lines.backward.previous(gradient, 0)
        gradient = GRADIENTS[name](lines, x, gradient)
    return for_input(ctx, gradient), *[None] * 8


def _reduce_backward(name: str, ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    x, offsets = ctx.saved_tensors
    lines = Lines(ctx.axis, offsets=offsets)
    if name == "sum":
        spread = lines.spread(for_input(ctx, gradient), gradient.new_empty(()).expand(ctx.shape))
        return spread.expand(ctx.shape), *[None] * 4
    return for_input(ctx, GRADIENTS[name](lines, *_widened(x, gradient))), *[None] * 4


def _by_expression(
    x: Tensor,
    op: str,
    form: str,
    axis: int,
    reverse: bool,
    dtype: torch.dtype,
    accumulator: str,
    offsets: Tensor | None,
    initial: Tensor | None,
) -> Any:
    arithmetic, segments = (
        arithmetic_of("expression", x, dtype, accumulator),
        _segments(offsets=offsets),
    )
    return _direct.fold(KIND, form, arithmetic, x, axis, reverse, segments, op, initial)


def _fake_expression(x: Tensor, op: str, form: str, axis: int, *others: Any) -> Tensor:
    _, dtype, _, offsets, _ = others
    return x.new_empty(
        _reduced_shape(x, axis, offsets) if form == "reduce" else x.shape, dtype=dtype
    )


for _name, _scan_name in SCAN_OF.items():
    register(
        _scan_name,
        _SCAN,
        partial(_scan, _name),
        partial(_fake_scan, _name),
        partial(_save_scan, _scan_name),
        partial(_scan_backward, _scan_name),
    )
    register(
        _name,
        _REDUCE,
        partial(_reduce, _name),
        partial(_fake_reduce, _name),
        partial(_save_reduce, _name),
        partial(_reduce_backward, _name),
    )
register("fold_by_expression", _EXPRESSION, _by_expression, _fake_expression)
