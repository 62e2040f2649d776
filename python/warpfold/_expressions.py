"""A scan and a reduction whose operator is a C++ expression."""

from typing import Any

from warpfold import _folds
from warpfold._arguments import axis_or_dim, truth
from warpfold._kinds import Array
from warpfold._reductions import Axes


def _check(op: object, initial: Any, needs_initial: str | None) -> None:
    if not isinstance(op, str):
        raise TypeError(f"op must be a C++ expression in a string, not {type(op).__name__}")
    if not op.strip() or not "".join(op.split()).isprintable():
        raise ValueError(f"op must be a C++ expression in a and b, not {op!r}")
    if needs_initial and initial is None:
        raise ValueError(f"initial must be given {needs_initial}, since op has no known identity")


def scan(
    x: Array,
    op: str,
    axis: int | None = None,
    *,
    initial: Any = None,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: Any = None,
    accumulate: Any = None,
    offsets: Array = None,
    out: Array = None,
    dim: int | None = None,
) -> Array:
    """Scans an array on a GPU with an operator of yours. The other arguments are `cumsum`'s.

    Args:
        op: A C++ expression in `a`, the earlier operand, and `b`, both of the accumulator's type
            `T`. It must be associative, and need not commute. It is compiled and run as it is.
        initial: A number that comes before the first item. An exclusive scan needs one.

    Raises:
        CompileError: With the compiler's message.

    Fills each gap with the last value before it:

    >>> x = torch.tensor([1.0, torch.nan, 3.0, torch.nan], device="cuda")
    >>> wf.scan(x, "isnan(b) ? a : b").tolist()
    [1.0, 1.0, 3.0, 3.0]
    """
    exclusive, reverse = truth(exclusive, "exclusive"), truth(reverse, "reverse")
    _check(op, initial, "to an exclusive scan" if exclusive else None)
    axis, cuts = axis_or_dim(axis, dim), None if offsets is None else (offsets, None, None)
    return _folds.scan(
        "expression", x, axis, exclusive, reverse, dtype, accumulate, cuts, out, op, initial
    )


def reduce(
    x: Array,
    op: str,
    axis: Axes = None,
    *,
    initial: Any = None,
    keepdims: bool = False,
    dtype: Any = None,
    accumulate: Any = None,
    offsets: Array = None,
    out: Array = None,
    dim: Axes = None,
) -> Array:
    """Reduces an array on a GPU with an operator of yours.

    `op` and `initial` are those of `scan`, and the other arguments those of `sum`. An empty axis
    and `offsets` need `initial`.

    >>> wf.reduce(torch.tensor([1, 2, 7], device="cuda"), "a ^ b").item()
    4
    """
    _check(op, initial, None if offsets is None else "with offsets")
    axes, keeps = axis_or_dim(axis, dim), truth(keepdims, "keepdims")
    return _folds.reduce("expression", x, axes, keeps, dtype, accumulate, offsets, out, op, initial)
