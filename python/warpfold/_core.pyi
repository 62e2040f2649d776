"""The extension. A dtype is its name, and an array is what `Kind.export` gives, or None."""

from collections.abc import Callable, Sequence

max_rank: int

def cpu_threads(is_for_tensors: bool = False) -> int: ...
def set_cpu_threads(count: int, /) -> None:
    """0 restores the default."""

def cuda_versions() -> tuple[int, int]:
    """The driver's, or 0 if there is none, and the runtime's: 13000 is 13.0."""

def gpus() -> list[str]: ...
def wait(device: int, stream: int, /) -> None: ...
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

def dense_array(device: int, address: int, item_bytes: int, shape: Sequence[int], /) -> object: ...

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
    form: str,
    operation: str,
    item: str,
    accumulator: str,
    result: str,
    x: object,
    out: object,
    axis: int,
    reverse: bool,
    stream: int,
    cut_by: str,
    cuts: object,
    cuts_dtype: str,
    expression: str,
    initial: object,
    /,
) -> None: ...
def recurrence(
    gate: str,
    item: str,
    state: str,
    a: object,
    b: object,
    h: object,
    initial: object,
    final: object,
    axis: int,
    reverse: bool,
    stream: int,
    offsets: object,
    offsets_dtype: str,
    /,
) -> None: ...
def rows(
    function: str, item: str, weights: str, eps: float, stream: int, arrays: dict[str, object], /
) -> None: ...

class Shard:
    """A stretch of longer sequences, for a sum or, with gates, a recurrence.

    Summaries and scratch are dense bytes. Positions count in the direction of the call.
    """

    edges_offset: int
    """Where in the scratch a scan leaves each line's state before the shard."""

    def __init__(
        self,
        form: str,
        gate: str,
        item: str,
        accumulator: str,
        result: str,
        gates: object,
        x: object,
        axis: int,
        reverse: bool,
        stream: int,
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
