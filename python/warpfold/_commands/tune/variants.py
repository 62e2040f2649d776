"""Finds the kernels that a search will launch, and compiles them on every core."""

import contextlib
import multiprocessing
import signal
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from warpfold import _compiler, _core
from warpfold._commands.tune import spaces
from warpfold._commands.tune.calls import Call, Regions
from warpfold._commands.tune.classes import probes_of
from warpfold._errors import CompileError
from warpfold._tuning_table import CallClass, Entry, Gpu, Policy, Table

NOWHERE = Regions(0, 1 << 40, 2 << 40, 3 << 40)
"""For rehearsals, which touch no memory."""

_REHEARSED_GPU = Gpu("", 90, 132, 5120)


def tables_with(gpu: Gpu, calls: CallClass, policy: Policy) -> _core.Tables:
    """A variant is run as a user's call would run it: through a table."""
    return _core.Tables([Table(gpu, [Entry(calls, policy)]).as_numbers()], False)


def sources_for(classes: Sequence[CallClass], gpu: Gpu) -> list[str]:
    """The slowest to compile come first."""
    sources = dict.fromkeys(_core.Workbench.sources())
    for calls in classes:
        launches = [Call(calls, probe).on(NOWHERE) for probe in probes_of(calls)]
        for policy in spaces.policies_with_own_kernels(spaces.space_of(calls, gpu)):
            tables_with(_REHEARSED_GPU, calls, policy).use()
            sources |= {source: None for it in launches for source in _core.rehearse(it)}
    return sorted(sources, key=lambda source: "line_kernel" not in source)


def _compile_into_cache(architecture: int, source: str) -> None:
    with contextlib.suppress(CompileError):  # its trial will say that it does not fit
        _compiler.cubin_for(source, architecture)


def compile_all(sources: Sequence[str], architecture: int, jobs: int) -> None:
    """In processes, since NVRTC's threads wait for each other."""
    pool = ProcessPoolExecutor(
        min(jobs, len(sources)),
        multiprocessing.get_context("spawn"),
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
    )
    try:
        list(pool.map(partial(_compile_into_cache, architecture), sources))
    finally:
        pool.shutdown(cancel_futures=True)
