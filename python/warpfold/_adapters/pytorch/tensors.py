"""PyTorch's tensors. Results come from its allocator, and work goes on its current stream."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, empty_like
from torch._C import (
    _are_functorch_transforms_active,
    _increment_version,
    _is_tracing,
    _len_torch_dispatch_stack,
)
from torch._C._functorch import get_unwrapped, is_batchedtensor, is_functorch_wrapped_tensor
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling
from torch.utils.dlpack import to_dlpack

from warpfold import _dtypes
from warpfold._adapters.base import Adapter, Array, Shape, check_store, unsupported
from warpfold._adapters.copies import SLICE_ITEMS, copy_in_slices, reshape_copies
from warpfold._adapters.pytorch.schema import OUR_DTYPES, SCHEMAS, TORCH_DTYPES
from warpfold._allocator import Allocator, Queue
from warpfold._core import DType

_EXPORTS_ITSELF = hasattr(Tensor, "__dlpack_c_exchange_api__")
_EXPORTED_AS_THEY_ARE = {TORCH_DTYPES[it]: it for it in _dtypes.ORDERED if _EXPORTS_ITSELF}
_SHORT_REALS = (torch.float16, torch.bfloat16)
PLAIN = (Tensor, torch.nn.Parameter)
_NOT_TENSORS = {type(None), bool, int, float, str, DType}
_STRIDED = torch.strided
_DECIDED = (bool, Tensor)
"""Of a comparison of sizes. torch.jit.trace makes each size a tensor."""


def _is_observed() -> bool:
    """Whether something must see each operator, and so cannot be bypassed."""
    return bool(
        is_dynamo_compiling()
        or _len_torch_dispatch_stack()
        or _are_functorch_transforms_active()
        or _is_tracing()
        or forward_ad._current_level >= 0
    )


def _goes_in_slices(x: Tensor) -> bool:
    """A copy that autograd or a tracer records stays one operator."""
    if is_dynamo_compiling() or type(x) not in PLAIN or not x.is_cpu:
        return False
    size = x.numel()  # a tracer's is no int, and comparing it would leave a guard
    if type(size) is not int or size <= SLICE_ITEMS or _is_observed():
        return False
    return not (x.requires_grad and torch.is_grad_enabled())


def _is_view_of_nothing(x: Tensor) -> bool:
    """Sharded training frees the storage under live views. The extension spots that at offset 0."""
    if type(x) not in PLAIN or _is_observed():
        return False
    return bool(x.numel() != 0 and (x._is_zerotensor() or x.untyped_storage().nbytes() == 0))


def _is_in_a_batch(x: Tensor) -> bool:
    while is_functorch_wrapped_tensor(x):
        if is_batchedtensor(x):
            return True
        x = get_unwrapped(x)
    return False


class _NoScratchError(torch.cuda.OutOfMemoryError, MemoryError):
    """Programs that go on with a smaller batch catch either."""


class _TorchAllocator(Allocator):
    has_graph_pools = True

    def take(self, size: int, device: int, stream: int) -> int:
        address: int
        try:
            if torch._C._cuda_getDevice() == device:  # the public call takes several times as long
                address = torch._C._cuda_cudaCachingAllocator_raw_alloc(size, stream)
            else:
                address = torch.cuda.caching_allocator_alloc(size, device, stream)
        except torch.cuda.OutOfMemoryError as error:
            raise _NoScratchError(f"cannot allocate {size} bytes of scratch: {error}") from None
        return address

    def give_back(self, memory: int) -> None:
        torch._C._cuda_cudaCachingAllocator_raw_delete(memory)

    def empty_cache(self) -> None:
        torch.cuda.empty_cache()


ALLOCATOR = _TorchAllocator()


class TorchAdapter(Adapter):
    array_type = Tensor
    label = "a PyTorch tensor"

    def adopt(self, x: Array, argument: str) -> Array:
        if x.layout is not _STRIDED or x.is_nested:
            raise TypeError(f"{argument} is sparse or nested, and must be a strided tensor")
        if not is_dynamo_compiling() and x.storage_offset() != 0 and _is_view_of_nothing(x):
            raise ValueError(f"{argument} has no memory; its storage may have been freed")
        return x

    def convert(self, values: Any, dtype: DType, like: Array) -> Array:
        if isinstance(values, (int, float, complex)):  # a graph could not capture a copy
            return like.new_full((), values, dtype=TORCH_DTYPES[dtype])
        return torch.tensor(values, dtype=TORCH_DTYPES[dtype], device=like.device)

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array:
        wanted = TORCH_DTYPES[dtype]  # PyTorch is slow to parse a keyword
        return (
            like.new_empty(shape) if like.dtype is wanted else like.new_empty(shape, dtype=wanted)
        )

    def empty_like(self, x: Array, dtype: DType | None = None) -> Array:
        if dtype is None or TORCH_DTYPES[dtype] is x.dtype:
            return empty_like(x) if x.is_contiguous() else x.new_empty(x.shape)
        if x.is_contiguous():
            return empty_like(x, dtype=TORCH_DTYPES[dtype])
        return x.new_empty(x.shape, dtype=TORCH_DTYPES[dtype])

    def empty_in_order_of(self, x: Array) -> Array:
        return empty_like(x)

    def strides_on_gpu(self, x: Array) -> Sequence[int]:
        return x.stride() if x.is_cuda else ()

    def broadcast(self, x: Array, shape: Shape) -> Array:
        return x.expand(shape)

    def export(self, x: Array) -> object:
        if x.is_conj() or x.is_neg():  # DLPack would lose these
            x = x.resolve_conj().resolve_neg()
        return x if _EXPORTS_ITSELF else to_dlpack(x)

    def export_result(self, x: Array) -> object:
        return x if _EXPORTS_ITSELF else to_dlpack(x)

    def export_operands(self, operands: dict[str, Any]) -> None:
        for name, x in operands.items():
            if x is not None and type(x) is not float:
                dtype = _EXPORTED_AS_THEY_ARE.get(x.dtype)
                if dtype is None or x.is_neg():
                    operands[name] = self.export(x), self.dtype_of(x, name)
                else:
                    operands[name] = x, dtype

    def queue(self, x: Array) -> Queue:
        if x.is_cuda:
            return torch._C._cuda_getCurrentRawStream(x.get_device()), ALLOCATOR
        return None

    def dtype_of(self, x: Array, argument: str) -> DType:
        dtype = OUR_DTYPES.get(x.dtype)
        if dtype is None:
            raise unsupported(argument, x.dtype)
        return dtype

    def read_dtype(self, dtype: Any, argument: str) -> DType:
        if not isinstance(dtype, torch.dtype):
            return super().read_dtype(dtype, argument)
        if dtype not in OUR_DTYPES:
            raise unsupported(argument, dtype)
        return OUR_DTYPES[dtype]

    def is_autocast(self, x: Array) -> bool:
        return bool(x.is_cuda and torch.is_autocast_enabled())

    def autocast_product(self, x: Array) -> Any:
        is_widened = x.is_cpu and x.dtype in _SHORT_REALS and torch.is_autocast_enabled("cpu")
        return torch.float32 if is_widened else None

    def surely(self, condition: Any) -> bool:
        if not is_dynamo_compiling() and type(condition) in _DECIDED:
            return bool(condition)
        from torch.fx.experimental.symbolic_shapes import guard_or_false  # slow to import

        return bool(guard_or_false(condition))

    def holds(self, condition: Any) -> bool:
        if not is_dynamo_compiling() and type(condition) in _DECIDED:
            return bool(condition)
        from torch.fx.experimental.symbolic_shapes import guard_or_true

        if not guard_or_true(condition):
            return False
        torch._check(condition)
        return True

    def is_size(self, value: Any) -> bool:
        if type(value) is int or isinstance(value, torch.SymInt):
            return True
        return type(value) is Tensor and torch.jit.is_tracing()

    def is_capturing(self, x: Array) -> bool:
        if is_dynamo_compiling() or not x.is_cuda:
            return False
        with torch.cuda.device(x.device):
            return bool(torch.cuda.is_current_stream_capturing())

    def wait_for_size(self, count: Array) -> int | None:
        if not is_dynamo_compiling() and (_is_tracing() or _is_in_a_batch(count)):
            return None
        size: int = count.item()
        torch._check(size >= 0)
        return size

    def cast(self, x: Array, dtype: DType) -> Array:
        if x.dtype is TORCH_DTYPES[dtype]:
            return x
        if _goes_in_slices(x):
            return copy_in_slices(x, self.empty_like(x, dtype))
        return x.to(TORCH_DTYPES[dtype])

    def dense(self, x: Array) -> Array:
        if _goes_in_slices(x) and not x.is_contiguous():
            return copy_in_slices(x, x.new_empty(x.shape))
        return x.contiguous()

    def dense_copy(self, x: Array) -> Array:
        return x.clone(memory_format=torch.contiguous_format)  # deepcopy takes all of the storage

    def reshape(self, x: Array, shape: Shape) -> Array:
        if _goes_in_slices(x) and reshape_copies(x.shape, x.stride(), shape):
            x = self.dense(x)
        return x.reshape(shape)

    def permute(self, x: Array, order: Sequence[int]) -> Array:
        return x.permute(order)

    def claim_output(self, out: Array) -> None:
        self.adopt(out, "out")
        if out.requires_grad and torch.is_grad_enabled():
            raise ValueError("out requires a gradient, and a call with out= records none")
        if not is_dynamo_compiling():
            if out.is_conj() or out.is_neg():
                raise ValueError("out is a conjugated or negated view")
            if out.is_inference() and not torch.is_inference_mode_enabled():
                raise ValueError("out is an inference tensor, and inference mode is off")
            _increment_version((out,))

    def store(self, result: Array, out: Array) -> Array:
        if result.requires_grad:
            raise ValueError(
                "out is given, but an input requires a gradient, which out= cannot record"
            )
        check_store(result, out, out.stride())
        return copy_in_slices(result, out) if _goes_in_slices(out) else out.copy_(result)

    def runs_directly(self, given: Sequence[Any], out: Array) -> bool:
        """The registered operators cost several times the launch, so most calls go past them."""
        if _is_observed():
            return False
        for x in given if out is None else (*given, out):
            if type(x) not in _NOT_TENSORS and (
                type(x) not in PLAIN or x.is_meta or (x.requires_grad and torch.is_grad_enabled())
            ):
                return False
        return True

    def call_registered(self, name: str, given: Sequence[Any]) -> Any:
        if hasattr(given[0], "device_mesh"):  # a DTensor, whose package is slow to import
            import warpfold._adapters.pytorch.sharding  # noqa: F401
        return getattr(torch.ops.warpfold, name).default(*SCHEMAS[name].to_torch(given))


ADAPTER = TorchAdapter()
