"""The oldest PyTorch and JAX that the adapters work with. pyproject.toml states the same."""

import importlib
import re

OLDEST = {"torch": (2, 11), "jax": (0, 10)}


def objection(package: str, version: str) -> str | None:
    release = tuple(map(int, re.findall(r"\d+", version)[:2]))
    if package not in OLDEST or release >= OLDEST[package]:
        return None
    return f"warpfold needs {'.'.join(map(str, OLDEST[package]))} or later"


def require_supported(package: str) -> None:
    version = str(importlib.import_module(package).__version__)
    if reason := objection(package, version):
        raise ImportError(f"{package} {version} is too old: {reason}", name=package)
