"""Runs a job's kernel in one language, and holds its result against that of C++."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any
from unittest import mock

import numpy as np
from cuda.bindings import driver
from numba import cuda
from numba.cuda.core.errors import NumbaError
from numba.cuda.cudadrv.driver import CudaAPIError

from runner.cases import Trial
from runner.errors import TrialError
from runner.languages.cubins import Kernel
from runner.languages.jobs import BLOCK_THREADS, Array, Job

_cached_arrays = cache(lambda job, threads, size: job.arrays(threads, size))


@dataclass(frozen=True)
class Launch:
    job: Job
    blocks: int
    stream: int
    arrays: Sequence[Any]
    counts: Sequence[int]


Launcher = Callable[[Launch, ExitStack], Callable[[], object]]


def _checked(outcome: tuple[Any, ...]) -> Any:
    if outcome[0] != driver.CUresult.CUDA_SUCCESS:
        raise TrialError(f"the driver reports {outcome[0].name}")
    return outcome[-1]


@cache
def _scratch(blocks: int) -> Any:
    """One for every language: its place in L2 moves a grid sum's time by 4% either way."""
    size = 128 + blocks * (512 + 4 * BLOCK_THREADS)  # see docs/bridge.md
    return cuda.to_device(np.zeros(size, np.uint8))


def _address_of(array: Any) -> int:
    return int(array.__cuda_array_interface__["data"][0])


def from_cubin(kernel: Kernel, launch: Launch, cleanup: ExitStack) -> Callable[[], object]:
    module = _checked(driver.cuModuleLoadData(kernel.cubin))
    cleanup.callback(driver.cuModuleUnload, module)
    function = _checked(driver.cuModuleGetFunction(module, kernel.symbol.encode()))
    arrays = list(launch.arrays)
    if launch.job.is_cooperative:
        arrays.insert(0, _scratch(launch.blocks))
    # Of a count, a kernel reads the low half.
    values = np.array([*map(_address_of, arrays), *launch.counts], np.uint64)
    places = values.ctypes.data + values.itemsize * np.arange(len(values), dtype=np.uint64)
    cleanup.callback(lambda: (arrays, values, places))  # keeps them alive
    shape = (function, launch.blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, launch.stream)
    if launch.job.is_cooperative:
        return lambda: _checked(driver.cuLaunchCooperativeKernel(*shape, places.ctypes.data))
    return lambda: _checked(driver.cuLaunchKernel(*shape, places.ctypes.data, 0))


def from_numba(launch: Launch, cleanup: ExitStack) -> Callable[[], object]:
    from languages.numba_chains import kernel_of

    from warpfold import coop

    kernel, stream = kernel_of(launch.job.kernel), cuda.external_stream(launch.stream)
    if launch.job.is_cooperative:
        scratch = _scratch(launch.blocks)
        given = _address_of(scratch), scratch.gpu_data
        cleanup.enter_context(
            mock.patch("warpfold._languages.numba._scratch._zeros", return_value=given)
        )
        ready = coop.launch(kernel, threads=BLOCK_THREADS, blocks=launch.blocks, stream=stream)
    else:
        ready = kernel[launch.blocks, BLOCK_THREADS, stream]
    return partial(ready, *launch.arrays, *map(np.int32, launch.counts))


class _Run:
    """It has run once, which loads the kernel: that must not happen behind a held stream."""

    def __init__(
        self, job: Job, launcher: Launcher, size: int, stream: int, cleanup: ExitStack
    ) -> None:
        device = cuda.get_current_device()
        most = device.MAX_THREADS_PER_MULTIPROCESSOR // BLOCK_THREADS
        blocks = device.MULTIPROCESSOR_COUNT * min(most, job.blocks_a_multiprocessor)
        on_host = _cached_arrays(job, blocks * BLOCK_THREADS, size)
        self._arrays = [cuda.to_device(array) for array in on_host]
        self.launch = launcher(Launch(job, blocks, stream, self._arrays, job.counts(size)), cleanup)
        cuda.synchronize()
        self.launch()
        cuda.synchronize()

    def arrays(self) -> list[Array]:
        cuda.synchronize()
        return [array.copy_to_host() for array in self._arrays]


@dataclass
class _Trial:
    job: Job
    size: int
    timed: _Run
    run_in_cpp: Callable[[int], _Run]
    is_cpp: bool

    def launch(self) -> None:
        self.timed.launch()

    def check(self) -> None:
        job = self.job
        if self.is_cpp:
            size = job.checked_size(self.size)
            if not job.is_right(self.run_in_cpp(size).arrays(), size):
                raise TrialError("the result is wrong")
        ours, of_cpp = (
            job.result(run.arrays()) for run in (self.timed, self.run_in_cpp(self.size))
        )
        if ours.tobytes() != of_cpp.tobytes():
            raise TrialError("the result does not have the bits of C++")


@contextmanager
def open_trial(
    job: Job, launcher: Launcher, in_cpp: Launcher, size: int, stream: int
) -> Iterator[Trial]:
    try:
        # Freeing memory would wait for the stream that nvbench holds back.
        with cuda.defer_cleanup(), ExitStack() as cleanup:
            run = partial(_Run, job, stream=stream, cleanup=cleanup)
            yield _Trial(job, size, run(launcher, size), partial(run, in_cpp), launcher is in_cpp)
    except (CudaAPIError, ImportError, NumbaError, RuntimeError, ValueError) as error:
        raise TrialError(f"{type(error).__name__}: {error}") from error
