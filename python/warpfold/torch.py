"""PyTorch modules on warpfold's kernels. Importing this also registers `torch.ops.warpfold`.

Each is a subclass of its namesake in `torch.nn`, with the same arguments and state dict.
"""

from typing import Any

import torch

import warpfold
import warpfold._adapters.pytorch
from warpfold._ops.rms_norm import read_weight_offset

__all__ = ["LayerNorm", "RMSNorm"]


def _as_rows(x: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    if x.shape[-len(shape) :] != shape:
        raise ValueError(f"x has shape {tuple(x.shape)}, which does not end in {shape}")
    return x.flatten(-len(shape))


def _flat(parameter: torch.Tensor | None) -> torch.Tensor | None:
    return None if parameter is None else parameter.flatten()


class RMSNorm(torch.nn.RMSNorm):
    """`torch.nn.RMSNorm`, whose result for a row never depends on the batch.

    Args:
        weight_offset: Added to the weight, which then starts at `1 - weight_offset`. Gemma's models
            take 1. It is not in the state dict.

    >>> norm = warpfold.torch.RMSNorm(2)
    >>> norm.load_state_dict(torch.nn.RMSNorm(2).state_dict())
    <All keys matched successfully>
    >>> norm(torch.tensor([[1.0, 7.0]])).detach()
    tensor([[0.2000, 1.4000]])
    """

    weight_offset = 0.0

    def __init__(self, *arguments: Any, weight_offset: float = 0.0, **options: Any) -> None:
        self.weight_offset = read_weight_offset(weight_offset)  # reset_parameters reads it
        super().__init__(*arguments, **options)
        if self.weight_offset != 0 and self.weight is None:
            raise ValueError("weight_offset is given, but elementwise_affine is False")

    def reset_parameters(self) -> None:
        if self.weight is not None:
            torch.nn.init.constant_(self.weight, 1 - self.weight_offset)

    def extra_repr(self) -> str:
        offset = f", weight_offset={self.weight_offset}" if self.weight_offset != 0 else ""
        return f"{super().extra_repr()}{offset}"

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        eps = self.eps
        if eps is None:  # PyTorch then takes that of the type that it computes in
            eps = torch.finfo(torch.promote_types(x.dtype, torch.float32)).eps
        rows = _as_rows(x, self.normalized_shape)
        result: torch.Tensor = warpfold.rms_norm(rows, _flat(self.weight), eps, self.weight_offset)
        return result if rows.ndim == x.ndim else result.view(x.shape)


class LayerNorm(torch.nn.LayerNorm):
    """`torch.nn.LayerNorm`, whose result for a row never depends on the batch.

    >>> warpfold.torch.LayerNorm(2)(torch.tensor([[1.0, 5.0]])).detach()
    tensor([[-1.0000,  1.0000]])
    """

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        rows = _as_rows(input, self.normalized_shape)
        weight, bias = _flat(self.weight), _flat(self.bias)
        result: torch.Tensor = warpfold.layer_norm(rows, weight, bias, self.eps)
        return result if rows.ndim == input.ndim else result.view(input.shape)
