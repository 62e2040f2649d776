"""A reduction whose operator is a C++ expression."""

from typing import Any, NamedTuple

from warpfold._adapters import Adapter, Array, adapter_of
from warpfold._arguments import Axes, axis_or_dim, keeps_axes
from warpfold._core import DType, Operator
from warpfold._dtypes import Accumulate
from warpfold._operation import Operation, Outline
from warpfold._ops._by_index import Bins, reduce_bins
from warpfold._ops._expressions import check_expression, read_initial
from warpfold._ops._folds import REDUCE, by_offsets, fold, read_items, types_of
from warpfold._ops._reductions import reduce_axes, reduced_axes, reduced_outline, require_items


class Arguments(NamedTuple):
    x: Array
    axis: int
    dtype: DType | None
    accumulate: Accumulate | None
    offsets: Array | None
    op: str
    initial: Array | None
    span: int = 1


class ExpressionReduction(Operation[Arguments]):
    arguments = Arguments
    shared = ("offsets", "initial")

    def outlines(self, adapter: Adapter, given: Arguments) -> tuple[Outline]:
        return (reduced_outline(given, types_of(adapter, Operator.expression, given)[2]),)

    def run(self, adapter: Adapter, given: Arguments, out: Array) -> Array:
        x, axis, _, _, offsets, op, initial, span = given
        operator = Operator.expression
        types, segments = types_of(adapter, operator, given), by_offsets(offsets)
        options = (segments, out, op, initial, span)
        return fold(adapter, REDUCE, operator, types, x, axis, False, *options)


REDUCE_BY_EXPRESSION = ExpressionReduction("reduce")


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
    index: Array = None,
    bins: int | None = None,
    order: Array = None,
    out: Array = None,
    dim: Axes = None,
    keepdim: bool | None = None,
) -> Array:
    """Reduces an array on a GPU with an operator of yours.

    `op` and `initial` are those of `scan`, and the other arguments those of `sum`. An empty axis,
    `offsets` and `index` need `initial`.

    >>> wf.reduce(torch.tensor([1, 2, 7], device="cuda"), "a ^ b").item()
    4
    """
    by = Bins(index, bins, order, offsets)
    cause = "with offsets" if offsets is not None else "with an index" if by.gather() else None
    check_expression(op, initial, cause)
    axis, keepdims = axis_or_dim(axis, dim), keeps_axes(keepdims, keepdim)
    adapter = adapter_of(x)
    x, (_, accumulator, result) = read_items(
        adapter, Operator.expression, x, dtype, accumulate, out
    )
    axes = reduced_axes(axis, x.ndim, cause is None)
    if initial is None:
        require_items("op", x, axes)
    initial = read_initial(adapter, initial, accumulator, x)
    if by.gather():
        return reduce_bins(
            adapter, "expression", x, axes, result, accumulator, by, out, op, initial
        )
    options = (keepdims, result, accumulator, offsets, out, op, initial)
    return reduce_axes(REDUCE_BY_EXPRESSION, adapter, x, axes, *options)
