"""What an operation declares, so that every framework's adapter can register it."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from warpfold import _core
from warpfold._adapters.base import Adapter, Array, Differentiator, Shape
from warpfold._core import DType

Arguments = TypeVar("Arguments", bound=tuple[Any, ...])

Gradients = dict[str, Array]
"""By the name of the argument. One that is not wanted may be left out."""


class Outline(NamedTuple):
    """An array without its items."""

    shape: Shape
    dtype: DType


@dataclass
class Record(Generic[Arguments]):
    """What a derivative rule knows of the call that it differentiates."""

    given: Arguments
    """An array that the operation did not ask to keep is an `Outline`."""
    results: dict[str, Array]
    """Those that it asked to keep."""
    wanted: Collection[str]
    """The arguments that need a gradient."""


class Operation(ABC, Generic[Arguments]):
    """A call of the extension, on arrays of any library. Making one adds it to `OPERATIONS`.

    Its public function reads what the user wrote, and calls it with checked arguments.
    """

    arguments: type[Arguments]
    """A NamedTuple that starts with an array. A field is an `Array`, a `DType`, an `Accumulate`
    or one of those or None, or else an int, a bool, a float or a str."""

    result_names: tuple[str, ...] = ("result",)

    def __init__(self, name: str) -> None:
        self.name = name
        OPERATIONS.append(self)

    def call(self, adapter: Adapter, given: Arguments, out: Array = None) -> Any:
        """Returns what `run` does, by way of the framework if that must see the call."""
        if adapter.runs_directly(given, out):
            return self.run(adapter, given, out)
        results = adapter.call_registered(self.name, given)
        if out is None:
            return results
        if len(self.result_names) == 1:
            return adapter.store(results, out)
        return adapter.store(results[0], out), *results[1:]

    @abstractmethod
    def outlines(self, adapter: Adapter, given: Arguments) -> tuple[Outline | None, ...]:
        """One for each result, or None for one that is not asked for. It reads no items."""

    @abstractmethod
    def run(self, adapter: Adapter, given: Arguments, out: Array) -> Any:
        """Queues the work, and returns the result or a tuple of them. `out` takes the first."""

    def allocate(self, adapter: Adapter, given: Arguments) -> list[Array]:
        """The results that `outlines` describes, unwritten."""
        return [
            None if each is None else adapter.empty(each.shape, each.dtype, given[0])
            for each in self.outlines(adapter, given)
        ]

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        """The arguments and results whose items `gradients` reads."""
        return ()

    def gradients(
        self, adapter: Differentiator, record: Record[Arguments], *incoming: Array
    ) -> Gradients:
        """The derivative rule, from the gradient of each result, in terms of other operations."""
        raise NotImplementedError(f"warpfold::{self.name} has no gradient")


OPERATIONS: list[Operation[Any]] = []


def apply(adapter: Adapter, formula: str, axis: int = -1, /, **operands: Array | float) -> None:
    """Queues a formula of the extension. The operands have its declared names, and may be None."""
    queue = adapter.queue(operands["x"])
    adapter.export_operands(operands)
    _core.apply(formula, queue, operands, axis)
