"""Reads and checks the arguments that several calls share."""

import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.exceptions import AxisError

from warpfold import _core, _dtypes
from warpfold._adapters import Adapter, Array, Shape, adapter_of, is_plain_data
from warpfold._core import DType

MAX_RANK: int = _core.max_rank

Axes = int | Sequence[int] | None


def axis_or_dim(axis: Any, dim: Any, default: Any = None) -> Any:
    if dim is None:
        return axis
    if axis is not default and not (type(axis) is int and axis == default):
        raise TypeError("axis and dim are two names for one argument, and both are given")
    return dim


def axis_index(axis: Any, rank: int) -> int:
    if type(axis) is not int:
        is_scalar_array = isinstance(axis, np.ndarray) and axis.ndim == 0
        axis = axis[()] if is_scalar_array else axis
        if isinstance(axis, bool) or not isinstance(axis, numbers.Integral):
            raise TypeError(f"axis must be an integer, not {type(axis).__name__}")
        axis = operator.index(axis)
    if not -rank <= axis < rank:
        raise AxisError(f"axis {axis} is out of bounds for an array of dimension {rank}")
    return int(axis + rank if axis < 0 else axis)


def truth(value: Any, argument: str) -> bool:
    if value is True or value is False:
        return value
    if not is_plain_data(value) or value not in (0, 1):
        raise TypeError(f"{argument} must be True or False, not {value!r}")
    return bool(value)


def keeps_axes(keepdims: Any, keepdim: Any) -> bool:
    if keepdim is None:
        return truth(keepdims, "keepdims")
    if keepdims is not False:
        raise TypeError("keepdims and keepdim are two names for one argument, and both are given")
    return truth(keepdim, "keepdim")


def _refuse_library(adapter: Adapter, value: Any, argument: str, main: str) -> NoReturn:
    other = adapter_of(value)
    found = (
        other.label if isinstance(value, other.array_type) else f"of type {type(value).__name__}"
    )
    raise TypeError(f"{argument} is {found}, and must be {adapter.label}, as {main} is")


def _families_in(values: Any) -> set[str]:
    """Of "integer", "real" and "complex". For what is none of them, the name of its type."""
    if isinstance(values, (list, tuple)):
        return {family for value in values for family in _families_in(value)}
    if isinstance(values, (int, range)):
        return {"integer"}
    if isinstance(values, (float, complex)):
        return {"real" if isinstance(values, float) else "complex"}
    if isinstance(values, np.generic) or type(values) is np.ndarray:
        dtype = _dtypes.BY_NAME.get(values.dtype.name)
        if dtype is None:
            return {values.dtype.name}
        if dtype in _dtypes.COMPLEX:
            return {"complex"}
        return {"real" if dtype in _dtypes.REALS else "integer"}
    return {type(values).__name__}


def is_plain_complex(values: Any) -> bool:
    try:
        return is_plain_data(values) and "complex" in _families_in(values)
    except RecursionError:  # a list that holds itself, which `companion` refuses
        return False


def _require_fit(values: Any, dtype: DType) -> None:
    """Conversion would parse a string, make None a NaN, and drop a fraction or imaginary part."""
    fitting = {"integer"}
    if dtype in _dtypes.COMPLEX:
        fitting |= {"real", "complex"}
    elif dtype in _dtypes.REALS or not isinstance(values, (list, tuple)):
        fitting.add("real")  # NumPy too truncates one number, such as `initial`
    others = _families_in(values) - fitting
    if others:
        raise TypeError(f"it has {' and '.join(sorted(others))} items")


def companion(
    adapter: Adapter, value: Any, argument: str, dtype: DType, x: Array, main: str = "x"
) -> Array:
    """An array that goes with `x`, which is called `main`. A number or a list gets `dtype`."""
    if isinstance(value, adapter.array_type):
        return adapter.adopt(value, argument)
    if is_plain_data(value):
        try:
            _require_fit(value, dtype)
            # A number is filled in on the device, which a graph can capture.
            return adapter.convert(
                value.item() if isinstance(value, np.generic) else value, dtype, x
            )
        except (TypeError, ValueError, OverflowError, RuntimeError) as error:
            raise TypeError(f"{argument} cannot be read as {dtype.name}: {error}") from error
    if adapter_of(value) is not adapter:
        _refuse_library(adapter, value, argument, main)
    return adapter.adopt(value, argument)


def surely_equal(adapter: Adapter, shape: Shape, other: Shape) -> bool:
    pairs = zip(shape, other, strict=False)
    return len(shape) == len(other) and all(adapter.surely(a == b) for a, b in pairs)


def check_broadcast(adapter: Adapter, array: Array, argument: str, shape: Shape) -> None:
    pairs = zip(reversed(array.shape), reversed(shape), strict=False)
    fits = all(adapter.surely(own == 1) or adapter.holds(own == wanted) for own, wanted in pairs)
    if array.ndim > len(shape) or not fits:
        raise ValueError(
            f"{argument} has shape {tuple(array.shape)}, which does not broadcast to {tuple(shape)}"
        )


def broadcast(adapter: Adapter, array: Array, argument: str, shape: Shape) -> Array:
    if surely_equal(adapter, array.shape, shape):
        return array
    check_broadcast(adapter, array, argument, shape)
    return adapter.broadcast(array, shape)


def check_output(adapter: Adapter, out: Array, shape: Shape, dtype: DType, x: Array) -> None:
    if not isinstance(out, adapter.array_type):
        _refuse_library(adapter, out, "out", "x")
    if out.dtype is not x.dtype or adapter.dtype_of(x, "x") is not dtype:
        found = adapter.dtype_of(out, "out")
        if found is not dtype:
            raise TypeError(f"out has dtype {found.name}, but the result has dtype {dtype.name}")
    adapter.claim_output(out)
    if out.shape != shape:
        raise ValueError(
            f"out has shape {tuple(out.shape)}, but the result has shape {tuple(shape)}"
        )


def deliver(adapter: Adapter, result: Array, shape: Shape, out: Array) -> Array:
    """For a result that could not be written straight to `out`."""
    result = result.reshape(shape)
    return result if out is None else adapter.store(result, out)


def _refuse_offsets(length: int) -> NoReturn:
    raise ValueError(f"offsets must go from 0 to the length, {length}, and never decrease")


def read_offsets(adapter: Adapter, offsets: Any, x: Array, length: int, main: str = "x") -> Array:
    """The extension checks the values of those in the host's memory."""
    if isinstance(offsets, (list, tuple, range)):
        is_range = isinstance(offsets, range)
        values = [*offsets[:1], *offsets[-1:]] if is_range else list(offsets)
        if not all(isinstance(value, numbers.Integral) for value in values):
            raise TypeError("offsets must be integers")
        # Not by sorting, which torch.compile cannot do with dynamic sizes.
        decreases = any(values[i] > values[i + 1] for i in range(len(values) - 1))
        if not values or values[0] != 0 or values[-1] != length or decreases:
            _refuse_offsets(length)
    array = companion(adapter, offsets, "offsets", _dtypes.INT64, x, main)
    dtype = adapter.dtype_of(array, "offsets")
    if dtype not in _dtypes.LONG_INTEGERS:
        raise TypeError(f"offsets has dtype {dtype.name}, and must have integers of 32 or 64 bits")
    if array.ndim != 1 or array.shape[0] == 0:
        raise ValueError(
            f"offsets has shape {tuple(array.shape)}, and must be 1-D, with one item more than "
            "there are segments"
        )
    # With no segments, no kernel runs that would check them.
    if adapter.surely(array.shape[0] == 1) and not adapter.holds(length == 0):
        _refuse_offsets(length)
    known = adapter.known_items(array)
    if known is not None and (
        known[0] != 0 or known[-1] != length or (known[:-1] > known[1:]).any()
    ):
        _refuse_offsets(length)
    return array


def device_of(array: Array) -> str:
    return str(getattr(array, "device", "cpu"))  # NumPy 1 has none


def with_extent(shape: Shape, axis: int, extent: int | None) -> tuple[int, ...]:
    """With None, the axis is left out."""
    return (*shape[:axis], *(() if extent is None else (extent,)), *shape[axis + 1 :])


def per_sequence(shape: Shape, axis: int, offsets: Array) -> list[int]:
    """The shape with one item on the axis for each segment, or with no offsets for each line."""
    extents = list(shape)
    extents[axis] = 1 if offsets is None else offsets.shape[0] - 1
    return extents


def around(adapter: Adapter, array: Array, axis: int) -> Array:
    """With three axes: all before `axis`, itself, and all after."""
    shape = array.shape
    return adapter.reshape(
        array, (math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))
    )
