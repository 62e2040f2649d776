"""The steps from which the row operations' rules are composed."""

import math

from warpfold import _dtypes
from warpfold._adapters import Array, Differentiator
from warpfold._ops.max import MAX
from warpfold._ops.sum import SUM


def widened(adapter: Differentiator, x: Array) -> Array:
    """In its accumulator's dtype."""
    item = adapter.dtype_of(x, "x")
    return adapter.cast(x, _dtypes.inexact_holder(item, item))


def cast_like(adapter: Differentiator, x: Array, like: Array) -> Array:
    return adapter.cast(x, adapter.dtype_of(like, "x"))


def row_sums(adapter: Differentiator, x: Array, axis: int = -1) -> Array:
    return SUM.call(adapter, SUM.arguments(x, axis % x.ndim))


def row_means(adapter: Differentiator, x: Array) -> Array:
    return row_sums(adapter, x) / x.shape[-1]


def column_sums(adapter: Differentiator, terms: Array, like: Array) -> Array:
    """Down the rows, in the kernels' order. `like` has the result's dtype and shape."""
    *batch, width = like.shape
    rows = math.prod(terms.shape[len(batch) : -1])
    matrices = adapter.reshape(terms, (*batch, rows, width))
    given = SUM.arguments(matrices, len(batch), adapter.dtype_of(like, "weight"))
    return SUM.call(adapter, given).reshape(like.shape)


def for_columns(adapter: Differentiator, vector: Array, x: Array) -> Array:
    """A weight or a bias, or a batch of them, widened and ready to broadcast against `x`."""
    *batch, width = vector.shape
    return widened(adapter, vector).reshape((*batch, *[1] * (x.ndim - vector.ndim), width))


def times_weight(adapter: Differentiator, x: Array, weight: Array, offset: float = 0.0) -> Array:
    if weight is None:
        return x
    weight = for_columns(adapter, weight, x)
    return x * (weight + offset if offset else weight)


def inverse_root_mean_square(adapter: Differentiator, x: Array, eps: float) -> Array:
    """Large rows are scaled first, so that no square overflows."""
    sizes = abs(adapter.constant(x))
    unit = MAX.call(adapter, MAX.arguments(sizes, x.ndim - 1)).clip(1, None)
    scaled = x / unit
    return (row_means(adapter, scaled * scaled) + eps / unit / unit) ** -0.5 / unit
