"""Sums by index, beside PyTorch's atomics and its deterministic mode."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import torch

import warpfold as wf
from runner.cases import Case, Clock, Contender, Role, Trial
from runner.errors import TrialError


@dataclass(frozen=True)
class _Job:
    shape: tuple[int, ...]
    bins: int
    dtype: str
    is_skewed: bool
    """Bin k is then about as likely as 1 / k."""

    @property
    def name(self) -> str:
        shape, spread = "x".join(map(str, self.shape)), "skewed" if self.is_skewed else "uniform"
        return f"python sum by index {shape} into {self.bins} {spread}"


_Work = tuple[tuple[int, ...], int, str]
"""The shape, the bins and the dtype."""

_ROWS: list[_Work] = [
    ((32768, 4096), 128256, "bfloat16"),  # an embedding's gradient
    ((65536, 4096), 8192, "bfloat16"),  # the outputs of experts
    ((1 << 22, 64), 1 << 18, "float32"),  # a graph's messages
    ((419430, 64), 26214, "float32"),  # a tenth of that
    ((1 << 20, 100), 50000, "bfloat16"),
]
_SINGLE: list[_Work] = [((1 << 26,), 1 << bits, "float32") for bits in (0, 8, 16, 22)]
_SINGLE.append(((6710886,), 1 << 16, "float32"))  # a tenth as many


@lru_cache(1)
def _inputs(job: _Job) -> tuple[Any, Any, Any]:
    """The items, the index, and the exact sums of the first and the last column."""
    torch.manual_seed(0)
    x = torch.randn(job.shape, device="cuda", dtype=getattr(torch, job.dtype))
    uniform = torch.rand(len(x), device="cuda", dtype=torch.float64)
    places = (job.bins + 1.0) ** uniform - 1 if job.is_skewed else uniform * job.bins
    index = places.long().clamp(max=job.bins - 1)
    keys, order = index.sort()
    ends = torch.searchsorted(keys, torch.arange(job.bins + 1, device="cuda"))
    running = [torch.cat([it.new_zeros(1), it]).cumsum(0) for it in _edges(x)[order].T]
    return x, index, torch.stack([it[ends].diff() for it in running], 1)


def _edges(x: Any) -> Any:
    return x.reshape(len(x), -1)[:, [0, -1]].double()


def _by_warpfold(job: _Job, x: Any, index: Any) -> Any:
    return wf.sum(x, 0, index=index, bins=job.bins)


def _by_torch(is_deterministic: bool, job: _Job, x: Any, index: Any) -> Any:
    out = x.new_zeros(job.bins, *job.shape[1:])
    torch.utils.deterministic.fill_uninitialized_memory = False
    torch.use_deterministic_algorithms(is_deterministic)
    try:
        return out.index_add_(0, index, x)
    finally:
        torch.use_deterministic_algorithms(False)


class _Sums:
    extra_memory = 0.0

    def __init__(self, job: _Job, add: Callable[..., Any]) -> None:
        self._x, index, self._exact = _inputs(job)
        self._call, self._result = partial(add, job, self._x, index), torch.empty(0)
        self._is_ours = add is _by_warpfold

    def launch(self) -> None:
        self._result = torch.empty(0)
        torch.cuda.reset_peak_memory_stats()
        self._result = self._call()
        extra = torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
        self.extra_memory = extra / self._x.nbytes

    def check(self) -> None:
        """PyTorch's atomics round each step to 16 bits, so a popular bin may be far off."""
        error = float((_edges(self._result) - self._exact).abs().max() / self._exact.abs().max())
        if not error < (0.005 if self._is_ours else 1.5):
            raise TrialError("the result is wrong")


class _Copy:
    def __init__(self, job: _Job) -> None:
        x, index, _ = _inputs(job)
        moved = x.nbytes + index.nbytes + x.nbytes // len(x) * job.bins
        self._source = torch.randint(1 << 30, (moved // 8,), device="cuda", dtype=torch.int32)
        self._copy = torch.zeros_like(self._source)

    def launch(self) -> None:
        self._copy.copy_(self._source)

    def check(self) -> None:
        if not torch.equal(self._copy, self._source):
            raise TrialError("the copy is wrong")


@contextmanager
def _open(make: Callable[[], Trial], _items: int, stream: int) -> Iterator[Trial]:
    with torch.cuda.stream(torch.cuda.ExternalStream(stream)):
        trial = make()
        trial.launch()  # compiles it, and fills the allocator's cache
        torch.cuda.synchronize()
        yield trial


class _SumsCase(Case):
    def sample_count(self, items: int, byte_budget: int) -> int:
        """Few, since the deterministic mode takes up to a second."""
        return 3


def _case(table: str, job: _Job) -> Case:
    def contender(key: str, label: str, role: Role, add: Callable[..., Any]) -> Contender:
        opened = partial(_open, partial(_Sums, job, add))
        return Contender(key, label, role, opened, waits=key == "deterministic")

    contenders = [
        contender("warpfold", "warpfold", Role.OURS, _by_warpfold),
        contender("torch", "PyTorch's atomics", Role.PEER, partial(_by_torch, False)),
        contender("deterministic", "Its deterministic mode", Role.PEER, partial(_by_torch, True)),
        Contender("copy", "Copy", Role.COPY, partial(_open, partial(_Copy, job))),
    ]
    if job.bins == 1:  # one thread would add all the items
        del contenders[2]
    kind, size = ("f32", 4) if job.dtype == "float32" else ("bf16", 2)
    items = (torch.Size(job.shape).numel(),)
    return _SumsCase(table, job.name, kind, items, Clock.GPU, tuple(contenders), size)


def cases() -> list[Case]:
    tables = {"Python: sums of rows by index": _ROWS, "Python: sums of floats by index": _SINGLE}
    return [
        _case(table, _Job(shape, bins, dtype, is_skewed))
        for table, jobs in tables.items()
        for shape, bins, dtype in jobs
        for is_skewed in (False, True)[: 1 + (bins > 1)]
    ]
