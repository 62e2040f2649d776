"""The groups: as objects for Python, and as types for Numba."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.cuda import types
from numba.cuda.core.errors import TypingError
from numba.cuda.extending import core_models, infer_getattr, lower_getattr_generic, register_model
from numba.cuda.types import Type
from numba.cuda.typing.templates import AttributeTemplate

from warpfold._languages.numba import _collectives
from warpfold._languages.numba._functions import Function, Plan, RefusalError, only_in_kernels
from warpfold._languages.numba._scopes import Scope


class _Methods:
    """The planners of a group's methods."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def rank(self) -> Plan:
        return _collectives.query(self._scope, "rank")

    def size(self) -> Plan:
        return _collectives.query(self._scope, "size")

    def index(self) -> Plan:
        if self._scope.kind != "row":
            raise RefusalError("only a row has an index")
        return _collectives.query(self._scope, "index")

    def sync(self) -> Plan:
        return _collectives.sync(self._scope)

    def broadcast(self, x: Type, source: Type = 0) -> Plan:
        return _collectives.broadcast(self._scope, x, source)

    def sum(self, x: Type, init: Type = None, valid: Type = None) -> Plan:
        return _collectives.fold(self._scope, "reduce", x, "plus", init, valid)

    def min(self, x: Type, init: Type = None, valid: Type = None) -> Plan:
        return _collectives.fold(self._scope, "reduce", x, "min", init, valid)

    def max(self, x: Type, init: Type = None, valid: Type = None) -> Plan:
        return _collectives.fold(self._scope, "reduce", x, "max", init, valid)

    def reduce(self, x: Type, op: Type = None, init: Type = None, valid: Type = None) -> Plan:
        return self._with_operator("reduce", x, op, init, valid)

    def inclusive_scan(
        self, x: Type, op: Type = None, init: Type = None, valid: Type = None, reverse: Type = False
    ) -> Plan:
        return self._with_operator("inclusive", x, op, init, valid, reverse)

    def exclusive_scan(
        self, x: Type, op: Type = None, init: Type = None, valid: Type = None, reverse: Type = False
    ) -> Plan:
        return self._with_operator("exclusive", x, op, init, valid, reverse)

    def reduce_each(self, values: Type, op: Type = None) -> Plan:
        return self._with_operator("each", values, op)

    def reduce_scatter(self, values: Type, op: Type = None) -> Plan:
        return self._with_operator("scatter", values, op)

    def _with_operator(self, collective: str, *given: Type) -> Plan:
        plan = _collectives.fold(self._scope, collective, *given)
        return Plan(plan.result, lambda site, x, _, *options: plan.emit(site, x, *options[:2]))


_METHODS = [name for name in vars(_Methods) if not name.startswith("_")]


class _GroupType(Function):
    """Calling a group gives it a size."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(str(scope), self._sized)
        self.scope = scope

    def __reduce__(self) -> tuple[type, tuple[Scope]]:
        return _GroupType, (self.scope,)

    def _sized(self, threads: Type, block_threads: Type = None) -> Plan:
        sizes = [threads] if block_threads == types.none else [threads, block_threads]
        if not all(isinstance(size, types.IntegerLiteral) for size in sizes):
            raise RefusalError(
                "a size must be an integer that is known when the kernel is compiled: a literal "
                "or a global int, since Numba does no arithmetic on constants"
            )
        return Plan(_GroupType(self.scope.sized(tuple(size.literal_value for size in sizes))))


register_model(_GroupType)(core_models.OpaqueModel)


@infer_getattr
class _GroupAttributes(AttributeTemplate):
    key = _GroupType

    def generic_resolve(self, group: _GroupType, name: str) -> Function | None:
        if name == "__call__":
            return None
        if name not in _METHODS:
            raise TypingError(f"{group} has no {name}; it has {', '.join(_METHODS)}")
        if group.scope == Scope("row"):
            raise TypingError(f"a row needs its number of threads, as in coop.row(128).{name}")
        return Function(f"{group}.{name}", getattr(_Methods(group.scope), name))


@lower_getattr_generic(_GroupType)
def _lower_method(context: Any, *_: object) -> ir.Value:
    return context.get_dummy_value()


class Group:
    """Threads that make a call together. Its methods, for kernels only, are:

    rank(), size(), sync(), and for a row index()
    sum(x, init=None, valid=None), and min and max alike
    reduce(x, op=operator.add, init=None, valid=None)
    inclusive_scan(x, op=operator.add, init=None, valid=None, reverse=False), and exclusive_scan
    reduce_each(values, op=operator.add), and reduce_scatter
    broadcast(x, source=0)
    """

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._numba_type_ = _GroupType(scope)

    def __call__(self, threads: int, block_threads: int | None = None) -> "Group":
        """The same kind of group, of that size. A row may name its block's size too."""
        sizes = [threads] if block_threads is None else [threads, block_threads]
        try:
            return Group(self._scope.sized(tuple(map(operator.index, sizes))))
        except RefusalError as error:
            raise ValueError(f"{self}: {error}") from None

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in _METHODS:
            raise AttributeError(f"a group has no {name}; it has {', '.join(_METHODS)}")

        def method(*args: object, **options: object) -> None:
            raise only_in_kernels(f"{self}.{name}")

        return method

    def __reduce__(self) -> tuple[type, tuple[Scope]]:
        return Group, (self._scope,)

    def __repr__(self) -> str:
        return str(self._scope)


warp = Group(Scope("warp"))
row = Group(Scope("row"))
block = Group(Scope("block"))
grid = Group(Scope("grid"))
