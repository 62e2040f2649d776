"""Norms and softmaxes. A row's bits never depend on the batch around it."""

import math
import numbers
from typing import Any

import numpy as np

from warpfold import _dtypes
from warpfold._arguments import MAX_RANK, axis_index, axis_or_dim, check_output, companion, deliver
from warpfold._kinds import Array, Kind, kind_of


def _real_dtype(kind: Kind, x: Array, argument: str) -> str:
    dtype = kind.dtype_of(x, argument)
    if dtype in _dtypes.COMPLEX:
        raise TypeError(f"{argument} has dtype {dtype}, and must be real")
    return dtype if dtype in _dtypes.REALS else kind.narrowed("float64")


def _read_rows(x: Array, is_autocast: bool) -> tuple[Kind, Array, str]:
    kind = kind_of(x)
    x = kind.adopt(x, "x")
    item = kind.dtype_of(x, "x")
    if x.ndim == 0:
        raise ValueError("x has no axis to be its rows")
    if item not in _dtypes.REALS:
        item = _real_dtype(kind, x, "x")
    elif is_autocast and item in _dtypes.SHORT_REALS and kind.is_autocast(x):
        item = "float32"
    else:
        return kind, x, item
    return kind, kind.cast(x, item), item


def _read_weights(kind: Kind, x: Array, item: str, **given: Any) -> list[Array]:
    """They all get the dtype of `x`, or else float32 beside 16-bit items."""
    wide = "float32" if item in _dtypes.SHORT_REALS else item
    arrays, is_mixed = [], False
    for argument, value in given.items():
        if value is not None:
            value = companion(kind, value, argument, wide, x)
            if value.ndim != 1 or value.shape[0] != x.shape[-1]:
                raise ValueError(
                    f"{argument} has shape {tuple(value.shape)}, but the rows of x have "
                    f"{x.shape[-1]} items"
                )
            if value.dtype != x.dtype:
                _real_dtype(kind, value, argument)
                is_mixed = True
        arrays.append(value)
    if not is_mixed:
        return arrays
    return [None if array is None else kind.cast(array, wide) for array in arrays]


def _read_eps(eps: Any) -> float:
    if type(eps) is not float:
        if not isinstance(eps, numbers.Real):
            raise TypeError(f"eps must be a number, not {type(eps).__name__}")
        eps = eps.item() if isinstance(eps, np.generic) else eps  # or the limit would overflow
    if eps < 0 or not eps < 1e300:
        raise ValueError(f"eps is {eps}, and must be finite and not negative")
    return float(eps)


def _run(
    kind: Kind,
    function: str,
    x: Array,
    item: str,
    out: Array,
    weight: Array = None,
    bias: Array = None,
    residual: Array = None,
    eps: float = 0.0,
) -> tuple[Array, Array]:
    if out is not None:
        check_output(kind, out, x.shape, item, x)
    rows = kind.calls(x, weight, bias, residual, out).rows
    if x.ndim <= MAX_RANK:
        both: tuple[Array, Array] = rows(kind, function, x, weight, bias, residual, eps, out)
        return both
    matrix = (math.prod(x.shape[:-1]), x.shape[-1])
    residual = None if residual is None else kind.reshape(residual, matrix)
    result, total = rows(kind, function, kind.reshape(x, matrix), weight, bias, residual, eps, None)
    return deliver(kind, result, x.shape, out), None if total is None else total.reshape(x.shape)


def rms_norm(
    x: Array,
    weight: Array = None,
    eps: float = 1e-6,
    *,
    residual: Array = None,
    out: Array = None,
) -> Any:
    """`x / sqrt(mean(x**2) + eps) * weight`, over the last axis.

    Args:
        weight: One item for each column. It may be float32 beside a 16-bit `x`.
        residual: Added to `x` first. The call then returns `(result, x + residual)`.
        out: Where the result goes. It may be `x`.

    >>> wf.rms_norm([[1.0, 7.0]], [10.0, 1.0], eps=0)
    array([[2. , 1.4]])
    >>> wf.rms_norm([1.0, 3.0], eps=0, residual=[0.0, 4.0])
    (array([0.2, 1.4]), array([1., 7.]))
    """
    kind, x, item = _read_rows(x, is_autocast=False)
    if residual is not None:
        residual = companion(kind, residual, "residual", item, x)
        if residual.shape != x.shape:
            raise ValueError(
                f"residual has shape {tuple(residual.shape)}, but x has shape {tuple(x.shape)}"
            )
        if residual.dtype != x.dtype:
            item = _dtypes.inexact_holder(item, _real_dtype(kind, residual, "residual"))
            x, residual = kind.cast(x, item), kind.cast(residual, item)
    (weight,) = _read_weights(kind, x, item, weight=weight)
    result, total = _run(kind, "rms_norm", x, item, out, weight, None, residual, _read_eps(eps))
    return result if residual is None else (result, total)


def layer_norm(
    x: Array, weight: Array = None, bias: Array = None, eps: float = 1e-5, *, out: Array = None
) -> Array:
    """`(x - mean(x)) / sqrt(var(x) + eps) * weight + bias`, over the last axis.

    `weight`, `bias` and `out` are as in `rms_norm`.

    >>> wf.layer_norm([[2001.0, 2005.0]], bias=[0.0, 10.0], eps=0)
    array([[-1., 11.]])
    """
    kind, x, item = _read_rows(x, is_autocast=out is None)
    weight, bias = _read_weights(kind, x, item, weight=weight, bias=bias)
    return _run(kind, "layer_norm", x, item, out, weight, bias, None, _read_eps(eps))[0]


def _softmax(function: str, x: Array, axis: Any, out: Array) -> Array:
    kind, x, item = _read_rows(x, is_autocast=out is None)
    axis = axis_index(axis, x.ndim)
    if axis == x.ndim - 1:
        return _run(kind, function, x, item, out)[0]
    if out is not None:
        check_output(kind, out, x.shape, item, x)
    result = _run(kind, function, kind.dense(x.swapaxes(axis, -1)), item, None)[0]
    result = result.swapaxes(axis, -1)
    return kind.dense(result) if out is None else kind.store(result, out)


def softmax(x: Array, axis: int = -1, *, out: Array = None, dim: int | None = None) -> Array:
    """`exp(x) / sum(exp(x))`, with no overflow. An item of -inf gives 0.

    Any axis but the last costs two copies. `out` may be `x`.

    >>> wf.softmax([[1000.0, -np.inf, 1000.0]])
    array([[0.5, 0. , 0.5]])
    """
    return _softmax("softmax", x, axis_or_dim(axis, dim, default=-1), out)


def log_softmax(x: Array, axis: int = -1, *, out: Array = None, dim: int | None = None) -> Array:
    """`x - logsumexp(x)`. The arguments are those of `softmax`.

    >>> wf.log_softmax([0.0, -1000.0])
    array([    0., -1000.])
    """
    return _softmax("log_softmax", x, axis_or_dim(axis, dim, default=-1), out)
