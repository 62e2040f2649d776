"""The Python package's cases, beside PyTorch, torch.compile, CuPy and JAX."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from runner.cases import Case
from runner.errors import BenchError
from runner.python import host


def _require(*packages: str) -> None:
    if missing := [name for name in packages if find_spec(name) is None]:
        raise BenchError(f"the python suite needs {', '.join(missing)}; ./run bench installs them")


def cases(has_gpu: bool, nvcc: str | None, architecture: str, build_dir: Path) -> list[Case]:
    _require("warpfold")
    if not has_gpu:
        return host.cases_without_gpu()
    _require("torch", "cupy", "jax", "ml_dtypes")
    from runner.python import by_index, gpu, logprobs, recurrence, sampling, shards, torch_host

    on_gpu = gpu.cases(nvcc, architecture, build_dir) + shards.cases() + by_index.cases()
    on_gpu += logprobs.cases() + sampling.cases() + recurrence.cases()
    return on_gpu + host.cases_without_gpu() + host.cases_of_gpu() + torch_host.cases()


def prepare(chosen: Sequence[Case], jobs: int) -> None:
    """Compiles for the chosen cases, on many cores, what would else be compiled one by one."""
    if any(case.suite == "python" and case.clock.suite == "gpu" for case in chosen):
        from runner.python import gpu, logprobs, recurrence, shards

        gpu.prepare(chosen, jobs)
        recurrence.prepare(chosen, jobs)
        shards.prepare(chosen, jobs)
        logprobs.prepare(chosen, jobs)
