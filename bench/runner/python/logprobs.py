"""wf.token_logprobs and wf.cross_entropy, beside PyTorch, torch.compile, Liger and TRL's kernel."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial

import torch
from torch import Tensor
from torch.nn import functional

import warpfold as wf
from runner.cases import Case, Clock, Contender, Role, Trial
from runner.errors import DoesNotFitError, TrialError

_WIDTHS = (32000, 50257, 128256, 151936, 262144)
_DTYPES = {"bf16": torch.bfloat16, "f32": torch.float32}


@dataclass(frozen=True)
class _Job:
    rows: int
    width: int
    kind: str = "bf16"
    temperature: float = 1.0
    has_entropy: bool = False
    has_backward: bool = False
    is_loss: bool = False

    @property
    def name(self) -> str:
        call = "cross_entropy" if self.is_loss else "token_logprobs"
        options = " temperature" * (self.temperature != 1) + " entropy" * self.has_entropy
        return f"python {call} {self.rows}x{self.width}{options}" + " backward" * self.has_backward

    @property
    def passes(self) -> int:
        """Over the logits' bytes: a read, and backward another and a write."""
        return 3 if self.has_backward else 1


_Scorer = Callable[[Tensor, Tensor], Sequence[Tensor]]
_Maker = Callable[[_Job], _Scorer]


def _by_warpfold(job: _Job, in_place: bool = False) -> _Scorer:
    if job.is_loss:
        return lambda x, targets: [wf.cross_entropy(x, targets, inplace_backward=in_place)]
    call = partial(wf.token_logprobs, temperature=job.temperature, inplace_backward=in_place)
    if job.has_entropy:
        return partial(call, return_entropy=True)
    return lambda x, targets: [call(x, targets)]


def _by_torch(job: _Job, dtype: torch.dtype = torch.float32) -> _Scorer:
    def score(x: Tensor, targets: Tensor) -> Sequence[Tensor]:
        if job.is_loss:
            return [functional.cross_entropy(x.to(dtype), targets)]
        logs = (x if job.temperature == 1 else x.to(dtype) / job.temperature).log_softmax(1, dtype)
        chosen = logs.gather(1, targets[:, None])[:, 0]
        return [chosen, -(logs.exp() * logs).sum(1)] if job.has_entropy else [chosen]

    return score


def _by_torch_compile(job: _Job) -> _Scorer:
    torch.compiler.reset()  # or each call would try the guards of every job so far
    compiled: _Scorer = torch.compile(_by_torch(job), dynamic=False, fullgraph=True)
    return compiled


def _by_liger(job: _Job) -> _Scorer:
    from liger_kernel.transformers.functional import liger_cross_entropy

    if job.is_loss:
        return lambda x, targets: [liger_cross_entropy(x, targets)]
    return lambda x, targets: [-liger_cross_entropy(x, targets, reduction="none")]


def _by_trl(job: _Job) -> _Scorer:
    from trl.kernels.logprob_entropy import selective_log_softmax_and_entropy as score

    if job.is_loss:
        return lambda x, targets: [-score(x, targets)[0].mean()]
    return lambda x, targets: score(x, targets, job.temperature)[: 1 + job.has_entropy]


@lru_cache(1)
def _inputs(rows: int, width: int, kind: str) -> tuple[Tensor, Tensor]:
    torch.manual_seed(0)
    logits = torch.empty(rows, width, device="cuda", dtype=_DTYPES[kind]).normal_(0, 3)
    return logits, torch.randint(width, (rows,), device="cuda")


class _Trial:
    extra_memory = 0.0

    def __init__(self, job: _Job, make: _Maker) -> None:
        self._job, self._score = job, make(job)
        self._original, self._targets = _inputs(job.rows, job.width, job.kind)
        self._logits = self._original.clone().requires_grad_(job.has_backward)
        self._incoming = torch.rand(() if job.is_loss else job.rows, device="cuda") + 0.5
        self._results: list[Tensor] = []
        for _ in range(2):  # compiles it, and fills the allocator's cache
            self.launch()
        torch.cuda.synchronize()

    def launch(self) -> None:
        self._results = []
        results = list(self._score(self._logits, self._targets))
        if self._job.has_backward:
            results += torch.autograd.grad(results[0], self._logits, self._incoming)
        self._results = results

    def check(self) -> None:
        """It runs once more on fresh logits, since some contenders overwrite theirs."""
        self._logits.detach().copy_(self._original)
        self._results = []
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        self.launch()
        self.extra_memory = (torch.cuda.max_memory_allocated() - before) / self._original.nbytes

        job, rows = self._job, slice(None, None, max(1, self._job.rows // 8 - 1))
        sample = self._original[rows].double().requires_grad_()
        expected = list(_by_torch(job, torch.float64)(sample, self._targets[rows]))
        found = [each[rows] if each.ndim else each for each in self._results]
        if job.has_backward:
            share = self._incoming * len(sample) / job.rows if job.is_loss else self._incoming[rows]
            expected += torch.autograd.grad(expected[0], sample, share)
        if job.is_loss:
            blocks = zip(self._original.split(256), self._targets.split(256), strict=True)
            losses = [functional.cross_entropy(x.float(), targets) for x, targets in blocks]
            expected[0] = torch.stack(losses).mean()
        for ours, exact in zip(found, expected, strict=True):
            tolerance = 0.02 if ours.dtype is torch.bfloat16 else 1e-4
            if not (ours - exact).norm() <= tolerance * exact.norm():
                raise TrialError("the result is wrong")


class _Copy:
    """Reads and writes, together, as many bytes as the job must."""

    def __init__(self, job: _Job) -> None:
        logits = _inputs(job.rows, job.width, job.kind)[0].view(-1)
        self._source = logits.repeat(2)[: logits.numel() * job.passes // 2]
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
    except (torch.OutOfMemoryError, ImportError) as error:
        raise DoesNotFitError(str(error)) from error
    except (RuntimeError, TypeError, ValueError) as error:
        raise TrialError(f"{type(error).__name__}: {error}") from error


@dataclass(frozen=True, kw_only=True)
class _LogitsCase(Case):
    job: _Job

    def sample_count(self, items: int, byte_budget: int) -> int:
        return 11


def _makers(job: _Job) -> dict[str, tuple[str, _Maker]]:
    makers: dict[str, tuple[str, _Maker]] = {"warpfold": ("warpfold", _by_warpfold)}
    if job.has_backward:
        makers["warpfold_in_place"] = "warpfold, in place", partial(_by_warpfold, in_place=True)
    makers |= {"torch": ("PyTorch", _by_torch), "compiled": ("torch.compile", _by_torch_compile)}
    if job.temperature == 1 and not job.has_entropy:
        makers["liger"] = "Liger", _by_liger
    return makers | {"trl": ("TRL", _by_trl)}


def _case(job: _Job) -> Case:
    contenders = [
        Contender(
            key,
            label,
            Role.OURS if key.startswith("warpfold") else Role.PEER,
            partial(_open, partial(_Trial, job, make)),
            waits=key == "liger",  # it reads the targets on the host
        )
        for key, (label, make) in _makers(job).items()
    ]
    contenders.append(Contender("copy", "Copy", Role.COPY, partial(_open, partial(_Copy, job))))
    table = "Python: log-probabilities" + ", forward and backward" * job.has_backward
    size, items = _DTYPES[job.kind].itemsize, (job.rows * job.width,)
    moved = size * (1 + job.has_backward), size * job.has_backward
    return _LogitsCase(
        table, job.name, job.kind, items, Clock.GPU, tuple(contenders), *moved, job=job
    )


def cases() -> list[Case]:
    jobs = []
    for width in _WIDTHS:
        jobs += [_Job(4096, width), _Job(4096, width, has_entropy=True)]
        jobs += [_Job(4096, width, has_backward=True)]
        if width in (32000, 151936):
            jobs += [_Job(4096, width, has_backward=True, is_loss=True)]
    jobs += [_Job(4096, 151936, temperature=0.7), _Job(2048, 151936, "f32")]
    return [_case(job) for job in [*jobs, _Job(64, 151936), _Job(1, 151936)]]


def _fill_disk_caches(job: _Job) -> None:
    for key, (_, make) in _makers(job).items():
        if key != "torch":
            with suppress(RuntimeError, TypeError, ValueError, ImportError):  # its trial says why
                _Trial(job, make)
    torch.cuda.empty_cache()


def prepare(chosen: Sequence[Case], cores: int) -> None:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    jobs = [case.job for case in chosen if isinstance(case, _LogitsCase)]
    # A process takes up to 10 GiB of the GPU.
    workers = max(1, min(cores - 4, torch.cuda.mem_get_info()[0] // (10 << 30)))
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as processes:
        list(processes.map(_fill_disk_caches, jobs))
