"""Large copies on the CPU. A library's own would keep Ctrl-C waiting until its end."""

import math
from collections.abc import Sequence
from typing import Any

SLICE_ITEMS = 1 << 21
_FEW_ITEMS = 16


def copy_in_slices(source: Any, target: Any) -> Any:
    """Returns `target`, which has the shape of `source` and none of its memory."""
    shape = list(source.shape)
    if math.prod(shape) <= SLICE_ITEMS:
        target[...] = source
        return target
    # Outer axes go first, so that a slice touches few of the target's pages. Each keeps a few
    # items, since it may be the source's inner axis.
    wide = [axis for axis, extent in enumerate(shape) if extent > _FEW_ITEMS]
    axis = wide[0] if wide else shape.index(max(shape))
    for half in (slice(shape[axis] // 2), slice(shape[axis] // 2, None)):
        at = (*[slice(None)] * axis, half)
        copy_in_slices(source[at], target[at])
    return target


def reshape_copies(old: Sequence[int], strides: Sequence[int], new: Sequence[int]) -> bool:
    """Whether some axis of the new shape spans two old ones that do not step as one."""
    items, known = math.prod(old), abs(math.prod(new))
    extents = [items // known if extent == -1 else extent for extent in new]
    borders = {math.prod(extents[axis:]) for axis in range(len(extents))}
    inner, next_stride = 1, 0
    for extent, stride in zip(reversed(old), reversed(strides), strict=True):
        if extent == 1:
            continue
        if inner != 1 and stride != next_stride and inner not in borders:
            return True
        inner, next_stride = inner * extent, stride * extent
    return False
