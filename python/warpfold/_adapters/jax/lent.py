"""The memory of JAX's arrays, lent to a `wf.Carry`.

A carry's plan changes with each chunk, so XLA would compile a program for each. It therefore runs
outside XLA, fills arrays that nobody else has seen yet, and waits for the GPU.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from warpfold import _core
from warpfold._adapters.base import Array, Shape
from warpfold._allocator import GrowingBuffer

_DEFAULT_STREAM = 0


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


QUEUE = _DEFAULT_STREAM, _JaxAllocator(_Scratch)


def zeros(shape: Shape, dtype: "np.dtype[Any]", device: Any, is_committed: bool) -> Array:
    # These checks read each new array, and JAX would keep that copy of the zeros as its value.
    with jax.debug_nans(False), jax.debug_infs(False), jax.default_device(device):
        zero = jax.device_put(np.zeros((), dtype), device if is_committed else None)
        # JAX may share a constant's buffer. A copy is ours alone.
        return jnp.broadcast_to(zero, shape) if shape else jnp.copy(zero)


def export(x: Array) -> object:
    if isinstance(x, jax.core.Tracer):
        raise TypeError("a carry changes with each call, so JAX cannot trace it")
    if len(x.devices()) != 1:
        raise ValueError("a carry takes no array that is spread over several devices")
    return x.block_until_ready().__dlpack__()


def wait_for(device: Any) -> None:
    if device.platform != "cpu":
        _core.wait(device.local_hardware_id, _DEFAULT_STREAM)
