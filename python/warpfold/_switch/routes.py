"""PyTorch's operators in terms of warpfold's, with PyTorch's arguments and conventions.

A route returns its results, or a str that says why PyTorch must take the call. That includes bad
input, so that the error is PyTorch's. To add one, write it here with the operator's signature.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any

import torch
from torch import Tensor
from torch._subclasses import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor

import warpfold as wf
from warpfold._adapters.pytorch.norms import layer_norm, rms_norm
from warpfold._adapters.pytorch.tensors import ADAPTER, PLAIN
from warpfold._ops._logit_arguments import read_cross_entropy
from warpfold._ops.cross_entropy import loss_of
from warpfold._switch import scatter

Route = Callable[..., Any]

ROUTES: dict[str, Route] = {}
"""By the operator's name and overload."""

WATCHED = ("nansum", "linalg_vector_norm", "group_norm", "batch_norm", "instance_norm")
"""The report lists these too, since a user may take them for covered."""

_SHORT = (torch.float16, torch.bfloat16)
_REAL = (*_SHORT, torch.float32, torch.float64)
_INEXACT = (*_REAL, torch.complex64, torch.complex128)
_INTEGER = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
_INDEX = (torch.int32, torch.int64)
_ORDERED = (*_REAL, *_INTEGER, torch.bool)
_NUMBER = (*_INEXACT, *_INTEGER, torch.bool)
_CLASSES = (*PLAIN, FakeTensor, FunctionalTensor)
_SHARDED_OR_JAGGED = ("DTensor", "NestedTensor")
_BAD_INPUT = "its arguments are wrong"


def _fault_of(x: Tensor, dtypes: Sequence[torch.dtype] | None) -> str | None:
    if type(x) not in _CLASSES and torch._C._dispatch_keys(x).has(torch._C.DispatchKey.Python):
        return f"it has a {type(x).__name__}"
    if x.layout is not torch.strided or x.is_nested or x.has_names():
        return "a tensor is sparse, nested or named"
    if torch._C._functorch.is_legacy_batchedtensor(x):
        return "it is in a batch of gradients, as `is_grads_batched` makes"
    if x.device.type not in ("cpu", "cuda"):
        return f"it is on {x.device.type}"
    if dtypes is not None and x.dtype not in dtypes:
        return f"its dtype is {x.dtype}"
    if dtypes is not None and (x.ndim == 0 or any(type(n) is int and n == 0 for n in x.shape)):
        return "it has no axes or no items"
    return None


def _route(
    *names: str, dtypes: Sequence[torch.dtype], out: str = "", also: Sequence[str] = ()
) -> Callable[[Route], Route]:
    """Its function gets only dense tensors on one device, the first with items of those dtypes.

    `out` names the overload that takes one, and `also` the subclasses that the function takes.
    """

    def add(function: Route) -> Route:
        @wraps(function)
        def checked(x: Tensor, *arguments: Any, **options: Any) -> Any:
            if torch.jit.is_tracing():
                return "torch.jit.trace is recording it"
            if type(x).__name__ in also and x.dtype in dtypes:
                return function(x, *arguments, **options)
            if fault := _fault_of(x, dtypes):
                return fault
            for other in (*arguments, *options.values()):
                if isinstance(other, Tensor):
                    fault = _fault_of(other, None) if other.device == x.device else _BAD_INPUT
                    if fault:
                        return fault
            return function(x, *arguments, **options)

        ROUTES.update(dict.fromkeys(names, checked))
        if out:
            ROUTES[out] = partial(_into_out, checked)
        return checked

    return add


def _into_out(route: Route, x: Tensor, *arguments: Any, out: Tensor, **options: Any) -> Any:
    if torch.is_grad_enabled() and (x.requires_grad or out.requires_grad):
        return _BAD_INPUT
    if out.device != x.device or out.dtype != (options.get("dtype") or x.dtype):
        return "out has another device or dtype"
    if not out.is_floating_point() or _fault_of(out, None):
        return "out is no plain tensor of reals"
    result = route(x, *arguments, **options)
    if type(result) is str:
        return result
    return out.copy_(result) if out.shape == result.shape else "out must be resized"


def _has_axis(x: Tensor, dim: int) -> bool:
    return bool(-x.ndim <= dim < x.ndim)


def _axes_of(x: Tensor, dims: Sequence[int] | int | None) -> tuple[int, ...] | None:
    """None if they are wrong. To PyTorch, no axes mean all of them."""
    dims = [dims] if isinstance(dims, int) else dims or range(x.ndim)
    axes = tuple([dim % x.ndim for dim in dims if _has_axis(x, dim)])
    return axes if len(set(axes)) == len(dims) else None


def _converted(x: Tensor, dtype: torch.dtype) -> Tensor:
    """PyTorch first rounds the items to the result's dtype. A wider one needs no copy."""
    is_exact = x.dtype is dtype or (
        x.is_floating_point() == dtype.is_floating_point
        and torch.promote_types(x.dtype, dtype) is dtype
    )
    return x if is_exact else x.to(dtype)


def _fold(call: Route, x: Tensor, axis: Any, dtype: torch.dtype | None, **options: Any) -> Any:
    dtype = dtype or (x.dtype if x.dtype in _INEXACT else torch.int64)
    if dtype not in _INEXACT and dtype not in _INTEGER:
        return f"its result's dtype is {dtype}"
    return call(_converted(x, dtype), axis, dtype=dtype, **options)


def _reduction(
    call: Route, x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> Any:
    axes = _axes_of(x, dim)
    return _BAD_INPUT if axes is None else _fold(call, x, axes, dtype, keepdims=keepdim)


def _scan(call: Route, x: Tensor, dim: int, dtype: Any = None) -> Any:
    return _fold(call, x, dim, dtype) if _has_axis(x, dim) else _BAD_INPUT


def _in_place(route: Route, x: Tensor, dim: int, dtype: Any = None) -> Any:
    if dtype not in (None, x.dtype) or (x.requires_grad and torch.is_grad_enabled()):
        return "it is in place, with a gradient or another dtype"
    result = route(x, dim, dtype=x.dtype)
    return result if type(result) is str else x.copy_(result)


_route("sum", "sum.dim_IntList", dtypes=_NUMBER, out="sum.IntList_out")(partial(_reduction, wf.sum))
_route("prod", "prod.dim_int", dtypes=_NUMBER, out="prod.int_out")(partial(_reduction, wf.prod))
for _name, _call in (("cumsum", wf.cumsum), ("cumprod", wf.cumprod)):
    _cumulative = _route(_name, dtypes=_NUMBER, out=f"{_name}.out")(partial(_scan, _call))
    ROUTES[f"{_name}_"] = partial(_in_place, _cumulative)
_route("logcumsumexp", dtypes=_REAL, out="logcumsumexp.out")(partial(_scan, wf.logcumsumexp))


@_route("mean", "mean.dim", dtypes=_REAL, out="mean.out")
def _mean(x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
    if dtype is not None and dtype not in _REAL:
        return f"its result's dtype is {dtype}"
    axes = _axes_of(x, dim)
    # Unlike PyTorch's sum, its mean does not first round the items to `dtype`.
    return _BAD_INPUT if axes is None else wf.mean(x, axes, keepdim=keepdim, dtype=dtype or x.dtype)


@_route("logsumexp", dtypes=_REAL, out="logsumexp.out")
def _logsumexp(x: Tensor, dim: Sequence[int], keepdim: bool = False) -> Any:
    return _reduction(wf.logsumexp, x, dim, keepdim) if dim else _BAD_INPUT


def _spread(
    is_root: bool,
    has_mean: bool,
    x: Tensor,
    dim: Any = None,
    correction: Any = None,
    keepdim: bool = False,
) -> Any:
    axes, correction = _axes_of(x, dim), 1 if correction is None else correction
    if axes is None or not isinstance(correction, (int, float)):
        return _BAD_INPUT
    items = math.prod([x.shape[axis] for axis in axes])
    if not 0 <= correction < (items if type(items) is int else torch.inf):
        return "it has no degrees of freedom, or a negative correction"
    # PyTorch's CPU code sums a float32's squares in float64, so only a result can be out of range.
    wide = torch.float32 if x.dtype in _SHORT else torch.float64
    is_final = x.dtype in _SHORT and not is_root
    spread = wf.var(x, axes, correction, keepdims=keepdim, dtype=x.dtype if is_final else wide)
    if is_root:
        is_zero = spread == 0  # where PyTorch's gradient is 0
        spread = spread.masked_fill(is_zero, 1).sqrt().masked_fill(is_zero, 0)
    if not has_mean:
        return spread.to(x.dtype)
    return spread.to(x.dtype), wf.mean(x, axes, keepdims=keepdim, dtype=torch.float64).to(x.dtype)


for _name, _is_root in (("var", False), ("std", True)):
    _alone, _with_mean = partial(_spread, _is_root, False), partial(_spread, _is_root, True)
    _route(f"{_name}.correction", dtypes=_REAL, out=f"{_name}.correction_out")(_alone)
    _route(f"{_name}_mean.correction", dtypes=_REAL)(_with_mean)


def _running_extreme(values: Route, indices: Route, x: Tensor, dim: int) -> Any:
    """Of equal items PyTorch takes the last, which is our first from the other end."""
    if not _has_axis(x, dim):
        return _BAD_INPUT
    flipped = x.flip(dim)
    places = x.shape[dim] - 1 - indices(flipped.detach(), dim, reverse=True)
    return values(flipped, dim, reverse=True).flip(dim), places.flip(dim)


_route("cummax", dtypes=_ORDERED)(partial(_running_extreme, wf.cummax, wf.cumargmax))
_route("cummin", dtypes=_ORDERED)(partial(_running_extreme, wf.cummin, wf.cumargmin))


def _softmax(call: Route, x: Tensor, dim: int, dtype: Any = None) -> Any:
    if not _has_axis(x, dim) or (dtype is not None and dtype not in _REAL):
        return _BAD_INPUT
    return call(x, dim, dtype or x.dtype)


def _inner_softmax(call: Route, x: Tensor, dim: int, half_to_float: bool) -> Any:
    if half_to_float and not (x.is_cuda and x.dtype is torch.float16):
        return _BAD_INPUT
    return _softmax(call, x, dim, torch.float32 if half_to_float else None)


def _softmax_backward(call: Route, gradient: Tensor, y: Tensor, dim: int, dtype: Any) -> Any:
    if not _has_axis(y, dim) or gradient.shape != y.shape or gradient.dtype != y.dtype:
        return _BAD_INPUT
    return call(y, gradient, dim).to(dtype)


for _name, _forward in (("softmax", wf.softmax), ("log_softmax", wf.log_softmax)):
    _route(f"{_name}.int", dtypes=_REAL, out=f"{_name}.int_out")(partial(_softmax, _forward))
    # A subclass such as DTensor calls these two on its own tensors.
    _route(f"_{_name}", dtypes=_REAL)(partial(_inner_softmax, _forward))
    _backward = getattr(torch.ops.warpfold, f"{_name}_backward")
    _route(f"_{_name}_backward_data", dtypes=_REAL)(partial(_softmax_backward, _backward))


@_route("cross_entropy_loss", dtypes=_REAL)
def _cross_entropy(
    x: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    reduction: int = 1,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
) -> Any:
    if weight is not None or target.is_floating_point():
        return "it has weights for the classes, or probabilities as targets"
    logits = x if x.ndim <= 2 else x.movedim(1, -1)
    fits = target.dtype is torch.int64 and target.shape == logits.shape[:-1] and x.ndim <= 8
    if not fits or reduction not in range(3) or not 0 <= label_smoothing <= 1:
        return _BAD_INPUT
    if logits.shape[-1] > 1 and logits.stride(-1) != 1:
        return "its classes are not neighbours in memory"
    name = ("none", "mean", "sum")[reduction]
    adapter, given = read_cross_entropy(
        logits, target, ignore_index, label_smoothing, 0.0, None, name, False
    )
    is_widened = x.dtype in _SHORT and torch.is_autocast_enabled(x.device.type)
    try:
        loss = loss_of(adapter, given._replace(allows_nan=True))
    except ValueError as error:
        if x.is_cpu and str(error).startswith("targets: row"):
            return _BAD_INPUT
        raise
    # The copy rules out a short cut, which would go past that handler.
    return loss.to(loss.dtype if is_widened else x.dtype, copy=x.is_cpu)


def _fits_norm(x: Tensor, shape: Sequence[int], eps: Any, *weights: Tensor | None) -> bool:
    return (
        0 < len(shape) <= x.ndim
        and all(own == wanted for own, wanted in zip(x.shape[-len(shape) :], shape, strict=True))
        and all(it is None or list(it.shape) == list(shape) for it in weights)
        and (eps is None or 0 <= eps < 1e300)
    )


@_route("layer_norm", dtypes=_REAL, also=_SHARDED_OR_JAGGED)
def _layer_norm(
    x: Tensor,
    shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    _cudnn_enable: bool = True,
) -> Any:
    dtypes = {it.dtype for it in (weight, bias) if it is not None}
    may_be_wider = x.is_cpu and x.dtype in _SHORT and weight is not None
    if not (dtypes <= {x.dtype} or (may_be_wider and dtypes == {torch.float32})):
        return "its weights have another dtype"
    if not _fits_norm(x, shape, eps, weight, bias):
        return _BAD_INPUT
    return layer_norm(x, tuple(shape), weight, bias, eps)


@_route("rms_norm", dtypes=_REAL, also=_SHARDED_OR_JAGGED)
def _rms_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Any:
    if weight is not None and weight.dtype not in _REAL:
        return "its weights have another dtype"
    if not _fits_norm(x, shape, eps, weight):
        return _BAD_INPUT
    return rms_norm(x, tuple(shape), weight, eps, 0.0)


def _by_index(route: Route) -> Route:
    """On the CPU an index that is out of range is found at once, and PyTorch then names it."""

    @wraps(route)
    def checked(x: Tensor, *arguments: Any, **options: Any) -> Any:
        try:
            return route(x, *arguments, **options)
        except ValueError:
            if x.is_cpu:
                return _BAD_INPUT
            raise

    return checked


def _too_many(*counts: int) -> bool:
    """Not by their maximum, which would make a compiled function depend on their order."""
    return any(ADAPTER.surely(count >= 1 << 31) for count in counts)


def _fits_bins(shape: Sequence[int], dim: int, index: Tensor, source: Tensor) -> bool:
    if not -len(shape) <= dim < len(shape) or index.ndim != 1 or index.dtype not in _INDEX:
        return False
    wanted = list(shape)
    wanted[dim] = index.shape[0]
    return list(source.shape) == wanted and not _too_many(index.shape[0], shape[dim])


def _index_add(
    in_place: bool, x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Any = 1
) -> Any:
    if index.ndim == 0 or type(alpha) not in (int, float):
        return "its index has no axis, or alpha is no real"
    if not abs(alpha) <= torch.finfo(x.dtype).max:
        return "alpha is not finite in its dtype"
    if source.dtype != x.dtype or not _fits_bins(x.shape, dim, index, source):
        return _BAD_INPUT
    if in_place and torch._C._is_alias_of(x, source):
        return "its source may overlap its result"
    return scatter.index_add(x, dim, index, source, alpha, in_place)


def _scatter_add(in_place: bool, x: Tensor, dim: int, index: Tensor, source: Tensor) -> Any:
    if not _has_axis(x, dim) or index.ndim != x.ndim or index.numel() == 0:
        return "its index has no items, or its arguments are wrong"
    vector = scatter.index_along(index, dim % x.ndim)
    if (
        vector is None
        or index.shape != source.shape
        or not _fits_bins(x.shape, dim, vector, source)
    ):
        return "its index is not one vector, broadcast over the other axes"
    return _index_add(in_place, x, dim, vector, source)


for _name, _adding in (("index_add", _index_add), ("scatter_add", _scatter_add)):
    _route(_name, dtypes=_INEXACT)(_by_index(partial(_adding, False)))
    _route(f"{_name}_", dtypes=_INEXACT)(_by_index(partial(_adding, True)))


@_route("bincount", dtypes=_INTEGER)
@_by_index
def _bincount(index: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Any:
    if weights is None or weights.dtype not in _REAL or weights.requires_grad:
        return "it has no real weights, or they need a gradient"
    if type(index) not in PLAIN or torch._C._are_functorch_transforms_active():
        return "it is being traced, and its size depends on its items"
    least, greatest = torch.stack(index.aminmax()).tolist()
    bins = max(greatest + 1, minlength)
    if index.ndim != 1 or weights.shape != index.shape or min(least, minlength) < 0:
        return _BAD_INPUT
    if _too_many(bins, index.shape[0]):
        return "it has 2^31 bins or items"
    dtype = torch.float32 if weights.dtype is torch.float32 else torch.float64
    return wf.sum(weights, dtype=dtype, index=index, bins=bins)


@_route("index_select_backward", dtypes=_INEXACT)
@_by_index
def _index_select_backward(gradient: Tensor, shape: Sequence[int], dim: int, index: Tensor) -> Any:
    if not _fits_bins(shape, dim, index, gradient):
        return "its index has no axis, or its arguments are wrong"
    return scatter.sums_of(gradient, dim, index, shape[dim])


@_route("embedding_dense_backward", dtypes=_REAL)
@_by_index
def _embedding_backward(
    gradient: Tensor, index: Tensor, rows: int, padding: int, takes_mean: bool
) -> Any:
    if index.dtype not in _INDEX or gradient.shape[:-1] != index.shape:
        return _BAD_INPUT
    if _too_many(rows, index.numel()):
        return "it has 2^31 bins or items"
    return scatter.embedding_gradient(gradient, index, rows, padding, takes_mean)
