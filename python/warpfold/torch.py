"""PyTorch modules on warpfold's kernels. Importing this also registers `torch.ops.warpfold`.

Each is a subclass of its namesake in `torch.nn`, with the same arguments and state dict.
"""

import torch

import warpfold
import warpfold._adapters.pytorch

__all__ = ["LayerNorm", "RMSNorm"]


def _as_rows(x: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
    if x.shape[-len(shape) :] != shape:
        raise ValueError(f"x has shape {tuple(x.shape)}, which does not end in {shape}")
    return x.flatten(-len(shape))


def _flat(parameter: torch.Tensor | None) -> torch.Tensor | None:
    return None if parameter is None else parameter.flatten()


class RMSNorm(torch.nn.RMSNorm):
    """`torch.nn.RMSNorm`, whose result for a row never depends on the batch.

    >>> norm = warpfold.torch.RMSNorm(2)
    >>> norm.load_state_dict(torch.nn.RMSNorm(2).state_dict())
    <All keys matched successfully>
    >>> norm(torch.tensor([[1.0, 7.0]])).detach()
    tensor([[0.2000, 1.4000]])
    """

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        eps = self.eps
        if eps is None:  # PyTorch then takes that of the type that it computes in
            eps = torch.finfo(torch.promote_types(x.dtype, torch.float32)).eps
        rows = _as_rows(x, self.normalized_shape)
        result: torch.Tensor = warpfold.rms_norm(rows, _flat(self.weight), eps)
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
