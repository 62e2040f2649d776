"""Where a call on a GPU gets its scratch. The extension calls these methods."""

from collections.abc import Callable
from typing import Any, SupportsInt


class Allocator:
    """An array library's allocator. What it gives out converts to its address with `int`."""

    streams_end = False
    """Whether the library destroys its streams."""

    has_graph_pools = False
    """Whether what is taken and given back during a capture stays with the graph."""

    def take(self, size: int, device: int, stream: int) -> SupportsInt:
        """For work that is about to be queued on the stream."""
        raise NotImplementedError

    def give_back(self, memory: Any) -> None:
        """The work is queued, and may still be running."""

    def take_for_graph(self, size: int, device: int) -> SupportsInt:
        """If there are no pools for graphs. The result is dropped when the graph has ended."""
        raise NotImplementedError

    def empty_cache(self) -> None:
        """Returns to the driver what no array uses."""


Queue = tuple[int, Allocator] | None
"""The CUDA stream that a call's work goes on, and its allocator. None is for the CPU."""


class GrowingBuffer(Allocator):
    """One buffer for each GPU, for calls that all go on its default stream."""

    def __init__(self, allocate: Callable[[int, int], SupportsInt]) -> None:
        """`allocate(size, device)` gives memory that is ready for any stream."""
        self._allocate = allocate
        self._largest: dict[int, tuple[int, SupportsInt]] = {}

    def take(self, size: int, device: int, stream: int) -> SupportsInt:
        room, memory = self._largest.get(device, (0, 0))
        if size > room:
            room = size + size // 4  # so that a slowly growing length does not allocate each time
            memory = self._allocate(room, device)
            self._largest[device] = room, memory
        return memory
