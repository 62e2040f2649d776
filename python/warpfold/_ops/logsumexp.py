"""Sums of exponentials, as logarithms."""

from warpfold._adapters import Array
from warpfold._core import Operator
from warpfold._ops._nonlinear import NonlinearReduction, share_of
from warpfold._ops._reduction_calls import public_reduction
from warpfold._ops._sequences import Sequences
from warpfold._ops.max import MAX
from warpfold._ops.sum import SUM


class Logsumexp(NonlinearReduction):
    formula = "log_sum_backward"

    def gradient_by_steps(self, sequences: Sequences, x: Array, incoming: Array) -> Array:
        adapter = sequences.adapter
        terms = share_of(adapter, x, sequences.spread(sequences.reduce(MAX, adapter.constant(x))))
        sums = sequences.reduce(SUM, terms)
        return terms * sequences.spread(incoming / adapter.where(sums == 0, 1, sums))


LOGSUMEXP = Logsumexp("logsumexp", Operator.logsumexp)

logsumexp = public_reduction(
    LOGSUMEXP,
    """`log(sum(exp(x)))`, with no overflow on the way. Items may be -inf.

    >>> round(float(wf.logsumexp([1000.0, 1000.0])), 3)
    1000.693
    """,
)
