"""warpfold for PyTorch's models: a switch for PyTorch's own calls, and the norm modules.

Each module is a subclass of its namesake in `torch.nn`, with the same arguments and state dict.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from warpfold._adapters.pytorch.norms import layer_norm, rms_norm
from warpfold._arguments import truth
from warpfold._ops.rms_norm import read_weight_offset
from warpfold._switch import state
from warpfold._switch.dispatch import install
from warpfold._switch.report import Report, so_far

__all__ = ["LayerNorm", "RMSNorm", "Report", "disable", "enable", "enabled", "is_enabled", "report"]


def enable() -> None:
    """Routes PyTorch's reductions, scans, softmaxes, norms, cross entropy and sums by index here.

    It holds for this thread and for those that start later, until `disable`.

    >>> warpfold.torch.enable()
    >>> torch.tensor([2.0**53, 0, 1, 1], dtype=torch.float64).cumsum(0)[-1].item() - 2**53
    2.0
    >>> warpfold.torch.disable()
    """
    install()
    state.set_for_process(True)


def disable() -> None:
    """Undoes `enable`, for every thread. A `with enabled():` block goes on to its end.

    >>> warpfold.torch.disable()
    >>> warpfold.torch.is_enabled()
    False
    """
    state.set_for_process(False)


@contextmanager
def enabled(on: bool = True) -> Iterator[Report]:
    """Turns the switch on, or off, for this thread during a block. It gives that block's report.

    >>> with warpfold.torch.enabled() as calls:
    ...     torch.ones(4).cumsum(0).softmax(0).shape
    torch.Size([4])
    >>> calls.routed
    {'cumsum': 1, 'softmax': 1}
    """
    install()
    calls = Report(so_far())
    try:
        with state.chosen_for_thread(truth(on, "on")):
            yield calls
    finally:
        calls.end()


def is_enabled() -> bool:
    """Whether this thread's calls are routed.

    >>> with warpfold.torch.enabled():
    ...     warpfold.torch.is_enabled()
    True
    """
    return state.is_on()


def report() -> Report:
    """Which calls have gone where with the switch on, since the process started.

    >>> with warpfold.torch.enabled():
    ...     _ = torch.ones(2).mean()
    >>> "mean" in warpfold.torch.report().routed
    True
    """
    return Report(Counter(), so_far())


def _flat(x: torch.Tensor | None) -> torch.Tensor | None:
    return None if x is None else x.flatten()


def _scripted_rms_norm(
    x: torch.Tensor, shape: list[int], weight: torch.Tensor | None, eps: float | None, offset: float
) -> torch.Tensor:
    """TorchScript can call only the operators, and has no finfo."""
    if eps is None:
        eps = 2.0**-52 if x.dtype == torch.float64 else 2.0**-23
    rows = x.flatten(-len(shape))
    return torch.ops.warpfold.rms_norm(rows, _flat(weight), eps, offset).view(x.shape)


def _scripted_layer_norm(
    x: torch.Tensor,
    shape: list[int],
    weight: torch.Tensor | None,
    bias: torch.Tensor | None,
    eps: float,
) -> torch.Tensor:
    rows = x.flatten(-len(shape))
    return torch.ops.warpfold.layer_norm(rows, _flat(weight), _flat(bias), eps).view(x.shape)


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
        if torch.jit.is_scripting():
            return _scripted_rms_norm(
                x, self.normalized_shape, self.weight, self.eps, self.weight_offset
            )
        return rms_norm(x, self.normalized_shape, self.weight, self.eps, self.weight_offset)


class LayerNorm(torch.nn.LayerNorm):
    """`torch.nn.LayerNorm`, whose result for a row never depends on the batch.

    >>> warpfold.torch.LayerNorm(2)(torch.tensor([[1.0, 5.0]])).detach()
    tensor([[-1.0000,  1.0000]])
    """

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if torch.jit.is_scripting():
            return _scripted_layer_norm(
                input, self.normalized_shape, self.weight, self.bias, self.eps
            )
        return layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)
