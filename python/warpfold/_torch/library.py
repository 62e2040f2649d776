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
    names = [argument.name for argument in getattr(ops, name).default._schema.arguments]

    def fake_on_one_device(*arguments: Any) -> Any:
        """One meta tensor brings a call here, where real ones would get an unwritten result."""
        named = zip(names, arguments, strict=False)
        (first, device), *others = [
            (argument, each.device) for argument, each in named if isinstance(each, torch.Tensor)
        ]
        for argument, other in others:
            if other != device:
                raise ValueError(f"{argument} is on {other}, but {first} is on {device}")
        return fake(*arguments)

    torch.library.register_fake(qualified, fake_on_one_device)

    def refuse(*_: object) -> None:
        raise NotImplementedError(f"{qualified} has no gradient")

    torch.library.register_autograd(qualified, backward or refuse, setup_context=save)
