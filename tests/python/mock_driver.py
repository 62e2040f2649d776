"""Stands for CUDA's driver, and for CuPy, on a machine with two GPUs. It runs no kernel."""

# ruff: noqa: N802
import ctypes
import itertools
import re
import struct
import sys
import threading
from contextlib import nullcontext
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from dataclasses import dataclass, field
from types import ModuleType, SimpleNamespace

import numpy as np

LIBRARY_SOURCE = """
int version;
void* (*look_up)(const char* name, int version);
int cuDriverGetVersion(int* out) { *out = version; return 0; }
int cuGetProcAddress_v2(const char* name, void** out, int wanted, long flags, void* status) {
  *out = wanted <= version ? look_up(name, wanted) : 0;
  return *out ? 0 : 500;
}
"""

OUT_OF_MEMORY, INVALID_CONTEXT, NOT_READY, NOT_SUPPORTED = 2, 201, 600, 801
PRIMARY = (0x100, 0x101)
GREEN, FOREIGN = 0x200, 0x300
"""Two more contexts on GPU 0."""
_DEVICE_OF = {PRIMARY[0]: 0, PRIMARY[1]: 1, GREEN: 0, FOREIGN: 0}
_ATTRIBUTES = {75: 9, 76: 0, 16: 132, 97: 227 << 10, 37: 5120}


_BOUND = 1 << 62
"""Marks a kernel's function in one context."""


def cubin_for(source: str, _architecture: int, _on_miss=None) -> bytes:
    """The kernel is named for the size of its arguments."""
    size = re.search(r"sizeof\(kernel\) == (\d+)", source)[1]
    return f"\0.nv.constant0.{size}\0".encode()


class _LaunchConfig(ctypes.Structure):
    _fields_ = (
        ("shape", c_uint * 7),
        ("stream", c_void_p),
        ("attributes", POINTER(c_uint * 3)),
        ("count", c_uint),
    )

    @property
    def cluster(self) -> int:
        return self.attributes.contents[2] if self.count else 1


@dataclass
class Stream:
    context: int
    capture: int = 0
    is_busy: bool = False
    graph_owns: list = field(default_factory=list)


def _function(*parameters):
    def mark(method):
        method.prototype = ctypes.CFUNCTYPE(c_int, *parameters)
        return method

    return mark


_OUT, _INT_OUT = POINTER(c_uint64), POINTER(c_int)


class Driver:
    """Its methods have the names of the driver's functions. Those that it lacks do nothing."""

    def __init__(self, version: int = 12000) -> None:
        self.launches, self.allocations, self.retained, self.zeroed = [], [], [], []
        self.streams, self.events, self.user_objects = {}, {}, {}
        self.largest_cluster, self.has_memory, self.fault_log = 16, True, None
        self._local, self._numbers, self._callbacks = threading.local(), itertools.count(1), {}
        self._look_up = ctypes.CFUNCTYPE(c_void_p, c_char_p, c_int)(self._address_of)
        library = ctypes.CDLL("libcuda.so.1")
        c_int.in_dll(library, "version").value = version
        c_void_p.in_dll(library, "look_up").value = ctypes.cast(self._look_up, c_void_p).value

    def _address_of(self, name, _version):
        method = getattr(self, name.decode(), None)
        callback = method.prototype(method) if method else ctypes.CFUNCTYPE(c_int)(lambda: 0)
        return ctypes.cast(self._callbacks.setdefault(name, callback), c_void_p).value

    @property
    def contexts(self) -> list[int]:
        """This thread's stack."""
        return self._local.__dict__.setdefault("stack", [])

    def current_device(self) -> int:
        return _DEVICE_OF[self.contexts[-1]] if self.contexts else 0

    def set_device(self, device: int) -> None:
        """As cudaSetDevice."""
        self.retained.append(device)
        self.contexts[-1:] = [PRIMARY[device]]

    def new_handle(self) -> int:
        return next(self._numbers) << 32

    def new_stream(self, context: int = PRIMARY[0]) -> int:
        self.streams[handle := self.new_handle()] = Stream(context)
        return handle

    def end_graph(self, stream: int) -> None:
        for destroy, pointer in self.streams[stream].graph_owns:
            destroy(pointer)
        self.streams[stream] = Stream(self.streams[stream].context)

    def plant_fault(self, stream: int, kind: int, position: int) -> None:
        ctypes.memmove(self.fault_log + 16, struct.pack("QQ", stream + 1, position << 8 | kind), 16)

    @_function(c_int, POINTER(c_char_p))
    def cuGetErrorName(self, _code, name):
        name[0] = b"CUDA_ERROR_MOCKED"
        return 0

    @_function(_INT_OUT, c_int, c_int)
    def cuDeviceGetAttribute(self, value, which, _device):
        value[0] = _ATTRIBUTES[which]
        return 0

    @_function(_OUT, c_int)
    def cuDevicePrimaryCtxRetain(self, context, device):
        self.retained.append(device)
        context[0] = PRIMARY[device]
        return 0

    @_function(_OUT)
    def cuCtxGetCurrent(self, context):
        context[0] = self.contexts[-1] if self.contexts else 0
        return 0

    @_function(_INT_OUT)
    def cuCtxGetDevice(self, device):
        device[0] = _DEVICE_OF[self.contexts[-1]]
        return 0

    @_function(c_uint64)
    def cuCtxPushCurrent(self, context):
        self.contexts.append(context)
        return 0

    @_function(_OUT)
    def cuCtxPopCurrent(self, context):
        context[0] = self.contexts.pop()
        return 0

    @_function(c_uint64, _OUT)
    def cuStreamGetCtx(self, stream, context):
        context[0] = self.streams[stream].context
        return NOT_SUPPORTED if context[0] == GREEN else 0

    @_function(_OUT, c_uint64)
    def cuCtxFromGreenCtx(self, context, green):
        context[0] = GREEN * green
        return 0

    @_function(c_uint64, _OUT)
    def cuStreamGetGreenCtx(self, stream, green):
        green[0] = int((self.streams[stream].context if stream else self.contexts[-1]) == GREEN)
        return 0

    @_function(c_uint64, _OUT)
    def cuStreamGetId(self, stream, number):
        number[0] = stream or self.contexts[-1]
        return 0

    @_function(c_uint64, _INT_OUT, _OUT, _OUT, c_void_p, c_void_p)
    def cuStreamGetCaptureInfo(self, stream, status, number, graph, _nodes, _count):
        number[0] = self.streams[stream].capture
        status[0], graph[0] = int(number[0] != 0), stream
        return 0

    @_function(_OUT, c_uint)
    def cuEventCreate(self, event, _flags):
        event[0] = self.new_handle()
        self.events[event[0]] = None
        return 0

    @_function(c_uint64, c_uint64)
    def cuEventRecord(self, event, stream):
        self.events[event] = self.streams.get(stream)
        return 0

    @_function(c_uint64)
    def cuEventQuery(self, event):
        return NOT_READY if self.events[event] and self.events[event].is_busy else 0

    @_function(c_uint64)
    def cuEventDestroy(self, event):
        del self.events[event]
        return 0

    @_function(_OUT, c_size_t)
    def cuMemAlloc(self, address, size):
        if not self.has_memory:
            return OUT_OF_MEMORY
        address[0] = self.new_handle()
        self.allocations.append((self.contexts[-1], size))
        return 0

    @_function(c_uint64, ctypes.c_ubyte, c_size_t, c_uint64)
    def cuMemsetD8Async(self, address, _byte, size, _stream):
        self.zeroed.append((address, size))
        return 0

    @_function(_OUT, c_void_p, c_uint)
    def cuMemHostGetDevicePointer(self, address, page, _flags):
        address[0] = self.fault_log = page
        return 0

    @_function(_OUT, c_void_p, ctypes.CFUNCTYPE(None, c_void_p), c_uint, c_uint)
    def cuUserObjectCreate(self, owner, pointer, destroy, _count, _flags):
        owner[0] = self.new_handle()
        self.user_objects[owner[0]] = destroy, pointer
        return 0

    @_function(c_uint64, c_uint64, c_uint, c_uint)
    def cuGraphRetainUserObject(self, graph, owner, _count, _flags):
        self.streams[graph].graph_owns.append(self.user_objects.pop(owner))
        return 0

    @_function(_OUT, c_void_p, c_char_p)
    def cuLibraryGetKernel(self, kernel, _library, name):
        kernel[0] = self.new_handle() + int(name)
        return 0

    @_function(_OUT, c_uint64)
    def cuKernelGetFunction(self, function, kernel):
        function[0] = kernel | _BOUND
        return 0 if self.has_memory else OUT_OF_MEMORY

    @_function(_INT_OUT, c_uint64, POINTER(_LaunchConfig))
    def cuOccupancyMaxActiveClusters(self, count, _function, config):
        count[0] = int(config[0].cluster <= self.largest_cluster)
        return 0

    @_function(POINTER(_LaunchConfig), c_uint64, POINTER(c_void_p), c_void_p)
    def cuLaunchKernelEx(self, config, kernel, arguments, _extra):
        if not self.contexts:
            return INVALID_CONTEXT
        size = kernel & 0xFFFFFFFF
        launch = SimpleNamespace(context=self.contexts[-1], cluster=config[0].cluster)
        launch.is_bound = bool(kernel & _BOUND)
        launch.arguments = ctypes.string_at(arguments[0], size)
        launch.guard = struct.unpack("QQI", ctypes.string_at(arguments[0] + size + -size % 16, 20))
        self.launches.append(launch)
        return 0


def install_cupy(driver: Driver) -> ModuleType:
    """As CuPy does, it puts each new array, and each copy, on the current GPU."""
    cupy = sys.modules["cupy"] = ModuleType("cupy")
    cupy.stream, cupy.live_memory = 0, {}

    class Device:
        def __init__(self, number):
            self.id = number

        def __enter__(self):
            self.before = driver.current_device()
            driver.set_device(self.id)

        def __exit__(self, *_):
            driver.set_device(self.before)

        def __eq__(self, other):
            return self.id == other.id

        __hash__ = None

    class Memory:
        def __init__(self, size):
            self.ptr, self.device_id = driver.new_handle(), driver.current_device()
            cupy.live_memory[self.ptr] = size

        def __int__(self):
            return self.ptr

        def __del__(self):
            del cupy.live_memory[self.ptr]

    class Array:
        def __init__(self, layout, data=None):
            self._layout, self.data = layout, data or Memory(layout.nbytes)
            self.device = Device(self.data.device_id)

        def __getattr__(self, name):
            found = getattr(self._layout, name)
            if not callable(found):
                return found

            def call(*arguments, **options):
                result = found(*arguments, **options)
                return Array(
                    result, self.data if np.may_share_memory(result, self._layout) else None
                )

            return call

    def free_all_blocks():
        driver.has_memory = True

    cupy.ndarray = Array
    cupy.empty = lambda shape, dtype: Array(np.empty(shape, dtype))
    cupy.get_default_memory_pool = lambda: SimpleNamespace(free_all_blocks=free_all_blocks)
    cupy.cuda = SimpleNamespace(
        Device=Device,
        Stream=lambda non_blocking: nullcontext(SimpleNamespace(synchronize=lambda: None)),
        alloc=Memory,
        get_device_id=driver.current_device,
        get_current_stream=lambda _: SimpleNamespace(ptr=cupy.stream),
    )
    return cupy
