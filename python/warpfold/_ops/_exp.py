"""The library's exp, for derivative rules. A framework's has other bits on each device."""

from collections.abc import Collection
from typing import NamedTuple

from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._operation import Gradients, Operation, Outline, Record, Results, Tangents, apply
from warpfold._ops._rows import outline_of


class Arguments(NamedTuple):
    x: Array


class Exp(Operation[Arguments]):
    arguments = Arguments
    serves = ()

    def outlines(self, adapter: Adapter, given: Arguments) -> tuple[Outline]:
        return (outline_of(adapter, given.x),)

    def run(self, adapter: Adapter, given: Arguments, out: Array) -> Array:
        out = adapter.empty_like(given.x)
        apply(adapter, self.name, x=given.x, out=out)
        return adapter.finish(out)

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("result",)

    def gradients(
        self, adapter: Differentiator, record: Record[Arguments], *incoming: Array
    ) -> Gradients:
        return {"x": incoming[0] * record.results["result"]}

    def tangents(
        self, adapter: Differentiator, record: Record[Arguments], tangents: Tangents
    ) -> Results:
        return (tangents["x"] * record.results["result"],)


EXP = Exp("exp")


def exp(adapter: Adapter, x: Array) -> Array:
    """`x` is real, and has at least one axis."""
    return EXP.call(adapter, Arguments(x))
