"""A call of an operation as a primitive has it: its arrays as operands, and the rest as a value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

from warpfold._adapters.base import Array
from warpfold._operation import Operation, fields_of

Aval = Any
"""JAX's type of an array: its shape, its dtype, and how it lies on a mesh."""


@dataclass(frozen=True)
class Call:
    operation: Operation[Any]
    arrays: tuple[str, ...]
    """The names of the operands."""
    settings: tuple[tuple[str, Any], ...]
    views: tuple[tuple[str, tuple[int, ...]], ...] = ()
    """The name and the strides of each array that is a view. Their sources are further operands,
    which only the kernel reads."""

    @classmethod
    def of(cls, operation: Operation[Any], given: Any) -> "Call":
        fields = fields_of(given)
        arrays = tuple([name for name, value in fields.items() if isinstance(value, jax.Array)])
        settings = [
            (name, tuple(value) if type(value) is list else value)
            for name, value in fields.items()
            if name not in arrays
        ]
        return cls(operation, arrays, tuple(settings))

    def given(self, operands: Sequence[Any]) -> Any:
        named = dict(zip(self.arrays, operands, strict=False))
        return self.operation.arguments(**dict(self.settings), **named)

    def __repr__(self) -> str:
        """For a printed jaxpr."""
        shown = [
            f"{name}={getattr(it, 'name', it)}" for name, it in self.settings if it is not None
        ]
        return f"({', '.join([*self.arrays, *shown])})"


def as_arrays(operands: Sequence[Any]) -> list[Array]:
    """JAX may hand a rule NumPy's arrays."""
    return [x if isinstance(x, jax.Array) else jnp.asarray(x) for x in operands]


def varying_axes(aval: Aval) -> frozenset[Any]:
    """Inside `shard_map`, the axes of the mesh along which the devices may have other values."""
    return frozenset(aval.manual_axis_type.varying)


def varying_over(axes: frozenset[Any], x: Array) -> Array:
    missing = axes - varying_axes(jax.typeof(x))
    return jax.lax.pcast(x, tuple(missing), to="varying") if missing else x


def zeros_of(aval: Aval) -> Array:
    return varying_over(varying_axes(aval), jnp.zeros(aval.shape, aval.dtype))
