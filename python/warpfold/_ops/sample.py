"""Draws a token from each row of a language model's logits."""

import math
import numbers
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from warpfold import _dtypes
from warpfold._adapters import Adapter, Array, adapter_of
from warpfold._arguments import MAX_RANK, broadcast, companion, truth
from warpfold._core import DType
from warpfold._operation import Operation, Outline, apply, fields_of
from warpfold._ops._rows import real_dtype
from warpfold._ops.token_logprobs import token_logprobs
from warpfold._short_cuts import with_short_cuts

_EVERY_TOKEN = 1 << 24
"""A `top_k` beyond the widest row."""

_RANGES: dict[str, tuple[Callable[[float], bool], str]] = {
    "uniform": (lambda it: 0 <= it < 1, "at least 0 and below 1"),
    "temperature": (lambda it: 0 <= it < math.inf, "finite and not negative"),
    "top_k": (lambda it: it >= 1, "at least 1"),
    "top_p": (lambda it: 0 < it <= 1, "above 0 and at most 1"),
    "min_p": (lambda it: 0 <= it <= 1, "from 0 to 1"),
}


class Arguments(NamedTuple):
    """Each number holds for all rows, unless the array with its name in the plural is given."""

    x: Array
    uniform: Array
    temperatures: Array | None = None
    top_ks: Array | None = None
    top_ps: Array | None = None
    min_ps: Array | None = None
    temperature: float = 1.0
    top_k: int = _EVERY_TOKEN
    top_p: float = 1.0
    min_p: float = 0.0
    dtype: DType | None = None
    """Of the tokens: int32, or by default int64."""


class Sample(Operation[Arguments]):
    arguments = Arguments

    def outlines(self, adapter: Adapter, given: Arguments) -> tuple[Outline]:
        return (Outline(given.x.shape[:-1], _dtypes.INT64 if given.dtype is None else given.dtype),)

    def run(self, adapter: Adapter, given: Arguments, out: Array) -> Array:
        (tokens,) = self.allocate(adapter, given)
        operands = fields_of(given) | {"top_k": float(given.top_k), "dtype": None}
        apply(adapter, self.name, out=tokens, **operands)
        return adapter.finish(tokens)

    def common_values(self, adapter: Adapter, x: Array) -> dict[str, list[Any]]:
        return {"uniform": [adapter.empty(x.shape[:-1], _dtypes.FLOAT32, x)]}

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ()


SAMPLE = Sample("sample")


def _for_each_row(adapter: Adapter, value: Any, argument: str, logits: Array) -> Array:
    is_count = argument == "top_k"
    usual = _dtypes.INT64 if is_count else _dtypes.FLOAT64
    array = companion(adapter, value, argument, usual, logits, "logits")
    dtype = adapter.dtype_of(array, argument)
    if dtype not in (_dtypes.INTEGERS if is_count else _dtypes.REALS + _dtypes.INTEGERS):
        wanted = "integers" if is_count else "real numbers"
        raise TypeError(f"{argument} has dtype {dtype.name}, and must have {wanted}")
    if dtype not in (usual, DType.int32 if is_count else _dtypes.FLOAT32):
        array = adapter.cast(array, usual if is_count else _dtypes.FLOAT32)
    return broadcast(adapter, array, argument, logits.shape[:-1])


def _check_numbers(**given: Any) -> None:
    """The extension would see them only when a traced program runs."""
    for argument, value in given.items():
        is_within, limits = _RANGES[argument]
        if isinstance(value, (int, float)) and not is_within(value):
            raise ValueError(f"{argument} is {value}, and must be {limits}")


def _read_settings(adapter: Adapter, logits: Array, **settings: Any) -> dict[str, Any]:
    """By the names of the operation's arguments."""
    read: dict[str, Any] = {}
    for argument, value in settings.items():
        if value is None:
            continue
        if not isinstance(value, numbers.Real):
            read[f"{argument}s"] = _for_each_row(adapter, value, argument, logits)
        elif argument != "top_k":
            read[argument] = float(value)
        elif isinstance(value, numbers.Integral) and not isinstance(value, bool):
            read[argument] = min(int(value), _EVERY_TOKEN)
        else:
            raise TypeError(f"top_k must be an integer, not {type(value).__name__}")
    return read


def _draw(adapter: Adapter, given: Arguments) -> Array:
    x = given.x
    if x.ndim <= MAX_RANK:
        return SAMPLE.call(adapter, given)
    rows = math.prod(x.shape[:-1])
    fields: tuple[Any, ...] = given
    flat = [
        adapter.reshape(it, (rows, *it.shape[x.ndim - 1 :])) if hasattr(it, "shape") else it
        for it in fields
    ]
    return SAMPLE.call(adapter, Arguments(*flat)).reshape(x.shape[:-1])


@with_short_cuts
def sample(
    logits: Array,
    uniform: Array | float,
    temperature: Array | float = 1.0,
    top_k: Array | int | None = None,
    top_p: Array | float | None = None,
    min_p: Array | float | None = None,
    return_logprobs: bool = False,
) -> Any:
    """Draws a token from each row of `logits`, with no sort and no wait for the GPU.

    A row's token depends only on that row's arguments, and is the same on every machine. Each
    argument from `uniform` to `min_p` is one number, or an array with one for each row. The filters
    apply in the order of the arguments, and of equal logits they keep those with the lower index.

    Args:
        logits: The vocabulary is the last axis, and -inf masks a token. float64 is rounded to
            float32.
        uniform: Random numbers in [0, 1). The token is the first kept one whose running sum of
            probabilities exceeds this share of their total.
        temperature: Divides the logits. 0 picks the first maximum.
        top_k: Keep this many of the most likely tokens.
        top_p: Of those, keep the fewest that have this share of their probability.
        min_p: Keep the tokens with at least this share of the most likely one's probability.
        return_logprobs: Also give `token_logprobs(logits, tokens, temperature)`, which the filters
            do not change.

    Returns:
        The tokens as int64, or a pair of those and their log-probabilities.

    >>> logits = np.log([[0.1, 0.6, 0.3], [0.1, 0.6, 0.3]])
    >>> wf.sample(logits, [0.05, 0.95])
    array([0, 2])
    >>> wf.sample(logits, [0.05, 0.95], top_k=[2, 1])
    array([1, 1])
    """
    adapter = adapter_of(logits)
    logits = x = adapter.adopt(logits, "logits")
    if x.ndim == 0:
        raise ValueError("logits has no axis to be the vocabulary")
    if real_dtype(adapter, x, "logits") not in _dtypes.SHORT_REALS:
        x = adapter.cast(x, _dtypes.FLOAT32)
    filters = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "min_p": min_p}
    settings = _read_settings(adapter, x, **filters)
    _check_numbers(uniform=uniform, **filters)
    wants_logprobs = truth(return_logprobs, "return_logprobs")
    drawn = _draw(adapter, Arguments(x, _for_each_row(adapter, uniform, "uniform", x), **settings))
    tokens = adapter.scalar(drawn)
    return (tokens, token_logprobs(logits, drawn, temperature)) if wants_logprobs else tokens
