"""The items that a mask keeps, and then the others."""

from warpfold._adapters import Adapter, Array, Differentiator, adapter_of
from warpfold._operation import Results
from warpfold._ops._selections import MaskArguments, Selection, items_and_mask, kept_before
from warpfold._short_cuts import with_short_cuts


class Partition(Selection):
    arguments = MaskArguments

    def run(self, adapter: Adapter, given: MaskArguments, out: Array) -> Results:
        if given.x.shape != (given.capacity,):
            raise ValueError(f"x has shape {tuple(given.x.shape)}, and must fill the capacity")
        return super().run(adapter, given, out)

    def places(self, adapter: Differentiator, given: MaskArguments) -> Array:
        _, mask, length, count_dtype = given
        kept = kept_before(adapter, mask, count_dtype)
        count = kept[-1] + mask[-1]
        return adapter.where(mask, kept, count + adapter.arange(length, mask) - kept)


PARTITION = Partition("partition")


@with_short_cuts
def partition(x: Array, mask: Array) -> tuple[Array, Array]:
    """The items where `mask` is true and then the others, both in C order, and how many are true.

    The count stays on the device, so the call does not wait. The arguments are those of `select`.

    >>> x = np.array([3, -1, 4, -2, 5])
    >>> items, count = wf.partition(x, x > 0)
    >>> items, int(count)
    (array([ 3,  4,  5, -1, -2]), 3)
    """
    adapter = adapter_of(x)
    x, mask = items_and_mask(adapter, x, mask)
    items, count = PARTITION.with_capacity(adapter, x.shape[0], x, mask)
    return items, count
