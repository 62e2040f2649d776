"""Tells DTensor how every operator may be sharded. It is imported when the first one comes."""

from functools import partial
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
from torch.distributed.tensor._op_schema import RuntimeSchemaInfo
from torch.distributed.tensor.experimental import register_sharding

from warpfold._adapters.pytorch.schema import SCHEMAS
from warpfold._operation import OPERATIONS, Operation


def _placements(operation: Operation[Any], *inputs: Any) -> list[tuple[list[Any], list[Any]]]:
    """Along any axis across the lines. A line stays on one rank, and so keeps its bits."""
    schema, rank = SCHEMAS[operation.name], len(inputs[0].shape)
    arrays = {
        at: name for at, name in schema.tensors if at < len(inputs) and inputs[at] is not None
    }
    stand_ins = [
        torch.empty(it.shape, dtype=it.tensor_meta.dtype, device="meta") if at in arrays else it
        for at, it in enumerate(inputs)
    ]
    results = getattr(torch.ops.warpfold, operation.name)(*stand_ins)
    results = results if type(results) is tuple else (results,)
    given = schema.from_torch(inputs)
    first, span = getattr(given, "axis", -1) % rank, getattr(given, "span", 1)

    def choice(axis: int | None) -> tuple[list[Any], list[Any]]:
        placement = Replicate() if axis is None else Shard(axis)
        of_lines = {at for at, name in arrays.items() if name not in operation.shared}
        # An array with one item on the axis, where another has more, is broadcast along it.
        is_long = axis is not None and any(inputs[at].shape[axis] != 1 for at in of_lines)
        of_results = []
        for name, result in zip(operation.result_names, results, strict=True):
            if axis is None or (result.ndim == 1 and result.numel() == 0):
                of_results.append(Replicate())
            elif name in operation.summed or (is_long and span == 1 and result.shape[axis] == 1):
                of_results.append(Partial())
            else:  # a span of axes may have become one
                of_results.append(Shard(axis if axis < first else axis + result.ndim - rank))
        split = {at for at in of_lines if not (is_long and inputs[at].shape[axis] == 1)}
        of_arrays = {at: placement if at in split else Replicate() for at in arrays}
        return of_results, [of_arrays.get(at) for at in range(len(inputs))]

    return [choice(axis) for axis in (None, *range(first), *range(first + span, rank))]


for _operation in OPERATIONS:
    _operator = getattr(torch.ops.warpfold, _operation.name).default
    register_sharding(_operator)(partial(_placements, _operation))
    # DTensor remembers its choices, and by default takes no notice of a bool or a float.
    _known = DTensor._op_dispatcher.sharding_propagator.op_to_schema_info
    _known[_operator] = RuntimeSchemaInfo(static_argnum=1, needs_pytree=True)
