"""Running products."""

from warpfold._adapters import Array
from warpfold._core import Operator
from warpfold._ops._nonlinear import NonlinearScan, recur
from warpfold._ops._scans import public_scan
from warpfold._ops._sequences import Sequences


class Cumprod(NonlinearScan):
    formula = "running_product_backward"

    def gradient_by_steps(self, sequences: Sequences, x: Array, incoming: Array) -> Array:
        """With no division, so an item may be 0."""
        x, backward = x.conj(), sequences.backward
        later = recur(backward, backward.previous(x, 0), incoming)
        return sequences.scan(self, x, exclusive=True) * later

    def tangent(self, sequences: Sequences, x: Array, of_x: Array) -> Array:
        before = sequences.scan(self, x, exclusive=True)
        gates = sequences.adapter.where(sequences.is_first(x), 0, x)
        return recur(sequences, gates, before * of_x)


CUMPROD = Cumprod("cumprod", Operator.prod)

cumprod = public_scan(
    CUMPROD,
    """Running products. Of reals, only a result can overflow, and no step on the way to it.

    >>> wf.cumprod([[1.0, 2.0], [3.0, 4.0]], axis=0)
    array([[1., 2.],
           [3., 8.]])
    """,
)
