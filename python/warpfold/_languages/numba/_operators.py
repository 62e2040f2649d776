"""The operator of a collective: one of the bridge's, or a Python function."""

import functools
import inspect
import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import cuda
from numba.cuda import cgutils, types
from numba.cuda.core import ir as numba_ir
from numba.cuda.core.ir_utils import build_definitions, get_definition, guard
from numba.cuda.core.rewrites import Rewrite, register_rewrite
from numba.cuda.descriptor import cuda_target

from warpfold._languages.numba import _items, _link
from warpfold._languages.numba._functions import RefusalError, Site

_BUILT_IN = {
    "plus": (operator.add, np.add),
    "times": (operator.mul, np.multiply),
    "min": (min, np.minimum),
    "max": (max, np.maximum),
    "band": (operator.and_, np.bitwise_and),
    "bor": (operator.or_, np.bitwise_or),
    "bxor": (operator.xor, np.bitwise_xor),
}
_TAKE_OPERATORS = {"reduce", "inclusive_scan", "exclusive_scan", "reduce_each", "reduce_scatter"}
_serials = itertools.count()


def built_in_name(op: types.Type) -> str | None:
    """None for a Python function."""
    if op == types.none:
        return "plus"
    if isinstance(op, types.Dispatcher):
        return None
    for name, functions in _BUILT_IN.items():
        if isinstance(op, types.Function) and op.typing_key in functions:
            return name
    raise RefusalError(
        "the operator must be a Python function of two values, min, max, or the operator module's "
        f"add, mul, and_, or_ or xor, not {op}"
    )


@functools.cache
def _device_function(function: Callable[..., Any]) -> Any:
    return cuda.jit(device=True)(function)


class UsersOperator:
    """A Python function of two items, which the bridge calls as wf_NAME."""

    def __init__(self, op: types.Dispatcher, item: types.Type) -> None:
        function = op.dispatcher.py_func
        try:
            inspect.signature(function).bind(item, item)
        except TypeError:
            raise RefusalError(f"the operator, {function.__name__}, must take two values") from None
        self._signature = op.get_call_type(cuda_target.typing_context, (item, item), {})
        if self._signature is None or len(self._signature.args) != 2:
            raise RefusalError(f"the operator, {function.__name__}, must take two {item}")
        if not _items.can_store(self._signature.return_type, item):
            raise RefusalError(
                f"the operator, {function.__name__}, must return {item}, "
                f"not {self._signature.return_type}"
            )
        self._compiled = op.dispatcher.overloads[self._signature.args]
        self._item = item
        self.name = f"user{next(_serials)}"

    def define(
        self,
        site: Site,
        passed: ir.Type,
        receive: Callable[[Site, ir.Value], ir.Value],
        send: Callable[[Site, ir.Value], ir.Value],
    ) -> None:
        module, sig = site.builder.module, self._signature
        passed = _link.passed_type(module, passed)
        shape = ir.FunctionType(passed, [passed, passed])
        function = cgutils.get_or_insert_function(module, shape, f"wf_{self.name}")
        if not function.is_declaration:
            return
        function.linkage = "weak_odr"
        function.attributes.add("alwaysinline")
        inside = Site(site.context, ir.IRBuilder(function.append_basic_block()))
        operands = [
            inside.cast(receive(inside, argument), self._item, wanted)
            for argument, wanted in zip(function.args, sig.args, strict=True)
        ]
        site.context.add_linking_libs([self._compiled.library])
        _, result = site.context.call_internal_no_propagate(
            inside.builder, self._compiled.fndesc, sig, operands
        )
        sent = send(inside, _items.stored(inside, result, sig.return_type, self._item))
        inside.builder.ret(_link.retyped(inside.builder, sent, passed))
        _link.keep(module, function.name, function)  # only the bridge calls it


@functools.cache
def users_operator(op: types.Dispatcher, item: types.Type, passed_as: str) -> UsersOperator:
    """One for each way of passing the item: a bool is a word alone, and a byte in a batch."""
    return UsersOperator(op, item)


@register_rewrite("before-inference")
class _CompileOperators(Rewrite):
    """Numba has no type for a plain function, so one given as an operator is made a device one."""

    def match(self, function: Any, block: Any, typemap: object, calltypes: object) -> bool:
        self._block, self._function = block, function
        self._found = list(_plain_operators(function, block))
        return bool(self._found)

    def apply(self) -> Any:
        for definition, plain in self._found:
            compiled = numba_ir.Global(plain.__name__, _device_function(plain), definition.loc)
            for block in self._function.blocks.values():
                for statement in block.body:
                    if getattr(statement, "value", None) is definition:
                        statement.value = compiled
        self._function._definitions = build_definitions(self._function.blocks)
        return self._block


def _plain_operators(function: Any, block: Any) -> Iterator[tuple[Any, Callable[..., Any]]]:
    """Each with the expression that names it."""
    for call in block.find_exprs("call"):
        callee = guard(get_definition, function, call.func)
        if getattr(callee, "op", None) != "getattr" or callee.attr not in _TAKE_OPERATORS:
            continue
        for argument in [*call.args[1:2], *(value for key, value in call.kws if key == "op")]:
            definition = guard(get_definition, function, argument)
            if inspect.isfunction(value := _named_by(function, definition)):
                yield definition, value


def _named_by(function: Any, definition: Any) -> object:
    """The value of a global, of a closure's variable, or of a module's attribute."""
    if isinstance(definition, numba_ir.global_types + numba_ir.freevar_types):
        return definition.value
    if getattr(definition, "op", None) == "getattr":
        owner = _named_by(function, guard(get_definition, function, definition.value))
        if inspect.ismodule(owner):
            return getattr(owner, definition.attr, None)
    return None
