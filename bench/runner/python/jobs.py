"""The work of the GPU's cases, as each library spells it."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import torch
from torch.nn import functional

import warpfold as wf

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or JAX takes most of the GPU's memory

EPS = 1e-6

Call = Callable[[], Any]


@dataclass(frozen=True)
class Job:
    function: str
    shape: tuple[int, ...]
    axis: int = -1

    @property
    def name(self) -> str:
        shape = "x".join(map(str, self.shape))
        return f"python {self.function} {shape}" + (f" axis {self.axis}" if self.axis >= 0 else "")

    @property
    def dtype(self) -> str:
        return "float32" if self.function == "cumsum" else "bfloat16"

    def inputs(self) -> tuple[Any, Any]:
        """x, and a weight for the norms."""
        torch.manual_seed(0)
        make = torch.rand if self.function == "cumsum" else torch.randn
        options = {"device": "cuda", "dtype": getattr(torch, self.dtype)}
        width = 1 if self.function == "cumsum" else self.shape[-1]
        return make(self.shape, **options), make(width, **options)

    def error(self, result: Any, x: Any, weight: Any) -> float:
        """The worst, over the largest result. Of a scan it takes the totals, and else some rows."""
        if self.function == "cumsum":
            found, exact = result.select(self.axis, -1), x.sum(self.axis, dtype=torch.float64)
        else:
            rows = slice(None, None, max(1, len(x) // 8 - 1))
            found, exact = result[rows], self.in_torch(x[rows].double(), weight.double())
        return float((found - exact).abs().max() / exact.abs().max())

    def in_warpfold(self, x: Any, weight: Any) -> Any:
        if self.function in ("cumsum", "softmax"):
            return getattr(wf, self.function)(x, self.axis)
        return getattr(wf, self.function)(x, weight, eps=EPS)

    def in_torch(self, x: Any, weight: Any) -> Any:
        if self.function in ("cumsum", "softmax"):
            return getattr(torch, self.function)(x, self.axis)
        return getattr(functional, self.function)(x, weight.shape, weight, eps=EPS)

    def in_numpy_style(self, xp: Any, x: Any, weight: Any) -> Any:
        """CuPy and JAX have no norms, so they get the formulas."""
        if self.function == "cumsum":
            return xp.cumsum(x, self.axis)
        y = x.astype(xp.float32)
        if self.function == "softmax":
            y = xp.exp(y - y.max(-1, keepdims=True))
            return (y / y.sum(-1, keepdims=True)).astype(x.dtype)
        if self.function == "layer_norm":
            y = y - y.mean(-1, keepdims=True)
        scale = 1 / xp.sqrt((y * y).mean(-1, keepdims=True) + EPS)
        return (y * scale * weight.astype(xp.float32)).astype(x.dtype)


def by_warpfold(job: Job, x: Any, weight: Any) -> Call:
    return partial(job.in_warpfold, x, weight)


def by_torch(job: Job, x: Any, weight: Any) -> Call:
    return partial(job.in_torch, x, weight)


def by_torch_compile(job: Job, x: Any, weight: Any) -> Call:
    torch.compiler.reset()  # or each call would try the guards of every job so far
    return partial(torch.compile(job.in_torch, dynamic=False, fullgraph=True), x, weight)


def by_cupy(job: Job, x: Any, weight: Any) -> Call:
    import cupy
    import ml_dtypes  # noqa: F401  # gives CuPy its bfloat16

    stream = cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream)
    with stream:
        cupy.get_default_memory_pool().free_all_blocks()
        arrays = [cupy.from_dlpack(each.view(torch.int16)).view(job.dtype) for each in (x, weight)]

    def call() -> Any:
        with stream:
            return job.in_numpy_style(cupy, *arrays)

    return call


@cache
def compiled_by_jax(job: Job) -> Any:
    import jax

    width = 1 if job.function == "cumsum" else job.shape[-1]
    arrays = [jax.ShapeDtypeStruct(shape, job.dtype) for shape in (job.shape, (width,))]
    return jax.jit(partial(job.in_numpy_style, jax.numpy)).lower(*arrays).compile()


def by_jax(job: Job, x: Any, weight: Any) -> Call:
    """JAX runs on a stream of its own, so the timed one is made to wait for it."""
    import jax

    compiled, stream = compiled_by_jax(job), torch.cuda.current_stream().cuda_stream
    arrays = [jax.dlpack.from_dlpack(each) for each in (x, weight)]
    return lambda: compiled(*arrays).__dlpack__(stream=stream)


def by_copy(job: Job, x: Any, weight: Any) -> Call:
    return partial(torch.empty_like(x).copy_, x)
