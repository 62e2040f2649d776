"""The library's division, for derivative rules. JAX's has other bits on a GPU."""

from collections.abc import Collection
from typing import NamedTuple

from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._operation import Gradients, Operation, Outline, Record, Results, Tangents, apply
from warpfold._ops._rows import outline_of


class Arguments(NamedTuple):
    x: Array
    divisor: Array
    """With the shape and the dtype of `x`. It counts as a constant."""


class Quotient(Operation[Arguments]):
    arguments = Arguments
    serves = ()

    def outlines(self, adapter: Adapter, given: Arguments) -> tuple[Outline]:
        return (outline_of(adapter, given.x),)

    def run(self, adapter: Adapter, given: Arguments, out: Array) -> Array:
        (out,) = self.allocate(adapter, given)
        apply(adapter, self.name, x=given.x, out=out, divisor=given.divisor)
        return adapter.finish(out)

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("divisor",)

    def gradients(
        self, adapter: Differentiator, record: Record[Arguments], *incoming: Array
    ) -> Gradients:
        return {"x": self.call(adapter, record.given._replace(x=incoming[0]))}

    def tangents(
        self, adapter: Differentiator, record: Record[Arguments], tangents: Tangents
    ) -> Results:
        return self.results(adapter, record.given._replace(x=tangents["x"]))


QUOTIENT = Quotient("quotient")


def divide_by_counts(adapter: Adapter, x: Array, counts: Array) -> Array:
    """`x` is real and has at least one axis. The integer `counts` broadcast to it."""
    divisor = adapter.broadcast(adapter.cast(counts, adapter.dtype_of(x, "x")), x.shape)
    return QUOTIENT.call(adapter, Arguments(x, divisor))
