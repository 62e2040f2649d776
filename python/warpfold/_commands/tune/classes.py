"""The classes of calls that the tuner searches, and the calls by which it judges each."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from warpfold import _tuning_table
from warpfold._tuning_table import ENDLESS, ITEM_BYTES, CallClass, Span

CHUNK_BYTES = 16
LEAST_BYTES = 64 << 10
_LEAST_BATCHED_COLUMN = 1024  # as in algorithm/axis/tuning.hpp


@dataclass(frozen=True)
class Probe:
    """One call of a class. The other form of a scan is exclusive, and LayerNorm's has no bias."""

    shape: tuple[int, ...]
    is_other_form: bool = False

    @property
    def items(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Selection:
    """What is left empty stands for the usual ones."""

    kernels: Sequence[str] = ()
    operations: Sequence[str] = ()
    types: Sequence[str] = ()
    layouts: Sequence[str] = ()
    items: Sequence[int] = ()
    widths: Sequence[int] = ()


def _size_classes(kernel: str, item: str) -> list[Span]:
    """Each spans a factor of four, up to a size from which a call's speed no longer changes."""
    starts = [(LEAST_BYTES << 2 * step) // ITEM_BYTES[item] for step in range(7)]
    if _tuning_table.has_width(kernel):
        starts.pop()
    return list(zip(starts, [start - 1 for start in starts[1:]] + [ENDLESS], strict=True))


def _width_class(width: int) -> Span:
    most = 1 << (width - 1).bit_length()
    return most // 2 + 1, most


def _widths_in(calls: CallClass) -> list[int]:
    """The highest, the lowest and two between, of those with the class's alignment."""
    least, most = calls.width
    step = CHUNK_BYTES // calls.item_bytes
    is_aligned = calls.layout.startswith("aligned")
    inside = [most * 3 // 4, most * 125 // 128]
    if is_aligned:
        widths = [width - width % step for width in (most, least + step - 1, *inside)]
    else:
        widths = [most if most < step else most - 1, least, *(width | 1 for width in inside)]
    fitting = (w for w in widths if least <= w <= most and (w % step == 0) == is_aligned)
    return list(dict.fromkeys(fitting))


def _flat_probes(calls: CallClass) -> Iterator[Probe]:
    least, most = calls.items
    top = 4 * least if most == ENDLESS else most
    is_scan = calls.kernel == "scan"
    lengths = [least, top, 2 * least, least, 2 * least, 3 * least + 7]
    for length, is_exclusive in zip(lengths, [True, False, False, False, True, True], strict=True):
        yield Probe((length,), is_exclusive and is_scan)
    if most == ENDLESS:
        yield Probe((16 * least,), is_scan)


def _wide_probes(calls: CallClass) -> Iterator[Probe]:
    least, most = calls.items
    usual, top = (4 * least, 16 * least) if most == ENDLESS else (2 * least, most)
    widths = _widths_in(calls)
    has_other_form = calls.operation in ("cumsum", "cummax", "layer_norm")
    yield from (Probe((usual // width, width)) for width in widths)
    for width in widths[:1]:
        yield Probe((-(-least // width), width), has_other_form)
        yield Probe((top // width, width))
        if calls.layout.endswith("columns"):
            yield Probe((usual // (_LEAST_BATCHED_COLUMN * width), _LEAST_BATCHED_COLUMN, width))
    for width in widths[1:2]:
        yield Probe((-(-least // width), width))


def probes_of(calls: CallClass) -> list[Probe]:
    """Those that tell the most for the least time come first."""
    probes = _wide_probes(calls) if _tuning_table.has_width(calls.kernel) else _flat_probes(calls)
    least_extent = 2 if calls.kernel == "axis" else 1  # a single line is a whole array
    least, most = calls.items
    inside = (p for p in probes if least <= p.items <= most and min(p.shape) >= least_extent)
    return list(dict.fromkeys(inside))


def _exists(calls: CallClass) -> bool:
    """Items that fill a chunk are always aligned, and the package has no maximum of int128."""
    if calls.type == "int128" and calls.operation.endswith("max"):
        return False
    if calls.item_bytes == CHUNK_BYTES and calls.layout.startswith("unaligned"):
        return False
    return bool(probes_of(calls))


def _usual_operations(kernel: str) -> list[str]:
    rare = ("cummax", "max", "log_softmax", "log_softmax_backward")
    return [name for name in _tuning_table.OPERATIONS_OF[kernel] if name not in rare]


def _usual_widths(kernel: str, operation: str) -> list[int]:
    if kernel == "rows":
        return [1 << bits for bits in range(7, 18)]
    return [1 << bits for bits in (range(11, 14) if operation == "recurrence" else range(1, 15))]


def _is_usual(calls: CallClass, chosen: Selection) -> bool:
    """In each respect that the user has left open."""
    is_wide = _tuning_table.has_width(calls.kernel)
    is_largest = calls.items[1] == ENDLESS
    usual_types = ("float32", "bfloat16") if is_wide else _tuning_table.TYPES[:-1]
    if not chosen.types and calls.type not in usual_types:
        return False
    if not chosen.items and is_wide and not is_largest:
        return False
    if chosen.layouts or chosen.widths or calls.layout.startswith("aligned"):
        return True
    if calls.kernel == "axis":
        return calls.operation == "cumsum" and calls.type == "float32"
    return is_wide or (calls.kernel == "scan" and is_largest)


def _classes_of(kernel: str, operation: str, chosen: Selection) -> Iterator[CallClass]:
    widths = [CallClass.width]
    if _tuning_table.has_width(kernel):
        widths = list(map(_width_class, chosen.widths or _usual_widths(kernel, operation)))
    elif chosen.widths:
        return
    types = [t for t in _tuning_table.types_of(kernel, operation) if t in (chosen.types or [t])]
    layouts = [it for it in _tuning_table.layouts_of(kernel) if it in (chosen.layouts or [it])]
    for item, layout, width in itertools.product(types, layouts, widths):
        for least, most in reversed(_size_classes(kernel, item)):
            if not chosen.items or any(least <= items <= most for items in chosen.items):
                yield CallClass(kernel, operation, item, layout, (least, most), width)


def select(chosen: Selection) -> list[CallClass]:
    classes = (
        calls
        for kernel in chosen.kernels or _tuning_table.KERNELS
        for operation in chosen.operations or _usual_operations(kernel)
        if operation in _tuning_table.OPERATIONS_OF[kernel]
        for calls in _classes_of(kernel, operation, chosen)
    )
    return list(dict.fromkeys(it for it in classes if _is_usual(it, chosen) and _exists(it)))
