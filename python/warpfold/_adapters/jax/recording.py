"""Runs an operation on placeholders, and leaves its calls of the extension for XLA to repeat.

A compiled program has only the call's description, which is text and so suits any process.
"""

import json
import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from warpfold import _core
from warpfold._adapters.base import Adapter, Array, Shape, numpy_dtype
from warpfold._allocator import Queue
from warpfold._core import DType
from warpfold._operation import OPERATIONS, Operation, Outline, fields_of


@dataclass(frozen=True)
class _Placeholder:
    """One of XLA's buffers, which are dense."""

    buffer: int
    shape: tuple[int, ...]
    dtype: Any

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def reshape(self, shape: Shape) -> "_Placeholder":
        return replace(self, shape=tuple(shape))


class _Recorder(Adapter):
    array_type = _Placeholder
    label = "a JAX array"

    def __init__(self) -> None:
        self.buffers: list[Outline] = []
        self.recording = _core.Recording()

    def adopt(self, x: Array, argument: str) -> Array:
        return x

    def convert(self, values: Any, dtype: DType, like: Array) -> Array:
        raise NotImplementedError("only an operation's public function can make an array of values")

    def broadcast(self, x: Array, shape: Shape) -> Array:
        raise NotImplementedError("only an operation's public function can broadcast an array")

    def cast(self, x: Array, dtype: DType) -> Array:
        if x.dtype != numpy_dtype(dtype):
            raise TypeError(f"an array has dtype {x.dtype}, and must have {dtype.name}")
        return x

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array:
        self.buffers.append(Outline(tuple(shape), dtype))
        return _Placeholder(len(self.buffers) - 1, tuple(shape), numpy_dtype(dtype))

    def dense(self, x: Array) -> Array:
        return x

    def export(self, x: Array) -> object:
        address = x.buffer + 1 << _core.placeholder_bits
        return _core.placeholder_device, address, x.dtype.itemsize, x.shape, None

    def queue(self, x: Array) -> Queue:
        return self.recording  # type: ignore[return-value]


class Written(NamedTuple):
    buffers: list[Outline]
    """All that the operation writes."""
    results: list[int]
    """Which of them are the results that were asked for."""


def _as_json(value: Any) -> Any:
    if isinstance(value, Outline):
        return {"dtype": value.dtype.name, "shape": [int(extent) for extent in value.shape]}
    return {"dtype": value.name} if isinstance(value, DType) else value


def describe(operation: Operation[Any], given: Any) -> str:
    """`given` has an `Outline` for each array."""
    arguments = {name: _as_json(value) for name, value in fields_of(given).items()}
    return json.dumps([operation.name, arguments], separators=(",", ":"))


def _from_json(recorder: _Recorder, value: Any) -> Any:
    if not isinstance(value, dict):
        return tuple(value) if isinstance(value, list) else value
    dtype = DType[value["dtype"]]
    return recorder.empty(value["shape"], dtype, None) if "shape" in value else dtype


@cache
def record(description: str) -> Written:
    """Raises for all that is wrong with the call but the values in its arrays."""
    name, arguments = json.loads(description)
    (operation,) = [each for each in OPERATIONS if each.name == name]
    recorder = _Recorder()
    values = {field: _from_json(recorder, value) for field, value in arguments.items()}
    inputs = len(recorder.buffers)
    returned = operation.run(recorder, operation.arguments(**values), None)
    results = [it for it in (returned if type(returned) is tuple else [returned]) if it is not None]
    buffers = recorder.buffers
    for result in results:
        buffers[result.buffer] = buffers[result.buffer]._replace(shape=result.shape)
    recorder.recording.publish(description, [math.prod(each.shape) for each in buffers])
    return Written(buffers[inputs:], [result.buffer - inputs for result in results])
