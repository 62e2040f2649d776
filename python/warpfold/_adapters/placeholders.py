"""Arrays that have no memory. An operation runs on them to be checked and planned."""

from dataclasses import dataclass, replace
from typing import Any

from warpfold import _core, _dtypes
from warpfold._adapters.base import Adapter, Array, Shape
from warpfold._core import DType


class NotDenseError(Exception):
    """The operation would have to copy a placeholder that has strides."""


@dataclass(frozen=True)
class Placeholder:
    number: int
    shape: tuple[int, ...]
    dtype: DType
    strides: tuple[int, ...] | None = None
    """In items, unless it is dense."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def reshape(self, shape: Shape) -> "Placeholder":
        if self.strides is not None:
            raise NotDenseError
        return replace(self, shape=tuple(shape))


class Placeholders(Adapter):
    """Its calls go to a recording. With none they are a GPU's, and only for `_core.rehearse`."""

    array_type = Placeholder
    label = "a placeholder"

    def __init__(self, recording: _core.Recording | None = None) -> None:
        self.made: list[Placeholder] = []
        self._recording = recording

    def adopt(self, x: Array, argument: str) -> Array:
        return x

    def convert(self, values: Any, dtype: DType, like: Array) -> Array:
        raise NotImplementedError("only an operation's public function can make an array of values")

    def broadcast(self, x: Array, shape: Shape) -> Array:
        raise NotImplementedError("only an operation's public function can broadcast an array")

    def cast(self, x: Array, dtype: DType) -> Array:
        if x.dtype is not dtype:
            raise TypeError(f"an array has dtype {x.dtype.name}, and must have {dtype.name}")
        return x

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array:
        self.made.append(Placeholder(len(self.made), tuple(shape), dtype))
        return self.made[-1]

    def dtype_of(self, x: Array, argument: str) -> DType:
        dtype: DType = x.dtype
        return dtype

    def dense(self, x: Array) -> Array:
        return x.reshape(x.shape)

    def export(self, x: Array) -> object:
        device = 0 if self._recording is None else _core.placeholder_device
        size = _dtypes.BYTES[x.dtype]
        strides = x.strides and tuple([size * stride for stride in x.strides])
        return device, x.number + 1 << _core.placeholder_bits, size, x.shape, strides

    def queue(self, x: Array) -> Any:
        return self._recording
