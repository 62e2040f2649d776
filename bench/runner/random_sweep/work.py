"""A call's arrays, and the call as warpfold and PyTorch spell it."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

import warpfold as wf
from runner.random_sweep.calls import REDUCTIONS, TYPES, Call

EPS = 1e-5
CONSTANT_GATE = 0.9
_OWN_MAXIMUM = "a < b ? b : a"
# The function that gives PyTorch's user the same result.
_TWINS = {
    "max": "amax",
    "min": "amin",
    "reduce": "amax",
    "scan": "cummax",
    "cumargmax": "cummax",
    "cumargmin": "cummin",
}

Launch = Callable[[], Any]


def _fill(x: Any, call: Call) -> Any:
    if x.dtype == torch.bool:
        return x.random_()
    if not (x.is_floating_point() or x.is_complex()):
        return x.random_(-100 if x.dtype.is_signed else 0, 100)
    if not call.operation.endswith("prod"):
        return x.normal_()
    # All but about a thousand of a line are 1 or -1, so that its product stays in range, and is
    # rounded few enough times to be checked.
    is_one = torch.rand(x.shape, device=x.device) > 1000 / call.length
    return x.uniform_(0.97, 1.03).masked_fill_(is_one, 1).copysign_(torch.randn_like(x))


def _laid_out(call: Call, **options: Any) -> Any:
    shape, at, order = list(call.shape), call.layout_axis, call.memory_order
    extent = shape[at]
    shape[at] = {"sliced": extent + extent // 2 + 1, "stepped": 2 * extent, "broadcast": 1}.get(
        call.layout, extent
    )
    stored = _fill(torch.empty([shape[axis] for axis in order], **options), call)
    x = stored.permute([order.index(axis) for axis in range(len(shape))])
    if call.layout == "sliced":
        return x.narrow(at, extent % 2, extent)
    if call.layout == "stepped":
        return x[(*[slice(None)] * at, slice(None, None, 2))]
    return x.expand(call.shape)


def _offsets(call: Call, device: str) -> Any:
    """Lengths are about geometric, or if skewed follow a power law. Some are 0."""
    chances = 1 - torch.rand(call.length // call.mean_length, dtype=torch.float64, device=device)
    ends = (chances**-0.9 if call.option == "skewed" else -chances.log()).cumsum(0)
    offsets = functional.pad((ends * (call.length / ends[-1])).long(), (1, 0))
    offsets[-1] = call.length
    return offsets.sort().values  # PyTorch's parallel sums can step down


def _distinct_bytes(x: Any) -> int:
    extents = [extent for extent, stride in zip(x.shape, x.stride(), strict=True) if stride]
    return int(math.prod(extents) * x.element_size())


class Work:
    def __init__(self, call: Call) -> None:
        torch.manual_seed(call.items)
        device = "cuda" if call.device == "gpu" else "cpu"
        options = {"dtype": getattr(torch, TYPES[call.type][0]), "device": device}
        self.call, self.x = call, _laid_out(call, **options).detach()
        self.offsets: Any = _offsets(call, device) if call.marks else None
        self.gates: Any = None
        self.weights: list[Any] = []
        self._marks: dict[str, Any] = {}
        if call.marks:
            self._marks[call.marks] = self._marks_from_offsets()
        if call.option == "constant-gate":
            self.gates = torch.full((), CONSTANT_GATE, **options)
        elif call.option == "shared-gates":
            self.gates = torch.empty((*call.shape[:-1], 1), **options).uniform_(0.5, 1)
        elif call.operation == "linear_recurrence":
            self.gates = torch.empty_like(self.x).uniform_(0.5, 1)
        elif call.operation.endswith("norm"):
            count = 2 if call.operation == "layer_norm" else 1
            self.weights = [torch.randn(call.length, **options) for _ in range(count)]
        self.incoming: Any = torch.randn(self.result_shape(), **options) if call.backward else None
        for x in self.inputs() if call.backward else ():
            x.requires_grad_()

    def inputs(self) -> list[Any]:
        return [array for array in (self.x, self.gates, *self.weights) if array is not None]

    def with_backward(self, forward: Launch) -> Launch:
        """For a call that has one, the launch gives the result and each input's gradient."""

        def both() -> Any:
            result = forward()
            result = result[0] if isinstance(result, tuple) else result
            return result.detach(), torch.autograd.grad(result, self.inputs(), self.incoming)

        return both if self.call.backward else forward

    def segment_numbers(self) -> Any:
        positions = torch.arange(self.call.length, device=self.x.device)
        return torch.searchsorted(self.offsets[1:], positions, right=True)

    def _marks_from_offsets(self) -> Any:
        if self.call.marks == "offsets":
            return self.offsets
        keys = self.segment_numbers().int()
        return keys if self.call.marks == "keys" else keys != keys.roll(1)

    def bytes_moved(self, result: Any) -> int:
        """The least: a broadcast item counts once, and what lies between items not at all."""
        result, gradients = result if self.call.backward else (result, ())
        arrays = [*self.inputs(), *self._marks.values(), result]
        if gradients and gradients[0].data_ptr() != self.incoming.data_ptr():  # a sum's is a view
            is_linear = self.call.operation in ("sum", "mean", "cumsum")
            arrays += [*self.inputs()[is_linear:], *self._marks.values(), self.incoming, *gradients]
        return sum(map(_distinct_bytes, arrays))

    def _axis(self) -> Any:
        axes = self.call.axes
        return axes[0] if len(axes) == 1 else None if len(axes) == self.x.ndim else axes

    def by_warpfold(self) -> Launch:
        operation, option = self.call.operation, self.call.option
        function = getattr(wf, operation)
        if self.weights:
            return partial(function, self.x, *self.weights, eps=EPS)
        arrays = [self.x] if self.gates is None else [self.gates, self.x]
        if operation in ("scan", "reduce"):
            arrays.append(_OWN_MAXIMUM)
        options = self._marks | ({option: True} if option in ("reverse", "exclusive") else {})
        if operation == "reduce" and self.call.marks:
            options["initial"] = -math.inf
        return partial(function, *arrays, axis=self._axis(), **options)

    def by_pytorch(self, x: Any) -> Launch | None:
        """None if it has no such call. Its plain scan stands for a reverse or exclusive one."""
        operation, axis = self.call.operation, self._axis()
        if self.call.marks:
            return self._segment_reduce()
        if self.weights:
            return partial(getattr(functional, operation), x, x.shape[-1:], *self.weights, eps=EPS)
        if operation == "linear_recurrence" or (operation == "prod" and isinstance(axis, tuple)):
            return None
        function = getattr(torch, _TWINS.get(operation, operation))
        if operation == "var":
            return partial(function, x, axis, correction=0)
        if operation == "logsumexp":
            return partial(function, x, self.call.axes)
        return partial(function, x) if axis is None else partial(function, x, axis)

    def _segment_reduce(self) -> Launch | None:
        operation, (axis,) = self.call.operation.replace("reduce", "max"), self.call.axes
        if operation not in ("sum", "prod", "max", "min") or not self.x.is_floating_point():
            return None
        offsets = self.offsets.expand(*self.x.shape[:axis], -1).contiguous()
        return partial(
            torch.segment_reduce, self.x, operation, offsets=offsets, axis=axis, unsafe=True
        )

    def result_shape(self) -> tuple[int, ...]:
        call = self.call
        if call.operation not in REDUCTIONS:
            return call.shape
        shape = list(call.shape)
        if call.marks:
            shape[call.axes[0]] = len(self.offsets) - 1
            return tuple(shape)
        return tuple(extent for axis, extent in enumerate(shape) if axis not in call.axes)
