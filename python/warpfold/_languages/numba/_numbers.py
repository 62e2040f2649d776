"""fltflt and dbldbl in kernels. Operands mix as they do in C++."""

import math
import operator
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

from llvmlite import ir
from numba.cuda import types
from numba.cuda.extending import (
    core_models,
    lower_builtin,
    lower_cast,
    make_attribute_wrapper,
    register_model,
)
from numba.cuda.typing import signature
from numba.cuda.typing.templates import AbstractTemplate, infer_global

from warpfold._languages.numba import _items, _link
from warpfold._languages.numba._functions import InKernel, Plan, RefusalError, Site
from warpfold._languages.numba._items import DBLDBL, FLTFLT, NAMES, DoubleWord

_ARITHMETIC: dict[tuple[str, int], tuple[object, ...]] = {
    ("add", 2): (operator.add, operator.iadd),
    ("sub", 2): (operator.sub, operator.isub),
    ("mul", 2): (operator.mul, operator.imul),
    ("div", 2): (operator.truediv, operator.itruediv),
    ("fmod", 2): (math.fmod,),
    ("min", 2): (min,),
    ("max", 2): (max,),
    ("neg", 1): (operator.neg,),
    ("abs", 1): (abs, math.fabs),
    **{(name, 1): (getattr(math, name),) for name in ("sqrt", "exp", "log")},
    **{(name, 1): (getattr(math, name),) for name in ("floor", "ceil", "trunc")},
}
_TESTS: dict[tuple[str, int], tuple[object, ...]] = {
    **{(name, 2): (getattr(operator, name),) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{(name, 1): (getattr(math, name),) for name in ("isnan", "isinf", "isfinite")},
}


@register_model(DoubleWord)
class _Model(core_models.StructModel):
    def __init__(self, manager: object, pair: DoubleWord) -> None:
        super().__init__(manager, pair, [("hi", pair.word), ("lo", pair.word)])


make_attribute_wrapper(DoubleWord, "hi", "hi")
make_attribute_wrapper(DoubleWord, "lo", "lo")


def _math(name: str, given: Sequence[types.Type], result: types.Type) -> Plan:
    operands = [_items.as_operand(one) for one in given]
    symbol = "_".join(["wf_math", name, *(NAMES[operand] for operand in operands)])
    passed = types.int32 if result == types.boolean else result

    def emit(site: Site, *values: ir.Value) -> ir.Value:
        arguments = list(map(site.cast, values, given, operands))
        value = _link.call(site, symbol, site.context.get_value_type(passed), arguments)
        return site.cast(value, passed, result)

    return Plan(result, emit)


def _overload(function: object, count: int, planner: Callable[..., Plan]) -> None:
    """For `count` numbers, of which one or more is a double word."""

    @infer_global(function)
    class Template(AbstractTemplate):
        def generic(self, args: Sequence[types.Type], kws: object) -> Any:
            has_pair = any(isinstance(one, DoubleWord) for one in args)
            if has_pair and len(args) == count and not kws and _items.common_pair(args):
                return signature(planner(*args).result, *args)
            return None

    Template.prefer_literal = True

    def lower(context: Any, builder: ir.IRBuilder, sig: Any, args: Sequence[ir.Value]) -> ir.Value:
        return planner(*sig.args).emit(Site(context, builder), *args)

    for kinds in product([DoubleWord, types.Number, types.Boolean], repeat=count):
        if DoubleWord in kinds:
            lower_builtin(function, *kinds)(lower)


def _planner(name: str, is_test: bool) -> Callable[..., Plan]:
    return lambda *given: _math(
        name, given, types.boolean if is_test else _items.common_pair(given)
    )


def _conversion(target: types.Type) -> Callable[[types.Type], Plan]:
    return lambda given: Plan(target, lambda site, value: site.cast(value, given, target))


for (_name, _count), _functions in (_ARITHMETIC | _TESTS).items():
    for _function in _functions:
        _overload(_function, _count, _planner(_name, (_name, _count) in _TESTS))
_overload(operator.pos, 1, lambda given: _conversion(given)(given))
_overload(float, 1, _conversion(types.float64))
_overload(int, 1, _conversion(types.int64))
_overload(bool, 1, _conversion(types.boolean))


# Typing knows none of these casts, or Numba would add two double words as two float64.
@lower_cast(DoubleWord, DoubleWord)
@lower_cast(DoubleWord, types.Number)
@lower_cast(types.Number, DoubleWord)
@lower_cast(types.IntegerLiteral, DoubleWord)
@lower_cast(types.Boolean, DoubleWord)
def _convert(
    context: Any, builder: ir.IRBuilder, given: types.Type, target: types.Type, value: ir.Value
) -> ir.Value:
    site, operand = Site(context, builder), _items.as_operand(given)
    symbol = f"wf_convert_{NAMES[operand]}_{NAMES[target]}"
    shape = context.get_value_type(target)
    return _link.call(site, symbol, shape, [site.cast(value, given, operand)])


@lower_cast(DoubleWord, types.Boolean)
def _truth(
    context: Any, builder: ir.IRBuilder, given: DoubleWord, target: types.Type, value: ir.Value
) -> ir.Value:
    return context.cast(builder, builder.extract_value(value, 0), given.word, target)


@infer_global(operator.setitem)
class _Store(AbstractTemplate):
    """A double word that is stored in an array of numbers is rounded once."""

    def generic(self, args: Sequence[types.Type], kws: object) -> Any:
        array, index, value = args
        if (
            isinstance(value, DoubleWord)
            and isinstance(array, types.Array)
            and array.dtype in NAMES
        ):
            as_item = (array, index, array.dtype)
            return self.context.resolve_function_type(operator.setitem, as_item, {})
        return None


def _pair_from(pair: DoubleWord, hi: types.Type, lo: types.Type) -> Plan:
    if lo == types.none:
        if _items.common_pair([hi]) is None:
            raise RefusalError(f"the value must be {_items.NUMBERS}, not {hi}")
        return Plan(pair, lambda site, value, _: site.cast(value, hi, pair))
    if not hi == lo == pair.word:
        raise RefusalError(f"hi and lo must both be {pair.word}, not {hi} and {lo}")
    return Plan(
        pair,
        lambda site, *words: _items.aggregate(
            site.builder, site.context.get_value_type(pair), words
        ),
    )


@InKernel
def fltflt(hi: types.Type, lo: types.Type = None) -> Plan:
    """fltflt(x) rounds a number to 48 bits. fltflt(hi, lo) takes two normalised float32."""
    return _pair_from(FLTFLT, hi, lo)


@InKernel
def dbldbl(hi: types.Type, lo: types.Type = None) -> Plan:
    """dbldbl(x) holds a number in 106 bits. dbldbl(hi, lo) takes two normalised float64."""
    return _pair_from(DBLDBL, hi, lo)


def _exact(name: str, a: types.Type, b: types.Type) -> Plan:
    if a != b or a not in (types.float32, types.float64):
        raise RefusalError(f"the operands must be two float32 or two float64, not {a} and {b}")
    return _math(name, [a, b], _items.common_pair([a]))


@InKernel
def two_sum(a: types.Type, b: types.Type) -> Plan:
    """a + b with no error: a fltflt from two float32, or a dbldbl from two float64."""
    return _exact("twosum", a, b)


@InKernel
def two_product(a: types.Type, b: types.Type) -> Plan:
    """a * b with no error: a fltflt from two float32, or a dbldbl from two float64."""
    return _exact("twoproduct", a, b)


@InKernel
def fma(a: types.Type, b: types.Type, c: types.Type) -> Plan:
    """a * b + c in fewer steps, where one or more is a fltflt or a dbldbl."""
    pair = _items.common_pair([a, b, c])
    if pair is None or not any(isinstance(one, DoubleWord) for one in (a, b, c)):
        raise RefusalError(f"it takes numbers, one of them a fltflt or a dbldbl, not {a}, {b}, {c}")
    return _math("fma", [a, b, c], pair)
