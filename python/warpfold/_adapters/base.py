"""What the operations need of an array library."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from warpfold import _dtypes
from warpfold._allocator import Queue
from warpfold._core import DType

Array = Any
"""Of NumPy, PyTorch, CuPy or JAX. All four have `shape`, `ndim`, `reshape` and `swapaxes`."""

Arrays = list[Array]
Steps = Callable[..., Arrays]

Shape = Sequence[int]

_NUMPY_DTYPES = {dtype: np.dtype(dtype.name) for dtype in _dtypes.ALL if dtype.name != "bfloat16"}
_OUR_DTYPES = {theirs: ours for ours, theirs in _NUMPY_DTYPES.items()}


def unsupported(argument: str, dtype: object) -> TypeError:
    return TypeError(
        f"{argument}: the dtype {dtype} is not supported; these are: {', '.join(_dtypes.BY_NAME)}"
    )


def numpy_dtype(dtype: DType) -> "np.dtype[Any]":
    if dtype in _NUMPY_DTYPES:
        return _NUMPY_DTYPES[dtype]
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


class Adapter(ABC):
    """The defaults suit the libraries that follow NumPy. `argument` is a name for messages."""

    array_type: Any
    label: str
    """As in "x is a NumPy array"."""

    @abstractmethod
    def adopt(self, x: Array, argument: str) -> Array:
        """`x`, or a copy if the extension could not read it where it lies."""

    @abstractmethod
    def convert(self, values: Any, dtype: DType, like: Array) -> Array:
        """A number or a list of them, as an array on the device of `like`."""

    @abstractmethod
    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array: ...

    @abstractmethod
    def broadcast(self, x: Array, shape: Shape) -> Array: ...

    @abstractmethod
    def export(self, x: Array) -> object:
        """Something with the memory of `x`, in one of the forms that the extension reads."""

    @abstractmethod
    def queue(self, x: Array) -> Queue:
        """Where work on `x` goes."""

    def export_result(self, x: Array) -> object:
        """For an array from `empty`, or one that has passed `claim_output`."""
        return self.export(x)

    def export_operands(self, operands: dict[str, Any]) -> None:
        """Replaces each array by a pair of its export and its dtype. Floats and None stay."""
        for name, x in operands.items():
            if x is not None and type(x) is not float:
                operands[name] = self.export(x), self.dtype_of(x, name)

    def export_if_given(self, x: Array) -> object:
        return None if x is None else self.export(x)

    def empty_like(self, x: Array, dtype: DType | None = None) -> Array:
        """In C order, and by default with the dtype of `x`."""
        return self.empty(x.shape, self.dtype_of(x, "x") if dtype is None else dtype, x)

    def empty_in_order_of(self, x: Array) -> Array:
        """For the gradient of `x`. Its axes may have the order in memory that those of `x` have."""
        return self.empty_like(x)

    def strides_on_gpu(self, x: Array) -> Sequence[int]:
        """In items, if `empty_in_order_of` follows them and `x` is on a GPU. Otherwise none."""
        return ()

    def dtype_of(self, x: Array, argument: str) -> DType:
        dtype = _OUR_DTYPES.get(x.dtype)
        return self.read_dtype(x.dtype, argument) if dtype is None else dtype

    def read_dtype(self, dtype: Any, argument: str) -> DType:
        """From any spelling that the library has for it."""
        if isinstance(dtype, str) and dtype in _dtypes.BY_NAME:
            return _dtypes.BY_NAME[dtype]
        try:
            name: str = np.dtype(dtype).name
        except (TypeError, ValueError, SyntaxError, OverflowError) as error:
            raise unsupported(argument, repr(dtype)) from error
        if name not in _dtypes.BY_NAME:
            raise unsupported(argument, np.dtype(dtype))
        return _dtypes.BY_NAME[name]

    def narrowed(self, dtype: DType) -> DType:
        """What the library has in place of a dtype."""
        return dtype

    def is_autocast(self, x: Array) -> bool:
        """Whether the library would now give a sum of these 16-bit reals as float32."""
        return False

    def autocast_product(self, x: Array) -> Any:
        """The dtype that the library would now give a whole product, if it is not the usual one."""
        return None

    def surely(self, condition: Any) -> bool:
        """A comparison of sizes, or False where only data that is not yet there could decide it."""
        return bool(condition)

    def holds(self, condition: Any) -> bool:
        """Likewise, but such a comparison counts as true now, and is checked once it can be."""
        return bool(condition)

    def is_size(self, value: Any) -> bool:
        """Whether it is an int, or a tracer's symbol for one."""
        return type(value) is int

    def is_capturing(self, x: Array) -> bool:
        """Whether work on `x` now goes into a CUDA graph, where nothing can wait for it."""
        return False

    def wait_for_size(self, count: Array) -> int | None:
        """The integer in an array with no axes, or None if a tracer cannot know it."""
        return int(count)

    def cast(self, x: Array, dtype: DType) -> Array:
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

    def known_items(self, x: Array) -> "np.ndarray[Any, Any] | None":
        """If the host has them now, but the extension would see them only after the call."""
        return None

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

    def run(self, operation: Any, given: Any, out: Array) -> Any:
        """Runs an operation that the framework need not see."""
        return operation.run(self, given, out)

    def runs_directly(self, given: Sequence[Any], out: Array) -> bool:
        """Whether a call with these arguments can bypass the framework, which records nothing."""
        return True

    def lends_memory(self, arrays: Sequence[Array]) -> bool:
        """Whether work that is no operation, such as a carry's, may use these arrays."""
        return self.runs_directly(arrays, None)

    def call_registered(self, name: str, given: Sequence[Any]) -> Any:
        """Calls an operation through the framework, where `runs_directly` forbids bypassing it."""
        raise NotImplementedError


class Differentiator(Adapter):
    """What the rules of operations use besides operations, arithmetic, slices, `conj()` and `real`.

    The framework can differentiate all of it again.
    """

    @abstractmethod
    def where(self, condition: Array, if_true: Any, if_false: Any) -> Array: ...

    @abstractmethod
    def roll(self, x: Array, shift: int, axis: int) -> Array: ...

    @abstractmethod
    def take(self, x: Array, indices: Array, axis: int) -> Array: ...

    @abstractmethod
    def arange(self, count: int, like: Array) -> Array:
        """On the device of `like`."""

    @abstractmethod
    def count_up_to(self, ascending: Array, limits: Array) -> Array:
        """For each limit, how many items of `ascending` are no greater."""

    @abstractmethod
    def constant(self, x: Array) -> Array:
        """`x`, but no gradient flows to it."""

    @abstractmethod
    def pull_back(self, function: Steps, primals: Arrays, incoming: Arrays) -> Arrays:
        """The gradients of the function's arguments, from those of its results."""

    @abstractmethod
    def push_forward(self, function: Steps, primals: Arrays, tangents: Arrays) -> Arrays:
        """The tangents of the function's results, from those of its arguments."""

    @abstractmethod
    def map_each(self, function: Steps, batches: Arrays) -> Arrays:
        """Calls it on each slice along the first axis, and stacks each of its results."""

    def full(self, shape: Shape, value: float, dtype: DType, like: Array) -> Array:
        return self.broadcast(self.convert(value, dtype, like), shape)

    def part_for(self, dtype: DType, gradient: Array) -> Array:
        """What an argument of that dtype takes of a gradient, which may be complex."""
        is_complex = self.dtype_of(gradient, "gradient") in _dtypes.COMPLEX
        return gradient.real if is_complex and dtype not in _dtypes.COMPLEX else gradient

    def as_gradient_of(self, dtype: DType, gradient: Array) -> Array:
        """For an argument of that dtype."""
        return self.cast(self.part_for(dtype, gradient), dtype)
