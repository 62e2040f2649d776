"""An operation's derivative as one linear primitive.

JAX gets reverse mode by transposing forward mode. An operation has a rule for each, with kernels of
its own, so this primitive runs as the one and transposes to the other.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive, Var, unmapped_aval
from jax.interpreters import ad, batching, mlir, xla

from warpfold._adapters.base import Array, Arrays
from warpfold._adapters.jax.arrays import DIFFERENTIATOR
from warpfold._adapters.jax.calls import Aval, Call, as_arrays, varying_axes, varying_over, zeros_of
from warpfold._operation import Outline, Record


class _Derivative(ABC):
    """A linear map of tangents, which also depends on some saved arrays."""

    @abstractmethod
    def forward(self, saved: Arrays, tangents: Arrays) -> Arrays: ...

    @abstractmethod
    def backward(self, saved: Arrays, cotangents: Arrays) -> Arrays: ...


def _is_inexact(aval: Aval) -> bool:
    return bool(jnp.issubdtype(aval.dtype, jnp.inexact))


def _as_type(aval: Aval, x: Array) -> Array:
    """A rule may give a wider dtype, or None for zeros."""
    if x is None:
        return zeros_of(aval)
    x = x if jnp.issubdtype(aval.dtype, jnp.complexfloating) else x.real
    return varying_over(varying_axes(aval), x.astype(aval.dtype))


@dataclass(frozen=True, repr=False)
class _OfCall(_Derivative):
    call: Call
    avals: tuple[tuple[str, Aval], ...]
    """Of the call's arrays, and then of the results that were asked for."""
    wanted: tuple[str, ...]
    saved: tuple[str, ...]

    def __repr__(self) -> str:
        return f"{self.call.operation.name}{self.call}"

    def _record(self, arrays: dict[str, Any]) -> Record[Any]:
        given = self.call.given([arrays.pop(name) for name in self.call.arrays])
        return Record(given, arrays, self.wanted)

    @property
    def _moving_results(self) -> dict[str, Aval]:
        return {name: it for name, it in self.avals[len(self.call.arrays) :] if _is_inexact(it)}

    def forward(self, saved: Arrays, tangents: Arrays) -> Arrays:
        operation, known = self.call.operation, dict(zip(self.saved, saved, strict=True))
        arrays = {name: known[name] if name in known else zeros_of(it) for name, it in self.avals}
        named = dict(zip(self.wanted, tangents, strict=True))
        results = operation.tangents(DIFFERENTIATOR, self._record(arrays), named)
        found = dict(zip(operation.result_names, results, strict=True))
        return [_as_type(aval, found[name]) for name, aval in self._moving_results.items()]

    def backward(self, saved: Arrays, cotangents: Arrays) -> Arrays:
        """The rules follow PyTorch, whose complex gradients are the conjugates of JAX's."""
        operation, avals = self.call.operation, dict(self.avals)
        arrays = {
            name: Outline(it.shape, DIFFERENTIATOR.dtype_of(it, name)) for name, it in self.avals
        }
        record = self._record(arrays | dict(zip(self.saved, saved, strict=True)))
        known = {name: it.conj() for name, it in zip(self._moving_results, cotangents, strict=True)}
        found = operation.gradients(DIFFERENTIATOR, record, *map(known.get, operation.result_names))
        return [_as_type(avals[name], found.get(name)).conj() for name in self.wanted]


@dataclass(frozen=True)
class _Batched(_Derivative):
    """Tangents and cotangents have the batch as their first axis."""

    member: _Derivative
    axes_of_saved: tuple[int | None, ...]

    def forward(self, saved: Arrays, tangents: Arrays) -> Arrays:
        return list(jax.vmap(self.member.forward, (list(self.axes_of_saved), 0))(saved, tangents))

    def backward(self, saved: Arrays, cotangents: Arrays) -> Arrays:
        mapped = jax.vmap(self.member.backward, (list(self.axes_of_saved), 0))
        return list(mapped(saved, cotangents))


_LINEAR = Primitive("warpfold_derivative")
"""Its operands are the `saved` arrays and then the tangents. `gives` has its results' types."""
_LINEAR.multiple_results = True


def _forward(*operands: Array, of: _Derivative, saved: int, gives: Any) -> Arrays:
    arrays = as_arrays(operands)
    return of.forward(arrays[:saved], arrays[saved:])


def _transpose(
    cotangents: Sequence[Any], *operands: Any, of: _Derivative, saved: int, gives: Any
) -> list[Any]:
    incoming = as_arrays([ad.instantiate_zeros(each) for each in cotangents])
    gradients = zip(
        operands[saved:], of.backward(as_arrays(operands[:saved]), incoming), strict=True
    )
    return [None] * saved + [it if ad.is_undefined_primal(x) else None for x, it in gradients]


def _jvp(primals: Sequence[Any], tangents: Sequence[Any], **parameters: Any) -> Any:
    moving = [index for index, each in enumerate(tangents) if type(each) is not ad.Zero]

    def of_moving(*arrays: Array) -> Arrays:
        changed = dict(zip(moving, arrays, strict=True))
        return _forward(*[changed.get(at, x) for at, x in enumerate(primals)], **parameters)

    _, found = jax.jvp(of_moving, [primals[at] for at in moving], [tangents[at] for at in moving])
    return _LINEAR.bind(*primals, **parameters), found


def _batch(
    operands: Sequence[Any], axes: Sequence[int | None], *, of: _Derivative, saved: int, gives: Any
) -> Any:
    pairs = list(zip(operands, axes, strict=True))
    size = next(x.shape[axis] for x, axis in pairs if axis is not None)
    tangents = [batching.bdim_at_front(x, axis, size) for x, axis in pairs[saved:]]
    results = _LINEAR.bind(
        *operands[:saved],
        *tangents,
        of=_Batched(of, tuple(axes[:saved])),
        saved=saved,
        gives=tuple([unmapped_aval(size, 0, aval) for aval in gives]),
    )
    return results, [0] * len(results)


_LINEAR.def_impl(partial(xla.apply_primitive, _LINEAR))
_LINEAR.def_abstract_eval(lambda *_operands, gives, **_others: gives)
mlir.register_lowering(_LINEAR, mlir.lower_fun(_forward, multiple_results=True))
ad.primitive_jvps[_LINEAR] = _jvp
ad.primitive_transposes[_LINEAR] = _transpose
batching.primitive_batchers[_LINEAR] = _batch


@lru_cache(4096)
def _derivative(
    call: Call, avals: tuple[tuple[str, Aval], ...], wanted: tuple[str, ...]
) -> _OfCall:
    """It saves only what one of the two rules reads, since a training step keeps all of that."""
    types = dict(avals)
    of_all = _OfCall(call, avals, wanted, tuple(types))
    steps = jax.make_jaxpr(of_all.forward)([*types.values()], [types[it] for it in wanted]).jaxpr
    operands = [*steps.outvars, *[x for step in steps.eqns for x in step.invars]]
    read = {x for x in operands if isinstance(x, Var)}
    kept = call.operation.kept(wanted)
    saved = [
        name for name, x in zip(types, steps.invars, strict=False) if x in read or name in kept
    ]
    return _OfCall(call, avals, wanted, tuple(saved))


def tangents_of(
    call: Call, operands: Arrays, results: dict[str, Array], tangents: Sequence[Any]
) -> list[Any]:
    """One for each of `results`, from one for each operand. Either may be an `ad.Zero`."""
    arrays = dict(zip(call.arrays, operands, strict=True)) | results
    avals = {name: jax.typeof(x).update(weak_type=False) for name, x in arrays.items()}
    moving = {
        name: tangent
        for name, tangent in zip(call.arrays, tangents, strict=True)
        if type(tangent) is not ad.Zero and _is_inexact(avals[name])
    }
    found = {name: ad.Zero(avals[name].to_tangent_aval()) for name in results}
    moved = [name for name in results if _is_inexact(avals[name])]
    if moving and moved:
        derivative = _derivative(call, tuple(avals.items()), tuple(moving))
        saved = [arrays[name] for name in derivative.saved]
        gives = tuple([avals[name] for name in moved])
        given = _LINEAR.bind(*saved, *moving.values(), of=derivative, saved=len(saved), gives=gives)
        found.update(zip(moved, given, strict=True))
    return list(found.values())
