"""A rank's part of a call of warpfold.distributed, beside the plain call on its shard.

A copy of all the ranks' summaries stands in for the exchange.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import torch

import warpfold as wf
from runner.cases import Case, Clock, Contender, Role, Trial
from runner.errors import DoesNotFitError, TrialError
from runner.python.memory import release_and_settle
from warpfold import _compiler, _core
from warpfold._sharding.requests import read_cumsum, read_recurrence, read_sum
from warpfold._sharding.shard import Shard

_RANKS, _OWN = 8, 5

Call = Callable[[], Any]


@dataclass(frozen=True)
class ShardJob:
    """Every rank has a shard of this shape. In an uneven split the first rank's is a third longer,
    which leaves the others with blocks of every size."""

    function: str
    shape: tuple[int, ...]
    axis: int
    is_even: bool
    dtype: str = "float32"

    @property
    def name(self) -> str:
        shape = "x".join(map(str, self.shape))
        return f"python shard {self.function} {shape} {'even' if self.is_even else 'uneven'}"

    def inputs(self) -> list[Any]:
        torch.manual_seed(0)
        make = partial(torch.rand, self.shape, device="cuda", dtype=getattr(torch, self.dtype))
        return [1 - make() / 64, make()] if self.function == "linear_recurrence" else [make()]

    def plain(self, arrays: list[Any]) -> Any:
        return getattr(wf, self.function)(*arrays, self.axis)

    def sharded(self, arrays: list[Any]) -> tuple[Call, Call]:
        """The rank's part, and a call that gives what that should."""
        length = self.shape[self.axis]
        extra = 0 if self.is_even else length // 3
        first = [torch.cat([x.narrow(self.axis, 0, extra), x], self.axis) for x in arrays]
        shards = [first, *[arrays] * (_RANKS - 1)]
        bounds = [0, *[extra + length * (rank + 1) for rank in range(_RANKS)]]
        size = max(self._read(arrays).summary_bytes(*each) for each in pairwise(bounds))
        summaries = torch.cat(
            [self._read(each).summarize(bounds[rank], size) for rank, each in enumerate(shards)]
        )

        def part() -> Any:
            shard = self._read(arrays)
            shard.summarize(bounds[_OWN], size)
            return shard.finish(summaries.clone(), _RANKS, _OWN)[0]

        def expected() -> Any:
            whole = self.plain([torch.cat(each, self.axis) for each in zip(*shards, strict=True)])
            if self.function == "sum":
                return whole.unsqueeze(self.axis)
            return whole.narrow(self.axis, bounds[_OWN], length)

        return part, expected

    def _read(self, arrays: list[Any]) -> Shard:
        if self.function == "sum":
            return read_sum(arrays[0], self.axis, False, None, None).shard
        if self.function == "cumsum":
            return read_cumsum(arrays[0], self.axis, False, False, None, None).shard
        return read_recurrence(arrays[0], arrays[1], self.axis, None, False, False).shard


JOBS = [
    ShardJob(function, shape, axis, is_even, dtype)
    for function, shape, axis, dtype in (
        ("cumsum", (1 << 28,), 0, "float32"),
        ("sum", (1 << 28,), 0, "float32"),
        ("cumsum", (8, 16384, 1024), 1, "float32"),
        ("cumsum", (8, 1024, 16384), 2, "float32"),
        ("linear_recurrence", (8, 16384, 1024), 1, "float32"),
        ("linear_recurrence", (8, 16384, 1024), 1, "bfloat16"),
    )
    for is_even in (True, False)
]


class _Trial:
    def __init__(self, call: Call, expected: Call) -> None:
        self._call, self._expected = call, expected
        for _ in range(2):  # fills the allocator's cache
            self.launch()
        torch.cuda.synchronize()

    def launch(self) -> None:
        self._result = self._call()

    def check(self) -> None:
        if not torch.equal(self._result, self._expected()):
            raise TrialError("the result is wrong")


def _sharded(job: ShardJob) -> Trial:
    return _Trial(*job.sharded(job.inputs()))


def _plain(job: ShardJob) -> Trial:
    arrays = job.inputs()
    return _Trial(partial(job.plain, arrays), lambda: job.plain([x.cpu() for x in arrays]).cuda())


@contextmanager
def _open(make: Callable[[ShardJob], Trial], job: ShardJob, _: int, stream: int) -> Iterator[Trial]:
    release_and_settle()
    try:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream)):
            yield make(job)
    except (torch.OutOfMemoryError, MemoryError) as error:
        raise DoesNotFitError(str(error)) from error


def _case(job: ShardJob) -> Case:
    contenders = (
        Contender("warpfold", "A rank's part", Role.OURS, partial(_open, _sharded, job)),
        Contender("plain", "The plain call", Role.PEER, partial(_open, _plain, job)),
    )
    kind, size = ("f32", 4) if job.dtype == "float32" else ("bf16", 2)
    read = size * (2 if job.function == "linear_recurrence" else 1)
    traffic = (read, 0) if job.function == "sum" else (2 * read, size)
    table, items = "Python: a rank's part", (math.prod(job.shape),)
    return Case(table, job.name, kind, items, Clock.GPU, contenders, *traffic)


def cases() -> list[Case]:
    return [_case(job) for job in JOBS]


def _call_both(job: ShardJob) -> None:
    arrays = job.inputs()
    job.sharded(arrays)[0]()
    job.plain(arrays)


def compile_kernels(jobs: Sequence[ShardJob], cores: int) -> None:
    sources = {source for job in jobs for source in _core.rehearse(partial(_call_both, job))}
    major, minor = torch.cuda.get_device_capability()
    with ThreadPoolExecutor(cores) as threads:
        list(threads.map(partial(_compiler.cubin_for, architecture=10 * major + minor), sources))


def prepare(chosen: Sequence[Case], cores: int) -> None:
    names = {case.name for case in chosen}
    with suppress(torch.OutOfMemoryError):  # its trial will say so
        compile_kernels([job for job in JOBS if job.name in names], cores)
