"""Several axes as one, with no copy.

An operation whose arguments have a `span` runs over that many neighbouring axes of `x`, from `axis`
on. Its results are those that it would give if `x` were reshaped to make them one.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

from warpfold._adapters import Adapter, Array, Differentiator, Shape
from warpfold._arguments import MAX_RANK, axis_index
from warpfold._operation import Gradients, Outline, Record

_Rule = TypeVar("_Rule", bound=Callable[..., Gradients])


def joined_shape(shape: Shape, axis: int, span: int) -> Shape:
    if span == 1:
        return shape
    axis = axis_index(axis, len(shape))
    return (*shape[:axis], math.prod(shape[axis : axis + span]), *shape[axis + span :])


def _side_by_side(adapter: Adapter, x: Array, axes: list[int]) -> tuple[Array, int]:
    at = axes[0] if axes else 0
    if not axes or axes[-1] - at < len(axes):
        return x, at
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    return adapter.permute(x, kept[:at] + axes + kept[at:]), at


def joined(adapter: Adapter, x: Array, axes: list[int]) -> tuple[Array, int]:
    """Makes one axis of these, in which items keep their C order. That may need a copy."""
    if len(axes) == 1:
        return x, axes[0]
    x, at = _side_by_side(adapter, x, axes)
    shape = joined_shape(x.shape, at, len(axes)) if axes else (1, *x.shape)
    return adapter.reshape(x, shape), at


def spanned(adapter: Adapter, x: Array, axes: list[int]) -> tuple[Array, int, int]:
    """An operation's `x`, `axis` and `span`, for axes in rising order."""
    if len(axes) < 2 or x.ndim > MAX_RANK:
        return *joined(adapter, x, axes), 1
    return *_side_by_side(adapter, x, axes), len(axes)


def with_one_axis(adapter: Adapter, given: Any) -> Any:
    """Arguments with the same results and a span of 1. That may need a copy."""
    if given.span == 1:
        return given
    x, shape = given.x, joined_shape(given.x.shape, given.axis, given.span)
    lines = Outline(shape, x.dtype) if isinstance(x, Outline) else adapter.reshape(x, shape)
    return given._replace(x=lines, span=1)


def along_one_axis(rule: _Rule) -> _Rule:
    """Lets a rule for the gradient of `x` take the span to be 1."""

    @wraps(rule)
    def gradients(self: Any, adapter: Differentiator, record: Record[Any], *incoming: Array) -> Any:
        if record.given.span == 1:
            return rule(self, adapter, record, *incoming)
        of_lines = replace(record, given=with_one_axis(adapter, record.given))
        return {"x": rule(self, adapter, of_lines, *incoming)["x"].reshape(record.given.x.shape)}

    return cast("_Rule", gradients)
