"""Compiles and links a Numba kernel with no GPU, by the steps that a launch takes."""

from types import SimpleNamespace
from typing import Any
from unittest import mock

from numba.cuda import codegen, dispatcher

_H100 = (9, 0)


def cubin_of(kernel: Any, *argument_types: Any) -> bytes:
    """Numba asks the device only for its compute capability."""
    device = SimpleNamespace(compute_capability=_H100)
    with (
        mock.patch.object(dispatcher, "get_current_device", return_value=device),
        mock.patch.object(codegen.CUDACodeLibrary, "_ensure_cc", lambda _, cc: cc or (*_H100, "a")),
    ):
        compiled = dispatcher._Kernel(kernel.py_func, argument_types, **kernel.targetoptions)
        return bytes(compiled.library.get_cubin().code)
