"""The items that a mask keeps."""

from typing import Any

from warpfold._adapters import Array, Differentiator, adapter_of
from warpfold._ops._selections import MaskArguments, Selection, items_and_mask, kept_before
from warpfold._short_cuts import with_short_cuts


class Select(Selection):
    arguments = MaskArguments

    def places(self, adapter: Differentiator, given: MaskArguments) -> Array:
        _, mask, capacity, count_dtype = given
        return adapter.where(mask, kept_before(adapter, mask, count_dtype), capacity)


SELECT = Select("select")


@with_short_cuts
def select(x: Array, mask: Array, *, capacity: int | None = None) -> Any:
    """The items where `mask` is true, in C order, as `x[mask]` gives them.

    The result's size depends on the mask, so with no capacity the call waits for the device.

    Args:
        x: An array of NumPy, PyTorch, CuPy or JAX, or a list. The result is of the same kind.
        mask: Of bool, with the shape of `x`.
        capacity: Return that many items, padded with zeros, and a count on the device. Such a call
            does not wait, and so works in a CUDA graph and under `jit`. The count is of all true
            flags, so it exceeds the capacity if items were left out.

    >>> x = np.array([3, -1, 4, -1, 5])
    >>> wf.select(x, x > 0)
    array([3, 4, 5])
    >>> items, count = wf.select(x, x > 0, capacity=4)
    >>> items, int(count)
    (array([3, 4, 5, 0]), 3)
    """
    adapter = adapter_of(x)
    return SELECT.with_capacity(adapter, capacity, *items_and_mask(adapter, x, mask))
