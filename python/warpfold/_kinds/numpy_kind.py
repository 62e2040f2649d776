"""NumPy's arrays, and whatever it can make one of."""

import sys
from typing import Any

import numpy as np

from warpfold._kinds.base import Array, Kind, Shape, numpy_dtype


def _refuse_masked(x: object, argument: str) -> None:
    masked = sys.modules.get("numpy.ma")
    if masked is not None and isinstance(x, masked.MaskedArray):
        raise TypeError(f"{argument} is a masked array, whose mask would be ignored; fill it first")


def _lies_in_whole_items(x: Array) -> bool:
    if not (x.flags.aligned and x.dtype.isnative):
        return False
    return x.dtype.kind != "c" or all(stride % x.itemsize == 0 for stride in x.strides)


class NumpyKind(Kind):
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
        return x.astype(numpy_dtype(self.dtype_of(x, argument)))

    def convert(self, values: Any, dtype: str, like: Array) -> Array:
        return np.array(values, numpy_dtype(dtype))

    def empty(self, shape: Shape, dtype: str, like: Array) -> Array:
        return np.empty(shape, numpy_dtype(dtype))

    def broadcast(self, x: Array, shape: Shape) -> Array:
        return np.broadcast_to(x, shape)

    def export(self, x: Array) -> object:
        # The buffer protocol takes read-only arrays under every NumPy, but knows no bfloat16.
        return x.view(np.uint16) if x.itemsize == 2 else x

    def queue(self, x: Array) -> None:
        return None

    def claim_output(self, out: Array) -> None:
        _refuse_masked(out, "out")
        if not out.flags.writeable:
            raise ValueError("out is read-only")
        if not _lies_in_whole_items(out):
            raise ValueError("out is not aligned, or not in this machine's byte order")

    def scalar(self, result: Array) -> Array:
        return result[()]


KIND = NumpyKind()
