"""Running sums of exponentials, as logarithms."""

import math

from warpfold._adapters import Array
from warpfold._core import Operator
from warpfold._ops._nonlinear import NonlinearScan, recur, share_of
from warpfold._ops._scans import public_scan
from warpfold._ops._sequences import Sequences


class Logcumsumexp(NonlinearScan):
    def gradient(self, sequences: Sequences, x: Array, incoming: Array) -> Array:
        adapter, backward = sequences.adapter, sequences.backward
        y = sequences.scan(self, x)
        gates = share_of(adapter, y, backward.previous(y, math.inf))
        return share_of(adapter, x, y) * recur(backward, gates, incoming)

    def tangent(self, sequences: Sequences, x: Array, of_x: Array) -> Array:
        adapter, y = sequences.adapter, sequences.scan(self, x)
        gates = share_of(adapter, sequences.previous(y, -math.inf), y)
        return recur(sequences, gates, share_of(adapter, x, y) * of_x)


LOGCUMSUMEXP = Logcumsumexp("logcumsumexp", Operator.logsumexp)

logcumsumexp = public_scan(
    LOGCUMSUMEXP,
    """`log(cumsum(exp(x)))`, with no overflow on the way. Items may be -inf.

    >>> wf.logcumsumexp([-np.inf, 1000.0, 1000.0]).round(3)
    array([    -inf, 1000.   , 1000.693])
    """,
)
