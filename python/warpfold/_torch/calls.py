"""The functions of `_direct`, through the registered operators."""

from typing import Any

from torch import Tensor

from warpfold._direct import Arithmetic, Segments
from warpfold._kinds import Kind
from warpfold._kinds.torch_kind import DTYPES
from warpfold._torch import folds
from warpfold._torch.library import ops


def fold(
    kind: Kind,
    form: str,
    arithmetic: Arithmetic,
    x: Tensor,
    axis: int,
    reverse: bool,
    segments: Segments | None,
    expression: str,
    initial: Tensor | None,
    out: Tensor | None,
) -> Tensor:
    operation, _, accumulator, result = arithmetic
    types = DTYPES[result], accumulator
    cut_by, cuts = segments or ("", None)
    offsets, flags, keys = [
        cuts if cut_by == name else None for name in ("offsets", "flags", "keys")
    ]
    if operation == "expression":
        folded = ops.fold_by_expression(
            x, expression, form, axis, reverse, *types, offsets, initial
        )
    elif form == "reduce":
        folded = getattr(ops, operation)(x, axis, *types, offsets)
    else:
        scan = getattr(ops, folds.SCAN_OF[operation])
        folded = scan(x, axis, form == "exclusive", reverse, *types, offsets, flags, keys)
    return folded if out is None else kind.store(folded, out)


def recurrence(
    kind: Kind,
    a: Tensor,
    b: Tensor,
    axis: int,
    initial: Tensor | None,
    reverse: bool,
    offsets: Tensor | None,
    wants_final: bool,
) -> Any:
    return ops.linear_recurrence(a, b, axis, initial, reverse, offsets)


def rows(
    kind: Kind,
    function: str,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    residual: Tensor | None,
    eps: float,
    out: Tensor | None,
) -> tuple[Tensor, Tensor | None]:
    total = None
    if residual is not None:
        result, total = ops.add_rms_norm(x, residual, weight, eps)
    elif function == "rms_norm":
        result = ops.rms_norm(x, weight, eps)
    elif function == "layer_norm":
        result = ops.layer_norm(x, weight, bias, eps)
    else:
        result = getattr(ops, function)(x)
    return result if out is None else kind.store(result, out), total
