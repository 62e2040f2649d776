"""The gradients of the scans and reductions. They are scans themselves, and so reproducible.

Each takes the sequences, the input, and the gradient of an inclusive scan or of a reduction that
keeps its axis.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from warpfold._torch.library import ops
from warpfold._torch.lines import Lines

Gradient = Callable[[Lines, Tensor, Tensor], Tensor]


def _ratio(low: Tensor, high: Tensor) -> Tensor:
    """exp(low - high), and 0 for a masked item, where that could be NaN."""
    is_masked = low == -torch.inf
    return torch.where(is_masked, -torch.inf, low - high).exp()


def _cumprod(lines: Lines, x: Tensor, gradient: Tensor) -> Tensor:
    """With no division, so an item may be 0."""
    x = x.conj()
    later = lines.backward.recur(lines.backward.previous(x, 0), gradient)
    return lines.scan("cumprod", x, exclusive=True) * later


def _logcumsumexp(lines: Lines, x: Tensor, gradient: Tensor) -> Tensor:
    y = lines.scan("logcumsumexp", x)
    gates = _ratio(y, lines.backward.previous(y, torch.inf))
    return _ratio(x, y) * lines.backward.recur(gates, gradient)


def _running_extreme(finder: str, lines: Lines, x: Tensor, gradient: Tensor) -> Tensor:
    """An item gets the gradients of the results from its own up to the next new extreme."""
    places = lines.by_offsets().scan(finder, x.detach())
    gates = lines.backward.previous(places, -1) == places
    totals = lines.backward.recur(gates.to(gradient.dtype), gradient)
    return torch.where(places == lines.positions(x), totals, 0)


def _reduced(name: str, lines: Lines, x: Tensor) -> Tensor:
    return lines.spread(getattr(ops, name)(x, lines.axis, None, None, lines.offsets), x)


def _prod(lines: Lines, x: Tensor, gradient: Tensor) -> Tensor:
    others = lines.scan("cumprod", x, True) * lines.backward.scan("cumprod", x, True)
    return lines.spread(gradient, x) * others.conj()


def _logsumexp(lines: Lines, x: Tensor, gradient: Tensor) -> Tensor:
    return lines.spread(gradient, x) * _ratio(x, _reduced("logsumexp", lines, x))


def _extreme(finder: str, lines: Lines, x: Tensor, gradient: Tensor) -> Tensor:
    is_found = _reduced(finder, lines, x.detach()) == lines.positions(x)
    return torch.where(is_found, lines.spread(gradient, x), 0)


# Those of the sums need no input, and are not here.
GRADIENTS: dict[str, Gradient] = {
    "cumprod": _cumprod,
    "logcumsumexp": _logcumsumexp,
    "cummax": partial(_running_extreme, "cumargmax"),
    "cummin": partial(_running_extreme, "cumargmin"),
    "prod": _prod,
    "logsumexp": _logsumexp,
    "max": partial(_extreme, "argmax"),
    "min": partial(_extreme, "argmin"),
}
