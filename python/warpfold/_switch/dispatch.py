"""Puts the routes in PyTorch's dispatcher, under the switch's key."""

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet, _ExcludeDispatchKeyGuard

from warpfold._adapters.pytorch.internals import never_compiled
from warpfold._core import call_quickly
from warpfold._switch.report import ROUTED, count_passed
from warpfold._switch.routes import ROUTES, WATCHED
from warpfold._switch.state import KEY, KEY_NAME, is_on, was_turned_off

_OWN_KEY = DispatchKeySet(KEY)
_BELOW = torch._C._dispatch_keyset_full_after(KEY)
_AUTOCAST = DispatchKeySet(DispatchKey.AutocastCPU) | DispatchKeySet(DispatchKey.AutocastCUDA)
_AUTOCAST_BITS = _AUTOCAST.raw_repr()

_libraries: list[torch.library.Library] = []
_lock = threading.Lock()


def _is_inside_a_traced_operator(x: Tensor) -> bool:
    """A compiler is then taking apart an operator that we leave to PyTorch."""
    is_below_autograd = torch._C._dispatch_tls_is_dispatch_key_excluded(
        DispatchKey.AutogradFunctionality
    )
    return is_below_autograd and isinstance(x, torch._subclasses.FakeTensor)


def _not_a_view(result: Any) -> Any:
    """PyTorch's results are no views, and autograd forbids some changes to one that is."""
    if type(result) is tuple:
        return tuple(map(_not_a_view, result))
    if type(result) is Tensor and result._is_view():
        return torch.ops.aten._unsafe_view(result, result.shape)
    return result


def _kernel(name: str, route: Callable[..., Any]) -> Callable[..., Any]:
    label, _, overload = name.partition(".")
    operator = getattr(getattr(torch.ops.aten, label), overload or "default")
    returns_an_argument = operator._schema.is_mutable
    ROUTED[label] = 0

    @never_compiled
    def kernel(keys: DispatchKeySet, *arguments: Any, **options: Any) -> Any:
        bits, x = keys.raw_repr(), arguments[0]
        if was_turned_off() or (type(x) is not Tensor and _is_inside_a_traced_operator(x)):
            with _ExcludeDispatchKeyGuard(_OWN_KEY):
                return operator(*arguments, **options)
        if bits & _AUTOCAST_BITS:  # which converts the arguments, and calls the operator again
            return operator.redispatch(keys & _BELOW, *arguments, **options)
        result = call_quickly(route, arguments, options, bits)
        if type(result) is not str:
            ROUTED[label] += 1
            return result if returns_an_argument else _not_a_view(result)
        count_passed(label, result)
        if keys.has(DispatchKey.Python):  # a subclass's calls on its own tensors can be routed
            return operator.redispatch(keys & _BELOW, *arguments, **options)
        with _ExcludeDispatchKeyGuard(_OWN_KEY):
            return operator(*arguments, **options)

    return kernel


class _CacheTag(str):
    """torch.compile's caches on disk hash this, and would else miss that the switch is on."""

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (f"{self}+warpfold" if is_on() else f"{self}",)


def install() -> None:
    """It changes nothing for a thread that does not have the key."""
    with _lock:
        if not isinstance(torch.compiler.config.cache_key_tag, _CacheTag):
            torch.compiler.config.cache_key_tag = _CacheTag(torch.compiler.config.cache_key_tag)
        if _libraries:
            return
        if torch._C._dispatch_has_backend_fallback(KEY):
            raise RuntimeError(f"another library, such as torchdistx, has PyTorch's key {KEY_NAME}")
        others, aten = torch.library.Library("_", "IMPL"), torch.library.Library("aten", "IMPL")
        others.fallback(torch.library.fallthrough_kernel, KEY_NAME)
        # Operators such as torch.cond have a dispatcher of their own.
        torch._ops._HIGHER_ORDER_OP_DEFAULT_FALLTHROUGH_DISPATCH_KEYS.append(KEY)
        for operator in list(torch._ops._higher_order_ops.values()):
            operator.fallthrough(KEY)
        routes = {name: lambda *_, **__: "it is not covered" for name in WATCHED} | ROUTES
        for name, route in routes.items():
            aten.impl(name, _kernel(name, route), KEY_NAME, with_keyset=True)
        _libraries.extend([others, aten])
