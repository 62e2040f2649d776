"""Lets a kernel read a broadcast or permuted array from its source, as in the other libraries.

JAX has no strides, so XLA would write such an array out first. A public function notes the views
that it makes here, and its call then takes their sources too. XLA drops a view that nothing reads.
"""

import math
import threading
from collections.abc import Sequence
from typing import NamedTuple

from jax.core import Tracer

from warpfold._adapters.base import Array, Shape


class View(NamedTuple):
    array: Array
    source: Array
    strides: tuple[int, ...]
    """In items of the source."""


_noted = threading.local()


def _dense_strides(shape: Shape) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _note(view: View) -> Array:
    """An eager view has been written already."""
    if isinstance(view.array, Tracer) and view.array is not view.source:
        vars(_noted)[str(id(view.array))] = view
    return view.array


def note_broadcast(array: Array, source: Array) -> Array:
    shape = (1,) * (array.ndim - source.ndim) + source.shape
    pairs = zip(shape, _dense_strides(shape), strict=True)
    return _note(View(array, source, tuple([0 if extent == 1 else it for extent, it in pairs])))


def note_permuted(array: Array, source: Array, order: Sequence[int]) -> Array:
    strides = _dense_strides(source.shape)
    return _note(View(array, source, tuple([strides[axis] for axis in order])))


def take_views(arrays: dict[str, Array]) -> dict[str, View]:
    """Of those arrays that are views. It forgets every note, so that none keeps a tracer alive."""
    noted = vars(_noted)
    found = {name: noted[str(id(x))] for name, x in arrays.items() if str(id(x)) in noted}
    noted.clear()
    return found
