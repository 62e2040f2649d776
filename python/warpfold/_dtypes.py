"""Which dtype a result has, and which it is accumulated in. A dtype is its name in NumPy."""

SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
INTEGERS = SIGNED + UNSIGNED
SHORT_REALS = ("float16", "bfloat16")
REALS = (*SHORT_REALS, "float32", "float64")
COMPLEX = ("complex64", "complex128")
ALL = ("bool", *INTEGERS, *REALS, *COMPLEX)

ACCURATE = "accurate"

_BEYOND_FLOAT32 = ("int32", "int64", "uint32", "uint64", "float64", "complex128")
_ACCUMULATORS = ("int32", "int64", "uint32", "uint64", "float32", "float64", *COMPLEX)


def _family(dtype: str) -> tuple[str, ...]:
    for family in (INTEGERS, REALS, COMPLEX):
        if dtype in family:
            return family
    return (dtype,)


def _holds_integer(wide: str, dtype: str) -> bool:
    if dtype in UNSIGNED:
        rank = UNSIGNED.index(dtype)
        return wide in UNSIGNED[rank:] + SIGNED[rank + 1 :]
    return dtype == "bool" or (dtype in SIGNED and wide in SIGNED[SIGNED.index(dtype) :])


def inexact_holder(a: str, b: str) -> str:
    """The narrowest real or complex type of 32-bit parts or more that holds both, if any does."""
    is_wide = a in _BEYOND_FLOAT32 or b in _BEYOND_FLOAT32
    if a in COMPLEX or b in COMPLEX:
        return "complex128" if is_wide else "complex64"
    return "float64" if is_wide else "float32"


def default_result(operation: str, item: str) -> str:
    if operation in ("argmin", "argmax"):
        return "int64"
    if item in REALS or item in COMPLEX:
        return item
    if operation in ("sum", "prod"):
        return "uint64" if item in UNSIGNED else "int64"
    return "float64" if operation == "logsumexp" else item


def _check(operation: str, item: str, result: str) -> None:
    if item in COMPLEX and result not in COMPLEX and operation not in ("argmin", "argmax"):
        raise TypeError(f"dtype is {result}, which would drop the imaginary part of x")
    if operation in ("sum", "prod", "expression"):
        return
    if item in COMPLEX:
        raise TypeError(f"x has dtype {item}, and {operation} takes no complex numbers")
    if result in COMPLEX or (operation == "logsumexp" and result not in REALS):
        raise TypeError(f"dtype is {result}, which {operation} cannot give")
    if operation in ("min", "max") and result in INTEGERS and not _holds_integer(result, item):
        raise TypeError(f"dtype is {result}, which does not hold every {item}")


def _default_accumulator(operation: str, item: str, result: str) -> str:
    if operation in ("argmin", "argmax"):
        return "float32" if item in SHORT_REALS else item
    if result in REALS or result in COMPLEX:
        return inexact_holder(item, result)
    if result == "bool" or operation not in ("sum", "prod"):
        return result
    if item in REALS:
        return "int64"
    # Integers wrap, so a wider one gives the same result.
    return result if result in _ACCUMULATORS else "int32"


def _accurate_accumulator(operation: str, result: str) -> str:
    if result == "float64" and operation in ("sum", "prod"):
        return "dbldbl"
    if result in ("float64", "complex128"):
        raise TypeError(
            f"accumulate is 'accurate', but {operation} has nothing wider than {result}"
        )
    return "complex128" if result == "complex64" else "float64"


def accumulator(operation: str, item: str, result: str, accumulate: str | None) -> str:
    _check(operation, item, result)
    default = _default_accumulator(operation, item, result)
    if accumulate is None:
        return default
    choices = [dtype for dtype in _ACCUMULATORS if dtype in _family(result)]
    if result in INTEGERS:
        choices = [dtype for dtype in choices if _holds_integer(dtype, result)]
    if accumulate != ACCURATE and accumulate not in choices:
        allowed = "".join([f"{dtype}, " for dtype in choices])
        raise TypeError(
            f"accumulate is {accumulate}, but for a {result} result it is {allowed}"
            "'accurate' or None"
        )
    is_exact = result in INTEGERS or result == "bool" or operation in ("min", "max")
    if accumulate == ACCURATE:
        return default if is_exact else _accurate_accumulator(operation, result)
    return default if is_exact and operation != "expression" else accumulate
