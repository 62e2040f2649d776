"""What `scan` and `reduce` share. Their operator is a C++ expression."""

from typing import Any

from warpfold._adapters import Adapter, Array
from warpfold._arguments import companion
from warpfold._core import DType


def check_expression(op: object, initial: Any, needs_initial: str | None) -> None:
    if not isinstance(op, str):
        raise TypeError(f"op must be a C++ expression in a string, not {type(op).__name__}")
    if not op.strip() or not "".join(op.split()).isprintable():
        raise ValueError(f"op must be a C++ expression in a and b, not {op!r}")
    if needs_initial and initial is None:
        raise ValueError(f"initial must be given {needs_initial}, since op has no known identity")


def read_initial(adapter: Adapter, initial: Any, accumulator: DType, x: Array) -> Array:
    if initial is None:
        return None
    if not isinstance(initial, (int, float, complex)) and getattr(initial, "ndim", None) != 0:
        raise TypeError(f"initial must be one number, not {type(initial).__name__}")
    return adapter.cast(companion(adapter, initial, "initial", accumulator, x), accumulator)
