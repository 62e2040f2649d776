"""Sequences that arrive in chunks. A pickled carry names this module, so it cannot move."""

from typing import Any

from warpfold import _core, _dtypes
from warpfold._adapters import Array, adapter_of
from warpfold._arguments import Axes, axis_or_dim, device_of, keeps_axes
from warpfold._sharding.requests import (
    Request,
    Signature,
    first_difference,
    read_cumsum,
    read_recurrence,
    read_sum,
)

_PICKLE_VERSION = 2


def _from_first_version(state: dict[str, Any]) -> dict[str, Any]:
    """It had no number, and the recurrence's totals had no exponents."""
    signature, summary = state.pop("_terms"), state["_summary"]
    if signature is not None and signature["the call"] == "linear_recurrence":
        accumulator = _dtypes.BY_NAME[signature["accumulate"]]
        steps = _core.add_exponents(bytes(summary.tolist()), accumulator)
        summary = adapter_of(summary).convert(list(steps), _dtypes.UINT8, summary)
    return {**state, "_signature": signature, "_summary": summary}


class Carry:
    """Continues sequences chunk by chunk, with the bits of one call on all of them.

    The chunks may have any lengths along the axis, and agree in all else. With `reverse`, the last
    chunk comes first. A carry holds at most 62 totals for each line, and records no gradients. A
    call that raises leaves it as it was. It can be pickled.

    Args:
        initial: For `linear_recurrence`, the state before the first chunk.

    >>> carry = wf.Carry()
    >>> carry.cumsum([1.0, 2.0])
    array([1., 3.])
    >>> carry.cumsum([3.0, 4.0, 5.0])
    array([ 6., 10., 15.])
    """

    def __init__(self, *, initial: Any = None) -> None:
        self._initial = initial
        self._signature: Signature | None = None
        self._length = 0
        self._start: Array = None
        self._summary: Array = None

    def __getstate__(self) -> dict[str, Any]:
        return {"version": _PICKLE_VERSION, **vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.pop("version", 1)
        if version not in (1, _PICKLE_VERSION):
            raise ValueError(
                f"the pickled carry has version {version}, "
                f"and only 1 to {_PICKLE_VERSION} can be read"
            )
        vars(self).update(_from_first_version(state) if version == 1 else state)

    def cumsum(
        self,
        x: Array,
        axis: int | None = None,
        *,
        exclusive: bool = False,
        reverse: bool = False,
        dtype: Any = None,
        accumulate: Any = None,
        dim: int | None = None,
    ) -> Array:
        """This chunk's part of `warpfold.cumsum`."""
        axis = axis_or_dim(axis, dim)
        return self._take(read_cumsum(x, axis, exclusive, reverse, dtype, accumulate))

    def sum(
        self,
        x: Array,
        axis: Axes = None,
        *,
        keepdims: bool = False,
        dtype: Any = None,
        accumulate: Any = None,
        dim: Axes = None,
        keepdim: bool | None = None,
    ) -> Array:
        """`warpfold.sum` of all the chunks so far, joined along the lowest of the axes."""
        axis, keepdims = axis_or_dim(axis, dim), keeps_axes(keepdims, keepdim)
        return self._take(read_sum(x, axis, keepdims, dtype, accumulate))

    def linear_recurrence(
        self,
        a: Array,
        b: Array,
        axis: int = -1,
        *,
        reverse: bool = False,
        return_final: bool = False,
        dim: int | None = None,
    ) -> Any:
        """This chunk's part of `warpfold.linear_recurrence`, and if asked the state so far."""
        axis = axis_or_dim(axis, dim, default=-1)
        return self._take(read_recurrence(a, b, axis, self._initial, reverse, return_final))

    def _take(self, request: Request) -> Any:
        shard, adapter = request.shard, request.shard.adapter
        signature: Signature = {
            **{name: str(value) for name, value in request.signature.items()},
            "the library": adapter.label,
            "the device": device_of(shard.x),
        }
        self._check(request, signature)
        start = self._start
        if start is None and request.initial is not None:  # every chunk folds from it again
            start = adapter.dense_copy(request.initial)
        first, last = self._length, self._length + shard.length
        merged = shard.new_bytes(shard.summary_bytes(0, last))
        try:
            results = shard.finish(
                shard.summarize(first, shard.summary_bytes(first, last)),
                initial=start,
                wants_final=request.final_shape is not None,
                earlier=self._summary,
                merged=merged,
            )
        except BaseException:
            adapter.finish(shard.x)  # or JAX would reuse memory that a queued kernel still writes
            raise
        delivered = request.deliver(*results)
        # Last of all, since Ctrl-C may end any line above.
        self._signature, self._length, self._start, self._summary = signature, last, start, merged
        return delivered

    def _check(self, request: Request, signature: Signature) -> None:
        shard = request.shard
        if self._initial is not None and shard.gates is None:
            raise TypeError("the carry has an initial state, which only linear_recurrence takes")
        if not shard.adapter.lends_memory((shard.x, shard.gates, request.initial)):
            raise ValueError("a carry takes plain tensors that need no gradient, and is not traced")
        if difference := first_difference(signature, self._signature or signature):
            name, own, earlier = difference
            raise ValueError(f"the chunks disagree on {name}: earlier {earlier}, and now {own}")
