"""The norms and softmaxes as operators, over the last axis."""

from functools import partial
from typing import Any

from torch import Tensor

from warpfold import _core, _direct
from warpfold._kinds.torch_kind import KIND
from warpfold._torch.library import ops, register

_BACKWARD = (
    "(str function, Tensor gradient, Tensor x, Tensor? weight, Tensor? bias, Tensor? of_sum, "
    "float eps, bool of_weight, bool of_bias) -> (Tensor, Tensor, Tensor)"
)


def _require_alike(x: Tensor | None, other: Tensor | None, argument: str) -> None:
    if x is not None and other is not None and other.dtype != x.dtype:
        raise TypeError(f"{argument} has dtype {other.dtype}, and must have {x.dtype}")


def _like(x: Tensor, *others: object) -> Tensor:
    return x.new_empty(x.shape)


def _fake_backward(
    function: str, gradient: Tensor, x: Tensor, weight: Any, bias: Any, *others: Any
) -> tuple[Tensor, ...]:
    """A gradient that is not wanted has no items."""
    pairs = zip((weight, bias), others[2:], strict=True)
    return _like(x), *[_like(each) if is_wanted else x.new_empty(0) for each, is_wanted in pairs]


def _backward(
    function: str,
    gradient: Tensor,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    of_sum: Tensor | None,
    eps: float,
    of_weight: bool,
    of_bias: bool,
) -> tuple[Tensor, ...]:
    """The x of a softmax is its result."""
    _require_alike(x, gradient, "gradient")
    if function.endswith("softmax") and any(each is not None for each in (weight, bias, of_sum)):
        raise ValueError(f"{function} takes no weight, bias or of_sum")
    results = _fake_backward(function, gradient, x, weight, bias, of_sum, eps, of_weight, of_bias)
    arrays = {
        "x": x,
        "gradient": gradient,
        "residual": of_sum,
        "weight": weight,
        "out": results[0],
        "weight_gradient": results[1] if of_weight else None,
        "bias_gradient": results[2] if of_bias else None,
    }
    weights = next(each for each in (weight, bias, x) if each is not None)
    dtypes = KIND.dtype_of(x, "x"), KIND.dtype_of(weights, "weight")
    exported = {name: KIND.export(each) for name, each in arrays.items() if each is not None}
    _core.rows(function, *dtypes, eps, KIND.queue(x), exported)
    return results


def _norm_gradients(
    function: str, ctx: Any, gradient: Tensor, of_sum: Tensor | None = None
) -> list[Tensor | None]:
    """Of x, the weight and the bias."""
    x, weight, bias = ctx.saved_tensors
    of_x, *others = ops.rows_backward(
        function, gradient, x, weight, bias, of_sum, ctx.eps, *ctx.wanted
    )
    return [
        of_x,
        *[each if wanted else None for each, wanted in zip(others, ctx.wanted, strict=True)],
    ]


def _save_norm(ctx: Any, x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float) -> None:
    ctx.eps = eps
    ctx.wanted = [each is not None and each.requires_grad for each in (weight, bias)]
    ctx.save_for_backward(x, weight, bias)


def _layer_norm(x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float) -> Any:
    _require_alike(weight, bias, "bias")
    return _direct.rows(KIND, "layer_norm", x, weight, bias, None, eps)[0]


def _add_rms_norm(x: Tensor, residual: Tensor, weight: Tensor | None, eps: float) -> Any:
    _require_alike(x, residual, "residual")
    return _direct.rows(KIND, "rms_norm", x, weight, None, residual, eps)


def _add_rms_norm_backward(ctx: Any, gradient: Tensor, of_sum: Tensor) -> tuple[Tensor | None, ...]:
    of_x, of_weight, _ = _norm_gradients("rms_norm", ctx, gradient, of_sum)
    return of_x, of_x, of_weight, None


def _softmax(function: str, x: Tensor) -> Any:
    return _direct.rows(KIND, function, x)[0]


def _softmax_backward(function: str, ctx: Any, gradient: Tensor) -> Any:
    (result,) = ctx.saved_tensors
    return ops.rows_backward(function, gradient, result, None, None, None, 0.0, False, False)[0]


register("rows_backward", _BACKWARD, _backward, _fake_backward)
register(
    "rms_norm",
    "(Tensor x, Tensor? weight, float eps) -> Tensor",
    lambda x, weight, eps: _direct.rows(KIND, "rms_norm", x, weight, None, None, eps)[0],
    _like,
    lambda ctx, inputs, output: _save_norm(ctx, inputs[0], inputs[1], None, inputs[2]),
    lambda ctx, gradient: (*_norm_gradients("rms_norm", ctx, gradient)[:2], None),
)
register(
    "add_rms_norm",
    "(Tensor x, Tensor residual, Tensor? weight, float eps) -> (Tensor result, Tensor sum)",
    _add_rms_norm,
    lambda x, *others: (_like(x), _like(x)),
    lambda ctx, inputs, output: _save_norm(ctx, output[1], inputs[2], None, inputs[3]),
    _add_rms_norm_backward,
)
register(
    "layer_norm",
    "(Tensor x, Tensor? weight, Tensor? bias, float eps) -> Tensor",
    _layer_norm,
    _like,
    lambda ctx, inputs, output: _save_norm(ctx, *inputs),
    lambda ctx, gradient: (*_norm_gradients("layer_norm", ctx, gradient), None),
)
for _name in ("softmax", "log_softmax"):
    register(
        _name,
        "(Tensor x) -> Tensor",
        partial(_softmax, _name),
        _like,
        lambda ctx, inputs, output: ctx.save_for_backward(output),
        partial(_softmax_backward, _name),
    )
