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

from warpfold import _bridge, _cache, _nvrtc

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
    if not (path.is_file() and path.read_bytes() == code):
        with tempfile.TemporaryDirectory(dir=folder) as drafts:
            draft = Path(drafts, path.name)
            draft.write_bytes(code)
            draft.replace(path)
    return str(path)


def _release(version: str) -> tuple[int, int]:
    major, minor = re.findall(r"\d+", version)[:2]
    return int(major), int(minor)


def _nvrtc_for_the_linker() -> _nvrtc.Nvrtc:
    nvrtc, linker = _nvrtc.load(), _LINKERS.get(_release(cutlass.__version__))
    if linker and _release(nvrtc.version) > linker:
        raise RuntimeError(
            f"warpfold: CuTe DSL {cutlass.__version__} cannot link the code of NVRTC "
            f"{nvrtc.version}. Install an older one with: "
            f"pip install 'nvidia-cuda-nvrtc=={linker[0]}.{linker[1]}.*'"
        )
    return nvrtc


def _library_of(symbol: str) -> str:
    target = CuTeDSL._get_dsl().get_arch_enum()
    code = _bridge.lto_ir([symbol], f"{target.major}{target.minor}", _nvrtc_for_the_linker())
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
