"""Imports Numba under any NumPy, and compiles its kernels with no GPU."""

from types import SimpleNamespace
from unittest import mock

import numpy as np

vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30.4 needs it, and NumPy 2.5 dropped it

from numba import cuda  # noqa: E402
from numba.cuda import codegen, dispatcher, types  # noqa: E402

from warpfold import coop  # noqa: E402

__all__ = ["compiled", "coop", "cuda", "linked_ptx", "types"]

H100 = (9, 0, "a")


def compiled(kernel, *arguments):
    """What Numba makes of a kernel at its first launch, up to loading it."""
    device = SimpleNamespace(compute_capability=H100[:2])
    with (
        mock.patch.object(dispatcher, "get_current_device", return_value=device),
        mock.patch.object(codegen.CUDACodeLibrary, "_ensure_cc", return_value=H100),
    ):
        return dispatcher._Kernel(kernel.py_func, arguments, **kernel.targetoptions)


def linked_ptx(kernel, *arguments):
    return compiled(kernel, *arguments).library.get_lto_ptx(H100)
