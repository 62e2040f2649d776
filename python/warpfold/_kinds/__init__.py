"""Tells whose array an argument is. A library is never imported before the caller has."""

import importlib
import sys
from types import ModuleType
from typing import Any

import numpy as np

from warpfold._kinds import numpy_kind
from warpfold._kinds.base import Array, Kind, Shape

__all__ = ["Array", "Kind", "Shape", "is_plain_data", "kind_of"]

_package = sys.modules[__name__]


def __getattr__(name: str) -> ModuleType:
    """Imports a kind at its first use. An import statement would cost each call a microsecond."""
    if not name.endswith("_kind"):
        raise AttributeError(name)
    return importlib.import_module(f"{__name__}.{name}")


def kind_of(x: Any) -> Kind:
    kind: Kind = numpy_kind.KIND
    if isinstance(x, getattr(sys.modules.get("torch"), "Tensor", ())):
        kind = _package.torch_kind.KIND
    elif isinstance(x, getattr(sys.modules.get("cupy"), "ndarray", ())):
        kind = _package.cupy_kind.KIND
    elif isinstance(x, getattr(sys.modules.get("jax"), "Array", ())):
        kind = _package.jax_kind.KIND
    return kind


def is_plain_data(x: Any) -> bool:
    """Whether it belongs to no device, and so can go with an array of any kind."""
    return isinstance(x, (int, float, complex, list, tuple, range, np.generic))
