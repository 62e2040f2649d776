"""PyTorch's ways to add into bins, as sums by index. The routes have checked the shapes."""

from typing import Any

import torch
from torch import Tensor

import warpfold as wf
from warpfold._switch.state import chosen_for_thread

_FEW = 16
"""With this many bins for each index, a pass over all the bins would be most of the time."""
_PARTS = (torch.real, torch.imag)


def sums_of(source: Tensor, dim: int, index: Tensor, bins: int) -> Tensor:
    return wf.sum(source, dim, dtype=source.dtype, index=index, bins=bins)


def _plus(x: Tensor, sums: Tensor, alpha: float, in_place: bool) -> Tensor:
    """An empty bin's sum is +0. Adding it would change a -0, so it is subtracted."""
    if x.is_complex():
        real, imaginary = (_plus(part(x), part(sums), alpha, in_place) for part in _PARTS)
        return x if in_place else torch.complex(real, imaginary)
    subtract = x.sub_ if in_place else x.sub
    return subtract(0 - sums if alpha > 0 else sums, alpha=abs(float(alpha)))


def index_add(
    x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Any, in_place: bool
) -> Tensor:
    bins = x.shape[dim]
    if not in_place:
        return _plus(x, sums_of(source, dim, index, bins), alpha, in_place).contiguous()
    if bins < _FEW * index.shape[0]:
        return _plus(x, sums_of(source, dim, index, bins), alpha, in_place)
    # A bin's first item gets its sum and the others get zeros, which atomics add in any order.
    order, offsets = wf.bucket(index, bins)
    keys = index[order]
    starts, ends = offsets[keys], offsets[keys + 1]
    is_first = starts == torch.arange(keys.shape[0], device=x.device)
    offsets = torch.cat([starts.where(is_first, ends), offsets[-1:]])
    sums = wf.sum(source, dim, dtype=x.dtype, order=order, offsets=offsets)
    with chosen_for_thread(False):
        return x.index_add_(dim, keys, sums if alpha == 1 else sums * alpha)


def index_along(index: Tensor, dim: int) -> Tensor | None:
    """The vector that an index is a broadcast of, if there is one."""
    for axis in range(index.ndim)[::-1]:
        if axis != dim:
            if index.shape[axis] != 1 and index.stride(axis) != 0:
                return None
            index = index.select(axis, 0)
    return index


def embedding_gradient(
    gradient: Tensor, index: Tensor, rows: int, padding: int, takes_mean: bool
) -> Tensor:
    gradient, index = gradient.reshape(-1, gradient.shape[-1]), index.reshape(-1)
    if takes_mean:
        order, offsets = wf.bucket(index, rows)
        means = wf.mean(gradient, 0, dtype=gradient.dtype, order=order, offsets=offsets)
        result = means.masked_fill((offsets[1:] == offsets[:-1])[:, None], 0)
    else:
        result = sums_of(gradient, 0, index, rows)
    if 0 <= padding < rows:
        result[padding] = 0
    return result
