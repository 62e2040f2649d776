"""Registers an operator with PyTorch."""

from collections.abc import Callable
from typing import Any

import torch
from torch._library.autograd import Info, make_autograd_impl
from torch.autograd import forward_ad

from warpfold._kinds.torch_kind import has_tangent

ops = torch.ops.warpfold
_library = torch.library.Library("warpfold", "FRAGMENT")


def refuse_tangents(*arguments: object) -> None:
    if any(isinstance(each, torch.Tensor) and has_tangent(each) for each in arguments):
        raise NotImplementedError("warpfold's operators have no forward-mode derivatives")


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
    operator = getattr(ops, name).default
    names = [argument.name for argument in operator._schema.arguments]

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

    record = make_autograd_impl(operator, Info(backward or refuse, save))

    def differentiate(*arguments: Any) -> Any:
        """`torch.library.register_autograd` installs `record` alone, which drops tangents."""
        if forward_ad._current_level >= 0:
            refuse_tangents(*arguments)
        return record(*arguments)

    _library.impl(name, differentiate, "Autograd", with_keyset=True)
