"""The linear recurrence as an operator. Its arrays of states keep the axis."""

from typing import Any

from torch import Tensor

from warpfold import _direct, _dtypes
from warpfold._arguments import axis_index, with_extent
from warpfold._kinds.torch_kind import DTYPES, KIND
from warpfold._torch.library import ops, register
from warpfold._torch.lines import Lines

_SCHEMA = (
    "(Tensor a, Tensor b, int axis, Tensor? initial=None, bool reverse=False, "
    "Tensor? offsets=None) -> (Tensor states, Tensor final)"
)


def _run(
    a: Tensor,
    b: Tensor,
    axis: int,
    initial: Tensor | None = None,
    reverse: bool = False,
    offsets: Tensor | None = None,
) -> Any:
    return _direct.recurrence(KIND, a, b, axis_index(axis, b.ndim), initial, reverse, offsets, True)


def _fake(
    a: Tensor,
    b: Tensor,
    axis: int,
    initial: Tensor | None = None,
    reverse: bool = False,
    offsets: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    state = _dtypes.inexact_holder(KIND.dtype_of(a, "a"), KIND.dtype_of(b, "b"))
    sequences = 1 if offsets is None else offsets.shape[0] - 1
    shape = with_extent(b.shape, axis_index(axis, b.ndim), sequences)
    return b.new_empty(b.shape), b.new_empty(shape, dtype=DTYPES[state])


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    a, b, axis, initial, ctx.reverse, offsets = inputs
    ctx.axis = axis_index(axis, b.ndim)
    ctx.save_for_backward(a, output[0] if a.requires_grad else None, initial, offsets)


def _backward(ctx: Any, of_states: Tensor, of_final: Tensor) -> tuple[Tensor | None, ...]:
    """The gradient of b is a recurrence that runs the other way, with each gate one place on."""
    a, states, initial, offsets = ctx.saved_tensors
    lines = Lines(ctx.axis, ctx.reverse, offsets)
    gates = lines.backward.previous(a.conj(), 1)
    of_b, at_first = ops.linear_recurrence(
        gates, of_states, ctx.axis, of_final, not ctx.reverse, offsets
    )
    of_a = of_initial = None
    if states is not None:
        start = 0 if initial is None else lines.spread(initial, states).to(states.dtype)
        of_a = (of_b * lines.previous(states, start).conj()).to(a.dtype)
    if initial is not None and initial.requires_grad:
        of_initial = at_first * lines.first(a, 1).conj()
    return of_a, of_b, None, of_initial, None, None


register("linear_recurrence", _SCHEMA, _run, _fake, _save, _backward)
