"""Gives the results of a short cut one node in autograd's graph, with none for their views."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from torch import Tensor

from warpfold._adapters.pytorch.differentiator import DIFFERENTIATOR
from warpfold._adapters.pytorch.internals import autograd_node
from warpfold._adapters.pytorch.recorder import NoShortCutError, is_reshaped, source_of
from warpfold._adapters.pytorch.tensors import ADAPTER
from warpfold._core import call_quickly
from warpfold._operation import Operation, Outline, Record, Results


def _other_shape(x: Tensor, wanted: Tensor) -> Any:
    return None if x.shape == wanted.shape else wanted.shape


class _Plan:
    """How the caller's tensors and the short cut's outputs stand to the operation's own."""

    def __init__(
        self,
        operation: Operation[Any],
        given: Any,
        tensors: list[Tensor],
        results: Results,
        outputs: Sequence[Tensor],
        pick: Callable[..., Any] | None,
        summaries_at: int | None,
    ) -> None:
        """`summaries_at` is a place among the tensors that the short cut makes."""
        is_inexact = all(it.is_floating_point() or it.is_complex() for it in outputs)
        if not is_inexact or len({x.data_ptr() for x in tensors}) != len(tensors):
            raise NoShortCutError
        self.operation, self.pick, self.inputs = operation, pick, len(tensors)
        arrays = {it: x for it, x in given._asdict().items() if isinstance(x, Tensor)}
        sources = {name: source_of(x, tensors) for name, x in arrays.items()}
        self.wanted = [name for name, at in sources.items() if tensors[at].requires_grad]
        if len(set(sources.values())) != len(sources) or not all(
            is_reshaped(arrays[name], tensors[sources[name]]) for name in self.wanted
        ):
            raise NoShortCutError
        self.gradients = [
            (name, sources[name], _other_shape(arrays[name], tensors[sources[name]]))
            for name in self.wanted
        ]
        self.values = [
            Outline(x.shape, ADAPTER.dtype_of(x, "x")) if isinstance(x, Tensor) else x
            for x in given
        ]

        named = zip(operation.result_names, results, strict=True)
        asked = {name: result for name, result in named if result is not None}
        self.incoming = [
            (operation.result_names.index(name), _other_shape(output, result))
            for (name, result), output in zip(asked.items(), outputs, strict=True)
        ]
        arrays |= asked
        sources |= {name: len(tensors) + at for at, name in enumerate(asked)}
        kept = [name for name in arrays if name in operation.kept(self.wanted)]
        self.saved = [sources[name] for name in kept]
        self.kept = [(it, given._fields.index(it) if it not in asked else None) for it in kept]
        # Checkpointing compares what two runs save, and one of them may have gone the long way.
        for name, x in zip(kept, [[*tensors, *outputs][at] for at in self.saved], strict=True):
            if x.shape != arrays[name].shape or not is_reshaped(x, arrays[name]):
                raise NoShortCutError
        self.made_and_saved = [] if summaries_at is None else [summaries_at]
        self.kept += [("summaries", None)] * len(self.made_and_saved)

    def __call__(self, *arrays: Tensor) -> tuple[Tensor | None, ...]:
        """The backward pass, of the saved tensors and then the outputs' gradients."""
        return _gradients(self, arrays)


def _forward(ctx: Any, plan: _Plan, made: tuple[Tensor, ...], *tensors: Tensor) -> Any:
    ctx.plan = plan
    returned = made[0] if plan.pick is None else plan.pick(made)
    if plan.saved:
        arrays = tensors + returned if type(returned) is tuple else (*tensors, returned)
        ctx.save_for_backward(
            *[arrays[at] for at in plan.saved], *[made[at] for at in plan.made_and_saved]
        )
    return returned


def _backward(ctx: Any, *of_outputs: Tensor) -> Any:
    return call_quickly(ctx.plan, ctx.saved_tensors + of_outputs, {}, 0)


def _gradients(plan: _Plan, arrays: Sequence[Tensor]) -> tuple[Tensor | None, ...]:
    saved, of_outputs = arrays[: len(plan.kept)], arrays[len(plan.kept) :]
    operation, values, results = plan.operation, plan.values.copy(), {}
    for (name, field), x in zip(plan.kept, saved, strict=True):
        if field is None:
            results[name] = x
        else:
            values[field] = x
    incoming: list[Tensor | None] = [None] * len(operation.result_names)
    for (at, shape), gradient in zip(plan.incoming, of_outputs, strict=True):
        incoming[at] = gradient if shape is None else gradient.reshape(shape)
    record = Record(operation.arguments(*values), results, plan.wanted)
    found = operation.gradients(DIFFERENTIATOR, record, *incoming)
    of_inputs: list[Tensor | None] = [None] * (2 + plan.inputs)
    for name, at, shape in plan.gradients:
        gradient = found[name]
        of_inputs[2 + at] = (
            gradient if shape is None or gradient is None else gradient.reshape(shape)
        )
    return tuple(of_inputs)


def finisher_of(operation: Operation[Any]) -> Callable[..., Callable[..., Any]]:
    apply = autograd_node(operation.name, forward=_forward, backward=_backward)
    return lambda *seen: partial(apply, _Plan(operation, *seen))
