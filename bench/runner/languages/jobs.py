"""What each kernel of bench/languages is given, and what it should make of that."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

BLOCK_THREADS = 256
STEPS_A_ROUND = 8
WHOLE_GRID = 0

# Of a cooperative kernel, on a multiprocessor. They fit with up to 80 registers a thread.
_RESIDENT_BLOCKS = 3

_SOLVER_STEPS = 100
_DIAGONAL = 2.015625


def _tree(x: Array) -> Array:
    """The library's order, along axis 1."""
    if x.shape[1] == 1:
        return x
    half = 1 << (x.shape[1] - 1).bit_length() - 1
    total: Array = _tree(x[:, :half]) + _tree(x[:, half:])
    return total


def _group_sums(x: Array, members: int) -> Array:
    """Of x[thread, item], for each thread. A level of the tree at a time, while that halves it."""
    wide = np.float32 if x.dtype == np.float16 else x.dtype
    partial: Array = x.astype(wide).reshape(-1, members, x.shape[1])
    while partial.shape[1] % 2 == 0:
        partial = partial[:, 0::2] + partial[:, 1::2]
    return _tree(partial).astype(x.dtype).repeat(members, axis=1).reshape(x.shape)


@dataclass(frozen=True)
class Chain:
    """Sums of which each depends on the last. Its size is their number."""

    name: str
    type: str
    members: int
    items: int = 1
    is_scatter: bool = False

    @property
    def kernel(self) -> str:
        return f"{self.name}_{self.type}"

    @property
    def is_cooperative(self) -> bool:
        return self.members == WHOLE_GRID

    @property
    def sizes(self) -> tuple[int, ...]:
        return (512 if self.is_cooperative else 2048,)

    @property
    def blocks_a_multiprocessor(self) -> int:
        return _RESIDENT_BLOCKS if self.is_cooperative else 8

    def arrays(self, threads: int, _steps: int) -> list[Array]:
        """Gains, seeds and room for the results."""
        dtype = np.dtype(f"{self.type[0]}{int(self.type[1:]) // 8}")
        random, count = np.random.default_rng(0), threads * self.items
        if dtype.kind == "i":
            gains, seeds = (
                np.frombuffer(random.bytes(n * dtype.itemsize), dtype) for n in (threads, count)
            )
        else:
            # A power of two, so that a product is exact, and one that keeps the results small.
            gains = np.full(threads, -(0.5 ** (self.members or threads).bit_length()), dtype)
            seeds = random.standard_normal(count).astype(dtype)
        if self.is_scatter:  # the other members' results are unspecified, and must not be used
            gains.reshape(-1, self.members)[:, self.items :] = 0
        return [gains, seeds, np.zeros(threads if self.is_scatter else count, dtype)]

    def counts(self, steps: int) -> list[int]:
        return [steps // STEPS_A_ROUND]

    def result(self, arrays: list[Array]) -> Array:
        """The part that is specified."""
        return (
            arrays[2].reshape(-1, self.members)[:, : self.items] if self.is_scatter else arrays[2]
        )

    def checked_size(self, _steps: int) -> int:
        return STEPS_A_ROUND

    def is_right(self, arrays: list[Array], steps: int) -> bool:
        gains, seeds = arrays[0][:, None], arrays[1].reshape(-1, self.items)
        threads = np.arange(len(gains))
        last = np.zeros_like(gains)
        for _ in range(steps):
            if gains.dtype.kind == "i":
                mixed = (last & gains) ^ seeds
            else:
                mixed = (last.astype(np.float64) * gains + seeds).astype(seeds.dtype)
            last = _group_sums(mixed, self.members or len(threads))
            if self.is_scatter:
                last = last[threads, threads % self.items, None]
        return self.result([*arrays[:2], last.ravel()]).tobytes() == self.result(arrays).tobytes()


@dataclass(frozen=True)
class Solver:
    """The solver of solver.cu. Its size is the number of unknowns."""

    name: str = "solver"
    type: str = "f32"
    kernel: str = "solve"
    is_cooperative: bool = True
    sizes: tuple[int, ...] = (1 << 18, 1 << 20)
    blocks_a_multiprocessor: int = _RESIDENT_BLOCKS

    def arrays(self, _threads: int, n: int) -> list[Array]:
        """The right-hand side, and room for the solution and for work."""
        b = np.random.default_rng(0).random(n, np.float32)
        return [b, np.full(n, np.nan, np.float32), np.full(4 * n, np.nan, np.float32)]

    def counts(self, n: int) -> list[int]:
        return [n, _SOLVER_STEPS]

    def result(self, arrays: list[Array]) -> Array:
        return arrays[1]

    def checked_size(self, n: int) -> int:
        return n

    def is_right(self, arrays: list[Array], _n: int) -> bool:
        b, x = arrays[0], arrays[1].astype(np.float64)
        return bool(np.abs(np.convolve(x, [-1, _DIAGONAL, -1], "same") - b).max() < 0.01)


Job = Chain | Solver

JOBS: tuple[Job, ...] = (
    *(Chain("warp_sum", name, 32) for name in ("i8", "i16", "i32", "i64", "f16", "f32", "f64")),
    Chain("warp_each_4", "f32", 32, items=4),
    Chain("warp_scatter_4", "f32", 32, items=4, is_scatter=True),
    Chain("row_sum", "f32", 128),
    Chain("block_sum", "f32", BLOCK_THREADS),
    Chain("grid_sum", "f32", WHOLE_GRID),
    Solver(),
)
