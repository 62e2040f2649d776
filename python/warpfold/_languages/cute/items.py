"""A thread's items: as CuTe DSL has them, and as the bridge passes them."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cutlass
import numpy as np
from cutlass import cute
from cutlass._mlir import ir
from cutlass._mlir.dialects import llvm

_BRIDGE_NAMES = {
    cutlass.Int8: "i8",
    cutlass.Int16: "i16",
    cutlass.Int32: "i32",
    cutlass.Int64: "i64",
    cutlass.Uint8: "u8",
    cutlass.Uint16: "u16",
    cutlass.Uint32: "u32",
    cutlass.Uint64: "u64",
    cutlass.Float16: "f16",
    cutlass.BFloat16: "bf16",
    cutlass.Float32: "f32",
    cutlass.Float64: "f64",
}
_PASSED_AS_BITS = (cutlass.Float16, cutlass.BFloat16)
_LARGEST_COUNT = 2**31 - 1


def _plain(x: Any) -> Any:
    """A NumPy scalar as Python's."""
    return x.item() if isinstance(x, np.number) else x


def _number_of(x: Any) -> Any:
    if isinstance(x, np.generic):
        raise TypeError(f"warpfold: an item must be a number of CuTe DSL, not NumPy's {x.dtype}")
    is_scalar = isinstance(x, ir.Value) and isinstance(x.type, ir.IntegerType | ir.FloatType)
    if not (is_scalar or isinstance(x, cutlass.Numeric | int | float)):
        cure = "; load() gives a tensor's items" if isinstance(x, cute.Tensor) else ""
        raise TypeError(f"warpfold: an item must be a number, not {type(x).__name__}{cure}")
    return cutlass.as_numeric(x)


def count_of(x: Any, what: str) -> Any:
    """As the bridge's i32. One that does not fit stays out of range, and does not wrap."""
    x = _plain(x)
    number = _number_of(min(max(x, -1), _LARGEST_COUNT) if type(x) is int else x)
    if not number.dtype.is_integer:
        raise TypeError(f"warpfold: {what} must be an integer, not {number.dtype.__name__}")
    if number.dtype in (cutlass.Uint32, cutlass.Int64, cutlass.Uint64):
        for bound, passes in ((_LARGEST_COUNT, operator.gt), (-number.dtype.signed, operator.lt)):
            limit = number.dtype(bound)
            number = number.dtype(cutlass.select_(passes(number, limit), limit, number))
    return number.to(cutlass.Int32).ir_value()


@dataclass(frozen=True)
class Items:
    numbers: Sequence[Any]
    count: int | None
    """None for a lone number, which the bridge tells from a batch of one."""
    shape: Any = None
    """If they came in a TensorSSA."""

    @staticmethod
    def of(x: Any, count_booleans: bool = False) -> "Items":
        shape = x.shape if isinstance(x, cute.TensorSSA) else None
        several = x if shape is None else [x[i] for i in range(cute.size(shape))]
        is_batch = isinstance(several, tuple | list)
        numbers = [_number_of(one) for one in (several if is_batch else [x])]
        if not numbers:
            raise ValueError("warpfold: a collective needs at least one item")
        found = list(dict.fromkeys(number.dtype for number in numbers))
        if len(found) > 1:
            raise TypeError(f"warpfold: the items must have one type, not {_listed(found)}")
        if count_booleans and found[0] is cutlass.Boolean:
            numbers = [number.to(cutlass.Int32) for number in numbers]
        elif found[0] not in _BRIDGE_NAMES:
            raise TypeError(
                f"warpfold: items cannot be {_listed(found)}; "
                f"convert them to one of {_listed(list(_BRIDGE_NAMES))}"
            )
        return Items(numbers, len(numbers) if is_batch else None, shape)

    def like_one(self, init: Any) -> "Items":
        """A Python number takes the items' type. Any other must have it."""
        init = _plain(init)
        if type(init) is int and self.dtype.is_integer:
            lowest = -(1 << self.dtype.width - 1) if self.dtype.signed else 0
            if not lowest <= init < lowest + (1 << self.dtype.width):
                raise ValueError(f"warpfold: an init of {init} does not fit {self.dtype.__name__}")
        is_literal = type(init) is int or (type(init) is float and self.dtype.is_float)
        number = self.dtype(init) if is_literal else _number_of(init)
        if number.dtype is not self.dtype:
            raise TypeError(
                f"warpfold: init must be {self.dtype.__name__} as the items are, "
                f"not {number.dtype.__name__}"
            )
        return Items([number], None)

    @property
    def dtype(self) -> Any:
        return self.numbers[0].dtype

    @property
    def bridge_name(self) -> str:
        return _BRIDGE_NAMES[self.dtype] + (f"x{self.count}" if self.count else "")

    @property
    def _carrier(self) -> Any:
        return cutlass.Uint16 if self.dtype in _PASSED_AS_BITS else self.dtype

    def passed_type(self, count: int | None) -> Any:
        """The linker inlines a call only if its structs are named, with one name for each body."""
        number = self._carrier.mlir_type
        if count is None:
            return number
        return ir.Type.parse(f'!llvm.struct<"wf_{number}x{count}", (array<{count} x {number}>)>')

    def passed(self) -> Any:
        values = [_reinterpreted(number, self._carrier).ir_value() for number in self.numbers]
        if self.count is None:
            return values[0]
        batch = llvm.mlir_undef(self.passed_type(self.count))
        for place, value in enumerate(values):
            batch = llvm.insertvalue(batch, value, [0, place])
        return batch

    def received(self, result: Any, count: int | None) -> Any:
        """A number or a tuple; or a TensorSSA, for as many results as came in one."""
        if count is None:
            return _reinterpreted(self._carrier(result), self.dtype)
        numbers = tuple(
            self.received(llvm.extractvalue(self._carrier.mlir_type, result, [0, place]), None)
            for place in range(count)
        )
        if self.shape is None or count != self.count:
            return numbers
        registers = cute.make_rmem_tensor(self.shape, self.dtype)
        for place, number in enumerate(numbers):
            registers[place] = number
        return registers.load()


def _reinterpreted(number: Any, dtype: Any) -> Any:
    return number if number.dtype is dtype else number.bitcast(dtype)


def _listed(dtypes: Sequence[Any]) -> str:
    return ", ".join(dtype.__name__ for dtype in dtypes)
