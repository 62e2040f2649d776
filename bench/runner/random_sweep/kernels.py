"""Fills the disk cache with the kernels of the GPU's calls, on many cores."""

import multiprocessing
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import suppress

import torch

from runner.random_sweep.calls import Call
from runner.random_sweep.work import Work
from warpfold import _compiler, _core


def _kernels_of(work: Work) -> list[str]:
    with torch.autograd.set_multithreading_enabled(False):  # only this thread rehearses
        return list(_core.rehearse(work.with_backward(work.by_warpfold())))


def compile_for(calls: Sequence[Call], jobs: int) -> None:
    """A call that fails here is passed over, since its trial will say why."""
    major, minor = torch.cuda.get_device_capability()
    started: dict[str, Future[bytes]] = {}
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as processes:
        for call in calls:
            with suppress(RuntimeError, TypeError, ValueError, MemoryError):
                for source in _kernels_of(Work(call)):
                    if source not in started:
                        started[source] = processes.submit(
                            _compiler.cubin_for, source, 10 * major + minor
                        )
        print(f"compiling {len(started)} kernels", file=sys.stderr)
        # PyTorch compiles its products at their first use, and has a disk cache too.
        for call in calls:
            with suppress(RuntimeError, MemoryError):
                work = Work(call) if call.operation == "prod" else None
                if work and (twin := work.by_pytorch(work.x)):
                    work.with_backward(twin)()
