"""The calls on shards, with their gradients. Backward, the ranks have already agreed."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.autograd.function import Function

from warpfold import _core
from warpfold._adapters.pytorch.differentiator import DIFFERENTIATOR
from warpfold._adapters.pytorch.schema import TORCH_DTYPES
from warpfold._adapters.pytorch.tensors import ADAPTER
from warpfold._core import DType, Form, Operator
from warpfold._ops._folds import Types, backward_types, resolve_types
from warpfold._ops._reductions import ReductionArguments
from warpfold._ops.sum import SUM
from warpfold._sharding.ranks import Ranks, is_recorded
from warpfold._sharding.requests import Request
from warpfold._sharding.shard import Shard, recurrence_shard

_ALIGNMENT = 16


@contextmanager
def without_late_faults() -> Iterator[None]:
    """Once the ranks have agreed, one that raised would leave the others waiting for it."""
    before = _core.defer_faults(True)
    try:
        yield
    finally:
        _core.defer_faults(before)


def _fold(shard: Shard, ranks: Ranks) -> Tensor:
    return ranks.finish(shard, ranks.gather(ranks.summarize(shard)))[0]


def _types_for(gradient: Tensor, accumulator: DType) -> Types:
    return resolve_types(Operator.sum, ADAPTER.dtype_of(gradient, "gradient"), None, accumulator)


class _Cumsum(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, shard: Shard, ranks: Ranks) -> Tensor:
        ctx.ranks, ctx.dtype = ranks, shard.item
        ctx.types = backward_types((shard.item, shard.accumulator, shard.result))
        ctx.form, ctx.axis, ctx.reverse = shard.form, shard.axis, shard.reverse
        return _fold(shard, ranks)

    @staticmethod
    @without_late_faults()
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        shard = Shard(ADAPTER, ctx.form, ctx.types, gradient, ctx.axis, not ctx.reverse)
        return (
            DIFFERENTIATOR.as_gradient_of(ctx.dtype, _Cumsum.apply(gradient, shard, ctx.ranks)),
            None,
            None,
        )


class _Sum(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, shard: Shard, ranks: Ranks) -> Tensor:
        ctx.ranks, ctx.dtype, ctx.accumulator = ranks, shard.item, shard.accumulator
        ctx.shape, ctx.axis = x.shape, shard.axis
        return _fold(shard, ranks)

    @staticmethod
    @without_late_faults()
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        """Each rank's gradient is one item of a sum across the ranks, which is rounded once."""
        share = gradient.to(TORCH_DTYPES.get(ctx.accumulator, gradient.dtype))
        types = _types_for(share, ctx.accumulator)
        shard = Shard(ADAPTER, Form.reduce, types, share, ctx.axis, False)
        whole = _Sum.apply(share, shard, replace(ctx.ranks, lengths=[1] * len(ctx.ranks.lengths)))
        return DIFFERENTIATOR.as_gradient_of(ctx.dtype, whole).expand(ctx.shape), None, None


class _StateRows:
    """Reads bytes as rows that have a state for each line."""

    def __init__(self, shard: Shard) -> None:
        self._shape, self._dtype = shard.line_shape, TORCH_DTYPES[shard.accumulator]
        self._used = math.prod(self._shape) * self._dtype.itemsize
        self.step = self._used + -self._used % _ALIGNMENT

    def at(self, memory: Tensor, start: int) -> Tensor:
        return memory[start : start + self._used].view(self._dtype).view(self._shape)


def _common_state(ranks: Ranks, states: list[Tensor]) -> Tensor:
    """Every rank sees all the states, so all raise alike. On a GPU, the host waits to compare."""
    if len(states) > 1 and not ranks.share_initial and states[0].numel() != 0:
        bits = torch.stack(states).flatten(1).view(torch.uint8)
        differs = (bits != bits[0]).any(1).tolist()
        if any(differs):
            raise ValueError(
                f"the ranks disagree on initial: rank 0 has one state, and rank "
                f"{differs.index(True)} another. Each must pass the state before the whole sequence"
            )
    return states[0]


def _sum_of_states(states: list[Tensor]) -> Tensor:
    total: Tensor = SUM.call(ADAPTER, ReductionArguments(torch.stack(states).flatten(1), 0))
    return total.view(states[0].shape)


def _recur(
    shard: Shard,
    ranks: Ranks,
    passengers: list[Tensor | None],
    start_from: Callable[[list[Tensor]], Tensor],
    wants_final: bool,
) -> tuple[Tensor, Tensor, Any]:
    """The passengers are rows that travel after the summary. `start_from` makes the initial state
    out of every rank's first passenger.

    Also returns a function from a rank and a passenger's index to that row.
    """
    rows = _StateRows(shard)
    summary = ranks.summarize(shard, len(passengers) * rows.step)
    size = summary.shape[0]
    for index, row in enumerate(passengers):
        if row is not None:
            rows.at(summary, size - (index + 1) * rows.step).copy_(row)
    summaries = ranks.gather(summary)

    def passenger(rank: int, index: int) -> Tensor:
        return rows.at(summaries, (rank + 1) * size - (index + 1) * rows.step)

    initial = None
    if passengers and passengers[0] is not None:
        initial = start_from([passenger(rank, 0) for rank in range(len(ranks.lengths))])
    return *ranks.finish(shard, summaries, initial=initial, wants_final=wants_final), passenger


def _shifted(x: Tensor, axis: int, towards_start: bool, entering: Tensor) -> Tensor:
    """Each item one place on, and `entering` in the place that this frees."""
    kept = x.shape[axis] - 1
    if kept < 0:
        return x
    rest = x.narrow(axis, int(towards_start), kept)
    return torch.cat([rest, entering] if towards_start else [entering, rest], axis)


def _chained(gradient: Tensor, factor: Tensor) -> Tensor:
    """Their product, with the bits that it has in the backward kernel."""
    if gradient.is_complex():  # PyTorch's own product may fuse its steps
        x, y = gradient, factor.to(gradient.dtype)
        product = torch.complex(
            x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real
        )
    else:
        product = gradient * factor
    return product.masked_fill_((gradient == 0) | (factor == 0), 0)


class _FirstDerivatives(Function):
    """Ties gradients to all that they depend on, so that differentiating them is an error.

    `once_differentiable` looks only at the incoming gradients, and else gives zero in silence.
    """

    @staticmethod
    def forward(ctx: Any, compute: Callable[[], Any], *sources: Tensor | None) -> Any:
        return compute()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> NoReturn:
        raise NotImplementedError("the sharded linear_recurrence has first derivatives only")


class _Recurrence(Function):
    """The gradient is that of `warpfold.linear_recurrence`, for which a rank also needs the state
    before its shard and the gate after it."""

    @staticmethod
    def forward(
        ctx: Any, a: Tensor, b: Tensor, initial: Tensor | None, shard: Shard, ranks: Ranks
    ) -> tuple[Tensor, Tensor]:
        axis, reverse = shard.axis, shard.reverse
        first_gate = a.narrow(axis, -1 if reverse else 0, 1) if shard.length != 0 else None
        common = partial(_common_state, ranks)
        states, final, passenger = _recur(shard, ranks, [initial, first_gate], common, True)

        def conjugate_gate_among(order: range) -> Tensor:
            rank = next((rank for rank in order if ranks.lengths[rank] != 0), None)
            if rank is None:
                return a.new_ones(shard.line_shape)
            return passenger(rank, 1).to(a.dtype, copy=True).conj()

        order = ranks.in_order(reverse)
        needs_a, _, needs_initial = ctx.needs_input_grad[:3]
        before = _StateRows(shard).at(shard.scratch, _core.Shard.edges_offset)
        if needs_a and any(ranks.lengths[rank] for rank in order[: order.index(ranks.own)]):
            before = before.to(states.dtype)  # as the rank before has stored it
        ctx.ranks, ctx.axis, ctx.reverse = ranks, axis, reverse
        ctx.save_for_backward(
            a,
            conjugate_gate_among(order[order.index(ranks.own) + 1 :]),
            states if needs_a else None,
            before.to(final.dtype, copy=True) if needs_a else None,
            conjugate_gate_among(order) if needs_initial else None,
        )
        return states, final

    @staticmethod
    @without_late_faults()
    def backward(ctx: Any, of_states: Tensor, of_final: Tensor) -> tuple[Tensor | None, ...]:
        sources = (of_states, of_final, *ctx.saved_tensors)
        gradients = _FirstDerivatives.apply(lambda: _Recurrence.gradients(ctx, *sources), *sources)
        return *gradients, None, None

    @staticmethod
    def gradients(
        ctx: Any, of_states: Tensor, of_final: Tensor, *saved: Any
    ) -> tuple[Tensor | None, ...]:
        a, gate_after, states, before, first_gate = saved
        axis, reverse = ctx.axis, ctx.reverse
        gates = _shifted(a.conj(), axis, not reverse, gate_after)
        inputs = of_states if states is None else of_states.to(of_final.dtype)
        shard = recurrence_shard(ADAPTER, gates, inputs, axis, not reverse)
        wants_first = first_gate is not None
        of_b, at_first, _ = _recur(shard, ctx.ranks, [of_final], _sum_of_states, wants_first)
        of_a = of_initial = None
        if states is not None:
            previous = _shifted(states.to(of_b.dtype), axis, reverse, before)
            of_a = _chained(of_b, previous.conj()).to(a.dtype)
        if wants_first:  # one rank takes it all, so that adding up the ranks' shares is exact
            is_first = ctx.ranks.own == ctx.ranks.in_order(reverse)[0]
            of_initial = _chained(at_first, first_gate) if is_first else torch.zeros_like(at_first)
        return of_a, of_b.to(of_states.dtype), of_initial


@without_late_faults()
def run(request: Request, ranks: Ranks) -> tuple[Tensor, Tensor | None]:
    """The result and, if it is wanted, the final state."""
    shard, initial, records = request.shard, request.initial, is_recorded(request)
    if shard.gates is None:
        function = _Sum if shard.form is Form.reduce else _Cumsum
        return function.apply(shard.x, shard, ranks) if records else _fold(shard, ranks), None
    if records:
        states, final = _Recurrence.apply(shard.gates, shard.x, initial, shard, ranks)
        return states, final
    wants_final = request.final_shape is not None
    passengers = [] if initial is None else [initial]
    return _recur(shard, ranks, passengers, partial(_common_state, ranks), wants_final)[:2]
