"""Registers an operator with PyTorch."""

from collections.abc import Callable
from typing import Any

import torch

ops = torch.ops.warpfold


def register(
    name: str,
    schema: str,
    run: Callable[..., Any],
    fake: Callable[..., Any],
    save: Callable[..., None] | None = None,
    backward: Callable[..., Any] | None = None,
) -> None:
    """`fake` gives results of the right shape and dtype, and `save` keeps what `backward` needs."""
    qualified = f"warpfold::{name}"
    torch.library.define(qualified, schema, tags=(torch.Tag.pt2_compliant_tag,))
    torch.library.impl(qualified, ("cpu", "cuda"), run)
    torch.library.register_fake(qualified, fake)

    def refuse(*_: object) -> None:
        raise NotImplementedError(f"{qualified} has no gradient")

    torch.library.register_autograd(qualified, backward or refuse, setup_context=save)
