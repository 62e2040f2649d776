"""Checks some whole lines of a result, against plain formulas in double precision."""

import math
from collections.abc import Callable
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


def _scan(work: Work, x: Any, gates: Any) -> Any:
    """By doubling, since PyTorch scans a long line slowly, and has no segments."""
    fold, length = _fold_of(work.call.operation), x.shape[1]
    indices = torch.arange(length, device=x.device).expand_as(x) if "arg" in fold else None
    pair = [x, gates if indices is None else indices]
    is_reverse = work.call.option == "reverse"
    pair = [part if part is None else part.flip(1) if is_reverse else part.clone() for part in pair]
    numbers = work.segment_numbers() if work.call.marks else None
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
    result = pair["arg" in fold]
    if work.call.option == "exclusive":
        return result - x
    return result.flip(1) if is_reverse else result


def _reduce(work: Work, x: Any) -> Any:
    fold = _fold_of(work.call.operation)
    if work.call.marks:
        totals = _scan(work, x, None)[:, (work.offsets[1:] - 1).clamp(min=0)]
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
    scaled = x / (x.square().mean(1, keepdim=True) + EPS).sqrt() * work.weights[0]
    return scaled + work.weights[1] if operation == "layer_norm" else scaled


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
        lines = array.permute(*kept, *call.axes)[tuple(picks)].reshape(count, -1)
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


def check(work: Work, result: Any) -> None:
    call, pick = work.call, _line_picker(work)
    if tuple(result.shape) != work.result_shape():
        raise TrialError(f"the result has shape {tuple(result.shape)}")
    x = pick(work.x)
    if call.operation in REDUCTIONS:
        exact = _reduce(work, x)
        for axis in () if call.marks else call.axes:
            result = result.unsqueeze(axis)
    elif call.operation in ROWS:
        exact = _row(work, x)
    else:
        exact = _scan(work, x, None if work.gates is None else pick(work.gates.expand(call.shape)))

    found = pick(result)
    if result.is_complex():
        found, exact = torch.view_as_real(found), torch.view_as_real(exact)
    elif result.dtype != torch.bool:
        # Infinity, or an empty segment's extreme, stands for the end of the type's range.
        limits = (torch.finfo if result.is_floating_point() else torch.iinfo)(result.dtype)
        found, exact = (each.double().clamp(limits.min, limits.max) for each in (found, exact))
    end = torch.finfo(result.dtype).max if result.dtype in _TOLERANCES else math.inf
    usual = torch.where(exact.abs() < end, exact, 0)
    error = float((found - exact).abs().max())
    if not error <= _allowed_error(work, result.dtype, usual):
        raise TrialError(f"the result is wrong, by up to {error:.3g}")
