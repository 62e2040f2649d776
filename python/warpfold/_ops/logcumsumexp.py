"""Running sums of exponentials, as logarithms."""

import math

from warpfold._adapters import Array
from warpfold._core import Operator
from warpfold._ops._nonlinear import NonlinearScan, recur, share_of
from warpfold._ops._scans import public_scan
from warpfold._ops._sequences import Sequences
from warpfold._ops.cummax import CUMMAX


def _terms_of(sequences: Sequences, x: Array) -> tuple[Array, Array, Array]:
    """Each exp(x) and their sums so far, from the largest item so far, and how much each step
    scales what came before. The results would not do, since a large one rounds its sum away."""
    adapter = sequences.adapter
    tops = sequences.scan(CUMMAX, adapter.constant(x))
    terms = share_of(adapter, x, tops)
    gates = share_of(adapter, sequences.previous(tops, -math.inf), tops)
    sums = recur(sequences, gates, terms)
    return terms, adapter.where(sums == 0, 1, sums), gates


class Logcumsumexp(NonlinearScan):
    formula = "running_log_sum_backward"

    def gradient_by_steps(self, sequences: Sequences, x: Array, incoming: Array) -> Array:
        (terms, sums, gates), backward = _terms_of(sequences, x), sequences.backward
        return terms * recur(backward, backward.previous(gates, 0), incoming / sums)

    def tangent(self, sequences: Sequences, x: Array, of_x: Array) -> Array:
        terms, sums, gates = _terms_of(sequences, x)
        return recur(sequences, gates, terms * of_x) / sums


LOGCUMSUMEXP = Logcumsumexp("logcumsumexp", Operator.logsumexp)

logcumsumexp = public_scan(
    LOGCUMSUMEXP,
    """`log(cumsum(exp(x)))`, with no overflow on the way. Items may be -inf.

    >>> wf.logcumsumexp([-np.inf, 1000.0, 1000.0]).round(3)
    array([    -inf, 1000.   , 1000.693])
    """,
)
