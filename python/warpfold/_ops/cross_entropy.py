"""The cross entropy of logits and the tokens that they should predict."""

from typing import Any

from warpfold._adapters import Adapter, Array
from warpfold._ops._logit_arguments import read_cross_entropy
from warpfold._ops._logits import Arguments, Score, reduced
from warpfold._short_cuts import with_short_cuts

CROSS_ENTROPY = Score("cross_entropy", is_loss=True)


def loss_of(adapter: Adapter, given: Arguments) -> Array:
    if hasattr(given.logits, "device_mesh"):  # a DTensor, whose rows can stay on their ranks
        losses = CROSS_ENTROPY.call(adapter, given._replace(reduction="none"))[0]
        return reduced(adapter, losses, given)
    loss = CROSS_ENTROPY.call(adapter, given)[0]
    return loss if loss.ndim != 0 else adapter.scalar(loss)


@with_short_cuts
def cross_entropy(
    logits: Array,
    targets: Any,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
    z_loss: float = 0.0,
    softcap: float | None = None,
    reduction: str = "mean",
    *,
    inplace_backward: bool = False,
) -> Array:
    """Minus `token_logprobs`, whose arguments and dtype it shares, as a loss.

    `reduction` is "mean", "sum" or "none", and a mean is over the rows that are not ignored.
    `label_smoothing` moves that share of the target's probability evenly over the vocabulary.
    `z_loss` adds that times the square of each row's `logsumexp`. Unlike in PyTorch, the vocabulary
    is always the last axis.

    >>> print(wf.cross_entropy([[0.0, -1000.0], [0.0, -10.0], [0.0, -500.0]], [1, -100, 1]))
    750.0
    """
    options = (ignore_index, label_smoothing, z_loss, softcap, reduction, inplace_backward)
    return loss_of(*read_cross_entropy(logits, targets, *options))
