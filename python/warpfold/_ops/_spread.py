"""The backward calls of sums and means, which need only the gradient of the result."""

from typing import Any, NamedTuple

from warpfold import _dtypes
from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._arguments import MAX_RANK, around, axis_index, with_extent
from warpfold._core import DType
from warpfold._operation import Extent, Operation, Outline, Results, fields_of
from warpfold._ops._backward import launch_backward
from warpfold._ops._sequences import Sequences


class SpreadArguments(NamedTuple):
    gradient: Array
    """Has the segments or the bins along the axis."""
    axis: int
    length: Extent
    dtype: DType
    offsets: Array | None = None
    bins: Array | None = None
    """The bin of each item, in place of offsets. An item that is in none gets 0."""
    places: Array | None = None
    """Of int64, shaped as `gradient`. Only the item at that index of the axis gets the gradient."""


def _launch(adapter: Adapter, formula: str, out: Array, given: Any, scalar: float) -> Array:
    fields = fields_of(given)
    arrays = {name: fields.get(name) for name in ("gradient", "offsets", "bins")}
    axis = axis_index(given.axis, out.ndim)
    arrays |= {"x": out, "out": out, "summaries": fields.get("places")}
    if out.ndim > MAX_RANK:
        for name in ("gradient", "summaries", "x", "out"):
            arrays[name] = None if arrays[name] is None else around(adapter, arrays[name], axis)
        axis = 1
    accumulator = _dtypes.inexact_holder(adapter.dtype_of(given.gradient, "gradient"), given.dtype)
    launch_backward(adapter, formula, arrays, accumulator, axis, scalar)
    return adapter.finish(out)


class Spread(Operation[SpreadArguments]):
    """Gives each item the gradient of its segment or its bin."""

    arguments = SpreadArguments
    shared = ("offsets", "bins")
    serves = ("bucket",)

    def outlines(self, adapter: Adapter, given: SpreadArguments) -> tuple[Outline]:
        axis = axis_index(given.axis, given.gradient.ndim)
        return (Outline(with_extent(given.gradient.shape, axis, given.length), given.dtype),)

    def run(self, adapter: Adapter, given: SpreadArguments, out: Array) -> Array:
        formula = "sum_backward" if given.places is None else "extreme_backward"
        return _launch(adapter, formula, self.allocate(adapter, given)[0], given, 0.0)

    def common_values(self, adapter: Adapter, x: Array) -> dict[str, list[Any]]:
        """By index, since a call with no segments only broadcasts."""
        bins = [adapter.empty((extent,), _dtypes.INT64, x) for extent in x.shape]
        return {"length": list(x.shape), "bins": bins}

    def composed(self, adapter: Differentiator, given: SpreadArguments) -> Results:
        gradient, axis, _, dtype, offsets, bins, places = given
        (outline,), axis = self.outlines(adapter, given), axis_index(axis, gradient.ndim)
        sequences = Sequences(adapter, outline.shape, axis, offsets=offsets, bins=bins)
        spread = sequences.spread(gradient)
        if places is not None:
            spread = adapter.where(
                sequences.spread(places) == sequences.positions(places), spread, 0
            )
        return (adapter.broadcast(adapter.cast(spread, dtype), outline.shape),)


SPREAD = Spread("sum_backward")


class ShareArguments(NamedTuple):
    gradient: Array
    """Has one item along the axis."""
    axis: int
    length: Extent
    dtype: DType


class Share(Operation[ShareArguments]):
    """A mean's gradient over its length. A framework's division has other bits on each device."""

    arguments = ShareArguments

    def outlines(self, adapter: Adapter, given: ShareArguments) -> tuple[Outline]:
        return (Outline(given.gradient.shape, given.dtype),)

    def run(self, adapter: Adapter, given: ShareArguments, out: Array) -> Array:
        (out,) = self.allocate(adapter, given)
        return _launch(adapter, self.name, out, given, float(given.length))

    def common_values(self, adapter: Adapter, x: Array) -> dict[str, list[Any]]:
        shapes = [(x.shape[0], 1), (1, x.shape[1])]
        dtype = adapter.dtype_of(x, "x")
        return {"gradient": [adapter.empty(shape, dtype, x) for shape in shapes], "length": [2]}

    def composed(self, adapter: Differentiator, given: ShareArguments) -> Results:
        wide = _dtypes.inexact_holder(adapter.dtype_of(given.gradient, "gradient"), given.dtype)
        return (adapter.cast(adapter.cast(given.gradient, wide) / given.length, given.dtype),)


SHARE = Share("mean_backward")
