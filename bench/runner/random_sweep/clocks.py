"""Times one launch, on a GPU or on one CPU thread."""

import time
from typing import Any, Protocol

import torch

from runner.random_sweep.work import Launch

# The GPU waits this many cycles while the host queues a call, and longer if that was not enough.
_HOLDS = (1 << 19, 1 << 21, 1 << 23)


class Stopwatch(Protocol):
    def seconds(self, launch: Launch) -> float: ...

    def with_extra_bytes(self, launch: Launch) -> tuple[Any, int | None]:
        """The result, and the most memory that the launch held beside it, if that can be told."""


class GpuStopwatch:
    """As nvbench: L2 is overwritten, and the stream is held until the host has queued the call.

    nvbench itself runs once in a process, on cases that it opens one by one, which takes too long
    for hundreds of calls.
    """

    def __init__(self) -> None:
        l2_bytes = torch.cuda.get_device_properties(0).L2_cache_size
        self._flush = torch.empty(2 * l2_bytes, dtype=torch.uint8, device="cuda")
        self._start, self._stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def seconds(self, launch: Launch) -> float:
        """The host's time counts only for a call that waits for the GPU."""
        for cycles in _HOLDS:
            self._flush.zero_()
            torch.cuda._sleep(cycles)
            self._start.record()
            launch()
            self._stop.record()
            was_held = not self._start.query()
            self._stop.synchronize()
            if was_held:
                break
        return float(self._start.elapsed_time(self._stop)) / 1000

    def with_extra_bytes(self, launch: Launch) -> tuple[Any, int | None]:
        torch.cuda.reset_peak_memory_stats()
        result = launch()
        requested = torch.cuda.memory_stats_as_nested_dict()["requested_bytes"]["all"]
        return result, requested["peak"] - requested["current"]


class CpuStopwatch:
    """Counts the thread's own time, so that a busy machine matters less."""

    def __init__(self) -> None:
        torch.set_num_threads(1)  # which warpfold follows

    def seconds(self, launch: Launch) -> float:
        start = time.thread_time()
        launch()
        return time.thread_time() - start

    def with_extra_bytes(self, launch: Launch) -> tuple[Any, int | None]:
        return launch(), None
