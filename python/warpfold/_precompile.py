"""Compiles kernels before a call needs them."""

import os
import re
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any

from warpfold import _cache, _compiler, _core, _dtypes
from warpfold._adapters.base import unsupported
from warpfold._common_calls import kernel_families
from warpfold._core import DType
from warpfold._operation import OPERATIONS

DEFAULT_DTYPES = ("float32", "bfloat16", "float16")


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


def _listed(values: Any) -> list[Any]:
    is_one = isinstance(values, (str, type)) or not isinstance(values, Iterable)
    return [values] if is_one else list(values)


def _name_of(thing: Any) -> str:
    """Of a function, or of a dtype of any library."""
    return str(getattr(thing, "__name__", thing)).removeprefix("torch.")


def _read_architectures(given: Any) -> set[int]:
    if given is None:
        try:
            given = [_core.gpu_model(index)[1] for index in range(len(_core.gpus()))]
        except RuntimeError as error:
            raise ValueError(f"name an architecture, such as sm_90: {error}") from None
    found = set()
    for each in _listed(given):
        if not (match := re.fullmatch("(?:sm_)?([1-9][0-9]{1,2})", str(each))):
            raise ValueError(f"{each!r} is not an architecture such as sm_90 or 90")
        found.add(int(match[1]))
    if not found:
        raise ValueError("name an architecture, such as sm_90")
    return found


def sources_for(calls: Any, dtypes: Any) -> set[str]:
    """A call goes with those of the dtypes that it takes."""
    names = [_name_of(dtype) for dtype in _listed(dtypes)]
    if unknown := [name for name in names if name not in _dtypes.BY_NAME]:
        raise unsupported("dtypes", unknown[0])
    by_call: dict[str, list[Any]] = {}
    for operation in OPERATIONS:
        if kernel_families(operation, _dtypes.FLOAT32):
            by_call.setdefault(operation.name.removesuffix("_backward"), []).append(operation)
    sources: set[str] = set()
    for call in by_call if calls is None else map(_name_of, _listed(calls)):
        if call not in by_call:
            raise ValueError(
                f"{call!r} cannot be precompiled; these can: {', '.join(sorted(by_call))}"
            )
        families = [
            family
            for operation in by_call[call]
            for name in names
            for family in kernel_families(operation, _dtypes.BY_NAME[name])
        ]
        if calls is not None and not families:
            raise TypeError(f"{call} has no kernel for the dtypes {names}")
        sources.update(*families)
    return sources


def precompile(
    calls: Any = None,
    dtypes: Any = DEFAULT_DTYPES,
    *,
    architectures: Any = None,
    jobs: int | None = None,
) -> int:
    """Fills the kernel cache, so that these calls compile nothing at any batch size or length.

    It needs NVRTC, but no GPU. It covers dense arrays along any axis, a scan's directions, a norm's
    weights, and the backward kernels, but not segments. It returns the number of kernels.

    Args:
        calls: Functions of warpfold, or their names. By default, all that have fixed kernels.
        dtypes: Of the items, in any library's spelling.
        architectures: Such as "sm_90" or 90. By default, those of this machine's GPUs.
        jobs: How many kernels to compile at once. By default, `get_num_threads()`.

    >>> wf.precompile(wf.softmax, "float32", architectures="sm_90") > 0
    True
    """
    if jobs is not None and (type(jobs) is not int or jobs < 1):
        raise ValueError(f"jobs is {jobs!r}, and must be a positive integer")
    sources, targets = sorted(sources_for(calls, dtypes)), _read_architectures(architectures)
    folder = _cache.writable_folder()
    kernels = [(source, architecture) for architecture in sorted(targets) for source in sources]
    with ThreadPoolExecutor(jobs or _core.cpu_threads()) as threads:
        list(threads.map(lambda kernel: _compiler.cubin_for(*kernel), kernels))
    if not all(_compiler.is_cached(*kernel) for kernel in kernels):
        raise OSError(f"{folder} did not keep every kernel; check its disk and WARPFOLD_CACHE_MIB")
    return len(kernels)
