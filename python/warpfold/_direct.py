"""The calls, straight to the extension. Each allocates its results and queues its work."""

from typing import TYPE_CHECKING, Any

from warpfold import _core, _dtypes

if TYPE_CHECKING:
    from warpfold._kinds import Kind

Array = Any

Arithmetic = tuple[str, str, str, str]
"""The operation, and the dtypes of the items, the accumulator and the result."""

Segments = tuple[str, Array]
"""One of "offsets", "flags" and "keys", and that argument."""


def _exported(kind: "Kind", array: Array) -> object:
    return None if array is None else kind.export(array)


def _per_sequence(kind: "Kind", x: Array, axis: int, offsets: Array, dtype: str) -> Array:
    shape = list(x.shape)
    shape[axis] = 1 if offsets is None else offsets.shape[0] - 1
    return kind.empty(shape, dtype, x)


def fold(
    kind: "Kind",
    form: str,
    arithmetic: Arithmetic,
    x: Array,
    axis: int,
    reverse: bool,
    segments: Segments | None,
    expression: str = "",
    initial: Array = None,
    out: Array = None,
) -> Array:
    """`form` is "inclusive", "exclusive" or "reduce". A reduction keeps its axis."""
    operation, item, accumulator, dtype = arithmetic
    cut_by, cuts, cuts_dtype, result = "", None, "", out
    if segments is not None:
        cut_by, cuts = segments[0], kind.dense(segments[1])
        cuts_dtype = kind.dtype_of(cuts, cut_by)
        if cut_by != "offsets":  # their kernel takes dense arrays only
            x = kind.dense(x)
            result = out if out is not None and kind.dense(out) is out else None
    if result is None and form == "reduce":
        result = _per_sequence(kind, x, axis, cuts, dtype)
    elif result is None:
        result = kind.empty_like(x, dtype)

    _core.fold(
        form,
        operation,
        item,
        accumulator,
        dtype,
        kind.export(x),
        kind.export(result),
        axis,
        reverse,
        kind.queue(x),
        cut_by,
        _exported(kind, cuts),
        cuts_dtype,
        expression,
        _exported(kind, initial),
    )
    if out is None:
        return kind.finish(result)
    return out if result is out else kind.store(result, out)


def recurrence(
    kind: "Kind",
    a: Array,
    b: Array,
    axis: int,
    initial: Array,
    reverse: bool,
    offsets: Array,
    wants_final: bool,
) -> tuple[Array, Array]:
    """`a` and `b` have one shape. The initial and the final states keep the axis."""
    gate, item = kind.dtype_of(a, "a"), kind.dtype_of(b, "b")
    state = _dtypes.inexact_holder(gate, item)
    initial = None if initial is None else kind.cast(initial, state)
    offsets = None if offsets is None else kind.dense(offsets)
    h = kind.empty_like(b, item)
    final = _per_sequence(kind, b, axis, offsets, state) if wants_final else None
    _core.recurrence(
        gate,
        item,
        state,
        kind.export(a),
        kind.export(b),
        kind.export(h),
        _exported(kind, initial),
        _exported(kind, final),
        axis,
        reverse,
        kind.queue(b),
        _exported(kind, offsets),
        "int64" if offsets is None else kind.dtype_of(offsets, "offsets"),
    )
    return kind.finish(h), final


def rows(
    kind: "Kind",
    function: str,
    x: Array,
    weight: Array = None,
    bias: Array = None,
    residual: Array = None,
    eps: float = 0.0,
    out: Array = None,
) -> tuple[Array, Array]:
    """Returns the result, and the sum of `x` and a residual or else None."""
    item = kind.dtype_of(x, "x")
    result = kind.empty_like(x, item) if out is None else out
    total = None
    arrays = {"x": kind.export(x), "out": kind.export(result)}
    if residual is not None:
        total = kind.empty_like(x, item)
        arrays.update(residual=kind.export(residual), sum=kind.export(total))
    weights = item
    if weight is not None:
        arrays["weight"], weights = kind.export(weight), kind.dtype_of(weight, "weight")
    if bias is not None:
        arrays["bias"], weights = kind.export(bias), kind.dtype_of(bias, "bias")
    _core.rows(function, item, weights, eps, kind.queue(x), arrays)
    return kind.finish(result), total
