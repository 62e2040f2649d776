"""Cooperative launch: sizes the grid, and gives the kernel its scratch."""

import functools
import math
import operator
from types import FunctionType
from typing import Any

from numba import cuda
from numba.cuda import types
from numba.cuda.core.caching import NullCache
from numba.cuda.cudadrv import driver
from numba.cuda.dispatcher import CUDADispatcher

from warpfold._languages.group_sizes import fault_in
from warpfold._languages.numba._grid import open_grid
from warpfold._languages.numba._scopes import launching_threads
from warpfold._languages.numba._scratch import scratch_for

Shape = int | tuple[int, ...]

_body: Any = None  # each copy of _entry has its own


def _entry(scratch: int, arguments: tuple[object, ...]) -> None:
    open_grid(scratch)
    cuda.syncthreads()
    _body(*arguments)


def cooperative_twin(kernel: CUDADispatcher) -> CUDADispatcher:
    """A kernel of the scratch's address and a tuple of `kernel`'s arguments."""
    if twin := vars(kernel).get("_warpfold_twin"):
        return twin
    function, options = kernel.py_func, kernel.targetoptions
    shared = {name: options[name] for name in ("debug", "opt", "fastmath", "lineinfo")}
    body = cuda.jit(device=True, forceinline=not options["debug"], **shared)(function)

    # Numba's cache goes stale with the code's file, and would not tell two closures' twins apart.
    is_cached = not isinstance(kernel._cache, NullCache) and not function.__closure__
    code, source = _entry.__code__, function.__code__
    if is_cached:
        code = code.replace(co_filename=source.co_filename, co_firstlineno=source.co_firstlineno)
    entry = FunctionType(code, {**globals(), "_body": body}, function.__name__)
    entry.__qualname__, entry.__module__ = f"{function.__qualname__}_grid", function.__module__
    twin = CUDADispatcher(entry, targetoptions=dict(options))
    if is_cached:
        twin.enable_caching()
    kernel._warpfold_twin = twin
    return twin


@functools.lru_cache(maxsize=256)
def _capacity(device: int, compiled: Any, threads: int, shared_bytes: int) -> int:
    compiled.bind()
    return int(compiled.max_cooperative_grid_blocks(threads, shared_bytes))


def _extent(shape: Shape, name: str) -> tuple[int, ...]:
    try:
        sides = tuple(map(operator.index, shape if isinstance(shape, tuple | list) else [shape]))
    except TypeError:
        raise TypeError(f"{name} must be an integer or a tuple of them, not {shape!r}") from None
    if not 1 <= len(sides) <= 3 or min(sides) < 1:
        raise ValueError(f"{name} must be one to three positive integers, not {shape!r}")
    return (*sides, 1, 1)[:3]


class launch:  # noqa: N801
    """`coop.launch(kernel, threads)(*arguments)` runs a kernel that uses coop.grid.

    The grid has as many blocks as can be resident at once, or `blocks`, which must fit. The launch
    is asynchronous on `stream`, like any of Numba's.
    """

    def __init__(
        self,
        kernel: CUDADispatcher,
        threads: Shape = 256,
        blocks: Shape | None = None,
        stream: object = 0,
        shared_bytes: int = 0,
    ) -> None:
        if not isinstance(kernel, CUDADispatcher) or kernel.targetoptions.get("device"):
            raise TypeError(f"coop.launch needs a kernel made by cuda.jit, not {kernel!r}")
        self._block = _extent(threads, "threads")
        self._grid = None if blocks is None else _extent(blocks, "blocks")
        self._threads = math.prod(self._block)
        if fault := fault_in("block", self._threads):
            raise ValueError(fault)
        self._shared_bytes = operator.index(shared_bytes)
        if self._shared_bytes < 0:
            raise ValueError(f"shared_bytes must not be negative, and is {shared_bytes}")
        self._kernel, self._twin, self._stream = kernel, cooperative_twin(kernel), stream

    def capacity(self, *arguments: object) -> int:
        """The most blocks that fit on the current GPU, for arguments of these types."""
        compiled = self._compile(arguments)
        return _capacity(cuda.get_current_device().id, compiled, self._threads, self._shared_bytes)

    def __call__(self, *arguments: object) -> None:
        compiled, device = self._compile(arguments), cuda.get_current_device().id
        most = _capacity(device, compiled, self._threads, self._shared_bytes)
        grid = self._grid or (max(most, 1), 1, 1)
        blocks = math.prod(grid)
        if blocks > most:
            raise ValueError(
                f"a grid of {blocks} blocks does not fit on this GPU at once: with {self._threads} "
                f"threads and {self._shared_bytes} bytes of dynamic shared memory each, "
                f"the largest has {most}"
            )
        stream = driver._to_core_stream(self._stream)
        handle = int(stream.handle)
        if handle and driver.driver.cuStreamIsCapturing(handle):
            raise ValueError(
                "coop.launch cannot be captured, since a graph would share its scratch"
            )
        address, _owner = scratch_for(device, handle, blocks, self._threads)
        compiled.launch((address, arguments), grid, self._block, stream, self._shared_bytes)

    def _compile(self, arguments: tuple[object, ...]) -> Any:
        kernel = self._kernel
        expected = kernel.py_func.__code__.co_argcount
        if len(arguments) != expected:
            raise TypeError(f"{kernel.__name__} takes {expected} arguments, not {len(arguments)}")
        given = tuple(map(kernel.typeof_pyval, arguments))
        if not kernel._can_compile:  # it was declared with signatures
            match = kernel.typingctx.resolve_overload(kernel, kernel.nopython_signatures, given, {})
            if match is None:
                raise TypeError(f"{kernel.__name__} has no signature for {given}")
            given = match.args
        key = (types.uint64, types.Tuple(given))
        compiled = self._twin.overloads.get(key)
        if compiled is None:
            token = launching_threads.set(self._threads)
            try:
                compiled = self._twin.compile(key)
            finally:
                launching_threads.reset(token)
        # Numba's own way to ask for this links the device runtime, which nothing here calls.
        compiled.cooperative = True
        return compiled
