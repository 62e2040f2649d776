"""The memory through which a grid's blocks meet. Launches in one stream do not overlap, and so
can share it."""

import functools
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda.cudadrv.driver import driver


@functools.lru_cache(maxsize=64)
def _zeros(device: int, stream: int, stream_id: int, size: int) -> tuple[int, Any]:
    array = cuda.to_device(np.zeros(size, np.uint8), cuda.external_stream(stream) if stream else 0)
    return array.__cuda_array_interface__["data"][0], array.gpu_data


def _was_freed(memory: Any) -> bool:
    """cuda.close() and a context's reset() free memory under its owners."""
    try:
        return not memory.size
    except ReferenceError:
        return True


def scratch_for(device: int, stream: int, blocks: int, threads: int) -> tuple[int, Any]:
    """Its address and its owner."""
    size = 128 + blocks * (512 + 4 * threads)
    # A handle alone may stand for another thread's stream, or for a destroyed one that still runs.
    key = device, stream, int(driver.cuStreamGetId(stream)), 1 << size.bit_length()
    address, memory = _zeros(*key)
    if _was_freed(memory):
        _zeros.cache_clear()
        return _zeros(*key)
    return address, memory
