"""What an operation declares, so that every framework's adapter can register it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

from warpfold import _core
from warpfold._adapters.base import Adapter, Array, Differentiator, Shape
from warpfold._core import DType

Arguments = TypeVar("Arguments", bound=tuple[Any, ...])

Extent = Annotated[int, "extent"]
"""An argument that is the length of an axis, which a tracer may keep as a symbol."""

Gradients = dict[str, Array]
"""By the name of the argument. One that is not wanted may be left out."""

Tangents = dict[str, Array]
"""By the name of the argument. Only those that have one are there."""

Results = tuple[Array, ...]
"""One for each of an operation's results, or None for one that is not asked for."""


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
    """Those that it asked to keep, and any "summaries" that `run_and_keep` gave."""
    wanted: Collection[str]
    """The arguments that need a gradient, or that have a tangent."""


class Operation(ABC, Generic[Arguments]):
    """A call of the extension, on arrays of any library. Making one adds it to `OPERATIONS`.

    Its public function reads what the user wrote, and calls it with checked arguments. It has
    derivatives if it defines `composed`, or else `kept`, `gradients` and `tangents`.
    """

    arguments: type[Arguments]
    """A NamedTuple that starts with an array. A field is an `Array`, a `DType`, an `Accumulate`
    or one of those or None, or else an `Extent`, an int, a bool, a float or a str."""

    result_names: tuple[str, ...] = ("result",)

    shared: tuple[str, ...] = ()
    """The arrays that serve all lines alike, so that a batch of them is not just more lines."""

    summed: tuple[str, ...] = ()
    """The results that are sums over all lines."""

    serves: tuple[str, ...] | None = None
    """The public calls under which `precompile` takes it. By default, that of its own name."""

    def __init__(self, name: str) -> None:
        self.name = name
        OPERATIONS.append(self)

    def call(self, adapter: Adapter, given: Arguments, out: Array = None) -> Any:
        """Returns what `run` does, by way of the framework if that must see the call."""
        if adapter.runs_directly(given, out):
            return adapter.run(self, given, out)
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

    def run_and_keep(self, adapter: Adapter, given: Arguments) -> tuple[Array, Array] | None:
        """May stand in for `run` where a gradient will follow, and no tracer sees the call.

        It returns the same result, and summaries that spare `gradients` some work. Or it does
        nothing, and returns None.
        """
        return None

    def allocate(self, adapter: Adapter, given: Arguments) -> list[Array]:
        """The results that `outlines` describes, unwritten."""
        return [
            None if each is None else adapter.empty(each.shape, each.dtype, given[0])
            for each in self.outlines(adapter, given)
        ]

    def results(self, adapter: Adapter, given: Arguments) -> Results:
        """What `call` returns, always as a tuple."""
        results = self.call(adapter, given)
        if len(self.result_names) == 1:
            return (results,)
        pairs = zip(results, self.outlines(adapter, given), strict=True)
        return tuple([None if outline is None else result for result, outline in pairs])

    def common_values(self, adapter: Adapter, x: Array) -> dict[str, list[Any]]:
        """For `precompile`: by the name of an argument, what most calls on the matrix `x` pass.

        Any other has its default, and an array with no default is like `x`.
        """
        return {}

    def composed(self, adapter: Differentiator, given: Arguments) -> Results:
        """The results by steps that have derivatives. Only those derivatives are used."""
        raise NotImplementedError(f"warpfold::{self.name} has no derivative")

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        """The arguments and results whose items `gradients` reads."""
        fields: tuple[str, ...] = self.arguments._fields  # type: ignore[attr-defined]
        return fields

    def gradients(
        self, adapter: Differentiator, record: Record[Arguments], *incoming: Array
    ) -> Gradients:
        """The rule of reverse mode, from the gradient of each result."""
        names = list(record.wanted)
        steps, primals = _of_arrays(self.composed, adapter, record.given, names)
        pairs = zip(incoming, self.outlines(adapter, record.given), strict=True)
        asked = [gradient for gradient, outline in pairs if outline is not None]
        return dict(zip(names, adapter.pull_back(steps, primals, asked), strict=True))

    def tangents(
        self, adapter: Differentiator, record: Record[Arguments], tangents: Tangents
    ) -> Results:
        """The rule of forward mode. The record has every argument and result. None means zeros."""
        steps, primals = _of_arrays(self.composed, adapter, record.given, list(tangents))
        found = adapter.push_forward(steps, primals, list(tangents.values()))
        return _with_gaps(found, self.outlines(adapter, record.given))

    def batched(
        self, adapter: Differentiator, given: Arguments, mapped: Collection[str], size: int
    ) -> Results:
        """The rule of `vmap`. The mapped arrays and all results have the batch as a first axis.

        Each member's results have the bits of its own call.
        """
        if any(name in mapped for name in self.shared):
            return self.one_by_one(adapter, given, mapped, size)
        changes = {}
        for name, x in fields_of(given).items():
            if name == "axis":
                changes[name] = x if x < 0 else x + 1
            elif name not in self.shared and isinstance(x, adapter.array_type):
                changes[name] = x if name in mapped else adapter.broadcast(x, (size, *x.shape))
                if changes[name].ndim > _core.max_rank:
                    return self.one_by_one(adapter, given, mapped, size)
        return self.results(adapter, changed(given, changes))

    def one_by_one(
        self, adapter: Differentiator, given: Arguments, mapped: Collection[str], size: int
    ) -> Results:
        """`batched`, with a call for each member."""
        names = list(mapped)
        call, batches = _of_arrays(self.results, adapter, given, names)
        member = {
            name: adapter.empty(x.shape[1:], adapter.dtype_of(x, name), x)
            for name, x in zip(names, batches, strict=True)
        }
        outlines = self.outlines(adapter, changed(given, member))
        if size == 0:
            found = [adapter.empty((0, *it.shape), it.dtype, given[0]) for it in outlines if it]
        else:
            found = adapter.map_each(call, batches)
        return _with_gaps(found, outlines)


def fields_of(given: Any) -> dict[str, Any]:
    return dict(zip(given._fields, given, strict=True))


def changed(given: Any, changes: dict[str, Any]) -> Any:
    return type(given)(**(fields_of(given) | changes))


def _of_arrays(
    method: Callable[[Any, Any], Results], adapter: Adapter, given: Any, names: list[str]
) -> tuple[Callable[..., list[Array]], list[Array]]:
    """An operation's method as a function of the named arrays alone, and those arrays."""

    def function(*arrays: Array) -> list[Array]:
        results = method(adapter, changed(given, dict(zip(names, arrays, strict=True))))
        return [result for result in results if result is not None]

    return function, [getattr(given, name) for name in names]


def _with_gaps(arrays: list[Array], outlines: tuple[Outline | None, ...]) -> Results:
    remaining = iter(arrays)
    return tuple([None if outline is None else next(remaining) for outline in outlines])


OPERATIONS: list[Operation[Any]] = []


def exported(adapter: Adapter, places: Array, name: str) -> tuple[object, DType] | None:
    """Offsets or an order, as the extension takes them."""
    if places is None:
        return None
    return adapter.export(adapter.dense(places)), adapter.dtype_of(places, name)


def apply(
    adapter: Adapter,
    formula: str,
    axis: int = -1,
    span: int = 1,
    offsets: Array = None,
    order: Array = None,
    /,
    **operands: Array | float,
) -> None:
    """Queues a formula of the extension. The operands have its declared names, and may be None."""
    queue = adapter.queue(operands["x"])
    adapter.export_operands(operands)
    places = exported(adapter, offsets, "offsets"), exported(adapter, order, "order")
    _core.apply(formula, queue, operands, axis, span, *places)
