"""The calls of the random sweep, and how a seed draws them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

# Each with how often it is drawn.
REDUCTIONS = {"sum": 10, "mean": 3, "var": 3, "prod": 2, "max": 4, "min": 2, "logsumexp": 3}
REDUCTIONS |= {"argmax": 3, "argmin": 1, "reduce": 1}
SCANS = {"cumsum": 8, "cumprod": 2, "cummax": 2, "cummin": 1, "logcumsumexp": 2, "scan": 1}
SCANS |= {"cumargmax": 1, "cumargmin": 1, "linear_recurrence": 4}
ROWS = {"softmax": 4, "log_softmax": 3, "rms_norm": 3, "layer_norm": 3}
OPERATIONS = REDUCTIONS | SCANS | ROWS
LAYOUTS = {"dense": 10, "transposed": 3, "channels-last": 3, "sliced": 2, "stepped": 1}
LAYOUTS |= {"broadcast": 1}

KINDS = {
    "flat": "one line of adjacent items",
    "rows": "lines that lie along memory",
    "long-rows": "up to 64 of them",
    "short-rows": "rows of up to 32 items",
    "columns": "lines that lie across memory",
    "short-columns": "columns of up to 32 items",
    "axes": "several axes",
    "permuted-axes": "several axes, in another order in memory",
    "segments": "segments of an axis",
}

# PyTorch's name for each, and its bytes.
TYPES = {
    "bool": ("bool", 1),
    "i8": ("int8", 1),
    "u8": ("uint8", 1),
    "i16": ("int16", 2),
    "i32": ("int32", 4),
    "i64": ("int64", 8),
    "f16": ("float16", 2),
    "bf16": ("bfloat16", 2),
    "f32": ("float32", 4),
    "f64": ("float64", 8),
    "cf32": ("complex64", 8),
    "cf64": ("complex128", 16),
}
REALS = {"f32": 20, "bf16": 12, "f16": 4, "f64": 4}
_INTEGERS = {"i32": 4, "i64": 3, "i8": 1, "u8": 1, "i16": 1}
_SUMS = ("sum", "cumsum")
_EXTREMES = ("max", "min", "argmax", "argmin", "cummax", "cummin", "cumargmax", "cumargmin")
_OWN_OPERATOR = ("scan", "reduce")
DIFFERENTIABLE = {k: n for k, n in OPERATIONS.items() if "arg" not in k and k not in _OWN_OPERATOR}

_REAL_EXTENTS = (
    *(3, 7, 12, 14, 21, 28, 56, 77, 80, 96, 112, 197, 224, 384, 768, 1000, 1280, 1536),
    *(2560, 3072, 5120, 11008, 14336, 32000, 50257, 128256, 151936),
)
# Of models and images, without the batch.
_REAL_SHAPES = (
    *((3, 224, 224), (64, 112, 112), (256, 56, 56), (512, 28, 28), (2048, 7, 7), (21, 128, 128)),
    *((480, 640, 3), (4, 64, 64), (16, 8, 28, 28), (197, 768), (77, 1024), (512, 4096)),
    *((2048, 1536), (12, 197, 197), (8, 512, 512), (32, 128, 128), (256, 64, 16), (80, 3000)),
    *((32000,), (50257,), (128256,), (151936,), (1000,), (4096,), (5120,), (8,), (3,), (10,)),
)
_SHORT = 32
_FEW_LINES = 64


@dataclass(frozen=True)
class Call:
    device: str
    operation: str
    type: str
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    layout: str = "dense"
    layout_axis: int = 0
    """That which is sliced, stepped or broadcast, or changes places with the last."""
    marks: str = ""
    """How segments are given: offsets, flags or keys."""
    mean_length: int = 0
    option: str = ""
    """reverse, exclusive, skewed (segments), or the gates of a recurrence."""
    backward: bool = False
    """Whether the backward pass follows, and is timed too."""

    @property
    def items(self) -> int:
        return math.prod(self.shape)

    @property
    def length(self) -> int:
        return math.prod(self.shape[axis] for axis in self.axes)

    @property
    def memory_order(self) -> list[int]:
        """The axes, from the outermost."""
        order = list(range(len(self.shape)))
        if self.layout == "transposed":
            order[self.layout_axis], order[-1] = order[-1], order[self.layout_axis]
        elif self.layout == "channels-last":
            order.append(order.pop(1))
        return order

    @property
    def kind(self) -> str:
        if self.marks:
            return "segments"
        in_memory = [axis for axis in self.memory_order if axis in self.axes]
        if in_memory != sorted(in_memory):
            return "permuted-axes"
        if self.length == self.items and self.layout == "dense":
            return "flat"
        if len(self.axes) > 1:
            return "axes"
        lines = "rows" if self.axes[0] == self.memory_order[-1] else "columns"
        if self.length <= _SHORT:
            return f"short-{lines}"
        is_few = lines == "rows" and self.items <= _FEW_LINES * self.length
        return "long-rows" if is_few else lines

    @property
    def name(self) -> str:
        """`Label` reads its first words."""
        words = ["random", self.device, self.kind, self.operation, self.layout]
        if self.layout not in ("dense", "channels-last"):
            words.append(f"at {self.layout_axis}")
        words += ["x".join(map(str, self.shape)), "axis", ",".join(map(str, self.axes))]
        if self.marks:
            words += [self.marks, f"mean {self.mean_length}"]
        return " ".join(filter(None, [*words, self.option, "backward" * self.backward]))


@dataclass(frozen=True)
class Label:
    """What a stored name says of its call."""

    device: str
    kind: str
    operation: str
    layout: str
    rest: str

    @property
    def backward(self) -> bool:
        return self.rest.endswith("backward")

    @staticmethod
    def of(name: str) -> "Label | None":
        suite, *words = name.split(maxsplit=5) or [""]
        return Label(*words) if suite == "random" and len(words) == 5 else None


def _pick(random: Random, weights: dict[str, int]) -> str:
    return random.choices(list(weights), list(weights.values()))[0]


def _log_uniform(random: Random, low: float, high: float) -> int:
    return round(low * math.pow(high / low, random.random()))


def _type(random: Random, operation: str, backward: bool) -> str:
    types = dict(REALS)
    if backward:
        return _pick(random, types | {"cf32": operation in _SUMS})
    if operation in _SUMS + _EXTREMES:
        types |= _INTEGERS
    if operation in _SUMS:
        types |= {"bool": 2, "cf32": 1, "cf64": 1}
    return _pick(random, types)


def _items(random: Random, device: str, type_name: str) -> int:
    """On a GPU, most are large enough for a copy to run at its full speed."""
    if device == "cpu":
        return _log_uniform(random, 2**18, 2**22)
    low, high = (2**25, 2**28) if random.random() < 0.8 else (2**19, 2**25)
    return min(_log_uniform(random, low, high) // TYPES[type_name][1], 2**27)


def _extent(random: Random, most: int) -> int:
    real = [extent for extent in _REAL_EXTENTS if extent <= most] or [2]
    any_size = _log_uniform(random, 2, most)
    choices = [random.randint(2, 8), 1 << any_size.bit_length() - 1, any_size | 1]
    return min(random.choice([*choices, random.choice(real)]), most)


def _rest(random: Random, items: int, others: Sequence[int]) -> int:
    rest = max(2, items // math.prod(others))
    return 1 << round(math.log2(rest)) if random.random() < 0.6 else rest


def _shape(random: Random, items: int) -> tuple[int, ...]:
    if random.random() < 0.4:
        sample = random.choice([shape for shape in _REAL_SHAPES if 2 * math.prod(shape) <= items])
        return (_rest(random, items, sample), *sample)
    rank = random.choices((1, 2, 3, 4, 5), (2, 7, 5, 3, 2))[0]
    extents: list[int] = []
    for left in range(rank - 1, 0, -1):
        extents.append(_extent(random, max(2, items // math.prod(extents) >> left)))
    extents.append(_rest(random, items, extents))
    random.shuffle(extents)
    return tuple(extents)


def _axes(random: Random, operation: str, rank: int) -> tuple[int, ...]:
    chance = random.random()
    if operation in REDUCTIONS and chance < 0.15:
        return tuple(range(rank))
    if operation in REDUCTIONS and not operation.startswith("arg") and rank > 2 and chance < 0.5:
        return tuple(sorted(random.sample(range(rank), random.randint(2, rank - 1))))
    is_last = operation.endswith("norm") or (operation in ROWS and chance < 0.5)
    return (rank - 1 if is_last else random.randrange(rank),)


def _layout(random: Random, rank: int) -> tuple[str, int]:
    least_rank = {"transposed": 2, "broadcast": 2, "channels-last": 3}
    layout = _pick(random, {k: n for k, n in LAYOUTS.items() if rank >= least_rank.get(k, 1)})
    if layout in ("dense", "channels-last"):
        return layout, 0
    if layout == "transposed":
        return layout, random.randrange(rank - 1)
    return layout, random.randrange(layout == "sliced" and rank > 1, rank)


def _option(random: Random, operation: str) -> str:
    if operation == "linear_recurrence":
        return _pick(random, {"": 4, "reverse": 1, "constant-gate": 1, "shared-gates": 2})
    if operation in SCANS:
        return _pick(random, {"": 8, "reverse": 1, "exclusive": operation == "cumsum"})
    return ""


def _segmented(random: Random, device: str, operation: str, type_name: str, items: int) -> Call:
    width = 1 if random.random() < 0.25 else _extent(random, min(1024, items // 64))
    length = _rest(random, items, [width])
    marks = "offsets"
    if width == 1 and operation in ("cumsum", "cumprod", "cummax", "cummin", "logcumsumexp"):
        marks = random.choice(("offsets", "flags", "keys"))
    axis = int(width > 1 and random.random() < 0.3)
    shape = (length,) if width == 1 else (width, length) if axis else (length, width)
    return Call(
        device,
        operation,
        type_name,
        shape,
        (axis,),
        marks=marks,
        mean_length=_log_uniform(random, 2, min(10**4, length // 4)),
        option="skewed" if random.random() < 0.3 else "",
    )


def _call(random: Random, device: str, backward: bool) -> Call:
    possible = {k: n for k, n in OPERATIONS.items() if device == "gpu" or k not in _OWN_OPERATOR}
    operation = _pick(random, DIFFERENTIABLE if backward else possible)
    type_name = _type(random, operation, backward)
    items = _items(random, device, type_name)
    if operation not in (*ROWS, "mean", "var") and random.random() < 0.18:
        return _segmented(random, device, operation, type_name, items)
    shape = _shape(random, items)
    axes, layout = _axes(random, operation, len(shape)), _layout(random, len(shape))
    option = _option(random, operation)
    return Call(device, operation, type_name, shape, axes, *layout, option=option)


def draw(seed: int, count: int, device: str, backward: bool = False) -> list[Call]:
    """A larger count gives the same calls, and then more. No two have the same name."""
    calls: dict[str, Call] = {}
    random = Random(f"{device} {seed}" + " backward" * backward)
    while len(calls) < count:
        call = replace(_call(random, device, backward), backward=backward)
        calls.setdefault(call.name, call)
    return list(calls.values())
