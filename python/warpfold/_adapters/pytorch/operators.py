"""Makes an operation into an operator of PyTorch, with its fake results and all its rules."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from warpfold._adapters.pytorch.differentiator import DIFFERENTIATOR, parts_of
from warpfold._adapters.pytorch.internals import autograd_node, never_compiled
from warpfold._adapters.pytorch.schema import SCHEMAS, Schema
from warpfold._adapters.pytorch.short_cuts import FINISHERS, run_quickly
from warpfold._adapters.pytorch.short_gradients import finisher_of
from warpfold._adapters.pytorch.tensors import ADAPTER
from warpfold._operation import Operation, Outline, Record, Results

_library = torch.library.Library("warpfold", "FRAGMENT")


def _as_returned(results: Any, like: Tensor) -> Any:
    """An operator returns only tensors, so a result that is not asked for has no items."""
    if type(results) is not tuple:
        return results
    return tuple([like.new_empty(0) if each is None else each for each in results])


def _returned(results: Results, like: Tensor) -> Any:
    return results[0] if len(results) == 1 else _as_returned(results, like)


@never_compiled
def _run(operation: Operation[Any], schema: Schema, *inputs: Any) -> Any:
    return _as_returned(run_quickly(operation, schema.from_torch(inputs)), inputs[0])


def _run_and_keep(
    operation: Operation[Any], schema: Schema, inputs: Sequence[Any]
) -> tuple[Tensor, Tensor] | None:
    if type(operation).run_and_keep is Operation.run_and_keep:  # spares the others' calls the rest
        return None
    given = schema.from_torch(inputs)
    return operation.run_and_keep(ADAPTER, given) if ADAPTER.runs_directly(given, None) else None


def _fake(operation: Operation[Any], schema: Schema, *inputs: Any) -> Any:
    given, like = schema.from_torch(inputs), inputs[0]
    # One meta tensor brings a call here, where real ones would get an unwritten result.
    for index, name in schema.tensors:
        if given[index] is not None and given[index].device != like.device:
            raise ValueError(
                f"{name} is on {given[index].device}, but {given._fields[0]} is on {like.device}"
            )
    return _returned(tuple(operation.allocate(ADAPTER, given)), like)


def _batched(
    operation: Operation[Any], schema: Schema, info: Any, axes: Sequence[Any], *inputs: Any
) -> tuple[Any, Any]:
    values, mapped = list(inputs), []
    for index, name in schema.tensors:
        if index < len(inputs) and axes[index] is not None:
            values[index] = inputs[index].movedim(axes[index], 0)
            mapped.append(name)
    results = operation.batched(DIFFERENTIATOR, schema.from_torch(values), mapped, info.batch_size)
    batch_axes = tuple([None if result is None else 0 for result in results])
    return _returned(results, inputs[0]), batch_axes if len(results) > 1 else 0


def _save(
    operation: Operation[Any],
    schema: Schema,
    ctx: Any,
    inputs: Sequence[Any],
    output: Any,
    summaries: Tensor | None,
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
    if summaries is not None:
        saved["summaries"] = summaries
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
    return None, None, *[gradients[name] if name in ctx.wanted else None for name in given._fields]


def _is_inexact(x: Tensor) -> bool:
    return bool(x.is_floating_point() or x.is_complex())


def _jvp(operation: Operation[Any], schema: Schema, ctx: Any, *of_inputs: Tensor | None) -> Any:
    inputs, tangents, saved = ctx.inputs.copy(), {}, list(ctx.saved_tensors)
    # PyTorch has turned forward mode off, which would lose the tangents of outer transforms.
    with forward_ad._set_fwd_grad_enabled(True):
        for index, name in schema.tensors:
            x = saved.pop(0)
            inputs[index] = None if x is None else parts_of(x)[0]
            if name in ctx.duals:
                tangents[name] = of_inputs[index + 2]
        results = dict(zip(operation.result_names, saved, strict=True))
        record = Record(schema.from_torch(inputs), results, ctx.duals)
        if not _is_inexact(saved[0]):
            return (None,) * len(saved)
        found = operation.tangents(DIFFERENTIATOR, record, tangents)
    pairs = zip(saved, found, strict=True)
    return tuple([torch.zeros_like(x) if it is None and _is_inexact(x) else it for x, it in pairs])


def _duals_among(schema: Schema, inputs: Sequence[Any]) -> list[str]:
    if forward_ad._current_level < 0 and not torch._C._are_functorch_transforms_active():
        return []
    given = [(name, inputs[index]) for index, name in schema.tensors if index < len(inputs)]
    return [name for name, x in given if x is not None and parts_of(x)[1] is not None]


def _autograd_kernel(operation: Operation[Any], schema: Schema) -> Callable[..., Any]:
    """`torch.library.register_autograd` would drop tangents, and torch.func refuses it.

    As for PyTorch's own operators, each of torch.func's transforms runs this once, on its level.
    """
    operator = getattr(torch.ops.warpfold, operation.name).default

    def pass_down(keys: Any, inputs: Sequence[Any]) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return operator.redispatch(keys & torch._C._after_autograd_keyset, *inputs)

    def forward(ctx: Any, keys: Any, duals: list[str], *inputs: Any) -> Any:
        output, summaries = _run_and_keep(operation, schema, inputs) or (None, None)
        if output is None:
            # A Function turns both modes off, but the outer transforms need them.
            with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):
                output = pass_down(keys, inputs)
        _save(operation, schema, ctx, inputs, output, summaries)
        if duals:
            ctx.duals = duals
            tensors = [inputs[at] if at < len(inputs) else None for at, _ in schema.tensors]
            ctx.save_for_forward(*tensors, *(output if type(output) is tuple else [output]))
        return output

    rules = {"backward": _backward, "jvp": _jvp}
    methods = {name: partial(rule, operation, schema) for name, rule in rules.items()}
    apply = autograd_node(operation.name, forward=forward, **methods)

    @never_compiled
    def kernel(keys: Any, *inputs: Any) -> Any:
        duals = _duals_among(schema, inputs)
        if not duals and not (torch.is_grad_enabled() and torch._C._any_requires_grad(*inputs)):
            return pass_down(keys, inputs)
        with enable_single_level_autograd_function():
            return apply(keys, duals, *inputs)

    return kernel


def register(operation: Operation[Any]) -> None:
    name = operation.name
    SCHEMAS[name] = schema = Schema(operation.arguments, operation.result_names)
    FINISHERS[name] = finisher_of(operation)
    _library.define(name + schema.text, tags=(torch.Tag.pt2_compliant_tag,))
    for device in ("CPU", "CUDA"):
        _library.impl(name, partial(_run, operation, schema), device)
    _library.impl(name, _autograd_kernel(operation, schema), "Autograd", with_keyset=True)
    full_name = f"warpfold::{name}"
    torch.library.register_fake(full_name, partial(_fake, operation, schema), lib=_library)
    torch.library.register_vmap(full_name, partial(_batched, operation, schema), lib=_library)
