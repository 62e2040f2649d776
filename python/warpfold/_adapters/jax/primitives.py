"""Makes an operation into a primitive of JAX, which XLA runs as a foreign function."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir, xla
from jax.sharding import PartitionSpec

from warpfold import _core
from warpfold._adapters.base import Array, Arrays, numpy_dtype
from warpfold._adapters.jax.arrays import BINDERS, DIFFERENTIATOR
from warpfold._adapters.jax.calls import Aval, Call, as_arrays, varying_axes, varying_over
from warpfold._adapters.jax.derivatives import tangents_of
from warpfold._adapters.jax.recording import Operand, describe, record
from warpfold._adapters.jax.views import take_views
from warpfold._adapters.placeholders import NotDenseError
from warpfold._operation import Operation, Outline

_TARGET = "warpfold"


def register_handlers() -> None:
    jax.ffi.register_ffi_target(_TARGET, _core.xla_cpu_handler, platform="cpu")
    stages = dict.fromkeys(("initialize", "execute"), _core.xla_gpu_handler)
    jax.ffi.register_ffi_target(_TARGET, stages, platform="CUDA")


def _buffers(call: Call, operands: Sequence[Any]) -> dict[str, Any]:
    """For each of the call's arrays, the operand that the kernel reads."""
    return dict(zip([*call.arrays, *dict(call.views)], operands, strict=True))


def _description(call: Call, operands: Sequence[Any]) -> str:
    strides, described = dict(call.views), []
    for (name, buffer), x in zip(_buffers(call, operands).items(), operands, strict=False):
        view = (x.shape, strides[name]) if name in strides else None
        described.append(Operand(Outline(buffer.shape, DIFFERENTIATOR.dtype_of(x, name)), view))
    return describe(call.operation, call.given(described))


def _whole(aval: Aval) -> Any:
    """The sharding that gives each device of its mesh all of an array."""
    return aval.sharding.update(spec=PartitionSpec())


def _result_types(*avals: Aval, call: Call) -> list[Aval]:
    buffers, results = record(_description(call, avals))
    return [
        avals[0].update(shape, numpy_dtype(dtype), weak_type=False, sharding=_whole(avals[0]))
        for shape, dtype in [buffers[index] for index in results]
    ]


def _foreign_call(*operands: Array, call: Call) -> Arrays:
    description = _description(call, operands)
    buffers, results = record(description)
    types = [jax.ShapeDtypeStruct(shape, numpy_dtype(dtype)) for shape, dtype in buffers]
    read = _buffers(call, operands).values()
    written = jax.ffi.ffi_call(_TARGET, types)(*read, description=description)
    return [written[index] for index in results]


def _foreign_call_on_cpu(*operands: Array, call: Call) -> Arrays:
    if dict(call.settings).get("op"):
        raise ValueError("x is on the CPU, and an operator written in C++ runs only on a GPU")
    return _foreign_call(*operands, call=call)


def _names_of_results(operation: Operation[Any], given: Any) -> list[str]:
    """Of those that are asked for."""
    pairs = zip(operation.result_names, operation.outlines(DIFFERENTIATOR, given), strict=True)
    return [name for name, outline in pairs if outline is not None]


def _jvp(primitive: Primitive, primals: Sequence[Any], tangents: Sequence[Any], call: Call) -> Any:
    operands = as_arrays(primals)
    results = primitive.bind(*operands, call=call)
    names = _names_of_results(call.operation, call.given(operands))
    named, count = dict(zip(names, results, strict=True)), len(call.arrays)
    return results, tangents_of(replace(call, views=()), operands[:count], named, tangents[:count])


def _batch(operands: Sequence[Any], axes: Sequence[int | None], call: Call) -> Any:
    pairs = list(zip(as_arrays(operands), axes, strict=True))
    size = next(x.shape[axis] for x, axis in pairs if axis is not None)
    given = call.given([x if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in pairs])
    mapped = [name for name, axis in zip(call.arrays, axes, strict=False) if axis is not None]
    operation = call.operation
    # A rule may apply mapped weights in steps of JAX's, which XLA would fuse into other bits.
    rule = operation.one_by_one if set(mapped) & set(operation.shared) else operation.batched
    results = [it for it in rule(DIFFERENTIATOR, given, mapped, size) if it is not None]
    return results, [0] * len(results)


def _is_split(aval: Aval) -> bool:
    """Whether its type says so, as under a mesh with explicit axes."""
    return any(axes is not None for axes in aval.sharding.spec)


def _with_sources(call: Call, given: Any) -> tuple[Call, Arrays]:
    """The call and its operands, with the sources of any views that its kernel can read."""
    arrays = {name: getattr(given, name) for name in call.arrays}
    if views := take_views(arrays):
        viewing = replace(call, views=tuple([(name, it.strides) for name, it in views.items()]))
        operands = [*arrays.values(), *[it.source for it in views.values()]]
        with suppress(NotDenseError):
            record(_description(viewing, operands))
            return viewing, operands
    return call, list(arrays.values())


def _bind(primitive: Primitive, operation: Operation[Any], given: Any) -> Any:
    if getattr(given, "dtype", "") is None:  # the default may be too wide for JAX
        result: Any = operation.outlines(DIFFERENTIATOR, given)[0]
        given = given._replace(dtype=DIFFERENTIATOR.narrowed(result.dtype))
    call, operands = _with_sources(Call.of(operation, given), given)
    avals = [jax.typeof(x) for x in operands]
    varying = frozenset().union(*map(varying_axes, avals))
    operands = [
        varying_over(varying, jax.sharding.reshard(x, _whole(aval)) if _is_split(aval) else x)
        for x, aval in zip(operands, avals, strict=True)
    ]
    results = primitive.bind(*operands, call=call)
    if _is_split(first := avals[0]):
        split = partial(jax.sharding.reshard, out_shardings=first.sharding)
        results = [split(each) if each.shape == first.shape else each for each in results]
    if len(operation.result_names) == 1:
        return results[0]
    named = dict(zip(_names_of_results(operation, given), results, strict=True))
    return tuple(map(named.get, operation.result_names))


def register(operation: Operation[Any]) -> None:
    primitive = Primitive(f"warpfold_{operation.name}")
    primitive.multiple_results = True
    primitive.def_impl(partial(xla.apply_primitive, primitive))
    primitive.def_abstract_eval(_result_types)
    for platform, steps in (("cpu", _foreign_call_on_cpu), ("cuda", _foreign_call)):
        mlir.register_lowering(primitive, mlir.lower_fun(steps, multiple_results=True), platform)
    ad.primitive_jvps[primitive] = partial(_jvp, primitive)
    batching.primitive_batchers[primitive] = _batch
    BINDERS[operation.name] = partial(_bind, primitive, operation)
