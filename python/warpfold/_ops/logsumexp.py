"""Sums of exponentials, as logarithms."""

from warpfold._adapters import Array
from warpfold._core import Operator
from warpfold._ops._nonlinear import NonlinearReduction, share_of
from warpfold._ops._reductions import public_reduction
from warpfold._ops._sequences import Sequences


class Logsumexp(NonlinearReduction):
    def gradient(self, sequences: Sequences, x: Array, incoming: Array) -> Array:
        totals = sequences.spread(sequences.reduce(self, x))
        return sequences.spread(incoming) * share_of(sequences.adapter, x, totals)


LOGSUMEXP = Logsumexp("logsumexp", Operator.logsumexp)

logsumexp = public_reduction(
    LOGSUMEXP,
    """`log(sum(exp(x)))`, with no overflow on the way. Items may be -inf.

    >>> round(float(wf.logsumexp([1000.0, 1000.0])), 3)
    1000.693
    """,
)
