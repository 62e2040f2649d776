"""The recurrence, forward and backward, beside accelerated-scan and flash-linear-attention."""

import gc
import math
import multiprocessing
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor

import warpfold as wf
from runner.cases import Case, Clock, Contender, Role, Trial
from runner.errors import DoesNotFitError, TrialError

_DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}


@dataclass(frozen=True)
class _Job:
    """The shape is (batch, channels, time) or (batch, time, channels), and `axis` is the time."""

    shape: tuple[int, int, int]
    axis: int
    kind: str
    sequences: int = 1
    has_gate_per_channel: bool = False

    @property
    def name(self) -> str:
        shape = "x".join(map(str, self.shape))
        packed = f" in {self.sequences}" * (self.sequences > 1)
        gates = " gate per channel" * self.has_gate_per_channel
        return f"python recurrence {shape} axis {self.axis}{packed}{gates}"

    @property
    def arrays(self) -> tuple[int, int]:
        """How many the two passes read, and how many they write."""
        return (3, 2) if self.has_gate_per_channel else (5, 3)

    def offsets(self) -> list[int]:
        length = self.shape[self.axis]
        inner = torch.randint(length, (self.sequences - 1,), generator=torch.manual_seed(1))
        return [0, *sorted(inner.tolist()), length]


_Recur = Callable[[Tensor, Tensor], Tensor]


def _by_warpfold(job: _Job) -> _Recur:
    offsets = torch.tensor(job.offsets(), device="cuda") if job.sequences > 1 else None
    return partial(wf.linear_recurrence, axis=job.axis, offsets=offsets)


def _by_accelerated_scan(_job: _Job) -> _Recur:
    from accelerated_scan.scalar import scan

    return lambda a, b: scan(a, b)


def _by_fla(job: _Job) -> _Recur:
    """It is given the logarithms of the gates. Only its recurrent form takes packed sequences."""
    from fla.ops.hgrn import chunk_hgrn, fused_recurrent_hgrn

    if job.sequences == 1:
        return lambda logs, b: chunk_hgrn(b, logs)[0]
    offsets = torch.tensor(job.offsets(), device="cuda")
    return lambda logs, b: fused_recurrent_hgrn(b, logs, cu_seqlens=offsets)[0]


def _exactly(job: _Job, a: Tensor, b: Tensor) -> Tensor:
    """In double, by doubling the steps that each item stands for."""
    states = []
    for begin, end in pairwise(job.offsets()):
        gates, h = (x.expand_as(b).movedim(job.axis, 0)[begin:end] for x in (a, b))
        for step in (1 << bit for bit in range((end - begin).bit_length())):
            h = torch.cat([h[:step], h[step:] + gates[step:] * h[:-step]])
            gates = torch.cat([gates[:step], gates[step:] * gates[:-step]])
        states.append(h)
    return torch.cat(states).movedim(0, job.axis)


class _Trial:
    def __init__(self, job: _Job, make: Callable[[_Job], _Recur]) -> None:
        self._job, self._make, self._recur = job, make, make(job)
        self._channels = 3 - job.axis
        torch.manual_seed(0)
        b, self._incoming = torch.randn(2, *job.shape, device="cuda", dtype=_DTYPES[job.kind])
        shape = [extent if axis == self._channels else 1 for axis, extent in enumerate(job.shape)]
        a = b.new_empty(shape if job.has_gate_per_channel else job.shape).uniform_(0.5, 1)
        self._inputs = [x.requires_grad_() for x in (a.log() if make is _by_fla else a, b)]
        for _ in range(2):  # compiles it, and fills the allocator's cache
            self.launch()
        torch.cuda.synchronize()

    def launch(self) -> None:
        self._results: list[Tensor] = []
        h = self._recur(*self._inputs)
        self._results = [h.detach(), *torch.autograd.grad(h, self._inputs, self._incoming)]

    def check(self) -> None:
        """Compares two channels, and reports the peak memory, to which ours is held."""
        self._results = []
        gc.collect()  # or an earlier trial's memory might be freed meanwhile
        torch.cuda.reset_peak_memory_stats()
        before, unit = torch.cuda.memory_allocated(), self._incoming.nbytes
        self.launch()
        peak = (torch.cuda.max_memory_allocated() - before) / unit
        who = self._make.__name__.removeprefix("_by_")
        print(
            f"{self._job.name} {self._job.kind}: {who} peaks at {peak:.2f} inputs", file=sys.stderr
        )
        if self._make is _by_warpfold and peak > self._job.arrays[1] + 0.5:
            raise TrialError(f"its peak memory is {peak:.2f} inputs")

        def sample(x: Tensor) -> Tensor:
            return x.detach().narrow(self._channels, -2, 2).double()

        a, b = (sample(x).requires_grad_() for x in self._inputs)
        h = _exactly(self._job, a.exp() if self._make is _by_fla else a, b)
        expected = [h, *torch.autograd.grad(h, (a, b), sample(self._incoming))]
        tolerance = 0.05 if self._job.kind == "bf16" else 1e-4
        for found, exact in zip(self._results, expected, strict=True):
            if not (sample(found) - exact).norm() <= tolerance * exact.norm():
                raise TrialError("the result is wrong")


class _Copy:
    """Reads and writes, together, as many bytes as the job must."""

    def __init__(self, job: _Job) -> None:
        items = math.prod(job.shape) * sum(job.arrays) // 2
        self._source = torch.rand(items, device="cuda", dtype=_DTYPES[job.kind])
        self._copied = torch.empty_like(self._source)

    def launch(self) -> None:
        self._copied.copy_(self._source)

    def check(self) -> None:
        if not torch.equal(self._copied, self._source):
            raise TrialError("the result is wrong")


@contextmanager
def _open(start: Callable[[], Trial], _items: int, stream: int) -> Iterator[Trial]:
    try:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream)):
            yield start()
            torch.cuda.synchronize()  # the next trial's stream may get this one's memory
    except torch.OutOfMemoryError as error:
        raise DoesNotFitError(str(error)) from error
    except (ImportError, RuntimeError, TypeError, ValueError) as error:
        raise TrialError(f"{type(error).__name__}: {error}") from error


@dataclass(frozen=True, kw_only=True)
class _RecurrenceCase(Case):
    job: _Job

    def sample_count(self, items: int, byte_budget: int) -> int:
        return 21


def _makers(job: _Job) -> dict[str, tuple[str, Callable[[_Job], _Recur]]]:
    """Each peer has one layout, and neither broadcasts its gates."""
    makers: dict[str, tuple[str, Callable[[_Job], _Recur]]] = {}
    makers["warpfold"] = "warpfold", _by_warpfold
    if job.axis == 1 and not job.has_gate_per_channel:
        makers["fla"] = "flash-linear-attention", _by_fla
    elif job.sequences == 1 and not job.has_gate_per_channel:
        makers["accelerated_scan"] = "accelerated-scan", _by_accelerated_scan
    return makers


def _case(job: _Job) -> Case:
    contenders = [
        Contender(
            key,
            label,
            Role.OURS if make is _by_warpfold else Role.PEER,
            partial(_open, partial(_Trial, job, make)),
        )
        for key, (label, make) in _makers(job).items()
    ]
    contenders.append(Contender("copy", "Copy", Role.COPY, partial(_open, partial(_Copy, job))))
    table, items = "Python: the recurrence, forward and backward", (math.prod(job.shape),)
    moved = [count * _DTYPES[job.kind].itemsize for count in job.arrays]
    return _RecurrenceCase(
        table, job.name, job.kind, items, Clock.GPU, tuple(contenders), *moved, job=job
    )


def cases() -> list[Case]:
    layouts = [((8, 1536, 4096), (1, 1536, 32768), 2), ((8, 4096, 1536), (1, 32768, 1536), 1)]
    return [
        _case(job)
        for batched, packed, axis in layouts
        for kind in _DTYPES
        for job in (
            _Job(batched, axis, kind),
            _Job(packed, axis, kind, sequences=32),
            _Job(batched, axis, kind, has_gate_per_channel=True),
        )
    ]


def _fill_disk_caches(job: _Job) -> None:
    for _, make in _makers(job).values():
        with suppress(ImportError, RuntimeError, TypeError, ValueError):  # its trial will say why
            _Trial(job, make)


def prepare(chosen: Sequence[Case], cores: int) -> None:
    jobs = [case.job for case in chosen if isinstance(case, _RecurrenceCase)]
    with ProcessPoolExecutor(
        max(1, min(cores, 6)), multiprocessing.get_context("spawn")
    ) as workers:
        list(workers.map(_fill_disk_caches, jobs))
