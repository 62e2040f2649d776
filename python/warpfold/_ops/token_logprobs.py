"""The log-probability of each row's token."""

from typing import Any

from warpfold._adapters import Array
from warpfold._ops._logit_arguments import read_logprobs
from warpfold._ops._logits import Score
from warpfold._short_cuts import with_short_cuts

TOKEN_LOGPROBS = Score("token_logprobs", is_loss=False)
TOKEN_LOGPROBS.serves = ("token_logprobs", "sample")


@with_short_cuts
def token_logprobs(
    logits: Array,
    targets: Any,
    temperature: Any = 1.0,
    softcap: float | None = None,
    ignore_index: int = -100,
    return_entropy: bool = False,
    *,
    inplace_backward: bool = False,
) -> Any:
    """Each row's log-probability of its target, from one read of the logits.

    The vocabulary is the last axis of `logits`, and `targets` has the shape of the others. The
    result is float32, or float64 for such logits, and has the bits of `log_softmax` in that dtype.
    With `return_entropy` it is a pair, of that and each row's entropy.

    `softcap` first replaces each logit by `softcap * tanh(logit / softcap)`. Then `temperature`
    divides them. It is a number or broadcasts to `targets`, and 0 counts as 1. A row whose target
    is `ignore_index` is not read, and gives 0.

    With `inplace_backward`, PyTorch's eager backward pass writes the gradient over the logits.

    >>> wf.token_logprobs([[0.0, -np.inf], [1.0, 1.0]], [0, 1], return_entropy=True)
    (array([ 0.        , -0.69314718]), array([0.        , 0.69314718]))
    """
    adapter, given = read_logprobs(
        logits, targets, temperature, softcap, ignore_index, return_entropy, inplace_backward
    )
    logprobs, entropy, _ = TOKEN_LOGPROBS.call(adapter, given)
    if logprobs.ndim == 0:
        logprobs = adapter.scalar(logprobs)
        entropy = adapter.scalar(entropy) if given.wants_entropy else None
    return (logprobs, entropy) if given.wants_entropy else logprobs
