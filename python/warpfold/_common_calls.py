"""The kernels of each operation's common calls, which a rehearsal finds with no GPU."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from warpfold import _core, _dtypes
from warpfold._adapters.base import Array
from warpfold._adapters.placeholders import Placeholders
from warpfold._core import DType
from warpfold._operation import Operation

# Shapes that between them get each kernel that a planner has for a dense array.
_LENGTHS = (3, 16, 1001, 4096, 151936)
_ROWS = [*itertools.product((1, 2, 8192), _LENGTHS), (8192, 1024), (2, 1 << 17), (1, 1 << 24)]
_ROWS += [(1 << 20, length) for length in (2, 3, 4, 8, 16, 21, 41)]
_COLUMNS = [(4, 1 << 20), (64, 1 << 16), (4096, 4096), (1 << 20, 8), (4096, 3), (4096, 12)]
_COLUMNS += [(2, 1 << 20), (8, 1 << 20), (32, 1 << 18)]


def _choices(operation: Operation[Any], adapter: Placeholders, x: Array) -> dict[str, list[Any]]:
    """For each argument, its common values."""
    arguments: Any = operation.arguments
    real = x.dtype if x.dtype in _dtypes.REALS else _dtypes.FLOAT64
    by_type = {bool: True, int: -1, float: 0.0, DType: real}
    choices: dict[str, list[Any]] = {}
    for name, kind in arguments.__annotations__.items():
        if name in arguments._field_defaults:
            choices[name] = [arguments._field_defaults[name]]
        elif kind is Array:
            choices[name] = [adapter.empty_like(x)]
        else:
            choices[name] = [] if kind is str else [by_type.get(kind)]
    common = operation.common_values(adapter, x)
    return {name: common.get(name, values) for name, values in choices.items()}


def _calls(operation: Operation[Any], dtype: DType, shape: Any, axis: int) -> Iterator[Any]:
    """One for each choice of options, in an order that does not depend on the shape."""
    adapter = Placeholders()
    choices = _choices(operation, adapter, adapter.empty(shape, dtype, None))
    if "axis" in choices:
        choices["axis"] = [axis]
    for values in itertools.product(*choices.values()):
        yield partial(operation.run, adapter, operation.arguments(*values), None)
        yield partial(operation.run_and_keep, adapter, operation.arguments(*values))


def kernel_families(operation: Operation[Any], dtype: DType) -> list[set[str]]:
    """For rows or columns, and each common choice of options, the kernels of all shapes."""
    layouts = [(shape, 1) for shape in _ROWS]
    if "axis" in operation.arguments.__annotations__:
        layouts += [(shape, 0) for shape in _COLUMNS]
    families: dict[tuple[int, int], set[str]] = {}
    for shape, axis in layouts:
        for choice, call in enumerate(_calls(operation, dtype, shape, axis)):
            with suppress(TypeError, ValueError):  # it does not take this dtype or this width
                sources = _core.rehearse(call)
                families.setdefault((axis, choice), set()).update(sources)
    return [family for family in families.values() if family]
