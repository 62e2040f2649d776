"""The derivative rules of minima and maxima. Of equal items, the first gets the gradient."""

from warpfold._adapters import Array
from warpfold._core import Operator
from warpfold._ops._nonlinear import NonlinearReduction, NonlinearScan, recur
from warpfold._ops._reductions import Reduction
from warpfold._ops._scans import Scan
from warpfold._ops._sequences import Sequences


class RunningExtreme(NonlinearScan):
    formula = "running_extreme_backward"

    def __init__(self, name: str, operator: Operator, locator: Scan) -> None:
        """`locator` gives the index of each result."""
        super().__init__(name, operator)
        self._locator = locator

    def gradient_by_steps(self, sequences: Sequences, x: Array, incoming: Array) -> Array:
        """An item gets the gradients of the results from its own up to the next new extreme."""
        adapter, backward = sequences.adapter, sequences.backward
        places = sequences.by_offsets().scan(self._locator, adapter.constant(x))
        gates = adapter.cast(backward.previous(places, -1) == places, adapter.dtype_of(x, "x"))
        return adapter.where(places == sequences.positions(x), recur(backward, gates, incoming), 0)

    def tangent(self, sequences: Sequences, x: Array, of_x: Array) -> Array:
        """A result has the tangent of the item that it is."""
        adapter = sequences.adapter
        places = sequences.by_offsets().scan(self._locator, adapter.constant(x))
        is_new = places == sequences.positions(x)
        gates = adapter.cast(~is_new, adapter.dtype_of(x, "x"))
        return recur(sequences, gates, adapter.where(is_new, of_x, 0))


class Extreme(NonlinearReduction):
    formula = "extreme_backward"

    def __init__(self, name: str, operator: Operator, locator: Reduction) -> None:
        """`locator` gives the index of each result."""
        super().__init__(name, operator)
        self._locator = locator

    def gradient_by_steps(self, sequences: Sequences, x: Array, incoming: Array) -> Array:
        adapter = sequences.adapter
        places = sequences.spread(sequences.reduce(self._locator, adapter.constant(x)))
        return adapter.where(places == sequences.positions(x), sequences.spread(incoming), 0)
