"""What the norms and softmaxes share. A row's bits never depend on the batch around it."""

import math
import numbers
from typing import Any

import numpy as np

from warpfold import _dtypes
from warpfold._adapters import Adapter, Array, adapter_of
from warpfold._arguments import MAX_RANK, check_output, companion, deliver
from warpfold._core import DType
from warpfold._operation import Operation, Outline


def outline_of(adapter: Adapter, x: Array) -> Outline:
    return Outline(x.shape, adapter.dtype_of(x, "x"))


def outline_if(is_wanted: bool, adapter: Adapter, x: Array, argument: str) -> Outline | None:
    """Of the gradient of an optional argument."""
    if is_wanted and x is None:
        raise ValueError(f"the gradient of {argument} is wanted, but there is no {argument}")
    return outline_of(adapter, x) if is_wanted else None


def real_dtype(adapter: Adapter, x: Array, argument: str) -> DType:
    dtype = adapter.dtype_of(x, argument)
    if dtype in _dtypes.COMPLEX:
        raise TypeError(f"{argument} has dtype {dtype.name}, and must be real")
    return dtype if dtype in _dtypes.REALS else adapter.narrowed(_dtypes.FLOAT64)


def read_rows(x: Array, is_autocast: bool) -> tuple[Adapter, Array, DType]:
    adapter = adapter_of(x)
    x = adapter.adopt(x, "x")
    item = adapter.dtype_of(x, "x")
    if x.ndim == 0:
        raise ValueError("x has no axis to be its rows")
    if item not in _dtypes.REALS:
        item = real_dtype(adapter, x, "x")
    elif is_autocast and item in _dtypes.SHORT_REALS and adapter.is_autocast(x):
        item = _dtypes.FLOAT32
    else:
        return adapter, x, item
    return adapter, adapter.cast(x, item), item


def read_weights(adapter: Adapter, x: Array, item: DType, **given: Any) -> list[Array]:
    """They all get the dtype of `x`, or else float32 beside 16-bit items."""
    wide = _dtypes.FLOAT32 if item in _dtypes.SHORT_REALS else item
    arrays, is_mixed = [], False
    for argument, value in given.items():
        if value is not None:
            value = companion(adapter, value, argument, wide, x)
            if value.ndim != 1 or value.shape[0] != x.shape[-1]:
                raise ValueError(
                    f"{argument} has shape {tuple(value.shape)}, but the rows of x have "
                    f"{x.shape[-1]} items"
                )
            if value.dtype != x.dtype:
                real_dtype(adapter, value, argument)
                is_mixed = True
        arrays.append(value)
    if not is_mixed:
        return arrays
    return [None if array is None else adapter.cast(array, wide) for array in arrays]


def read_eps(eps: Any) -> float:
    if type(eps) is not float:
        if not isinstance(eps, numbers.Real):
            raise TypeError(f"eps must be a number, not {type(eps).__name__}")
        eps = eps.item() if isinstance(eps, np.generic) else eps  # or the limit would overflow
    if eps < 0 or not eps < 1e300:
        raise ValueError(f"eps is {eps}, and must be finite and not negative")
    return float(eps)


def run_on_rows(
    operation: Operation[Any], adapter: Adapter, given: Any, dtype: DType, out: Array
) -> Any:
    """Every result has the shape of `given.x`, and the first has that dtype."""
    x = given.x
    if out is not None:
        check_output(adapter, out, x.shape, dtype, x)
    if x.ndim <= MAX_RANK:
        return operation.call(adapter, given, out)
    matrix = (math.prod(x.shape[:-1]), x.shape[-1])
    flat = [adapter.reshape(it, matrix) if getattr(it, "ndim", 0) == x.ndim else it for it in given]
    results = operation.call(adapter, operation.arguments(*flat))
    if len(operation.result_names) == 1:
        return deliver(adapter, results, x.shape, out)
    return deliver(adapter, results[0], x.shape, out), *[it.reshape(x.shape) for it in results[1:]]
