"""JAX's calls under `jit`, beside the C++ calls.

XLA has a stream of its own, which no event of ours can time. So both run a long chain of calls, in
which each reads the result of the last, and the host times it from end to end. XLA prepares all of
a program's calls before it launches the first. So one table has the chain as one program, for which
the GPU waits, and another as short programs in a loop, each prepared while the last one runs.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

import torch

from runner.cases import Case, Clock, Contender, Role, Trial
from runner.errors import TrialError
from runner.python.host import Counted
from runner.python.jobs import Job
from runner.python.memory import release_and_settle

_CHAIN_ITEMS = 1 << 34
_CALLS_IN_A_LOOP = 16

Steps = Callable[[int], Any]
"""Runs that many calls, waits for them, and returns the last result."""


@dataclass
class _Chain:
    job: Job
    inputs: tuple[Any, Any]
    steps: Steps
    in_a_loop: bool

    def launch(self) -> float:
        count = _CHAIN_ITEMS // math.prod(self.job.shape) // (1 if self.in_a_loop else 4)
        start = perf_counter()
        self.steps(count)
        return (perf_counter() - start) / count

    def check(self) -> None:
        if not self.job.error(torch.from_dlpack(self.steps(1)), *self.inputs) < 0.02:
            raise TrialError("the result is wrong")


def _by_jax(in_a_loop: bool, job: Job, x: Any, weight: Any) -> Steps:
    import jax

    def chain(count: int, y: Any, weight: Any) -> Any:
        for _ in range(count):
            y = job.in_warpfold(y, weight)
        return y

    compiled = jax.jit(chain, static_argnums=0)
    first, weights = [jax.dlpack.from_dlpack(each) for each in (x, weight)]

    def steps(count: int) -> Any:
        y, calls = first, min(count, _CALLS_IN_A_LOOP) if in_a_loop else count
        for _ in range(count // calls):
            y = compiled(calls, y, weights)
        return y.block_until_ready()

    return steps


def _by_cpp(bind: Callable[..., Callable[[], Any]], job: Job, x: Any, weight: Any) -> Steps:
    ys = [torch.empty_like(x) for _ in range(2)]
    first, *others = [bind(job, a, weight, b) for a, b in ((x, ys[0]), ys[::-1], ys)]

    def steps(count: int) -> Any:
        result = first()
        for index in range(1, count):
            result = others[index % 2]()
        torch.cuda.synchronize()
        return result

    return steps


@contextmanager
def _open(
    job: Job, make: Callable[..., Steps], in_a_loop: bool, _items: int, _stream: int
) -> Iterator[Trial]:
    release_and_settle()
    try:
        inputs = job.inputs()
        torch.cuda.synchronize()
        yield _Chain(job, inputs, make(job, *inputs), in_a_loop)
    except (RuntimeError, TypeError, ValueError) as error:
        raise TrialError(f"{type(error).__name__}: {error}") from error


def cases(job: Job, bind_cpp: Callable[..., Callable[[], Any]]) -> Iterator[Case]:
    """`bind_cpp(job, x, weight, y)` gives the C++ call on those tensors."""
    kind, sizes = "f32" if job.dtype == "float32" else "bf16", (math.prod(job.shape),)
    by_cpp = partial(_by_cpp, bind_cpp)
    for in_a_loop, what in ((False, "in one program"), (True, "in a loop of programs")):
        by_jax = partial(_by_jax, in_a_loop)
        contenders = (
            Contender("warpfold", "warpfold", Role.OURS, partial(_open, job, by_jax, in_a_loop)),
            Contender("cpp", "C++", Role.PEER, partial(_open, job, by_cpp, in_a_loop)),
        )
        table, name = f"Python: under JAX's jit, {what}", f"{job.name} under jit, {what}"
        yield Counted(table, name, kind, sizes, Clock.WALL, contenders, samples=11)
