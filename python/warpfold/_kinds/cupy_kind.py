"""CuPy's arrays. Results come from its allocator, and work goes on its current stream."""

from typing import Any

import cupy
import numpy as np

from warpfold._kinds.base import Array, Kind, Shape, numpy_dtype

_NO_SYNCHRONISATION = -1


class CupyKind(Kind):
    array_type = cupy.ndarray
    label = "a CuPy array"

    def adopt(self, x: Array, argument: str) -> Array:
        if not x.flags.c_contiguous and any(stride % x.itemsize for stride in x.strides):
            raise ValueError(f"the strides of {argument} are not whole items")
        return x

    def convert(self, values: Any, dtype: str, like: Array) -> Array:
        host = np.array(values, numpy_dtype(dtype))
        with like.device:
            if host.ndim == 0:  # with no copy from the host, which a graph could not capture
                return cupy.full((), host.item(), host.dtype)
            return cupy.asarray(host)

    def empty(self, shape: Shape, dtype: str, like: Array) -> Array:
        with like.device:
            return cupy.empty(shape, numpy_dtype(dtype))

    def broadcast(self, x: Array, shape: Shape) -> Array:
        return cupy.broadcast_to(x, shape)

    def export(self, x: Array) -> object:
        plain = x.view(np.uint16) if x.itemsize == 2 else x
        with x.device:
            return plain.__dlpack__(stream=_NO_SYNCHRONISATION)

    def stream(self, x: Array) -> int:
        return int(cupy.cuda.get_current_stream(x.device.id).ptr)

    def claim_output(self, out: Array) -> None:
        self.adopt(out, "out")


KIND = CupyKind()
