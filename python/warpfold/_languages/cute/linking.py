"""Calls a function of the bridge from the kernel being traced, and has CuTe DSL inline it."""

import atexit
import contextlib
import functools
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cutlass
from cutlass import cute
from cutlass._mlir import ir
from cutlass.cutlass_dsl import CuTeDSL

from warpfold import _cache, _nvrtc_choice
from warpfold._languages import bridge

# The version of CUDA that is built into a version of CuTe DSL, which has no call to tell it.
_LINKERS = {(4, 9): (13, 4)}


def require_kernel() -> None:
    with contextlib.suppress(ValueError):  # nothing is being traced
        operation = ir.InsertionPoint.current.block.owner
        while operation is not None:
            if operation.name == "gpu.module":
                return
            operation = operation.parent
    raise RuntimeError(
        "warpfold: a collective works only in a @cute.kernel function, or in one that it calls"
    )


@functools.cache
def _temporary_folder() -> Path:
    folder, owner = tempfile.mkdtemp(prefix="warpfold"), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # and not a child of a fork
            shutil.rmtree(folder, ignore_errors=True)

    return Path(folder)


def _save(code: bytes, folder: Path) -> str:
    """Named for its contents, since CuTe DSL's own cache of kernels goes by the path."""
    path = folder.absolute() / f"{hashlib.sha256(code).hexdigest()}.ltoir"
    if re.search(r"""[,'"{}\\]""", str(path)):
        raise OSError(f"warpfold: CuTe DSL cannot link a file whose path is {path}")
    _cache.mark_used(path)
    if not (path.is_file() and path.read_bytes() == code):
        _cache.put(path, code)
    return str(path)


def _release(version: str) -> tuple[int, int]:
    major, minor = re.findall(r"\d+", version)[:2]
    return int(major), int(minor)


def _library_of(symbol: str) -> str:
    target = CuTeDSL._get_dsl().get_arch_enum()
    architecture = int(f"{target.major}{target.minor}")
    nvrtc = _nvrtc_choice.for_linking(architecture, _LINKERS.get(_release(cutlass.__version__)))
    code = bridge.lto_ir([symbol], architecture, nvrtc)
    try:
        return _save(code, _cache.folder())
    except OSError:
        return _save(code, _temporary_folder())


def call(symbol: str, arguments: Sequence[Any], result_type: Any) -> Any:
    """Takes and returns MLIR's values. With no result, its type is None."""
    types = [argument.type for argument in arguments]
    function = cute.ffi(
        name=symbol, params_types=types, return_type=result_type, source=_library_of(symbol)
    )
    return function(*arguments)
