"""The extension.

An array is None, a buffer, a DLPack capsule or exporter, or a tuple that starts with its GPU, its
address, the bytes of an item, its shape, and its strides in bytes or None.

Some enums are ints, only because those are quicker to hash.
"""

from collections.abc import Callable, Sequence
from enum import Enum, IntEnum, auto
from typing import Any

from warpfold._allocator import Queue

max_rank: int

placeholder_device: int
"""In place of a GPU, for an array that has no memory yet. Its call's queue is a `Recording`."""
placeholder_bits: int
"""Its address is the number of its buffer, counted from 1, shifted left by this."""
xla_cpu_handler: object
xla_gpu_handler: object
"""Capsules. Each runs the recording that the one attribute of XLA's call describes."""

class Recording:
    def publish(self, description: str, buffer_items: Sequence[int], /) -> None:
        """Lets XLA run its calls. The buffers are XLA's arguments, and then its results."""

class ShortCut:
    def __init__(
        self,
        recording: Recording,
        allocations: Sequence[Callable[[], Any]],
        largest: int,
        its_dtype: DType,
        gpu: int | None,
        written: int,
        spans: Sequence[int],
        finish: Callable[..., Any] | None,
        /,
    ) -> None:
        """The recording's buffers are a call's tensors, and then what the allocations make.

        `largest` and `written` are places among the tensors, or -1 if none is written. A span is
        the bytes from a tensor's first item to the end of its last. The call returns
        `finish(made, *tensors)`, or without that the first tensor that is made.
        """

def start_short_cuts(
    *,
    tensor_classes: Sequence[type],
    constant_classes: Sequence[type],
    current_gpu: Callable[[], int],
    current_stream: Callable[[int], int],
    in_inference_mode: Callable[[], bool],
    allocator: object,
    observers: Sequence[Callable[[], object]],
    forward_mode: object,
    records_gradients: Callable[[], bool],
    has_autocast: Callable[[], bool],
    autocast_state: Callable[[], int],
    learn: Callable[[Any, tuple[Any, ...], dict[str, Any]], ShortCut | None],
) -> None:
    """No short cut is taken while an observer returns a truth, or the forward mode has a level."""

def call_quickly(
    function: Callable[..., Any], arguments: tuple[Any, ...], options: dict[str, Any], state: int, /
) -> Any:
    """Calls it, or takes a short cut. `state` is whatever else its steps depend on."""

def forget_short_cuts() -> None: ...

class DType(IntEnum):
    """The names are NumPy's."""

    bool = auto()
    int8 = auto()
    int16 = auto()
    int32 = auto()
    int64 = auto()
    uint8 = auto()
    uint16 = auto()
    uint32 = auto()
    uint64 = auto()
    float16 = auto()
    bfloat16 = auto()
    float32 = auto()
    float64 = auto()
    complex64 = auto()
    complex128 = auto()
    dbldbl = auto()  # only ever an accumulator
    int128 = auto()  # only the tuner's

class Form(Enum):
    inclusive = auto()
    exclusive = auto()
    reduce = auto()

class Operator(IntEnum):
    sum = auto()
    prod = auto()
    min = auto()
    max = auto()
    logsumexp = auto()
    argmin = auto()
    argmax = auto()
    expression = auto()

class SegmentsBy(Enum):
    offsets = auto()
    flags = auto()
    keys = auto()

class Selection(Enum):
    select = auto()
    partition = auto()
    unique = auto()

def spelling_of(dtype: DType, /) -> str:
    """In a kernel's source."""

def allow_wide_vectors(is_allowed: bool, /) -> bool:
    """For tests, between calls. Returns whether the CPU's loops now use AVX2."""

def cpu_threads(is_for_tensors: bool = False) -> int: ...
def set_cpu_threads(count: int, /) -> None:
    """0 restores the default."""

def driver_version() -> int:
    """The CUDA that the driver is for, where 12040 is 12.4, or 0 if there is no driver."""

def gpus() -> list[str]: ...
def wait(device: int, stream: int, /, reports_faults: bool = True) -> None: ...
def report_faults(device: int, stream: int, /) -> None:
    """Raises, as any call would, if the stream's earlier kernels have met bad input."""

def defer_faults(defers: bool, /) -> bool:
    """Sets whether this thread's calls leave such faults to later ones. Returns the old setting."""

class PrimaryContext:
    """Makes a GPU current inside `with`, and then brings back whichever context the thread had."""

    def __init__(self, device: int, /) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *error: object) -> None: ...

def rehearse(calls: Callable[[], object], /) -> list[str]:
    """Runs nothing of these calls, and returns the sources of the kernels an H100 would use."""

def rehearse_shapes(calls: Callable[[], object], /) -> list[tuple[int, int, int]]:
    """Alike, but returns each launch's blocks, threads in a block, and shared bytes."""

def gpu_model(device: int, /) -> tuple[str, int, int, int]:
    """Its name, architecture and multiprocessors, and the bits of its memory's bus."""

def tables_for(
    architecture: int, multiprocessors: int, bus_bits: int, /
) -> tuple[str | None, str | None]:
    """The GPUs of the loaded table and of the shipped table that such a device takes."""

class Tables:
    def __init__(self, tables: Sequence[object], keeps_shipped: bool, /) -> None: ...
    def use(self) -> None:
        """Later calls follow these, in place of any that were loaded before."""

class Workbench:
    """The tuner's memory and clock, on a device's default stream."""

    def __init__(self, device: int, /) -> None: ...
    @staticmethod
    def sources() -> list[str]: ...
    def free_bytes(self) -> int: ...
    def reserve(self, size: int, /) -> int: ...
    def fill(self, address: int, size: int, random_bits: int, set_bits: int, /) -> None: ...
    def digest(self, address: int, size: int, /) -> int: ...
    def copy(self, to: int, source: int, size: int, /) -> None: ...
    def time(self, calls: list[Callable[[], object]], /) -> list[float]: ...

def fold(
    form: Form,
    operator: Operator,
    item: DType,
    accumulator: DType,
    result: DType,
    x: object,
    out: object,
    axis: int,
    reverse: bool,
    queue: Queue,
    segments: tuple[SegmentsBy, object, DType] | None = None,
    expression: str = "",
    initial: object = None,
    span: int = 1,
    order: tuple[object, DType] | None = None,
    /,
) -> None: ...
def bucket(
    queue: Queue,
    index: object,
    index_dtype: DType,
    items: object,
    sorted: object,
    sorted_dtype: DType,
    offsets: tuple[object, DType],
    /,
) -> None: ...
def check_order(
    queue: Queue,
    order: tuple[object, DType] | None,
    offsets: tuple[object, DType] | None,
    length: int,
    /,
) -> None: ...
def recurrence(
    gate: DType,
    item: DType,
    state: DType,
    a: object,
    b: object,
    h: object,
    initial: object,
    final: object,
    axis: int,
    reverse: bool,
    queue: Queue,
    segments: tuple[SegmentsBy, object, DType] | None,
    /,
) -> None: ...
def recurrence_backward(
    gate: DType,
    item: DType,
    state: DType,
    arrays: tuple[object, ...],
    axis: int,
    reverse: bool,
    queue: Queue,
    segments: tuple[SegmentsBy, object, DType] | None,
    /,
) -> None: ...
def apply(
    formula: str,
    queue: Queue,
    operands: dict[str, tuple[object, DType] | float | None],
    axis: int = -1,
    span: int = 1,
    offsets: tuple[object, DType] | None = None,
    order: tuple[object, DType] | None = None,
    /,
) -> None:
    """Runs a formula of warpfold/formulas.hpp, with its operands by their declared names.

    An array is a pair of what was exported and its dtype. None is an operand that is not given.
    """

def backward(
    formula: str,
    queue: Queue,
    arrays: dict[str, tuple[object, DType] | None],
    accumulator: DType,
    scalar: float,
    axis: int,
    span: int,
    reverse: bool,
    exclusive: bool,
    /,
) -> None:
    """The same for one of algorithm/axis/backward/, with offsets, flags, keys or bins."""

def reduce_and_keep(
    formula: str,
    queue: Queue,
    arrays: dict[str, tuple[object, DType] | None],
    accumulator: DType,
    scalar: float,
    axis: int,
    span: int,
    /,
) -> None:
    """The forward reduction of such a formula, which also writes the summaries that it reads."""

class LogitsStep(Enum):
    forward = auto()
    backward = auto()
    summarize = auto()
    join = auto()

class LossReduction(Enum):
    none = auto()
    sum = auto()
    mean = auto()

def on_logits(
    step: LogitsStep,
    queue: Queue,
    operands: dict[str, tuple[object, DType] | float | None],
    is_loss: bool,
    ignore_index: int,
    reduction: LossReduction,
    allows_nan: bool,
    first: int,
    vocabulary: int,
    /,
) -> None:
    """The operands are as in `apply`, with the names in algorithm/logprobs/job.hpp.

    Over ranks, the logits are the columns from `first` on of `vocabulary`, which is otherwise -1.
    Then `summaries` is one more operand: bytes, of the shape (ranks, rows, bytes of a row).
    """

def logits_summary_bytes(accumulator: DType, first: int, last: int, vocabulary: int, /) -> int:
    """Of one row of the shard that has those columns."""

def select(
    which: Selection,
    item: DType,
    counter: DType,
    x: object,
    mask: object,
    out: object,
    count: object,
    queue: Queue,
    /,
) -> None:
    """`out` is newly allocated. What does not fit it is dropped, and what is left of it zeroed."""

def add_exponents(summary: bytes, accumulator: DType, /) -> bytes: ...

class Shard:
    """A range of longer sequences, for a sum or, with gates, a recurrence.

    Summaries and scratch are dense bytes. Positions count in the direction of the call.
    """

    edges_offset: int
    """Where in the scratch a scan leaves each line's state before the shard."""

    def __init__(
        self,
        form: Form,
        gate: DType,
        item: DType,
        accumulator: DType,
        result: DType,
        gates: object,
        x: object,
        axis: int,
        reverse: bool,
        queue: Queue,
        /,
    ) -> None: ...
    def summary_bytes(self, first: int, last: int, /) -> int: ...
    def locate(self, first: int, alone_items: int, /) -> int:
        """Returns the bytes of scratch. A block of `alone_items` has a launch to itself."""

    def summarize(self, summary: object, scratch: object, /) -> None: ...
    def finish(
        self,
        earlier: object,
        summaries: object,
        count: int,
        rank: int,
        bytes_each: int,
        scratch: object,
        initial: object,
        out: object,
        final: object,
        merged: object,
        /,
    ) -> None:
        """`summaries` are in the order of the axis. `earlier` is an earlier call's `merged`."""
