"""Functions that a kernel can call, and that refuse their arguments in their own words.

Numba's overloads would bury the message in a list of candidates, and compile a function each.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from llvmlite import ir
from numba.cuda import types
from numba.cuda.core.errors import TypingError
from numba.cuda.extending import core_models, lower_builtin, register_model
from numba.cuda.typing import signature


@dataclass(frozen=True)
class Site:
    """Where code is being emitted."""

    context: Any
    builder: ir.IRBuilder

    def cast(self, value: ir.Value, source: types.Type, target: types.Type) -> ir.Value:
        return self.context.cast(self.builder, value, source, target)


@dataclass(frozen=True)
class Plan:
    """`emit` takes a Site, and a value for each parameter."""

    result: types.Type
    emit: Callable[..., ir.Value] = lambda site, *_: site.context.get_dummy_value()


class RefusalError(ValueError):
    """The text follows the function's name in a typing error."""


class Function(types.Dummy, types.Callable):
    """`planner` has the function's parameters, and is given their Numba types.

    A type is known by its name, so the name must settle the planner.
    """

    def __init__(self, name: str, planner: Callable[..., Plan]) -> None:
        super().__init__(name)
        self.planner = planner

    def get_call_type(
        self, context: object, args: Sequence[types.Type], kws: Mapping[str, types.Type]
    ) -> Any:
        parameters = inspect.signature(self.planner)
        try:
            bound = parameters.bind(*args, **kws)
        except TypeError as error:
            raise TypingError(f"{self.name} was called wrongly: {error}") from None
        bound.apply_defaults()
        given = [_type_of(argument) for argument in bound.arguments.values()]
        try:
            result = self.plan(given).result
        except RefusalError as error:
            raise TypingError(f"{self.name}: {error}") from None
        return signature(result, *given, recvr=self).replace(pysig=parameters)

    def plan(self, given: Sequence[types.Type]) -> Plan:
        names = inspect.signature(self.planner).parameters
        return self.planner(**dict(zip(names, given, strict=True)))

    def get_call_signatures(self) -> tuple[tuple[()], bool]:
        return (), True

    def get_impl_key(self, sig: object) -> type:
        return Function


def _type_of(argument: object) -> types.Type:
    if isinstance(argument, types.Type):
        return argument
    return types.none if argument is None else types.literal(argument)


register_model(Function)(core_models.OpaqueModel)


@lower_builtin(Function, Function, types.VarArg(types.Any))
def _lower(context: Any, builder: ir.IRBuilder, sig: Any, args: Sequence[ir.Value]) -> ir.Value:
    function, *given = sig.args
    return function.plan(given).emit(Site(context, builder), *args[1:])


class InKernel:
    """Makes a planner into a function for kernels."""

    def __init__(self, planner: Callable[..., Plan]) -> None:
        self._numba_type_ = Function(f"coop.{planner.__name__}", planner)
        self.__doc__ = planner.__doc__

    def __call__(self, *args: object) -> NoReturn:
        raise only_in_kernels(self._numba_type_.name)


def only_in_kernels(name: str) -> TypeError:
    return TypeError(f"{name} can be called only inside a function that cuda.jit compiles")
