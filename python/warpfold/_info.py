"""Says what warpfold found on this machine, and what is missing."""

import argparse
import os
import platform
from collections.abc import Iterator
from importlib import metadata

import warpfold
from warpfold import _cache, _core, _nvrtc, _tuning

_FRAMEWORKS = {"NumPy": "numpy", "PyTorch": "torch", "CuPy": "cupy", "JAX": "jax"}


def _gpus() -> Iterator[tuple[str, str]]:
    def spelled(version: int) -> str:
        return f"CUDA {version // 1000}.{version % 1000 // 10}"

    driver, runtime = _core.cuda_versions()
    needed = f"one for CUDA {runtime // 1000} or later"
    if driver == 0:
        yield "driver", f"missing: GPU arrays need NVIDIA's driver, {needed}"
    elif driver // 1000 < runtime // 1000:
        yield "driver", f"too old: it is for {spelled(driver)}, and GPU arrays need {needed}"
    else:
        yield "driver", spelled(driver)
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


def _compiler() -> str:
    try:
        nvrtc = _nvrtc.load()
    except RuntimeError as error:
        return f"missing: {error}"
    return f"{nvrtc.version}, at {nvrtc.path}"


def _kernel_cache() -> str:
    try:
        folder = _cache.folder()
        count = len(list(folder.iterdir()))
    except OSError as error:
        return f"missing: {error}. Each process compiles afresh; set WARPFOLD_CACHE_DIR"
    return f"{folder}, {count} kernels{'' if os.access(folder, os.W_OK) else ', read-only'}"


def _version_of(package: str) -> str:
    """Without importing it. CuPy's wheels are named for their CUDA."""
    for name in (package, f"{package}-cuda13x", f"{package}-cuda12x"):
        try:
            return metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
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
        ("NVRTC", _compiler()),
        ("cache", _kernel_cache()),
        *((label, _version_of(package)) for label, package in _FRAMEWORKS.items()),
    ]
    for label, text in rows:
        print(f"{label:10}{text}")
    return 0
