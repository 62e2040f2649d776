"""CuPy's arrays. Results come from its allocator, and work goes on its current stream."""

import functools
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import cupy
import numpy as np

from warpfold._adapters.base import Adapter, Array, Shape, numpy_dtype
from warpfold._allocator import Allocator, Queue
from warpfold._core import DType, PrimaryContext

_AS_IT_IS = nullcontext()


def _on_gpu(device: int) -> AbstractContextManager[None]:
    """CuPy's own `with device` ends in cudaSetDevice, which would leave a green context, and open
    a context on a GPU that the program does not use."""
    return _AS_IT_IS if cupy.cuda.get_device_id() == device else PrimaryContext(device)


@functools.cache
def _stream_outside_captures(device: int) -> Any:
    """That device is current."""
    return cupy.cuda.Stream(non_blocking=True)


class _CupyAllocator(Allocator):
    streams_end = True

    def take(self, size: int, device: int, stream: int) -> Any:
        with _on_gpu(device):
            return cupy.cuda.alloc(size)

    def take_for_graph(self, size: int, device: int) -> Any:
        with _on_gpu(device), _stream_outside_captures(device) as stream:
            memory = cupy.cuda.alloc(size)
            stream.synchronize()
        return memory

    def empty_cache(self) -> None:
        cupy.get_default_memory_pool().free_all_blocks()


_ALLOCATOR = _CupyAllocator()


class CupyAdapter(Adapter):
    array_type = cupy.ndarray
    label = "a CuPy array"

    def adopt(self, x: Array, argument: str) -> Array:
        if not x.flags.c_contiguous and any(stride % x.itemsize for stride in x.strides):
            raise ValueError(f"the strides of {argument} are not whole items")
        return x

    def convert(self, values: Any, dtype: DType, like: Array) -> Array:
        host = np.array(values, numpy_dtype(dtype))
        with _on_gpu(like.data.device_id):
            if host.ndim == 0:  # with no copy from the host, which a graph could not capture
                return cupy.full((), host.item(), host.dtype)
            return cupy.asarray(host)

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array:
        with _on_gpu(like.data.device_id):
            return cupy.empty(shape, numpy_dtype(dtype))

    def broadcast(self, x: Array, shape: Shape) -> Array:
        return cupy.broadcast_to(x, shape)

    def export(self, x: Array) -> object:
        # Not by DLPack, in which CuPy says that all managed memory is on GPU 0.
        memory = x.data
        return memory.device_id, memory.ptr, x.itemsize, x.shape, x.strides, x

    def queue(self, x: Array) -> Queue:
        return cupy.cuda.get_current_stream(x.data.device_id).ptr, _ALLOCATOR

    def is_capturing(self, x: Array) -> bool:
        return bool(cupy.cuda.get_current_stream(x.data.device_id).is_capturing())

    def claim_output(self, out: Array) -> None:
        self.adopt(out, "out")

    # CuPy makes a copy on the current GPU, wherever the original is.

    def cast(self, x: Array, dtype: DType) -> Array:
        with _on_gpu(x.data.device_id):
            return super().cast(x, dtype)

    def dense(self, x: Array) -> Array:
        with _on_gpu(x.data.device_id):
            return super().dense(x)

    def dense_copy(self, x: Array) -> Array:
        with _on_gpu(x.data.device_id):
            return x.copy()

    def reshape(self, x: Array, shape: Shape) -> Array:
        with _on_gpu(x.data.device_id):
            return x.reshape(shape)

    def store(self, result: Array, out: Array) -> Array:
        with _on_gpu(out.data.device_id):
            return super().store(result, out)


ADAPTER = CupyAdapter()
