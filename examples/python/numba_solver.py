"""Conjugate gradients in one Numba kernel, with two grid-wide dot products in each step.

It solves (3 I - shift - shift^T) x = b on a ring, and needs a GPU.
"""

from typing import Any

import numpy as np
from numba import cuda

from warpfold import coop


@cuda.jit(device=True)
def dot(a: Any, b: Any) -> Any:
    total = np.float32(0)
    for i in range(coop.grid.rank(), a.size, coop.grid.size()):
        total += a[i] * b[i]
    return coop.grid.sum(total)


@cuda.jit
def solve(x: Any, residual: Any, direction: Any, product: Any, steps: int) -> None:
    n = x.size
    first, stride = coop.grid.rank(), coop.grid.size()
    squares = dot(residual, residual)
    for _ in range(steps):
        for i in range(first, n, stride):
            product[i] = np.float32(3) * direction[i] - direction[i - 1] - direction[(i + 1) % n]
        length = squares / dot(direction, product)
        for i in range(first, n, stride):
            x[i] += length * direction[i]
            residual[i] -= length * product[i]
        before, squares = squares, dot(residual, residual)
        for i in range(first, n, stride):
            direction[i] = residual[i] + squares / before * direction[i]
        coop.grid.sync()  # the next product reads other blocks' directions


def main() -> None:
    b = np.random.default_rng(0).normal(size=1 << 20).astype(np.float32)
    x, residual, direction = (cuda.to_device(start) for start in (np.zeros_like(b), b, b))
    coop.launch(solve, threads=256)(x, residual, direction, cuda.device_array_like(b), 20)

    found = x.copy_to_host()
    error = np.abs(3 * found - np.roll(found, 1) - np.roll(found, -1) - b).max()
    print(f"largest residual: {error:.1e}")
    if not error < 1e-5:
        raise SystemExit("the solver did not converge")


if __name__ == "__main__":
    main()
