"""Compiles a kernel at its first use, and beside it those that other shapes will need."""

import os
import threading
from contextlib import suppress
from functools import cache
from typing import Any

from warpfold import _cache, _compiler, _core, _dtypes
from warpfold._common_calls import kernel_families
from warpfold._core import DType
from warpfold._operation import OPERATIONS


@cache
def _families(dtype: DType) -> list[set[str]]:
    return [family for operation in OPERATIONS for family in kernel_families(operation, dtype)]


def _start(work: Any, *arguments: Any) -> None:
    """The program waits for the thread at its end, since NVRTC cannot be stopped half way."""

    def quietly() -> None:
        with suppress(RuntimeError, ValueError):  # a call that needs the kernel will say why
            work(*arguments)

    with suppress(RuntimeError):  # the program is ending
        threading.Thread(target=quietly, name="warpfold compiler", daemon=False).start()


def _compile_relatives(source: str, architecture: int) -> None:
    named = [dtype for dtype in _dtypes.ALL if _core.spelling_of(dtype) in source]
    families = [family for dtype in named for family in _families(dtype) if source in family]
    for relative in set().union(*families) - {source}:
        _start(_compiler.cubin_for, relative, architecture)


def _compiles_ahead() -> bool:
    setting = os.environ.get("WARPFOLD_COMPILE_AHEAD") or "1"
    if setting not in ("0", "1"):
        raise ValueError(f"WARPFOLD_COMPILE_AHEAD is {setting!a:.40}, and must be 0 or 1")
    return setting == "1"


def cubin_at_first_use(source: str, architecture: int) -> bytes:
    """The extension calls this for each kernel that the process has not yet loaded.

    If it must be compiled, other threads compile what the same call needs for other shapes.
    """

    def on_miss() -> None:
        with suppress(OSError):  # they would have nowhere to go
            _cache.writable_folder()
            _start(_compile_relatives, source, architecture)

    return _compiler.cubin_for(source, architecture, on_miss if _compiles_ahead() else None)
