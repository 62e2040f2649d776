"""The calls on logits whose vocabulary is split over ranks, with their gradients."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function

from warpfold import _core
from warpfold._adapters.pytorch.tensors import ADAPTER
from warpfold._core import LogitsStep
from warpfold._ops._logits import Arguments, BackwardArguments, Score, accumulator_of, queue_step
from warpfold._ops.sum import SUM
from warpfold._sharding.gradients import without_late_faults
from warpfold._sharding.ranks import Ranks
from warpfold._sharding.requests import Request, read_sum

_MAX_VOCABULARY = 1 << 30


def request_for(operation: Score, given: Arguments) -> Request:
    """The ranks must agree as they do for a sum along the vocabulary, and on every option."""
    request = read_sum(given.logits, -1, False, None, None)
    for name, other in (("targets", given.targets), ("temperature", given.temperatures)):
        if isinstance(other, Tensor) and other.device != given.logits.device:
            raise ValueError(f"{name} is on {other.device}, but logits is on {given.logits.device}")
    each = given.temperatures
    if isinstance(each, Tensor) and each.requires_grad and torch.is_grad_enabled():
        raise NotImplementedError("over ranks, a temperature gets no gradient")
    request.signature.update(
        {"the call": operation.name, "return_entropy": given.wants_entropy},
        temperature=given.temperature if each is None else "one for each row",
        softcap=given.softcap or None,
        ignore_index=given.ignore_index,
        label_smoothing=given.label_smoothing,
        z_loss=given.z_loss,
        reduction=given.reduction,
    )
    return request


def _queue_for(operation: Score, ranks: Ranks) -> Callable[..., None]:
    first, vocabulary = sum(ranks.lengths[: ranks.own]), sum(ranks.lengths)
    return lambda step, given, **written: queue_step(
        ADAPTER, step, operation.is_loss, given, first, vocabulary, **written
    )


def _forward(operation: Score, given: Arguments, ranks: Ranks) -> list[Any]:
    bounds = list(accumulate(ranks.lengths, initial=0))
    if bounds[-1] > _MAX_VOCABULARY:
        raise ValueError(f"the vocabulary has {bounds[-1]} tokens, and may have at most 2^30")
    dtype, rows = accumulator_of(ADAPTER, given.logits), given.targets.numel()
    row_bytes = max(_core.logits_summary_bytes(dtype, *it, bounds[-1]) for it in pairwise(bounds))
    results = operation.allocate(ADAPTER, given)
    written = dict(zip(("out", "entropy", "statistics"), results, strict=True))
    queue = _queue_for(operation, ranks)

    own = given.logits.new_empty((1, rows, row_bytes), dtype=torch.uint8)
    queue(LogitsStep.summarize, given, summaries=own, **written)
    summaries = ranks.gather(own.view(-1)).view(len(ranks.lengths), rows, row_bytes)
    queue(LogitsStep.join, given, summaries=summaries, **written)
    return results


class _Score(Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, operation: Score, given: Arguments, ranks: Ranks) -> Any:
        result, entropy, statistics = _forward(operation, given, ranks)
        ctx.save_for_backward(*given[:3], entropy, statistics)
        ctx.operation, ctx.options, ctx.ranks = operation, given[3:], ranks
        return result, entropy

    @staticmethod
    @without_late_faults()
    def backward(ctx: Any, *incoming: Tensor | None) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise NotImplementedError("the calls on a split vocabulary have first derivatives only")
        logits, targets, temperatures, entropy, statistics = ctx.saved_tensors
        given = Arguments(logits, targets, temperatures, *ctx.options)
        own = torch.stack([each for each in incoming if each is not None])
        of_ranks = ctx.ranks.gather(own.view(-1)).view(len(ctx.ranks.lengths), own.numel())
        summed = SUM.call(ADAPTER, SUM.arguments(of_ranks, 0)).view(own.shape)
        of_rows = [each.expand(targets.shape) for each in summed]
        out = logits.detach() if given.inplace_backward else ADAPTER.empty_like(logits)
        ADAPTER.claim_output(out)
        backward = BackwardArguments.of(given, entropy, statistics, of_rows)
        _queue_for(ctx.operation, ctx.ranks)(LogitsStep.backward, backward, out=out)
        return out, None, None, None


@without_late_faults()
def run(operation: Score, given: Arguments, ranks: Ranks) -> Any:
    """The result, and the entropy or None."""
    return _Score.apply(given.logits, operation, given, ranks)
