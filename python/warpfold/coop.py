"""Collectives inside Numba kernels, with the speed and the bits of C++.

For example::

    @cuda.jit
    def center(rows):
        x = rows[cuda.blockIdx.x, cuda.threadIdx.x]
        rows[cuda.blockIdx.x, cuda.threadIdx.x] = x - coop.block.sum(x) / coop.block.size()

Every member of a group makes the same call, and every member gets the result.
"""

from warpfold._languages.numba import _requirements  # noqa: F401

# isort: split
from warpfold._languages.numba import _workarounds  # noqa: F401
from warpfold._languages.numba._groups import block, grid, row, warp
from warpfold._languages.numba._launch import launch
from warpfold._languages.numba._numbers import dbldbl, fltflt, fma, two_product, two_sum

__all__ = [
    "block",
    "dbldbl",
    "fltflt",
    "fma",
    "grid",
    "launch",
    "row",
    "two_product",
    "two_sum",
    "warp",
]
