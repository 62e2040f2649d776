"""Runs an operation with placeholders for its tensors' addresses, which records its kernels."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._C import _is_alias_of
from torch._C._dynamo.guards import _empty_strided_cpu, _empty_strided_cuda

from warpfold import _core
from warpfold._adapters.base import Array, Shape
from warpfold._adapters.pytorch.tensors import TorchAdapter
from warpfold._allocator import Queue
from warpfold._core import DType
from warpfold._operation import Operation, Results


class NoShortCutError(Exception):
    """The call does more than a short cut could repeat."""


def is_reshaped(x: Any, base: Tensor) -> bool:
    """Whether it has the same items at the same addresses, and in the same order."""
    if not isinstance(x, Tensor) or x.dtype != base.dtype or x.data_ptr() != base.data_ptr():
        return False
    if x.shape == base.shape and x.stride() == base.stride():
        return True
    return bool(x.numel() == base.numel() and x.is_contiguous() and base.is_contiguous())


def source_of(x: Tensor, tensors: Sequence[Tensor]) -> int:
    """Which of them it is, or is a view of."""
    found = [at for at, each in enumerate(tensors) if each is x]
    if not found:
        found = [at for at, each in enumerate(tensors) if _is_alias_of(x, each)]
        if len(found) != 1:
            raise NoShortCutError
    return found[0]


def _span_of(x: Tensor) -> int:
    steps = zip(x.shape, x.stride(), strict=True)
    return int(x.element_size() * (1 + sum((extent - 1) * stride for extent, stride in steps)))


class Recorder(TorchAdapter):
    """Its buffers are the caller's tensors, and then those that the operation allocates."""

    def __init__(self, tensors: list[Tensor]) -> None:
        self._given, self._made = tensors, list[Tensor]()
        self._layouts: dict[int, Tensor] = {}
        self._recording = _core.Recording()

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array:
        self._made.append(super().empty(shape, dtype, like))
        return self._made[-1]

    def empty_like(self, x: Array, dtype: DType | None = None) -> Array:
        self._made.append(super().empty_like(x, dtype))
        return self._made[-1]

    def empty_in_order_of(self, x: Array) -> Array:
        self._made.append(super().empty_in_order_of(x))
        return self._made[-1]

    def export(self, x: Array) -> object:
        buffers = self._given + self._made
        start = buffers[source_of(x, buffers)].data_ptr()
        if x.is_conj() or x.is_neg() or x.numel() == 0 or x.data_ptr() < start:
            raise NoShortCutError
        # Tensors that start at one address share a placeholder, so the checks see them overlap.
        number = [each.data_ptr() for each in buffers].index(start)
        address = (number + 1 << _core.placeholder_bits) + x.data_ptr() - start
        size = x.element_size()
        strides = tuple([stride * size for stride in x.stride()])
        return _core.placeholder_device, address, size, tuple(x.shape), strides

    export_result = export

    def export_operands(self, operands: dict[str, Any]) -> None:
        super(TorchAdapter, self).export_operands(operands)

    def queue(self, x: Array) -> Queue:
        return self._recording  # type: ignore[return-value]

    def store(self, result: Array, out: Array) -> Array:
        raise NoShortCutError

    def record(self, operation: Operation[Any], given: Any, out: Array) -> Results:
        with torch.no_grad():
            results = operation.run(self, given, out)
        return results if type(results) is tuple else (results,)

    def record_into(
        self, operation: Operation[Any], given: Any, target: Tensor, shape: Shape, out: Any
    ) -> int:
        """`target` is a view of `out`, whose place among the caller's tensors this returns."""
        places = [at for at, x in enumerate(self._given) if x is out]
        if not places or [n for n in target.shape if n != 1] != [n for n in shape if n != 1]:
            raise NoShortCutError
        target = target if target.shape == shape else target.view(shape)
        if self.record(operation, given, target)[0] is not target:
            raise NoShortCutError
        return places[-1]  # in place it is also x, which a later call may give as another tensor

    def allocate_as(self, result: Tensor, output: Tensor) -> int:
        """Has a result made in the shape of `output`. Returns its place among what is made."""
        place = source_of(result, self._made)
        is_whole = is_reshaped(result, self._made[place])
        if not is_whole or self._layouts.setdefault(place, output) is not output:
            raise NoShortCutError
        return place

    def short_cut(self, finish: Callable[..., Any] | None, written: int = -1) -> _core.ShortCut:
        sizes = [x.numel() for x in self._given]
        largest = sizes.index(max(sizes))
        x = self._given[largest]
        if x.ndim > _core.max_rank:
            raise NoShortCutError
        # These are what torch.compile's own code allocates with, in half the time of torch.empty.
        empty = _empty_strided_cuda if x.is_cuda else _empty_strided_cpu
        layouts = [self._layouts.get(at, made) for at, made in enumerate(self._made)]
        return _core.ShortCut(
            self._recording,
            [partial(empty, tuple(it.shape), it.stride(), it.dtype) for it in layouts],
            largest,
            self.dtype_of(x, "x"),
            x.get_device() if x.is_cuda else None,
            written,
            [_span_of(each) for each in self._given],
            finish,
        )
