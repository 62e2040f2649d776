"""Scans, sums and log-probabilities of tensors that are sharded over a `torch.distributed` group.

The whole tensor is the ranks' shards, joined along the axis in the order of the ranks. Shards may
have any lengths, 0 too. Results have the bits of the single call on the whole, and so do not depend
on the split. Every rank of the group makes each call, and each backward pass through it.

Gradients are those of the sum of all ranks' losses, as in `torch.distributed.nn`.

If one rank's arguments are wrong, or the ranks disagree, all raise the same error.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from warpfold import _core
from warpfold._arguments import Axes, axis_or_dim, keeps_axes
from warpfold._ops._logit_arguments import read_cross_entropy, read_logprobs
from warpfold._ops._logits import Arguments, Score
from warpfold._ops.cross_entropy import CROSS_ENTROPY
from warpfold._ops.token_logprobs import TOKEN_LOGPROBS
from warpfold._sharding import gradients, vocabulary
from warpfold._sharding.ranks import agree
from warpfold._sharding.requests import Request, read_cumsum, read_recurrence, read_sum

__all__ = ["cross_entropy", "cumsum", "linear_recurrence", "sum", "token_logprobs"]


def _local(x: Any, argument: str) -> Any:
    if hasattr(x, "to_local"):
        raise TypeError(f"{argument} is a DTensor; pass this rank's shard, {argument}.to_local()")
    return x


def _after_late_faults(request: Request) -> Request:
    """An earlier kernel's fault is raised here, where every rank hears of it."""
    x = request.shard.x
    if isinstance(x, Tensor) and x.is_cuda:  # `agree` refuses any other array
        _core.report_faults(x.get_device(), torch.cuda.current_stream(x.device).cuda_stream)
    return request


def _run(read: Callable[[], Request], group: Any, initial: Any = None) -> Any:
    if torch.compiler.is_compiling():  # the plan depends on the other ranks' lengths
        return torch.compiler.disable(_run)(read, group, initial)
    request, ranks = agree(lambda: _after_late_faults(read()), group, initial)
    return request.deliver(*gradients.run(request, ranks))


def _score(operation: Score, read: Callable[[], Arguments], group: Any) -> Any:
    if torch.compiler.is_compiling():
        return torch.compiler.disable(_score)(operation, read, group)
    read = cache(read)
    _, ranks = agree(
        lambda: _after_late_faults(vocabulary.request_for(operation, read())), group, None
    )
    return vocabulary.run(operation, read(), ranks)


def cumsum(
    x: Tensor,
    axis: int | None = None,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: Any = None,
    accumulate: Any = None,
    group: Any = None,
    dim: int | None = None,
) -> Any:
    """This rank's shard of `warpfold.cumsum` of the whole. With no axis, each shard is flattened.

    `group` is a process group, or None for the default one.
    """
    return _run(
        lambda: read_cumsum(
            _local(x, "x"), axis_or_dim(axis, dim), exclusive, reverse, dtype, accumulate
        ),
        group,
    )


def sum(
    x: Tensor,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: Any = None,
    accumulate: Any = None,
    group: Any = None,
    dim: Axes = None,
    keepdim: bool | None = None,
) -> Any:
    """`warpfold.sum` of the whole, on every rank. Of several axes, the lowest is the sharded one.

    Backward, the gradients that the ranks give it are added up.
    """
    return _run(
        lambda: read_sum(
            _local(x, "x"), axis_or_dim(axis, dim), keeps_axes(keepdims, keepdim), dtype, accumulate
        ),
        group,
    )


def linear_recurrence(
    a: Any,
    b: Any,
    axis: int = -1,
    *,
    initial: Any = None,
    reverse: bool = False,
    return_final: bool = False,
    group: Any = None,
    dim: int | None = None,
) -> Any:
    """This rank's shard of `warpfold.linear_recurrence` of the whole.

    `initial` and the final state are those of the whole sequences. Every rank passes the same
    `initial`, and gets the final state. The gradient of `initial` is shared out like a weight's:
    add it up over the ranks.
    """
    return _run(
        lambda: read_recurrence(
            _local(a, "a"),
            _local(b, "b"),
            axis_or_dim(axis, dim, default=-1),
            initial,
            reverse,
            return_final,
        ),
        group,
        initial,
    )


def token_logprobs(
    logits: Tensor,
    targets: Any,
    temperature: Any = 1.0,
    softcap: float | None = None,
    ignore_index: int = -100,
    return_entropy: bool = False,
    *,
    inplace_backward: bool = False,
    group: Any = None,
) -> Any:
    """`warpfold.token_logprobs` of the whole, on every rank, from its part of the vocabulary.

    Every rank passes the same targets, which count from the start of the whole vocabulary.
    Backward, the gradients that the ranks give the results are added up.
    """
    options = (temperature, softcap, ignore_index, return_entropy, inplace_backward)
    logprobs, entropy = _score(
        TOKEN_LOGPROBS, lambda: read_logprobs(_local(logits, "logits"), targets, *options)[1], group
    )
    return logprobs if entropy is None else (logprobs, entropy)


def cross_entropy(
    logits: Tensor,
    targets: Any,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
    z_loss: float = 0.0,
    softcap: float | None = None,
    reduction: str = "mean",
    *,
    inplace_backward: bool = False,
    group: Any = None,
) -> Any:
    """`warpfold.cross_entropy` of the whole, on every rank, as in `token_logprobs`.

    If every rank calls `backward()` on it, first divide it by the number of ranks.
    """
    options = (ignore_index, label_smoothing, z_loss, softcap, reduction, inplace_backward)
    return _score(
        CROSS_ENTROPY,
        lambda: read_cross_entropy(_local(logits, "logits"), targets, *options)[1],
        group,
    )[0]
