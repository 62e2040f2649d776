"""wf.sample, beside the same filters by PyTorch's sort and its topk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

import warpfold as wf
from runner.cases import Case, Clock, Contender, Role, Trial
from runner.errors import TrialError

_DTYPES = {"bf16": torch.bfloat16, "f32": torch.float32}


@dataclass(frozen=True)
class _Job:
    rows: int
    width: int
    top_k: int | None = None
    top_p: float | None = None
    is_flat: bool = False
    """Top-p then keeps most of the vocabulary, and in bf16 cuts among hundreds of ties."""

    @property
    def name(self) -> str:
        filters = "top-k " * bool(self.top_k) + "top-p " * bool(self.top_p)
        shape = "flat" if self.is_flat else "peaked"
        return f"python sample {filters}{self.rows}x{self.width} {shape}"

    def logits(self, dtype: torch.dtype) -> Tensor:
        x = torch.randn(self.rows, self.width, device="cuda")
        if not self.is_flat:
            likely = torch.randint(self.width, (self.rows, 8), device="cuda")
            x.mul_(2.5).scatter_(1, likely, 16 + 4 * torch.rand(self.rows, 8, device="cuda"))
        return x.to(dtype)


_Sampler = Callable[[_Job, Tensor, Tensor], Tensor]


def _by_warpfold(job: _Job, logits: Tensor, uniform: Tensor) -> Tensor:
    tokens: Tensor = wf.sample(logits, uniform, top_k=job.top_k, top_p=job.top_p)
    return tokens


def _running_sums(job: _Job, ranked: Tensor) -> tuple[Tensor, Tensor]:
    """Of the probabilities that top-k keeps, and the last place that top-p keeps."""
    sums = ranked[:, : job.top_k].softmax(1).cumsum(1)
    return sums, torch.searchsorted(sums, (job.top_p or 1) * sums[:, -1:])


def _draw(job: _Job, ranked: Tensor, tokens: Tensor, uniform: Tensor) -> Tensor:
    sums, last = _running_sums(job, ranked.float())
    return tokens.gather(1, torch.searchsorted(sums, uniform[:, None] * sums.gather(1, last)))[:, 0]


def _by_sort(job: _Job, logits: Tensor, uniform: Tensor) -> Tensor:
    ranked, tokens = logits.sort(descending=True)
    return _draw(job, ranked[:, : job.top_k], tokens, uniform)


def _by_topk(job: _Job, logits: Tensor, uniform: Tensor) -> Tensor:
    ranked, tokens = logits.topk(job.top_k or job.width)
    return _draw(job, ranked, tokens, uniform)


class _Trial:
    def __init__(self, job: _Job, dtype: torch.dtype, sampler: _Sampler) -> None:
        torch.manual_seed(0)
        self._job, self._sampler = job, sampler
        self._logits, self._uniform = job.logits(dtype), torch.rand(job.rows, device="cuda")
        for _ in range(2):  # compiles it, and fills the allocator's cache
            self.launch()
        torch.cuda.synchronize()

    def launch(self) -> None:
        self._tokens = self._sampler(self._job, self._logits, self._uniform)

    def check(self) -> None:
        """Some rows' tokens must be among the kept ones, and ours must be the CPU's."""
        rows = slice(None, None, max(1, self._job.rows // 4))
        logits, tokens = self._logits[rows], self._tokens[rows]
        ranked = logits.double().sort(descending=True).values
        least = ranked.gather(1, _running_sums(self._job, ranked)[1])
        if (logits.gather(1, tokens[:, None]) < least - 1e-3).any():
            raise TrialError("a token is not among the kept ones")
        if self._sampler is _by_warpfold:
            on_cpu = _by_warpfold(self._job, logits.cpu(), self._uniform[rows].cpu())
            if not torch.equal(on_cpu, tokens.cpu()):
                raise TrialError("the CPU draws other tokens")


@contextmanager
def _open(job: _Job, kind: str, sampler: _Sampler, _items: int, stream: int) -> Iterator[Trial]:
    with torch.cuda.stream(torch.cuda.ExternalStream(stream)):
        yield _Trial(job, _DTYPES[kind], sampler)


@dataclass(frozen=True)
class _SamplingCase(Case):
    def sample_count(self, items: int, byte_budget: int) -> int:
        return 21


def _case(job: _Job, kind: str) -> Case:
    contenders = [
        Contender("warpfold", "warpfold", Role.OURS, partial(_open, job, kind, _by_warpfold)),
        Contender("sort", "PyTorch's sort", Role.PEER, partial(_open, job, kind, _by_sort)),
        Contender("topk", "PyTorch's topk", Role.PEER, partial(_open, job, kind, _by_topk)),
    ]
    chosen = tuple(contenders if job.top_k else contenders[:2])
    sizes, item_bytes = (job.rows * job.width,), _DTYPES[kind].itemsize
    return _SamplingCase("Python: sampling", job.name, kind, sizes, Clock.GPU, chosen, item_bytes)


def cases() -> list[Case]:
    jobs = []
    for rows in (64, 1):
        jobs += [_Job(rows, 151936, top_p=0.9, is_flat=is_flat) for is_flat in (False, True)]
        jobs += [_Job(rows, 151936, top_k=50), _Job(rows, 151936, top_k=50, top_p=0.9)]
    jobs += [_Job(*shape, top_p=0.9) for shape in ((8, 262144), (32, 50257), (512, 32000))]
    return [_case(job, kind) for job in jobs for kind in _DTYPES]
