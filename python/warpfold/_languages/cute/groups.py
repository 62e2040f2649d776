"""The groups of a CuTe DSL kernel. Each method names a function of the bridge, and calls it."""

import functools
import operator
import re
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import cutlass

from warpfold._languages import group_sizes
from warpfold._languages.cute import linking
from warpfold._languages.cute.items import Items, count_of

_ARITHMETIC = {operator.add: "plus", operator.mul: "times", min: "min", max: "max"}
_BITWISE = {operator.and_: "band", operator.or_: "bor", operator.xor: "bxor"}
_MOST_VALUES = 32


def _as_written(op: Any) -> Any:
    """CuTe DSL rewrites the names `min` and `max` into partial calls of a helper of its own."""
    is_rewritten = isinstance(op, functools.partial) and op.args in ((min,), (max,))
    return op.args[0] if is_rewritten and op.func.__module__.startswith("cutlass.") else op


def _operator_name(op: Any, items: Items) -> str:
    op = _as_written(op)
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

    @property
    def _size(self) -> int | None:
        """Not a field: CuTe DSL makes an int in a kernel's argument into a run-time value."""
        digits = re.search(r"\d+", self._name)
        return int(digits[0]) if digits else None

    def sum(self, x: Any, init: Any = None, valid: Any = None) -> Any:
        """`x` is a number, or the thread's consecutive items as a tuple or a TensorSSA."""
        return self.reduce(x, operator.add, init, valid)

    def min(self, x: Any, init: Any = None, valid: Any = None) -> Any:
        """NaN if any item is."""
        return self.reduce(x, min, init, valid)

    def max(self, x: Any, init: Any = None, valid: Any = None) -> Any:
        """NaN if any item is."""
        return self.reduce(x, max, init, valid)

    def reduce(self, x: Any, op: Any = operator.add, init: Any = None, valid: Any = None) -> Any:
        """The fold of `init`, if given, and of the group's first `valid` items, or all."""
        return self._fold("reduce", _items(x, op), op, None, init, valid)

    def inclusive_scan(
        self,
        x: Any,
        op: Any = operator.add,
        init: Any = None,
        valid: Any = None,
        reverse: bool = False,
    ) -> Any:
        """The prefix up to and including each item."""
        items = _items(x, op)
        return self._fold("inclusive", items, op, items.count, init, valid, reverse)

    def exclusive_scan(
        self,
        x: Any,
        op: Any = operator.add,
        init: Any = None,
        valid: Any = None,
        reverse: bool = False,
    ) -> Any:
        """The prefix before each item. The first is `init`, or the operator's identity."""
        items = _items(x, op)
        return self._fold("exclusive", items, op, items.count, init, valid, reverse)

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
        items = _items(x)
        if isinstance(source, Integral) and not 0 <= int(source) < (self._size or 2**31):
            raise ValueError(f"warpfold: the group has no member of rank {source}")
        arguments = [items.passed(), count_of(source, "a rank")]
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

    def _fold(
        self,
        collective: str,
        items: Items,
        op: Any,
        results: int | None,
        init: Any = None,
        valid: Any = None,
        reverse: bool = False,
    ) -> Any:
        if not isinstance(reverse, bool):
            raise TypeError("warpfold: reverse must be True or False when the kernel is compiled")
        fields, arguments = (
            [collective, _operator_name(op, items), items.bridge_name],
            [items.passed()],
        )
        if init is not None:
            fields.append("init")
            arguments.append(items.like_one(init).passed())
        if valid is not None:
            fields.append("valid")
            arguments.append(count_of(valid, "valid"))
        if reverse:
            fields.append("reverse")
        result = self._call("_".join(fields), arguments, items.passed_type(results))
        return items.received(result, results)


def _name_of(kind: str, *sizes: int) -> str:
    for size in sizes:
        if not isinstance(size, Integral) or isinstance(size, bool):
            raise TypeError(
                "warpfold: a size must be an int that is known when the kernel is compiled, "
                f"not {type(size).__name__}"
            )
    if fault := group_sizes.fault_in(kind, *sizes):
        raise ValueError(f"warpfold: {fault}")
    return kind + "in".join(map(str, sizes))


class Warp(Group):
    def __call__(self, width: int) -> Group:
        """Sub-warps of 1, 2, 4, 8 or 16 lanes."""
        return Group(_name_of("warp", width))


class Block(Group):
    def __call__(self, threads: int) -> Group:
        """The block, where its size is known. That is faster."""
        return Group(_name_of("block", threads))


class Row(Group):
    def index(self) -> Any:
        """The row's number in the block."""
        return self._ask("index")


def row(threads: int, block_threads: int | None = None) -> Row:
    """`threads` consecutive threads. Naming the block's size saves shared memory and barriers."""
    sizes = [threads] if block_threads is None else [threads, block_threads]
    return Row(_name_of("row", *sizes))
