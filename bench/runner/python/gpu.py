"""The cases that are timed on the GPU."""

import ctypes
import importlib
import math
import multiprocessing
import os
import subprocess
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch

from runner.build import ROOT
from runner.cases import Case, Clock, Contender, Role, Trial
from runner.errors import DoesNotFitError, TrialError
from runner.python import jobs, under_jit
from runner.python.jobs import Call, Job
from runner.python.memory import release_and_settle

_SCANS = [
    Job("cumsum", (1 << 28,)),
    Job("cumsum", (16, 1 << 22), 1),
    Job("cumsum", (8192, 8192), 1),
    Job("cumsum", (8192, 8192), 0),
    Job("cumsum", (1 << 21, 32), 1),
    Job("cumsum", (1 << 20, 8), 0),
    Job("cumsum", (256, 128256), 1),
]
_ROWS = [
    Job(function, shape)
    for function in ("rms_norm", "layer_norm", "softmax")
    for shape in ((1 << 20, 128), (32768, 4096), (16384, 8192), (1024, 131072), (16, 4096))
]
_AGAINST_CPP = [
    Job("cumsum", (1 << 24,)),
    Job("cumsum", (1 << 28,)),
    Job("cumsum", (4096, 4096), 0),
    Job("rms_norm", (4096, 4096)),
]

Maker = Callable[[Job, Any, Any], Call]
_Peers = dict[str, tuple[str, Maker]]


@dataclass(frozen=True, kw_only=True)
class _GpuCase(Case):
    job: Job
    compile_peer: Callable[[], object]

    def sample_count(self, items: int, byte_budget: int) -> int:
        """Few, since some peers take a large part of a second for one scan."""
        return 11 if self.table.startswith("Python: cumsum") else 41


class _Trial:
    def __init__(self, job: Job, make: Maker) -> None:
        self._job, self._is_copy, self._inputs = job, make is jobs.by_copy, job.inputs()
        self._call = make(job, *self._inputs)
        self._result = None
        for _ in range(2):  # compiles it, and fills the allocator's cache
            self.launch()
        torch.cuda.synchronize()

    def launch(self) -> None:
        self._result = self._call()

    def check(self) -> None:
        torch.cuda.synchronize()
        result: Any = self._result
        if hasattr(result, "device") and not torch.is_tensor(result):  # CuPy's
            result = result.view("int16")
        result = torch.from_dlpack(result).view(self._inputs[0].dtype)
        if self._is_copy:
            is_right = torch.equal(result, self._inputs[0])
        else:
            is_right = self._job.error(result, *self._inputs) < 0.02
        if not is_right:
            raise TrialError("the result is wrong")


@contextmanager
def _open(job: Job, make: Maker, _items: int, stream: int) -> Iterator[Trial]:
    release_and_settle()
    try:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream)):
            yield _Trial(job, make)
    except (torch.OutOfMemoryError, MemoryError) as error:
        raise DoesNotFitError(str(error)) from error
    except (RuntimeError, TypeError, ValueError) as error:
        raise TrialError(f"{type(error).__name__}: {error}") from error


@cache
def _cpp_library(nvcc: str, architecture: str, build_dir: Path) -> ctypes.CDLL:
    build_dir.mkdir(parents=True, exist_ok=True)
    library = build_dir.resolve() / "python_cpp_calls.so"
    options = [
        "-std=c++17",
        "-O2",
        f"-arch=sm_{architecture}",
        "-shared",
        "-Xcompiler=-fPIC,-fno-exceptions",
    ]
    source = Path(__file__).with_name("cpp_calls.cu")
    if subprocess.call([nvcc, *options, f"-I{ROOT}/include", "-o", library, source]) != 0:
        raise TrialError(f"{source} did not compile")
    loaded = ctypes.CDLL(str(library))
    loaded.open_stream.restype = ctypes.c_void_p
    return loaded


def _by_cpp(load: Callable[[], ctypes.CDLL], job: Job, x: Any, weight: Any, y: Any = None) -> Call:
    library, y = load(), torch.empty_like(x) if y is None else y
    on = ctypes.c_void_p(
        library.open_stream(ctypes.c_void_p(torch.cuda.current_stream().cuda_stream))
    )
    arrays = [ctypes.c_void_p(each.data_ptr()) for each in (x, weight, y)]
    extents = [ctypes.c_long(extent) for extent in (math.prod(job.shape[:-1]), job.shape[-1])]

    def call() -> Any:
        if library[job.function](on, *arrays, *extents, job.axis) != 0:
            raise TrialError("the C++ call failed")
        return y

    weakref.finalize(call, library.close_stream, on).atexit = False
    return call


def _case(
    table: str, name: str, job: Job, peers: _Peers, compile_peer: Callable[[], object]
) -> Case:
    contenders = (
        Contender("warpfold", "warpfold", Role.OURS, partial(_open, job, jobs.by_warpfold)),
        *(
            Contender(key, label, Role.PEER, partial(_open, job, make), waits=key == "jax")
            for key, (label, make) in peers.items()
        ),
        Contender("copy", "Copy", Role.COPY, partial(_open, job, jobs.by_copy)),
    )
    kind, size = ("f32", 4) if job.dtype == "float32" else ("bf16", 2)
    items = (math.prod(job.shape),)
    return _GpuCase(
        table,
        name,
        kind,
        items,
        Clock.GPU,
        contenders,
        size,
        size,
        job=job,
        compile_peer=compile_peer,
    )


_PEERS: _Peers = {
    "torch": ("PyTorch", jobs.by_torch),
    "compiled": ("torch.compile", jobs.by_torch_compile),
    "cupy": ("CuPy", jobs.by_cupy),
    "jax": ("JAX, with dispatch", jobs.by_jax),
}


def cases(nvcc: str | None, architecture: str, build_dir: Path) -> list[Case]:
    found = []
    if nvcc:
        load = partial(_cpp_library, nvcc, architecture, build_dir)
        peer: _Peers = {"cpp": ("C++", partial(_by_cpp, load))}
        table = "Python: beside the C++ call"
        found += [_case(table, f"{job.name} and C++", job, peer, load) for job in _AGAINST_CPP]
        for job in _AGAINST_CPP:
            found += under_jit.cases(job, partial(_by_cpp, load))
    for table, listed in (("Python: cumsum", _SCANS), ("Python: row kernels", _ROWS)):
        found += [
            _case(table, job.name, job, _PEERS, partial(jobs.compiled_by_jax, job))
            for job in listed
        ]
    return found


def _fill_disk_caches(job: Job) -> None:
    for make in (jobs.by_warpfold, jobs.by_torch_compile, jobs.by_cupy):
        with suppress(RuntimeError, TypeError, ValueError, MemoryError):  # its trial will say why
            make(job, *job.inputs())()
    torch.cuda.empty_cache()


def prepare(chosen: Sequence[Case], cores: int) -> None:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    ours = [case for case in chosen if isinstance(case, _GpuCase)]
    compiled = [case.job for case in ours if case.name == case.job.name]
    # A process takes up to 4 GiB of the GPU.
    workers = max(1, min(cores - 4, torch.cuda.mem_get_info()[0] >> 32))
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as processes:
        waiting = processes.map(_fill_disk_caches, compiled[1:])
        importlib.import_module("jax.numpy")  # before several threads want it
        with ThreadPoolExecutor(4) as threads:
            for compile_peer in dict.fromkeys(case.compile_peer for case in ours):
                threads.submit(compile_peer)  # if it fails, its trial will say why
            for job in compiled[:1]:  # which loads the compilers into this process too
                _fill_disk_caches(job)
        list(waiting)
