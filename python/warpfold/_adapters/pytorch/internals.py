"""Two things for which PyTorch's public way would cost each call microseconds."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch._C._dynamo import eval_frame

Function = TypeVar("Function", bound=Callable[..., Any])


def autograd_node(name: str, **methods: Callable[..., Any]) -> Callable[..., Any]:
    """The `apply` of a new autograd.Function, without the Python that wraps it for torch.func."""
    static = {key: staticmethod(method) for key, method in methods.items()}
    function: Any = type(f"warpfold_{name}_", (torch.autograd.Function,), static)
    apply: Callable[..., Any] = super(torch.autograd.Function, function).apply
    return apply


def never_compiled(function: Function) -> Function:
    """For what eager code calls between the graphs of a compiled function, and its callees."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return function
