"""Runs an operation on placeholders, and leaves its calls of the extension for XLA to repeat.

A compiled program has only the call's description, which is text and so suits any process.
"""

import json
import math
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from warpfold import _core
from warpfold._adapters.base import Shape
from warpfold._adapters.placeholders import Placeholders
from warpfold._core import DType
from warpfold._operation import OPERATIONS, Operation, Outline, fields_of


class Written(NamedTuple):
    buffers: list[Outline]
    """All that the operation writes."""
    results: list[int]
    """Which of them are the results that were asked for."""


class Operand(NamedTuple):
    buffer: Outline
    view: tuple[Shape, Shape] | None = None
    """The shape and the strides with which it is read, if those are not its own."""


def _as_json(value: Any) -> Any:
    if isinstance(value, Operand):
        shape, dtype = value.buffer
        return {"dtype": dtype.name, "shape": [int(extent) for extent in shape], "view": value.view}
    return {"dtype": value.name} if isinstance(value, DType) else value


def describe(operation: Operation[Any], given: Any) -> str:
    """`given` has an `Operand` for each array."""
    arguments = {name: _as_json(value) for name, value in fields_of(given).items()}
    return json.dumps([operation.name, arguments], separators=(",", ":"))


def _from_json(adapter: Placeholders, value: Any) -> Any:
    if not isinstance(value, dict):
        return tuple(value) if isinstance(value, list) else value
    dtype = DType[value["dtype"]]
    if "shape" not in value:
        return dtype
    buffer, view = adapter.empty(value["shape"], dtype, None), value["view"]
    return replace(buffer, shape=tuple(view[0]), strides=tuple(view[1])) if view else buffer


@cache
def record(description: str) -> Written:
    """Raises for all that is wrong with the call but the values in its arrays."""
    name, arguments = json.loads(description)
    (operation,) = [each for each in OPERATIONS if each.name == name]
    recording = _core.Recording()
    adapter = Placeholders(recording)
    values = {field: _from_json(adapter, value) for field, value in arguments.items()}
    inputs = len(adapter.made)
    returned = operation.run(adapter, operation.arguments(**values), None)
    results = [it for it in (returned if type(returned) is tuple else [returned]) if it is not None]
    reshaped = {result.number: result for result in results}
    buffers = [Outline(reshaped.get(it.number, it).shape, it.dtype) for it in adapter.made]
    recording.publish(description, [math.prod(each.shape) for each in buffers])
    return Written(buffers[inputs:], [result.number - inputs for result in results])
