"""Says what warpfold found on this machine, and what is missing."""

import argparse
import os
import platform
from collections.abc import Iterator
from importlib import metadata

import warpfold
from warpfold import _cache, _core, _frameworks, _nvrtc_choice, _tuning
from warpfold._nvrtc_choice import spelled

_OLDEST_DRIVER = 12
_FRAMEWORKS = {"NumPy": "numpy", "PyTorch": "torch", "CuPy": "cupy", "JAX": "jax"}


def _gpus() -> Iterator[tuple[str, str]]:
    driver, needed = _nvrtc_choice.driver_release(), f"one for CUDA {_OLDEST_DRIVER}.0 or later"
    if driver is None:
        yield "driver", f"missing: GPU arrays need NVIDIA's driver, {needed}"
    elif driver[0] < _OLDEST_DRIVER:
        yield "driver", f"too old: it is for CUDA {spelled(driver)}, and GPU arrays need {needed}"
    else:
        yield "driver", f"CUDA {spelled(driver)}"
    try:
        yield from ((f"GPU {index}", name) for index, name in enumerate(_core.gpus()))
    except RuntimeError as error:
        yield "GPU", f"missing: {error}"


def _tables() -> Iterator[tuple[str, str]]:
    try:
        _tuning.load_from_environment()
        models = [_core.gpu_model(index)[1:] for index in range(len(_core.gpus()))]
    except ValueError as error:
        yield "tuning", f"refused: {error}"
    except RuntimeError:
        return  # there is no GPU, as has been said
    else:
        for index, model in enumerate(models):
            names = zip(("your own", "the shipped"), _core.tables_for(*model), strict=True)
            used = [f"{whose} table for {name}" for whose, name in names if name is not None]
            yield "tuning", f"GPU {index}: {', then '.join(used) or 'no table'}"


def _compiler(architecture: int | None) -> str:
    try:
        nvrtc = _nvrtc_choice.for_kernels(architecture)
    except RuntimeError as error:
        return f"missing: {error}"
    return f"{nvrtc.version}, at {nvrtc.path}"


def _compilers() -> Iterator[tuple[str, str]]:
    try:
        architectures = {_core.gpu_model(index)[1] for index in range(len(_core.gpus()))}
    except RuntimeError:
        architectures = set()  # there is no GPU, as has been said
    for architecture in sorted(architectures):
        yield "NVRTC", f"for sm_{architecture}: {_compiler(architecture)}"
    if not architectures:
        yield "NVRTC", _compiler(None)


def _kernel_cache() -> str:
    try:
        limit, folder = _cache.limit_in_mebibytes(), _cache.folder()
        sizes = [status.st_size for status in _cache.files_in(folder).values()]
    except ValueError as error:
        return f"refused: {error}"
    except OSError as error:
        return f"missing: {error}. Each process compiles afresh; set WARPFOLD_CACHE_DIR"
    contents = f"{len(sizes)} kernels, {sum(sizes) / (1 << 20):.1f} of {limit} MiB"
    return f"{folder}, {contents}{'' if os.access(folder, os.W_OK) else ', read-only'}"


def _version_of(package: str) -> str:
    """Without importing it. CuPy's wheels are named for their CUDA."""
    for name in (package, f"{package}-cuda13x", f"{package}-cuda12x"):
        try:
            version = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
        reason = _frameworks.objection(package, version)
        return f"too old: it is {version}, and {reason}" if reason else version
    return "not installed"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(_arguments: argparse.Namespace) -> int:
    rows = [
        ("warpfold", f"{warpfold.__version__}, on Python {platform.python_version()}"),
        ("headers", warpfold.include_dir()),
        ("CPU", f"{_core.cpu_threads()} threads"),
        *_gpus(),
        *_tables(),
        *_compilers(),
        ("cache", _kernel_cache()),
        *((label, _version_of(package)) for label, package in _FRAMEWORKS.items()),
    ]
    for label, text in rows:
        print(f"{label:10}{text}")
    return 0
