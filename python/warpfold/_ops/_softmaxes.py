"""What softmax and log-softmax share, which is all but their formula."""

from collections.abc import Collection
from typing import Any, NamedTuple

from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._arguments import (
    axis_index,
    check_output,
)
from warpfold._operation import Gradients, Operation, Outline, Record, apply
from warpfold._ops._rows import (
    outline_of,
    read_rows,
    result_like,
    run_on_rows,
)


class BackwardArguments(NamedTuple):
    y: Array
    gradient: Array


class SoftmaxBackward(Operation[BackwardArguments]):
    """From the result `y` of the forward call."""

    arguments = BackwardArguments

    def outlines(self, adapter: Adapter, given: BackwardArguments) -> tuple[Outline]:
        return (outline_of(adapter, given.y),)

    def run(self, adapter: Adapter, given: BackwardArguments, out: Array) -> Array:
        y, gradient = given
        of_x = result_like(adapter, y)
        apply(adapter, self.name, x=y, gradient=gradient, out=of_x)
        return adapter.finish(of_x)


class Arguments(NamedTuple):
    x: Array


class Softmax(Operation[Arguments]):
    """Over the last axis."""

    arguments = Arguments

    def __init__(self, function: str) -> None:
        super().__init__(function)
        self._backward = SoftmaxBackward(f"{function}_backward")

    def outlines(self, adapter: Adapter, given: Arguments) -> tuple[Outline]:
        return (outline_of(adapter, given.x),)

    def run(self, adapter: Adapter, given: Arguments, out: Array) -> Array:
        out = result_like(adapter, given.x) if out is None else out
        apply(adapter, self.name, x=given.x, out=out)
        return adapter.finish(out)

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("result",)

    def gradients(
        self, adapter: Differentiator, record: Record[Arguments], *incoming: Array
    ) -> Gradients:
        return {
            "x": self._backward.call(
                adapter, BackwardArguments(record.results["result"], *incoming)
            )
        }


def read_and_run(softmax: Softmax, x: Array, axis: Any, out: Array) -> Array:
    adapter, x, item = read_rows(x, is_autocast=out is None)
    axis = axis_index(axis, x.ndim)
    if axis == x.ndim - 1:
        return run_on_rows(softmax, adapter, Arguments(x), item, out)
    if out is not None:
        check_output(adapter, out, x.shape, item, x)
    given = Arguments(adapter.dense(x.swapaxes(axis, -1)))
    result = run_on_rows(softmax, adapter, given, item, None).swapaxes(axis, -1)
    return adapter.dense(result) if out is None else adapter.store(result, out)
