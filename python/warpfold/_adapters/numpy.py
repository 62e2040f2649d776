"""NumPy's arrays, and whatever it can make one of."""

import sys
from typing import Any

import numpy as np

from warpfold._adapters.base import Adapter, Array, Shape, check_store, numpy_dtype
from warpfold._adapters.copies import SLICE_ITEMS, copy_in_slices, reshape_copies
from warpfold._core import DType


def _refuse_masked(x: object, argument: str) -> None:
    masked = sys.modules.get("numpy.ma")
    if masked is not None and isinstance(x, masked.MaskedArray):
        raise TypeError(f"{argument} is a masked array, whose mask would be ignored; fill it first")


def _lies_in_whole_items(x: Array) -> bool:
    dtype = x.dtype
    if not (x.flags.aligned and dtype.isnative):
        return False
    return dtype.kind != "c" or all(stride % x.itemsize == 0 for stride in x.strides)


class NumpyAdapter(Adapter):
    array_type = np.ndarray
    label = "a NumPy array"

    def adopt(self, x: Array, argument: str) -> Array:
        if type(x) is not np.ndarray:
            _refuse_masked(x, argument)
            try:
                x = np.asarray(x)
            except (TypeError, ValueError, RuntimeError) as error:
                raise TypeError(f"{argument} cannot be read as an array: {error}") from error
        if _lies_in_whole_items(x):
            return x
        return copy_in_slices(x, self.empty_like(x, self.dtype_of(x, argument)))

    def convert(self, values: Any, dtype: DType, like: Array) -> Array:
        return np.array(values, numpy_dtype(dtype))

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array:
        return np.empty(shape, numpy_dtype(dtype))

    def empty_like(self, x: Array, dtype: DType | None = None) -> Array:
        return np.empty(x.shape, x.dtype if dtype is None else numpy_dtype(dtype))

    def broadcast(self, x: Array, shape: Shape) -> Array:
        return np.broadcast_to(x, shape)

    def export(self, x: Array) -> object:
        # The buffer protocol takes read-only arrays under every NumPy, but knows no bfloat16.
        return x.view(np.uint16) if x.itemsize == 2 else x

    export_result = export

    def queue(self, x: Array) -> None:
        return None

    def claim_output(self, out: Array) -> None:
        _refuse_masked(out, "out")
        if not out.flags.writeable:
            raise ValueError("out is read-only")
        if not _lies_in_whole_items(out):
            raise ValueError("out is not aligned, or not in this machine's byte order")

    def cast(self, x: Array, dtype: DType) -> Array:
        if x.size <= SLICE_ITEMS or x.dtype == numpy_dtype(dtype):
            return x.astype(numpy_dtype(dtype), copy=False)
        return copy_in_slices(x, self.empty_like(x, dtype))

    def dense(self, x: Array) -> Array:
        if x.flags.c_contiguous:
            return x
        return x.copy() if x.size <= SLICE_ITEMS else copy_in_slices(x, np.empty(x.shape, x.dtype))

    def reshape(self, x: Array, shape: Shape) -> Array:
        if x.size > SLICE_ITEMS and reshape_copies(x.shape, x.strides, shape):
            x = self.dense(x)
        return x.reshape(shape)

    def store(self, result: Array, out: Array) -> Array:
        check_store(result, out, out.strides)
        copy_in_slices(result, np.asarray(out))  # a subclass may index otherwise
        return out

    def scalar(self, result: Array) -> Array:
        return result[()]


ADAPTER = NumpyAdapter()
