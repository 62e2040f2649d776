"""Compiles kernels before a call needs them."""

import re
from collections.abc import Iterable
from typing import Any

from warpfold import _core, _dtypes
from warpfold._adapters.base import unsupported
from warpfold._common_calls import kernel_families
from warpfold._operation import OPERATIONS

DEFAULT_DTYPES = ("float32", "bfloat16", "float16")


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
            own = (operation.name.removesuffix("_backward"),)
            for call in own if operation.serves is None else operation.serves:
                by_call.setdefault(call, []).append(operation)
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
    weights, and the backward kernels, but not segments. With `bucket` come the sums and means by
    index. It returns the number of kernels.

    Args:
        calls: Functions of warpfold, or their names. By default, all that have fixed kernels.
        dtypes: Of the items, in any library's spelling.
        architectures: Such as "sm_90" or 90. By default, those of this machine's GPUs.
        jobs: How many kernels to compile at once. By default, `get_num_threads()`.

    >>> wf.precompile(wf.softmax, "float32", architectures="sm_90") > 0
    True
    """
    # Here, since they would add half to the time of `import warpfold`.
    from concurrent.futures import ThreadPoolExecutor

    from warpfold import _cache, _compiler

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
