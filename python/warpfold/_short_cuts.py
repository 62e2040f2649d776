"""Lets a call that is made again and again go past the Python that reads its arguments."""

import sys
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast

from warpfold._core import call_quickly

Function = TypeVar("Function", bound=Callable[..., Any])

READY: list[bool] = []
"""It gets an item once PyTorch's adapter has told the extension about tensors."""


def with_short_cuts(function: Function) -> Function:
    """For a function whose steps depend on nothing but its arguments, and on no array's items."""

    def call(*arguments: Any, **options: Any) -> Any:
        # torch.compile must not see READY, or it would compile again when that changes.
        is_compiling = getattr(sys.modules.get("torch.compiler"), "is_dynamo_compiling", None)
        if is_compiling is None or is_compiling() or not READY:
            return function(*arguments, **options)
        return call_quickly(function, arguments, options, 0)

    # torch.compile limits the versions that it keeps of each code object.
    call.__code__ = call.__code__.replace(co_name=function.__name__)
    return cast(Function, update_wrapper(call, function))
