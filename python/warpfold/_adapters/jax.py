"""JAX's arrays, outside its transformations. JAX has no current stream, so each call waits."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from warpfold import _core
from warpfold._adapters.base import Adapter, Array, Shape, numpy_dtype
from warpfold._allocator import GrowingBuffer, Queue
from warpfold._core import DType

_DEFAULT_STREAM = 0


def _device_of(x: Array) -> Any:
    (device,) = x.devices()
    return device


class _Scratch:
    def __init__(self, size: int, device: int) -> None:
        self.device = device
        gpu = next(it for it in jax.local_devices(backend="gpu") if it.local_hardware_id == device)
        try:
            self._array = jnp.zeros(size, jnp.uint8, device=gpu).block_until_ready()
        except jax.errors.JaxRuntimeError as error:
            raise MemoryError(f"cannot allocate {size} bytes of scratch: {error}") from None

    def __int__(self) -> int:
        return int(self._array.unsafe_buffer_pointer())


class _JaxAllocator(GrowingBuffer):
    def give_back(self, memory: _Scratch) -> None:
        """JAX knows nothing of our stream, and would reuse at once a buffer that is outgrown."""
        _core.wait(memory.device, _DEFAULT_STREAM, reports_faults=False)


_ALLOCATOR = _JaxAllocator(_Scratch)


class JaxAdapter(Adapter):
    array_type = jax.Array
    label = "a JAX array"

    def adopt(self, x: Array, argument: str) -> Array:
        if isinstance(x, jax.core.Tracer):
            raise TypeError(f"{argument} is being traced; warpfold takes JAX's arrays only eagerly")
        if x.is_deleted():
            raise ValueError(f"{argument} has been deleted or donated")
        if len(x.devices()) != 1:
            raise ValueError(f"{argument} is spread over several devices")
        return x

    def convert(self, values: Any, dtype: DType, like: Array) -> Array:
        host = np.array(values, numpy_dtype(dtype))
        narrow = host.astype(numpy_dtype(self.narrowed(dtype)), copy=False)
        if host.dtype.kind in "iu" and (narrow != host).any():
            raise OverflowError("JAX has only 32 bits, unless jax_enable_x64 is set")
        return jax.device_put(narrow, _device_of(like))

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array:
        # These checks read each new array, and JAX would keep that copy of the zeros as its value.
        with jax.debug_nans(False), jax.debug_infs(False):
            # JAX may share a constant's buffer. A copy is ours alone until it is returned.
            zero = jax.device_put(np.zeros((), numpy_dtype(dtype)), _device_of(like))
            if isinstance(result := jnp.broadcast_to(zero, shape), jax.core.Tracer):
                raise TypeError("x is used under a JAX transformation; warpfold runs only eagerly")
            return result if shape else jnp.copy(result)

    def broadcast(self, x: Array, shape: Shape) -> Array:
        return jnp.broadcast_to(x, shape)

    def dense(self, x: Array) -> Array:
        return x

    def export(self, x: Array) -> object:
        return x.block_until_ready().__dlpack__()

    def queue(self, x: Array) -> Queue:
        return _DEFAULT_STREAM, _ALLOCATOR

    def narrowed(self, dtype: DType) -> DType:
        return self.read_dtype(jax.dtypes.canonicalize_dtype(numpy_dtype(dtype)), "dtype")

    def claim_output(self, out: Array) -> None:
        raise TypeError("out cannot be given, since JAX's arrays never change")

    def finish(self, result: Array) -> Array:
        device = _device_of(result)
        if device.platform != "cpu":
            _core.wait(device.local_hardware_id, _DEFAULT_STREAM)
        return result


ADAPTER = JaxAdapter()
