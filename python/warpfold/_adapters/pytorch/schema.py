"""An operation's arguments as an operator of PyTorch declares and takes them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from warpfold import _dtypes
from warpfold._adapters.base import Array, unsupported
from warpfold._core import DType
from warpfold._dtypes import Accumulate
from warpfold._operation import Extent

TORCH_DTYPES = {dtype: getattr(torch, dtype.name) for dtype in _dtypes.ALL}
OUR_DTYPES = {theirs: ours for ours, theirs in TORCH_DTYPES.items()}

# A schema has no type that holds both a dtype and "accurate", so there it is a name.
_ACCUMULATE_BY_NAME = {_dtypes.ACCURATE: _dtypes.ACCURATE, **DType.__members__}
_NAME_OF_ACCUMULATE = {value: name for name, value in _ACCUMULATE_BY_NAME.items()}


class _Type(NamedTuple):
    spelling: str
    to_torch: dict[Any, Any] | None = None
    from_torch: dict[Any, Any] | None = None


_TYPES: dict[object, _Type] = {
    Array: _Type("Tensor"),
    Array | None: _Type("Tensor?"),
    bool: _Type("bool"),
    int: _Type("int"),
    Extent: _Type("SymInt"),
    float: _Type("float"),
    str: _Type("str"),
    DType: _Type("ScalarType", TORCH_DTYPES, OUR_DTYPES),
    DType | None: _Type("ScalarType?", TORCH_DTYPES, OUR_DTYPES),
    Accumulate | None: _Type("str?", _NAME_OF_ACCUMULATE, _ACCUMULATE_BY_NAME),
}


class Schema:
    def __init__(self, arguments: Any, result_names: Sequence[str]) -> None:
        """`arguments` is a NamedTuple."""
        types = {name: _TYPES[each] for name, each in arguments.__annotations__.items()}
        defaults = {name: f"={value!r}" for name, value in arguments._field_defaults.items()}
        inputs = [f"{each.spelling} {name}{defaults.get(name, '')}" for name, each in types.items()]
        outputs = ", ".join(f"Tensor {name}" for name in result_names)
        self.text = f"({', '.join(inputs)}) -> " + (
            "Tensor" if len(result_names) == 1 else f"({outputs})"
        )
        fields = [(index, name, each) for index, (name, each) in enumerate(types.items())]
        self.tensors = [(at, name) for at, name, each in fields if "Tensor" in each.spelling]
        self.defaults = [arguments._field_defaults.get(name) for name in types]
        self._to_torch = [(at, each.to_torch) for at, _, each in fields if each.to_torch]
        self._from_torch = [
            (at, name, each.from_torch) for at, name, each in fields if each.from_torch
        ]
        self._arguments: Callable[..., Any] = arguments

    def to_torch(self, given: Sequence[Any]) -> list[Any]:
        values = list(given)
        for index, table in self._to_torch:
            if values[index] is not None:
                values[index] = table[values[index]]
        return values

    def from_torch(self, inputs: Sequence[Any]) -> Any:
        """PyTorch leaves out the last arguments where they have their defaults."""
        values = list(inputs)
        for index, name, table in self._from_torch:
            if index < len(values) and values[index] is not None:
                if values[index] not in table:
                    raise unsupported(name, values[index])
                values[index] = table[values[index]]
        return self._arguments(*values)


SCHEMAS: dict[str, Schema] = {}
"""Of the registered operators, by name."""
