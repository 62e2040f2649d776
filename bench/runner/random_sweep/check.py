"""Checks some whole lines of a result, against plain formulas in double precision."""

import math
from collections.abc import Callable
from functools import partial
from random import Random
from typing import Any

import torch

from runner.errors import TrialError
from runner.random_sweep.calls import REDUCTIONS, ROWS
from runner.random_sweep.work import EPS, Work

_ITEMS = {"gpu": 1 << 19, "cpu": 1 << 15}
_MOST_LINES = 64
_TOLERANCES = {torch.bfloat16: 2**-7, torch.float16: 2**-10, torch.float32: 1e-4}
_TOLERANCES |= {torch.complex64: 1e-4, torch.float64: 1e-12, torch.complex128: 1e-12}

# An item's value, and its index or its gate.
_Pair = tuple[Any, Any]


def _first_best(beats: Callable[[Any, Any], Any], a: _Pair, b: _Pair) -> _Pair:
    takes_b = beats(b[0], a[0]) | ((b[0] == a[0]) & (b[1] < a[1]))
    return torch.where(takes_b, b[0], a[0]), torch.where(takes_b, b[1], a[1])


# By an operation's name without "cum": how it joins pairs, and what an empty segment gives.
_JOINS: dict[str, tuple[Callable[[_Pair, _Pair], _Pair], float]] = {
    "sum": (lambda a, b: (a[0] + b[0], None), 0),
    "prod": (lambda a, b: (a[0] * b[0], None), 1),
    "max": (lambda a, b: (torch.maximum(a[0], b[0]), None), -math.inf),
    "min": (lambda a, b: (torch.minimum(a[0], b[0]), None), math.inf),
    "logsumexp": (lambda a, b: (torch.logaddexp(a[0], b[0]), None), -math.inf),
    "argmax": (lambda a, b: _first_best(torch.gt, a, b), -1),
    "argmin": (lambda a, b: _first_best(torch.lt, a, b), -1),
    "linear_recurrence": (lambda a, b: (b[1] * a[0] + b[0], a[1] * b[1]), 0),
}


def _fold_of(operation: str) -> str:
    return "max" if operation in ("scan", "reduce") else operation.replace("cum", "")


def _scan(work: Work, x: Any, gates: Any, fold: str = "", goes_back: bool = False) -> Any:
    """By doubling, since PyTorch scans a long line slowly, and has no segments."""
    fold, length = fold or _fold_of(work.call.operation), x.shape[1]
    indices = torch.arange(length, device=x.device).expand_as(x) if "arg" in fold else None
    pair = [x, gates if indices is None else indices]
    is_reverse = (work.call.option == "reverse") != goes_back
    pair = [part if part is None else part.flip(1) if is_reverse else part.clone() for part in pair]
    numbers = work.segment_numbers() if work.call.marks else None
    numbers = numbers.flip(0) if is_reverse and numbers is not None else numbers
    longest = length if numbers is None else int(work.offsets.diff().max())
    for step in (1 << level for level in range((longest - 1).bit_length())):
        earlier, later = (
            (pair[0][:, span], pair[1] if pair[1] is None else pair[1][:, span])
            for span in (slice(-step), slice(step, None))
        )
        same = None if numbers is None else numbers[step:] == numbers[:-step]
        for part, joined in zip(later, _JOINS[fold][0](earlier, later), strict=True):
            if part is not None:
                part.copy_(joined if same is None else torch.where(same, joined, part))
    result = pair["arg" in fold].flip(1) if is_reverse else pair["arg" in fold]
    return result - x if work.call.option == "exclusive" else result


def _reduce(work: Work, x: Any, fold: str = "") -> Any:
    fold = fold or _fold_of(work.call.operation)
    if work.call.marks:
        totals = _scan(work, x, None, fold)[:, (work.offsets[1:] - 1).clamp(min=0)]
        return torch.where(work.offsets.diff() == 0, _JOINS[fold][1], totals)
    if fold == "var":
        return (x - x.mean(1, keepdim=True)).square().mean(1, keepdim=True)
    if fold == "prod":  # PyTorch would first compile its own
        signs = 1 - 2 * ((x < 0).sum(1, keepdim=True) % 2)
        return signs * x.abs().log().sum(1, keepdim=True).exp()
    return getattr(torch, {"max": "amax", "min": "amin"}.get(fold, fold))(x, 1, keepdim=True)


def _row(work: Work, x: Any) -> Any:
    operation = work.call.operation
    if not work.weights:
        logs = x - x.logsumexp(1, keepdim=True)
        return logs.exp() if operation == "softmax" else logs
    if operation == "layer_norm":
        x = x - x.mean(1, keepdim=True)
    weights = [each.detach() for each in work.weights]
    scaled = x / (x.square().mean(1, keepdim=True) + EPS).sqrt() * weights[0]
    return scaled + weights[1] if operation == "layer_norm" else scaled


def _gradient_of_scan(work: Work, x: Any, gates: Any, incoming: Any) -> Any:
    """The sweep's items are moderate, and none is 0."""
    fold = _fold_of(work.call.operation)
    if fold in ("max", "min"):
        return torch.zeros_like(x).scatter_add_(1, _scan(work, x, None, f"arg{fold}"), incoming)
    if fold in ("sum", "linear_recurrence"):
        step = 1 if work.call.option == "reverse" else -1
        return _scan(work, incoming, gates if gates is None else gates.roll(step, 1), fold, True)
    y = _scan(work, x, None)
    if fold == "prod":
        return _scan(work, incoming * y, None, "sum", True) / x
    return _scan(work, incoming * (-y).exp(), None, "sum", True) * x.exp()


def _gradient_of_reduction(work: Work, x: Any, incoming: Any) -> Any:
    def spread(each: Any) -> Any:
        return each[:, work.segment_numbers()] if work.call.marks else each.expand_as(x)

    fold, length = work.call.operation, work.call.length
    if fold in ("sum", "mean"):
        return spread(incoming) / length ** (fold == "mean")
    if fold == "var":
        return 2 * incoming * (x - x.mean(1, keepdim=True)) / length
    if fold in ("max", "min"):
        places = spread(_reduce(work, x, f"arg{fold}"))
        return spread(incoming) * (places == torch.arange(length, device=x.device))
    y = spread(_reduce(work, x))
    return spread(incoming) * (y / x if fold == "prod" else (x - y).exp())


def _line_picker(work: Work) -> Callable[[Any], Any]:
    """Takes the first line, the last and some others from an array of the input's rank."""
    call = work.call
    kept = [axis for axis in range(len(call.shape)) if axis not in call.axes]
    count = min(max(_ITEMS[call.device] // call.length, 1), _MOST_LINES) if kept else 1
    random, picks = Random(call.name), []
    for extent in (call.shape[axis] for axis in kept):
        places = [extent - 1, 0, *(random.randrange(extent) for _ in range(count))]
        picks.append(torch.tensor(places[:count], device=work.x.device))

    def pick(array: Any) -> Any:
        if array.dtype == torch.uint64:  # which PyTorch cannot index
            array = array.view(torch.int64)
        lines = array.detach().permute(*kept, *call.axes)[tuple(picks)].reshape(count, -1)
        return lines.to(torch.complex128 if array.is_complex() else torch.float64)

    return pick


def _allowed_error(work: Work, dtype: Any, exact: Any) -> float:
    fold, length = _fold_of(work.call.operation), work.call.length
    if dtype not in _TOLERANCES or fold in ("max", "min"):
        return 0
    size = float(exact.abs().max())
    if fold in ("sum", "mean"):  # which may cancel
        size = max(size, math.sqrt(work.call.mean_length or length) / length ** (fold == "mean"))
    limits = torch.finfo(dtype)
    return float(size * _TOLERANCES[dtype] + limits.smallest_normal * limits.eps)


def _with_axes(work: Work, result: Any) -> Any:
    for axis in work.call.axes if work.call.operation in REDUCTIONS and not work.call.marks else ():
        result = result.unsqueeze(axis)
    return result


def _compare(
    found: Any, exact: Any, dtype: Any, allowed: Callable[[Any], float], what: str
) -> None:
    if dtype.is_complex:
        found, exact = torch.view_as_real(found), torch.view_as_real(exact)
    elif dtype != torch.bool:
        # Infinity, or an empty segment's extreme, stands for the end of the type's range.
        limits = (torch.finfo if dtype.is_floating_point else torch.iinfo)(dtype)
        found, exact = (each.double().clamp(limits.min, limits.max) for each in (found, exact))
    end = torch.finfo(dtype).max if dtype in _TOLERANCES else math.inf
    error = float((found - exact).abs().max())
    if not error <= allowed(torch.where(exact.abs() < end, exact, 0)):
        raise TrialError(f"the {what} is wrong, by up to {error:.3g}")


def _allowed_in_gradient(work: Work, exact: Any) -> float:
    """Rows and variances may cancel, and a softmax goes back from its rounded result."""
    operation, limits = work.call.operation, torch.finfo(work.x.dtype)
    least = 1 if operation in ROWS and operation != "softmax" else 1 / work.call.length
    size = max(float(exact.abs().max()), least if operation in (*ROWS, "var") else 0)
    allowed = size * _TOLERANCES[work.x.dtype] + limits.smallest_normal * limits.eps
    return float(allowed * (8 if operation in ROWS else 1))


def check(work: Work, result: Any) -> None:
    """Of the gradients, it checks that of `x`."""
    call, pick = work.call, _line_picker(work)
    result, gradients = result if call.backward else (result, ())
    if tuple(result.shape) != work.result_shape():
        raise TrialError(f"the result has shape {tuple(result.shape)}")
    x, gates = pick(work.x), None if work.gates is None else pick(work.gates.expand(call.shape))
    if call.operation in REDUCTIONS:
        exact = _reduce(work, x)
    else:
        exact = _row(work, x) if call.operation in ROWS else _scan(work, x, gates)
    allowed = partial(_allowed_error, work, result.dtype)
    _compare(pick(_with_axes(work, result)), exact, result.dtype, allowed, "result")
    if not gradients:
        return

    incoming = pick(_with_axes(work, work.incoming))
    if call.operation in REDUCTIONS:
        exact = _gradient_of_reduction(work, x, incoming)
    elif call.operation in ROWS:
        with torch.enable_grad():
            (exact,) = torch.autograd.grad(_row(work, x.requires_grad_()), x, incoming)
    else:
        exact = _gradient_of_scan(work, x, gates, incoming)
    allowed = partial(_allowed_in_gradient, work)
    _compare(pick(gradients[0]), exact, gradients[0].dtype, allowed, "gradient")
