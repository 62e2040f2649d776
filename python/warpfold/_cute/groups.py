"""The groups of a CuTe DSL kernel. Each method names a function of the bridge, and calls it."""

import operator
from dataclasses import dataclass
from typing import Any

import cutlass

from warpfold._cute import linking
from warpfold._cute.items import Items, number_of

_ARITHMETIC = {operator.add: "plus", operator.mul: "times", min: "min", max: "max"}
_BITWISE = {operator.and_: "band", operator.or_: "bor", operator.xor: "bxor"}
_MOST_VALUES = 32


def _operator_name(op: Any, items: Items) -> str:
    name = next((name for known, name in (_ARITHMETIC | _BITWISE).items() if known is op), None)
    if name is None:
        raise TypeError(
            "warpfold: the operator must be min, max, or one of operator.add, mul, and_, or_ "
            f"and xor, not {op!r}"
        )
    if op in _BITWISE and items.dtype.is_float:
        raise TypeError(f"warpfold: a bitwise operator needs integers, not {items.dtype.__name__}")
    return name


def _items(x: Any, op: Any = None) -> Items:
    linking.require_kernel()
    return Items.of(x, count_booleans=op is operator.add)


def _values(values: Any, op: Any) -> tuple[Items, int]:
    items = _items(values, op)
    if items.count is None:
        raise TypeError("warpfold: the values must be a tuple or a TensorSSA, not one number")
    if items.count > _MOST_VALUES:
        raise ValueError(f"warpfold: there can be 1 to {_MOST_VALUES} values, not {items.count}")
    return items, items.count


@dataclass(frozen=True)
class Group:
    """Every member makes the same call, and every member gets the result."""

    _name: str
    _size: int | None

    def sum(self, x: Any) -> Any:
        """`x` is a number, or the thread's consecutive items as a tuple or a TensorSSA."""
        return self.reduce(x, operator.add)

    def min(self, x: Any) -> Any:
        """NaN if any item is."""
        return self.reduce(x, min)

    def max(self, x: Any) -> Any:
        """NaN if any item is."""
        return self.reduce(x, max)

    def reduce(self, x: Any, op: Any = operator.add) -> Any:
        """`op` is min, max, or operator.add, mul, and_, or_ or xor."""
        return self._fold("reduce", _items(x, op), op, None)

    def inclusive_scan(self, x: Any, op: Any = operator.add) -> Any:
        """The prefix up to and including each item."""
        items = _items(x, op)
        return self._fold("inclusive", items, op, items.count)

    def exclusive_scan(self, x: Any, op: Any = operator.add) -> Any:
        """The prefix before each item. The first is the operator's identity."""
        items = _items(x, op)
        return self._fold("exclusive", items, op, items.count)

    def reduce_each(self, values: Any, op: Any = operator.add) -> Any:
        """One reduction for each of 1 to 32 values, in a tuple or a TensorSSA."""
        items, count = _values(values, op)
        return self._fold("each", items, op, count)

    def reduce_scatter(self, values: Any, op: Any = operator.add) -> Any:
        """Member i gets reduction i; or, if members are too few, a tuple of i, i + size, ..."""
        items, count = _values(values, op)
        each = -(-count // self._size) if self._size and self._size < count else None
        return self._fold("scatter", items, op, each)

    def broadcast(self, x: Any, source: Any = 0) -> Any:
        """The `x` of the member whose rank is `source`."""
        items, rank = _items(x), number_of(source)
        if not rank.dtype.is_integer:
            raise TypeError(f"warpfold: a rank must be an integer, not {rank.dtype.__name__}")
        if isinstance(source, int) and (source < 0 or (self._size and source >= self._size)):
            raise ValueError(f"warpfold: the group has no member of rank {source}")
        arguments = [items.passed(), rank.to(cutlass.Int32).ir_value()]
        result_type = items.passed_type(items.count)
        result = self._call(f"broadcast_{items.bridge_name}", arguments, result_type)
        return items.received(result, items.count)

    def rank(self) -> Any:
        """This thread's place in the group, with x fastest."""
        return self._ask("rank")

    def size(self) -> Any:
        """The number of members."""
        return self._ask("size")

    def sync(self) -> None:
        """Makes each member's earlier writes visible to every member."""
        linking.require_kernel()
        self._call("sync", [], None)

    def _call(self, function: str, arguments: list[Any], result_type: Any) -> Any:
        return linking.call(f"wf_{self._name}_{function}", arguments, result_type)

    def _ask(self, function: str) -> Any:
        linking.require_kernel()
        return cutlass.Int32(self._call(function, [], cutlass.Int32.mlir_type))

    def _fold(self, collective: str, items: Items, op: Any, results: int | None) -> Any:
        function = f"{collective}_{_operator_name(op, items)}_{items.bridge_name}"
        result = self._call(function, [items.passed()], items.passed_type(results))
        return items.received(result, results)


def _threads(count: Any, what: str) -> int:
    if not isinstance(count, int) or isinstance(count, bool):
        raise TypeError(
            f"warpfold: {what} must be an int that is known when the kernel is compiled, "
            f"not {type(count).__name__}"
        )
    if not 1 <= count <= 1024:
        raise ValueError(f"warpfold: {what} must be from 1 to 1024, not {count}")
    return count


class Warp(Group):
    def __call__(self, width: int) -> Group:
        """Sub-warps of 1, 2, 4, 8 or 16 lanes."""
        if isinstance(width, int) and width not in (1, 2, 4, 8, 16, 32):
            raise ValueError(f"warpfold: a warp's width must be 1, 2, 4, 8, 16 or 32, not {width}")
        return Group(f"warp{_threads(width, 'a width')}", width)


class Block(Group):
    def __call__(self, threads: int) -> Group:
        """The block, where its size is known. That is faster."""
        return Group(f"block{_threads(threads, 'the size of a block')}", threads)


class Row(Group):
    def index(self) -> Any:
        """The row's number in the block."""
        return self._ask("index")


def row(threads: int, block_threads: int | None = None) -> Row:
    """`threads` consecutive threads. Naming the block's size saves shared memory and barriers."""
    if _threads(threads, "the size of a row") % 32 and 32 % threads:
        raise ValueError(
            "warpfold: a row must be a power of two up to 32 threads, or a multiple of 32, "
            f"not {threads}"
        )
    if block_threads is None:
        return Row(f"row{threads}", threads)
    if _threads(block_threads, "the size of a block") % threads:
        raise ValueError(
            f"warpfold: a block of {block_threads} is not a whole number of rows of {threads}"
        )
    return Row(f"row{threads}in{block_threads}", threads)
