"""Which dtype a result has, and which it is accumulated in."""

from typing import Final, Literal

from warpfold._core import DType, Operator

BOOL, UINT8, INT32, INT64 = DType.bool, DType.uint8, DType.int32, DType.int64
FLOAT32, FLOAT64, COMPLEX64 = DType.float32, DType.float64, DType.complex64

SIGNED = (DType.int8, DType.int16, INT32, INT64)
UNSIGNED = (UINT8, DType.uint16, DType.uint32, DType.uint64)
INTEGERS = SIGNED + UNSIGNED
LONG_INTEGERS = (INT32, INT64, DType.uint32, DType.uint64)
SHORT_REALS = (DType.float16, DType.bfloat16)
REALS = (FLOAT32, *SHORT_REALS, FLOAT64)
COMPLEX = (COMPLEX64, DType.complex128)
INEXACT = REALS + COMPLEX
ORDERED = (BOOL, *INTEGERS, *SHORT_REALS, FLOAT32, FLOAT64)
ALL = ORDERED + COMPLEX
BY_NAME = {dtype.name: dtype for dtype in ALL}
"""The names are NumPy's."""
BYTES = {dtype: int("".join(filter(str.isdigit, dtype.name)) or 8) // 8 for dtype in ALL}

ACCURATE: Final = "accurate"

Accumulate = DType | Literal["accurate"]
"""What the `accumulate` option can be, besides None."""

_BEYOND_FLOAT32 = (FLOAT64, *LONG_INTEGERS, DType.complex128)
_ACCUMULATORS = (*LONG_INTEGERS, FLOAT32, FLOAT64, *COMPLEX)

_WIDENING = (Operator.sum, Operator.prod)
_EXTREMES = (Operator.min, Operator.max)
_INDICES = (Operator.argmin, Operator.argmax)


def _family(dtype: DType) -> tuple[DType, ...]:
    for family in (INTEGERS, REALS, COMPLEX):
        if dtype in family:
            return family
    return (dtype,)


def _holds_integer(wide: DType, dtype: DType) -> bool:
    if dtype in UNSIGNED:
        rank = UNSIGNED.index(dtype)
        return wide in UNSIGNED[rank:] + SIGNED[rank + 1 :]
    return dtype is BOOL or (dtype in SIGNED and wide in SIGNED[SIGNED.index(dtype) :])


def inexact_holder(a: DType, b: DType) -> DType:
    """The narrowest real or complex type of 32-bit parts or more that holds both, if any does."""
    is_wide = a in _BEYOND_FLOAT32 or b in _BEYOND_FLOAT32
    if a in COMPLEX or b in COMPLEX:
        return DType.complex128 if is_wide else COMPLEX64
    return FLOAT64 if is_wide else FLOAT32


def default_result(operator: Operator, item: DType) -> DType:
    if operator in _INDICES:
        return INT64
    if item in INEXACT:
        return item
    if operator in _WIDENING:
        return DType.uint64 if item in UNSIGNED else INT64
    return FLOAT64 if operator is Operator.logsumexp else item


def _check(operator: Operator, item: DType, result: DType) -> None:
    if item in COMPLEX and result not in COMPLEX and operator not in _INDICES:
        raise TypeError(f"dtype is {result.name}, which would drop the imaginary part of x")
    if operator in _WIDENING or operator is Operator.expression:
        return
    if item in COMPLEX:
        raise TypeError(f"x has dtype {item.name}, and {operator.name} takes no complex numbers")
    if result in COMPLEX or (operator is Operator.logsumexp and result not in REALS):
        raise TypeError(f"dtype is {result.name}, which {operator.name} cannot give")
    if operator in _EXTREMES and result in INTEGERS and not _holds_integer(result, item):
        raise TypeError(f"dtype is {result.name}, which does not hold every {item.name}")


def _default_accumulator(operator: Operator, item: DType, result: DType) -> DType:
    if operator in _INDICES:
        return FLOAT32 if item in SHORT_REALS else item
    if result in INEXACT:
        return inexact_holder(item, result)
    if result is BOOL or operator not in _WIDENING:
        return result
    if item in REALS:
        return INT64
    # Integers wrap, so a wider one gives the same result.
    return result if result in _ACCUMULATORS else INT32


def _accurate_accumulator(operator: Operator, result: DType) -> DType:
    if result is FLOAT64 and operator in _WIDENING:
        return DType.dbldbl
    if result in (FLOAT64, DType.complex128):
        raise TypeError(
            f"accumulate is 'accurate', but {operator.name} has nothing wider than {result.name}"
        )
    return DType.complex128 if result is COMPLEX64 else FLOAT64


def accumulator(
    operator: Operator, item: DType, result: DType, accumulate: Accumulate | None
) -> DType:
    """An accumulator that this has returned is accepted as `accumulate`, and stays as it is."""
    _check(operator, item, result)
    default = _default_accumulator(operator, item, result)
    if accumulate is None or accumulate is default:
        return default
    is_exact = result in INTEGERS or result is BOOL or operator in _EXTREMES
    if isinstance(accumulate, str) or (accumulate is DType.dbldbl and result is FLOAT64):
        return default if is_exact else _accurate_accumulator(operator, result)
    choices = [dtype for dtype in _ACCUMULATORS if dtype in _family(result)]
    if result in INTEGERS:
        choices = [dtype for dtype in choices if _holds_integer(dtype, result)]
    if accumulate not in choices:
        allowed = "".join([f"{dtype.name}, " for dtype in choices])
        raise TypeError(
            f"accumulate is {accumulate.name}, but for a {result.name} result it is {allowed}"
            "'accurate' or None"
        )
    return default if is_exact and operator is not Operator.expression else accumulate
