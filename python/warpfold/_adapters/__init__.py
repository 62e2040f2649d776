"""One adapter for each array library. A library is never imported before the caller has."""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from warpfold._adapters import numpy
from warpfold._adapters.base import Adapter, Array, Differentiator, Shape

if TYPE_CHECKING:  # __getattr__ imports them
    from warpfold._adapters import cupy, jax, pytorch  # noqa: F401

__all__ = ["Adapter", "Array", "Differentiator", "Shape", "adapter_of", "is_plain_data"]

_NDARRAY = np.ndarray
_package = sys.modules[__name__]


def __getattr__(name: str) -> ModuleType:
    """Imports an adapter at its first use. An import statement would cost each call 1 us."""
    if name not in ("cupy", "jax", "pytorch"):
        raise AttributeError(name)
    return importlib.import_module(f"{__name__}.{name}")


def adapter_of(x: Any) -> Adapter:
    adapter: Adapter = numpy.ADAPTER
    if type(x) is _NDARRAY:
        return adapter
    if isinstance(x, getattr(sys.modules.get("torch"), "Tensor", ())):
        adapter = _package.pytorch.ADAPTER
    elif isinstance(x, getattr(sys.modules.get("cupy"), "ndarray", ())):
        adapter = _package.cupy.ADAPTER
    elif isinstance(x, getattr(sys.modules.get("jax"), "Array", ())):
        adapter = _package.jax.ADAPTER
    return adapter


def is_plain_data(x: Any) -> bool:
    """Whether it belongs to no device, and so can go with an array of any library."""
    return isinstance(x, (int, float, complex, list, tuple, range, np.generic))
