"""Reads and checks what a caller gives to the calls on logits."""

import numbers
from typing import Any

from warpfold import _dtypes
from warpfold._adapters import Adapter, Array, adapter_of
from warpfold._arguments import broadcast, companion, truth
from warpfold._ops._logits import Arguments, accumulator_of
from warpfold._ops._rows import real_dtype

_LEAST, _MOST = 2.0**-126, 2.0**127
"""Within these a float32 holds a number and its reciprocal."""


def _number(value: Any, argument: str, most: float = _MOST) -> float:
    if type(value) is not float:
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise TypeError(f"{argument} must be a number, not {type(value).__name__}")
        value = float(value)
    if value < 0 or not value <= most:
        limits = "finite and not negative" if most == _MOST else f"from 0 to {most:g}"
        raise ValueError(f"{argument} is {value}, and must be {limits}")
    if 0 < value < _LEAST and most == _MOST:  # a share may decay to any size, as in PyTorch
        raise ValueError(f"{argument} is {value}, which is outside the range of a float")
    return float(value)


def _read_shared(
    logits: Array, targets: Any, softcap: Any, ignore_index: Any, inplace_backward: Any
) -> tuple[Adapter, Arguments]:
    adapter = adapter_of(logits)
    logits = adapter.adopt(logits, "logits")
    if logits.ndim == 0:
        raise ValueError("logits has no axis to be the vocabulary")
    logits = adapter.cast(logits, real_dtype(adapter, logits, "logits"))

    if isinstance(targets, float):
        raise TypeError("targets is a float, and must have integers")
    targets = companion(adapter, targets, "targets", _dtypes.INT64, logits, "logits")
    dtype = adapter.dtype_of(targets, "targets")
    if dtype not in _dtypes.INTEGERS:
        raise TypeError(f"targets has dtype {dtype.name}, and must have integers")
    if dtype is not _dtypes.INT32:
        targets = adapter.cast(targets, _dtypes.INT64)
    pairs = zip(targets.shape, logits.shape, strict=False)
    if targets.ndim != logits.ndim - 1 or not all(adapter.holds(a == b) for a, b in pairs):
        raise ValueError(
            f"targets has shape {tuple(targets.shape)}, and must have {tuple(logits.shape[:-1])}: "
            "that of logits without the vocabulary"
        )

    if isinstance(ignore_index, bool) or not isinstance(ignore_index, numbers.Integral):
        raise TypeError(f"ignore_index must be an integer, not {type(ignore_index).__name__}")
    if not -(2**63) <= int(ignore_index) < 2**63:
        raise ValueError(f"ignore_index is {ignore_index}, and must fit in 64 bits")
    if softcap is not None and _number(softcap, "softcap") == 0:
        raise ValueError("softcap is 0, and must be positive or None")
    return adapter, Arguments(
        logits,
        targets,
        softcap=0.0 if softcap is None else float(softcap),
        ignore_index=int(ignore_index),
        inplace_backward=truth(inplace_backward, "inplace_backward"),
    )


def read_logprobs(
    logits: Array,
    targets: Any,
    temperature: Any,
    softcap: Any,
    ignore_index: Any,
    return_entropy: Any,
    inplace_backward: Any,
) -> tuple[Adapter, Arguments]:
    adapter, given = _read_shared(logits, targets, softcap, ignore_index, inplace_backward)
    each = None
    if isinstance(temperature, numbers.Real):
        temperature = _number(temperature, "temperature")
    else:
        dtype = accumulator_of(adapter, given.logits)
        each = companion(adapter, temperature, "temperature", dtype, given.logits, "logits")
        real_dtype(adapter, each, "temperature")
        each = broadcast(adapter, adapter.cast(each, dtype), "temperature", given.targets.shape)
        temperature = 1.0
    wants_entropy = truth(return_entropy, "return_entropy")
    return adapter, given._replace(
        temperatures=each, temperature=temperature, wants_entropy=wants_entropy
    )


def read_cross_entropy(
    logits: Array,
    targets: Any,
    ignore_index: Any,
    label_smoothing: Any,
    z_loss: Any,
    softcap: Any,
    reduction: Any,
    inplace_backward: Any,
) -> tuple[Adapter, Arguments]:
    adapter, given = _read_shared(logits, targets, softcap, ignore_index, inplace_backward)
    if not isinstance(reduction, str) or reduction not in ("none", "sum", "mean"):
        raise ValueError(f"reduction is {reduction!r}, and must be 'none', 'sum' or 'mean'")
    return adapter, given._replace(
        label_smoothing=_number(label_smoothing, "label_smoothing", 1),
        z_loss=_number(z_loss, "z_loss"),
        reduction=reduction,
    )
