"""The same kernels in C++, Numba, CuTe DSL and Rust."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from runner.cases import Case, Clock, Contender, Role, Trial
from runner.errors import BenchError
from runner.languages import cubins, first_kernel

if TYPE_CHECKING:
    from runner.languages.jobs import Job

_LABELS = {"cpp": "C++", "numba": "Numba", "cute": "CuTe", "rust": "Rust"}
_CHAINS = "Chains of sums in each language; items are steps"
_SOLVERS = "An iterative solver in each language; items are unknowns"


@contextmanager
def _open(
    job: "Job", kernel: cubins.Kernel | None, of_cpp: cubins.Kernel, size: int, stream: int
) -> Iterator[Trial]:
    """With no cubin, the kernel is Numba's."""
    from runner.languages import trials

    in_cpp = partial(trials.from_cubin, of_cpp)
    launcher = partial(trials.from_cubin, kernel) if kernel else trials.from_numba
    with trials.open_trial(
        job, in_cpp if kernel is of_cpp else launcher, in_cpp, size, stream
    ) as one:
        yield one


def _case(job: "Job", built: dict[str, list[cubins.Kernel]]) -> Case:
    found = {language: cubins.find(kernels, job.kernel) for language, kernels in built.items()}
    if (of_cpp := found["cpp"]) is None:
        raise BenchError(f"the C++ kernel {job.kernel} has not been built; use --build-only")
    is_solver = job.name == "solver"
    contenders = tuple(
        Contender(
            key,
            label,
            Role.PEER if key == "cpp" else Role.OURS,
            partial(_open, job, found.get(key), of_cpp),
        )
        for key, label in _LABELS.items()
        if found.get(key) or (key == "numba" and not is_solver)
    )
    table = _SOLVERS if is_solver else _CHAINS
    return Case(table, f"languages {job.name}", job.type, job.sizes, Clock.GPU, contenders)


def cases(
    build_dir: Path, nvcc: str | None, architecture: str, jobs: int, should_build: bool
) -> list[Case]:
    if missing := [name for name in ("warpfold", "numba_cuda") if find_spec(name) is None]:
        raise BenchError(
            f"the languages suite needs {', '.join(missing)}; ./run bench installs them"
        )
    from runner.languages.jobs import JOBS

    folder = build_dir.resolve() / "languages" / f"sm_{architecture}"
    if should_build:
        cubins.build(folder, nvcc, architecture, jobs)
    built = {key: cubins.kernels_in(folder / key) for key in ("cpp", "cute", "rust")}
    for key in ("cute", "rust"):
        if not built[key]:
            print(f"Leaving out {_LABELS[key]}: {folder / key} has no cubin.", file=sys.stderr)
    return [*(_case(job, built) for job in JOBS), first_kernel.case()]
