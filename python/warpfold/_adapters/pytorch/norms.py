"""The norms with the arguments of `torch.nn.functional`'s, for every kind of tensor they take."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from warpfold._ops.layer_norm import layer_norm as layer_norm_of_rows
from warpfold._ops.rms_norm import rms_norm as rms_norm_of_rows
from warpfold._short_cuts import with_short_cuts

Shape = tuple[int, ...]

_DEVICES = ("cpu", "cuda", "meta")


def _of_nested(x: Tensor, norm: Callable[..., Tensor], shape: Shape, *others: Any) -> Tensor:
    if x.layout is not torch.jagged:
        return torch.nested.as_nested_tensor([norm(each, shape, *others) for each in x.unbind()])
    nested: Any = x
    if nested._ragged_idx >= x.ndim - len(shape):
        raise ValueError(f"x has shape {tuple(x.shape)}, which is ragged within {shape}")
    return torch.nested.nested_tensor_from_jagged(
        norm(x.values(), shape, *others),
        nested.offsets(),
        nested.lengths(),
        nested._ragged_idx,
        nested._maybe_min_seqlen,
        nested._maybe_max_seqlen,
    )


def _over_last_axes(norm: Callable[..., Tensor], x: Tensor, shape: Shape, *others: Any) -> Tensor:
    if x.shape[-len(shape) :] != shape:
        raise ValueError(f"x has shape {tuple(x.shape)}, which does not end in {shape}")
    if len(shape) == 1:
        return norm(x, *others)
    flat = [it.flatten() if isinstance(it, Tensor) else it for it in others]
    return norm(x.flatten(-len(shape)), *flat).view(x.shape)


@with_short_cuts
def rms_norm(
    x: Tensor, shape: Shape, weight: Tensor | None, eps: float | None, weight_offset: float
) -> Tensor:
    if isinstance(x, torch.fx.Proxy):
        return x.tracer.create_proxy(
            "call_function", rms_norm, (x, shape, weight, eps, weight_offset), {}
        )
    if x.is_nested:
        return _of_nested(x, rms_norm, shape, weight, eps, weight_offset)
    if x.is_complex() or x.device.type not in _DEVICES:
        weight = weight + weight_offset if weight is not None and weight_offset else weight
        return torch.nn.functional.rms_norm(x, shape, weight, eps)
    if eps is None:  # PyTorch then takes that of the type that it computes in
        eps = torch.finfo(torch.float64 if x.dtype is torch.float64 else torch.float32).eps
    return _over_last_axes(rms_norm_of_rows, x, shape, weight, eps, weight_offset)


@with_short_cuts
def layer_norm(
    x: Tensor, shape: Shape, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Tensor:
    if isinstance(x, torch.fx.Proxy):
        return x.tracer.create_proxy("call_function", layer_norm, (x, shape, weight, bias, eps), {})
    if x.is_nested:
        return _of_nested(x, layer_norm, shape, weight, bias, eps)
    if x.device.type not in _DEVICES:
        return torch.nn.functional.layer_norm(x, shape, weight, bias, eps)
    return _over_last_axes(layer_norm_of_rows, x, shape, weight, bias, eps)
