"""Products."""

from warpfold._adapters import Array
from warpfold._core import Operator
from warpfold._ops._nonlinear import NonlinearReduction
from warpfold._ops._reduction_calls import public_reduction
from warpfold._ops._sequences import Sequences
from warpfold._ops.cumprod import CUMPROD


class Prod(NonlinearReduction):
    formula = "product_backward"

    def gradient_by_steps(self, sequences: Sequences, x: Array, incoming: Array) -> Array:
        """With no division, so an item may be 0."""
        before = sequences.scan(CUMPROD, x, exclusive=True)
        others = before * sequences.backward.scan(CUMPROD, x, exclusive=True)
        return sequences.spread(incoming) * others.conj()


PROD = Prod("prod", Operator.prod)

prod = public_reduction(
    PROD,
    """Products. Of reals, only a result can overflow, and no step on the way to it.

    >>> float(wf.prod([2.0**800, 2.0**800, 2.0**-800, 2.0**-799]))
    2.0
    """,
)
