"""Short cuts: the extension repeats a call by itself, for arguments like those it has often seen.

To learn one, the call is made once more with nothing run. It must come down to one operation,
between views of the caller's tensors and of that operation's results.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import itemgetter
from typing import Any

import torch
from torch import Tensor, is_grad_enabled
from torch._C import (
    _are_functorch_transforms_active,
    _increment_version,
    _is_any_autocast_enabled,
    _is_tracing,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad
from torch.utils._python_dispatch import TorchDispatchMode

from warpfold import _core
from warpfold._adapters.pytorch.internals import never_compiled
from warpfold._adapters.pytorch.recorder import NoShortCutError, Recorder, is_reshaped
from warpfold._adapters.pytorch.schema import SCHEMAS
from warpfold._adapters.pytorch.tensors import ADAPTER, ALLOCATOR, PLAIN
from warpfold._operation import OPERATIONS, Operation, Results

_MAX_ITEMS = 1 << 24
"""Learning allocates the results. Larger calls hide the host's time anyway."""

Finisher = Callable[..., Callable[..., Any]]
FINISHERS: dict[str, Finisher] = {}
"""By the operation's name, what gives a short cut's results their place in autograd's graph."""


class _Unrecorded:
    """An operation as a function of its fields, whose calls autograd does not record."""

    def __init__(self, operation: Operation[Any]) -> None:
        self.operation = operation

    def __call__(self, *fields: Any) -> Any:
        return self.operation.run(ADAPTER, self.operation.arguments(*fields), None)


_unrecorded = cache(_Unrecorded)


def run_quickly(operation: Operation[Any], given: Any) -> Any:
    """What `operation.run` returns."""
    return _core.call_quickly(_unrecorded(operation), given, {}, 0)


@never_compiled
def _learn(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    tensors = [x for x in (*arguments, *options.values()) if type(x) in PLAIN]
    if any(x.numel() > _MAX_ITEMS for x in tensors):
        return None
    try:
        if isinstance(function, _Unrecorded):
            return _of_operation(function.operation, arguments, tensors)
        return _of_function(partial(function, *arguments, **options), tensors)
    except (NoShortCutError, ValueError, torch.OutOfMemoryError):
        # The extension may refuse an `out` that the long way fills by a copy.
        return None


def _of_operation(operation: Operation[Any], given: Any, tensors: list[Tensor]) -> _core.ShortCut:
    recorder = Recorder(tensors)
    results = recorder.record(operation, given, None)
    places = [None if it is None else recorder.allocate_as(it, it) for it in results]
    return recorder.short_cut(_picker(places, len(results) > 1))


class _DryRun(TorchDispatchMode):
    """Notes the one operation that a function calls, and where its result is stored."""

    operation: Operation[Any] | None = None
    given: Any = None
    results: Results = ()
    target: Tensor | None = None

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or PyTorch would take seconds to import it

    def __torch_dispatch__(
        self, operator: Any, types: Any, inputs: Sequence[Any] = (), options: Any = None
    ) -> Any:
        if operator.namespace == "warpfold" and self.operation is None:
            name = operator._opname
            (self.operation,) = [each for each in OPERATIONS if each.name == name]
            self.given = SCHEMAS[name].from_torch(inputs)
            self.results = tuple(self.operation.allocate(ADAPTER, self.given))
            returned = [inputs[0].new_empty(0) if it is None else it for it in self.results]
            return tuple(returned) if len(returned) > 1 else returned[0]
        is_store = operator is torch.ops.aten.copy_.default and self.results and self.target is None
        if is_store and is_reshaped(inputs[1], self.results[0]):
            self.target = inputs[0]
            return self.target
        if operator.is_view and operator is not torch.ops.aten.detach.default:
            result = operator(*inputs, **(options or {}))
            if torch._C._is_alias_of(result, inputs[0]):  # `reshape` and `to` may copy
                return result
        if operator is torch.ops.aten.promote_types.default:
            return operator(*inputs)
        raise NoShortCutError


def _of_function(call: Callable[[], Any], tensors: list[Tensor]) -> _core.ShortCut:
    wants_gradient = is_grad_enabled() and any(x.requires_grad for x in tensors)
    with torch.no_grad(), _DryRun() as seen:
        returned = call()
    operation, given, unwritten = seen.operation, seen.given, seen.results
    if operation is None:
        raise NoShortCutError
    recorder = Recorder(tensors)
    if seen.target is not None:
        if type(returned) is tuple or wants_gradient:
            raise NoShortCutError
        written = recorder.record_into(operation, given, seen.target, unwritten[0].shape, returned)
        return recorder.short_cut(partial(_written, written), written)

    with torch.no_grad():
        kept = operation.run_and_keep(recorder, given) if wants_gradient else None
    results = recorder.record(operation, given, None) if kept is None else kept[:1]
    outputs = returned if type(returned) is tuple else (returned,)
    asked = [it for it in zip(unwritten, results, strict=True) if it[0] is not None]
    places: list[int | None] = []
    for output in outputs:
        found = [
            result
            for stand_in, result in asked
            if is_reshaped(output, stand_in) and result.stride() == stand_in.stride()
        ]
        if output is not None and not found:
            raise NoShortCutError
        places.append(None if output is None else recorder.allocate_as(found[0], output))
    pick = _picker(places, type(returned) is tuple)
    if not wants_gradient:
        return recorder.short_cut(pick)
    if len(outputs) != len(asked) or not all(map(is_reshaped, outputs, [it[0] for it in asked])):
        raise NoShortCutError
    summaries_at = None if kept is None else recorder.allocate_as(kept[1], kept[1])
    finish = FINISHERS[operation.name](given, tensors, unwritten, outputs, pick, summaries_at)
    return recorder.short_cut(finish)


def _picker(places: list[int | None], is_tuple: bool) -> Callable[..., Any] | None:
    """What takes the results from among the tensors that were allocated. None takes the first."""
    if not is_tuple:
        return None if places == [0] else lambda made, *_: made[places[0]]
    pick = itemgetter(*[-1 if at is None else at for at in places], -1)
    return lambda made, *_: pick((*made, None))[:-1]


def _written(index: int, _made: Any, *tensors: Tensor) -> Tensor:
    out = tensors[index]
    _increment_version((out,))
    return out


_core.start_short_cuts(
    tensor_classes=PLAIN,
    constant_classes=(torch.dtype, _core.DType),
    current_gpu=getattr(torch._C, "_cuda_getDevice", int),  # a build for the CPU has neither
    current_stream=getattr(torch._C, "_cuda_getCurrentRawStream", int),
    in_inference_mode=torch.is_inference_mode_enabled,
    allocator=ALLOCATOR,
    observers=(_len_torch_dispatch_stack, _are_functorch_transforms_active, _is_tracing),
    forward_mode=forward_ad,
    records_gradients=is_grad_enabled,
    has_autocast=_is_any_autocast_enabled,
    autocast_state=lambda: torch.is_autocast_enabled("cpu") + 2 * torch.is_autocast_enabled("cuda"),
    learn=_learn,
)
