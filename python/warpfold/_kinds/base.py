"""What the calls need of an array library."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from types import ModuleType
from typing import Any

import numpy as np

from warpfold import _direct, _dtypes
from warpfold._allocator import Queue

Array = Any
"""Of NumPy, PyTorch, CuPy or JAX. All four have `shape`, `ndim`, `reshape` and `swapaxes`."""

Shape = Sequence[int]

_NUMPY_NAMES = {np.dtype(name): name for name in _dtypes.ALL if name != "bfloat16"}


def unsupported(argument: str, dtype: object) -> TypeError:
    return TypeError(
        f"{argument}: the dtype {dtype} is not supported; these are: {', '.join(_dtypes.ALL)}"
    )


def numpy_dtype(name: str) -> "np.dtype[Any]":
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError as error:
        raise TypeError("dtype is bfloat16, for which NumPy needs the package ml_dtypes") from error
    bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return bfloat16


def check_store(result: Array, out: Array, strides: Sequence[int]) -> None:
    """What the extension would have refused, had it been given `out`, which has these strides."""
    devices = [getattr(array, "device", None) for array in (out, result)]
    if devices[0] != devices[1]:
        raise ValueError(f"out is on {devices[0]}, but x is on {devices[1]}")
    repeats = any(strides[axis] == 0 and out.shape[axis] > 1 for axis in range(out.ndim))
    if repeats and all(extent != 0 for extent in out.shape):
        raise ValueError("the strides of out make its items overlap")


class Kind(ABC):
    """The defaults suit the libraries that follow NumPy. `argument` is a name for messages."""

    array_type: Any
    label: str
    """As in "x is a NumPy array"."""

    @abstractmethod
    def adopt(self, x: Array, argument: str) -> Array:
        """`x`, or a copy if the extension could not read it where it lies."""

    @abstractmethod
    def convert(self, values: Any, dtype: str, like: Array) -> Array:
        """A number or a list of them, as an array on the device of `like`."""

    @abstractmethod
    def empty(self, shape: Shape, dtype: str, like: Array) -> Array: ...

    @abstractmethod
    def broadcast(self, x: Array, shape: Shape) -> Array: ...

    @abstractmethod
    def export(self, x: Array) -> object:
        """Something with the memory of `x`, in one of the forms that the extension reads."""

    @abstractmethod
    def queue(self, x: Array) -> Queue:
        """Where work on `x` goes."""

    def empty_like(self, x: Array, dtype: str) -> Array:
        return self.empty(x.shape, dtype, x)

    def dtype_of(self, x: Array, argument: str) -> str:
        return _NUMPY_NAMES.get(x.dtype) or self.name_dtype(x.dtype, argument)

    def name_dtype(self, dtype: Any, argument: str) -> str:
        if isinstance(dtype, str) and dtype in _dtypes.ALL:
            return dtype
        try:
            name: str = np.dtype(dtype).name
        except (TypeError, ValueError, SyntaxError, OverflowError) as error:
            raise unsupported(argument, repr(dtype)) from error
        if name not in _dtypes.ALL:
            raise unsupported(argument, np.dtype(dtype))
        return name

    def narrowed(self, dtype: str) -> str:
        """What the library has in place of a dtype."""
        return dtype

    def is_autocast(self, x: Array) -> bool:
        """Whether the library would now give a sum of these 16-bit reals as float32."""
        return False

    def cast(self, x: Array, dtype: str) -> Array:
        return x.astype(numpy_dtype(dtype), copy=False)

    def dense(self, x: Array) -> Array:
        """`x` itself if it is in C order, with no gaps."""
        return x if x.flags.c_contiguous else x.copy()

    def dense_copy(self, x: Array) -> Array:
        return deepcopy(self.dense(x))

    def reshape(self, x: Array, shape: Shape) -> Array:
        """For an `x` that may have to be copied."""
        return x.reshape(shape)

    def permute(self, x: Array, order: Sequence[int]) -> Array:
        return x.transpose(order)

    def claim_output(self, out: Array) -> None:  # noqa: B027
        """Raises unless the extension can write to it."""

    def store(self, result: Array, out: Array) -> Array:
        """Copies a result that could not be written straight to `out`."""
        check_store(result, out, out.strides)
        out[...] = result
        return out

    def finish(self, result: Array) -> Array:
        """An array from `empty`, once its work is queued."""
        return result

    def scalar(self, result: Array) -> Array:
        """What the library's own reductions return for an array with no axes."""
        return result

    def scan_at_once(
        self, operation: str, form: str, x: Array, axis: Any, reverse: bool, out: Array
    ) -> Array:
        """A short cut for the commonest scans. With None, the call takes the long way."""
        return None

    def calls(self, *arrays: Array) -> ModuleType:
        """`_direct`, or a module with the same functions. An array may be None."""
        return _direct
