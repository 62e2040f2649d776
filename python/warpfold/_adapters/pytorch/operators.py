"""Makes an operation into an operator of PyTorch, with its fake results and its gradient."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._C._functorch import is_legacy_batchedtensor
from torch.autograd import forward_ad

from warpfold._adapters.base import Array, Differentiator
from warpfold._adapters.pytorch.schema import SCHEMAS, Schema
from warpfold._adapters.pytorch.tensors import ADAPTER, TorchAdapter, refuse_tangents
from warpfold._operation import Operation, Outline, Record

_library = torch.library.Library("warpfold", "FRAGMENT")


class _TorchDifferentiator(TorchAdapter, Differentiator):
    def runs_directly(self, given: Sequence[Any], out: Array) -> bool:
        """A gradient may be batched, or zeros with no memory, which only the dispatcher reads."""
        return super().runs_directly(given, out) and not any(
            x._is_zerotensor() or is_legacy_batchedtensor(x) for x in given if type(x) is Tensor
        )

    def where(self, condition: Array, if_true: Any, if_false: Any) -> Array:
        return torch.where(condition, if_true, if_false)

    def exp(self, x: Array) -> Array:
        return x.exp()

    def roll(self, x: Array, shift: int, axis: int) -> Array:
        return x.roll(shift, axis)

    def take(self, x: Array, indices: Array, axis: int) -> Array:
        return x.index_select(axis, indices)

    def arange(self, count: int, like: Array) -> Array:
        return torch.arange(count, device=like.device)

    def count_up_to(self, ascending: Array, limits: Array) -> Array:
        return torch.searchsorted(ascending.contiguous(), limits, right=True)

    def constant(self, x: Array) -> Array:
        return x.detach()


DIFFERENTIATOR = _TorchDifferentiator()


def _as_returned(results: Any, like: Tensor) -> Any:
    """An operator returns only tensors, so a result that is not asked for has no items."""
    if type(results) is not tuple:
        return results
    return tuple([like.new_empty(0) if each is None else each for each in results])


def _run(operation: Operation[Any], schema: Schema, *inputs: Any) -> Any:
    return _as_returned(operation.run(ADAPTER, schema.from_torch(inputs), None), inputs[0])


def _fake(operation: Operation[Any], schema: Schema, *inputs: Any) -> Any:
    given, like = schema.from_torch(inputs), inputs[0]
    # One meta tensor brings a call here, where real ones would get an unwritten result.
    for index, name in schema.tensors:
        if given[index] is not None and given[index].device != like.device:
            raise ValueError(
                f"{name} is on {given[index].device}, but {given._fields[0]} is on {like.device}"
            )
    results = operation.allocate(ADAPTER, given)
    return results[0] if len(results) == 1 else _as_returned(tuple(results), like)


def _save(
    operation: Operation[Any], schema: Schema, ctx: Any, inputs: Sequence[Any], output: Any
) -> None:
    """Tensors go through `save_for_backward`, and only the rest stays on `ctx`."""
    ctx.inputs = values = [*inputs, *schema.defaults[len(inputs) :]]
    ctx.wanted = wanted = [
        name
        for index, name in schema.tensors
        if values[index] is not None and values[index].requires_grad
    ]
    kept, saved = operation.kept(wanted), {}
    for index, name in schema.tensors:
        x = values[index]
        if x is None:
            continue
        if name in kept:
            saved[name], values[index] = x, None
        else:
            values[index] = Outline(x.shape, ADAPTER.dtype_of(x, name))
    for index, name in enumerate(operation.result_names):
        if name in kept:
            saved[name] = output[index] if type(output) is tuple else output
    ctx.saved_names = list(saved)
    ctx.save_for_backward(*saved.values())


def _backward(
    operation: Operation[Any], schema: Schema, ctx: Any, *incoming: Tensor
) -> tuple[Tensor | None, ...]:
    saved = dict(zip(ctx.saved_names, ctx.saved_tensors, strict=True))
    inputs = ctx.inputs.copy()
    for index, name in schema.tensors:
        if name in saved:
            inputs[index] = saved.pop(name)
    given = schema.from_torch(inputs)
    gradients = operation.gradients(DIFFERENTIATOR, Record(given, saved, ctx.wanted), *incoming)
    return None, *[gradients[name] if name in ctx.wanted else None for name in given._fields]


def _autograd_kernel(operation: Operation[Any], schema: Schema) -> Callable[..., Any]:
    """`torch.library.register_autograd` would drop tangents, and take twice as long."""
    operator = getattr(torch.ops.warpfold, operation.name).default

    def pass_down(keys: Any, inputs: Sequence[Any]) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return operator.redispatch(keys & torch._C._after_autograd_keyset, *inputs)

    def forward(ctx: Any, keys: Any, *inputs: Any) -> Any:
        output = pass_down(keys, inputs)
        _save(operation, schema, ctx, inputs, output)
        return output

    backward = partial(_backward, operation, schema)
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    function: Any = type(f"warpfold_{operation.name}_", (torch.autograd.Function,), methods)

    def kernel(keys: Any, *inputs: Any) -> Any:
        if forward_ad._current_level >= 0:
            refuse_tangents(inputs)
        if torch.is_grad_enabled() and torch._C._any_requires_grad(*inputs):
            return function.apply(keys, *inputs)
        return pass_down(keys, inputs)

    return kernel


def register(operation: Operation[Any]) -> None:
    name = operation.name
    SCHEMAS[name] = schema = Schema(operation.arguments, operation.result_names)
    _library.define(name + schema.text, tags=(torch.Tag.pt2_compliant_tag,))
    for device in ("CPU", "CUDA"):
        _library.impl(name, partial(_run, operation, schema), device)
    _library.impl(name, _autograd_kernel(operation, schema), "Autograd", with_keyset=True)
    torch.library.register_fake(
        f"warpfold::{name}", partial(_fake, operation, schema), lib=_library
    )
