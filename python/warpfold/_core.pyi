"""The extension. A dtype is its name, and an array is what `Kind.export` gives, or None."""

from collections.abc import Callable

max_rank: int

def cpu_threads() -> int: ...
def cuda_versions() -> tuple[int, int]:
    """The driver's, or 0 if there is none, and the runtime's: 13000 is 13.0."""

def gpus() -> list[str]: ...
def wait(device: int, stream: int, /) -> None: ...
def rehearse(calls: Callable[[], object], /) -> list[str]:
    """Runs nothing of these calls, and returns the sources of the kernels an H100 would use."""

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
