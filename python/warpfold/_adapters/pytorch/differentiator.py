"""What the rules of operations use of PyTorch."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C._functorch import is_gradtrackingtensor, is_legacy_batchedtensor
from torch.autograd import forward_ad

from warpfold._adapters.base import Array, Arrays, Differentiator, Steps
from warpfold._adapters.pytorch.short_cuts import run_quickly
from warpfold._adapters.pytorch.tensors import TorchAdapter


class _TorchDifferentiator(TorchAdapter, Differentiator):
    def runs_directly(self, given: Sequence[Any], out: Array) -> bool:
        """Only the dispatcher reads what is batched, is left from a transform or has no memory."""
        return super().runs_directly(given, out) and not any(
            x._is_zerotensor() or is_legacy_batchedtensor(x) or is_gradtrackingtensor(x)
            for x in given
            if type(x) is Tensor
        )

    def run(self, operation: Any, given: Any, out: Array) -> Any:
        return run_quickly(operation, given) if out is None else super().run(operation, given, out)

    def where(self, condition: Array, if_true: Any, if_false: Any) -> Array:
        return torch.where(condition, if_true, if_false)

    def roll(self, x: Array, shift: int, axis: int) -> Array:
        if type(x.numel()) is int:
            return x.roll(shift, axis)
        length = x.shape[axis]  # PyTorch's roll cannot be traced if a size depends on data
        return self.take(x, (self.arange(length, x) - shift) % length, axis)

    def take(self, x: Array, indices: Array, axis: int) -> Array:
        return x.index_select(axis, indices)

    def arange(self, count: int, like: Array) -> Array:
        return torch.arange(count, device=like.device)

    def count_up_to(self, ascending: Array, limits: Array) -> Array:
        return torch.searchsorted(ascending.contiguous(), limits, right=True)

    def constant(self, x: Array) -> Array:
        return x.detach()

    def pull_back(self, function: Steps, primals: Arrays, incoming: Arrays) -> Arrays:
        if torch._C._are_functorch_transforms_active() or any(map(is_gradtrackingtensor, primals)):
            return list(torch.func.vjp(function, *primals)[1](incoming))
        # torch.func would refuse the hooks for saved tensors that checkpointing and offloading set.
        is_recorded = torch.is_grad_enabled()
        with torch.enable_grad():
            inputs = [x.view_as(x) for x in primals]  # or one's gradient could flow on to another
            pairs = [it for it in zip(function(*inputs), incoming, strict=True) if it[0].grad_fn]
            results, gradients = [result for result, _ in pairs], [each for _, each in pairs]
            found = torch.autograd.grad(
                results, inputs, gradients, create_graph=is_recorded, allow_unused=True
            )
        return list(found)

    def push_forward(self, function: Steps, primals: Arrays, tangents: Arrays) -> Arrays:
        """Forward mode is on already, since there are tangents."""
        duals = [_dual_of(*pair) for pair in zip(primals, tangents, strict=True)]
        return [parts_of(result)[1] for result in function(*duals)]

    def map_each(self, function: Steps, batches: Arrays) -> Arrays:
        members = [function(*slices) for slices in zip(*batches, strict=True)]
        return [torch.stack(results) for results in zip(*members, strict=True)]


def _dual_of(primal: Tensor, tangent: Tensor) -> Tensor:
    """Dense, since a tangent takes its primal's strides, which may repeat items."""
    return forward_ad.make_dual(primal.contiguous(), tangent, level=0)


def parts_of(x: Tensor) -> tuple[Tensor, Tensor | None]:
    """The primal and the tangent. Every transform of torch.func has level 0 to itself."""
    primal, tangent = forward_ad.unpack_dual(x, level=0)
    return primal, tangent


DIFFERENTIATOR = _TorchDifferentiator()
