"""A scan whose operator is a C++ expression."""

from typing import Any, NamedTuple

from warpfold._adapters import Adapter, Array, adapter_of
from warpfold._arguments import axis_or_dim, check_output, read_offsets, truth
from warpfold._core import DType, Operator
from warpfold._dtypes import Accumulate
from warpfold._operation import Operation, Outline
from warpfold._ops._expressions import check_expression, read_initial
from warpfold._ops._folds import EXCLUSIVE, INCLUSIVE, by_offsets, fold, read_items, types_of
from warpfold._ops._scans import scanned_span
from warpfold._ops._spans import joined_shape


class Arguments(NamedTuple):
    x: Array
    axis: int
    exclusive: bool
    reverse: bool
    dtype: DType | None
    accumulate: Accumulate | None
    offsets: Array | None
    op: str
    initial: Array | None
    span: int = 1


class ExpressionScan(Operation[Arguments]):
    arguments = Arguments
    shared = ("offsets", "initial")

    def outlines(self, adapter: Adapter, given: Arguments) -> tuple[Outline]:
        shape = joined_shape(given.x.shape, given.axis, given.span)
        return (Outline(shape, types_of(adapter, Operator.expression, given)[2]),)

    def run(self, adapter: Adapter, given: Arguments, out: Array) -> Array:
        x, axis, exclusive, reverse, _, _, offsets, op, initial, span = given
        form, operator = EXCLUSIVE if exclusive else INCLUSIVE, Operator.expression
        types, segments = types_of(adapter, operator, given), by_offsets(offsets)
        options = (segments, out, op, initial, span)
        return fold(adapter, form, operator, types, x, axis, reverse, *options)


SCAN = ExpressionScan("scan")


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
    check_expression(op, initial, "to an exclusive scan" if exclusive else None)
    adapter = adapter_of(x)
    x, (_, accumulator, result) = read_items(
        adapter, Operator.expression, x, dtype, accumulate, out
    )
    x, axis, span = scanned_span(adapter, x, axis_or_dim(axis, dim), offsets is None)
    if offsets is not None:
        offsets = read_offsets(adapter, offsets, x, x.shape[axis])
    initial = read_initial(adapter, initial, accumulator, x)
    if out is not None:
        check_output(adapter, out, joined_shape(x.shape, axis, span), result, x)
    given = Arguments(x, axis, exclusive, reverse, result, accumulator, offsets, op, initial, span)
    return SCAN.call(adapter, given, out)
