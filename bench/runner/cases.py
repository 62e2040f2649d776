"""What a case is, whether written in C++ or in Python, and how cases are chosen."""

from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from enum import Enum
from typing import Protocol


class Clock(Enum):
    """The first three are `bench::clock` of harness/registry.hpp."""

    GPU = 0
    GPU_AND_HOST = 1
    WALL = 2
    CHILD_CPU = 3

    @property
    def suite(self) -> str:
        return {Clock.WALL: "cpu", Clock.CHILD_CPU: "compile"}.get(self, "gpu")


SUITES = ("gpu", "cpu", "compile", "python", "languages", "random")

# Each needs large packages, and starts the names of its cases with its own.
SUITES_ON_REQUEST = ("python", "languages", "random")


def suite_of(clock: Clock, name: str) -> str:
    """The suites on request use several clocks."""
    return next((suite for suite in SUITES_ON_REQUEST if name.startswith(f"{suite} ")), clock.suite)


# A case that moves no bytes is a long chain of instructions, whose time hardly varies.
_SAMPLES_WITHOUT_TRAFFIC = 15


class Role(Enum):
    """`bench::role` of harness/registry.hpp, and the order of a table's columns."""

    OURS = 0
    PEER = 1
    COPY = 2


class Trial(Protocol):
    """One contender on one case at one size, with its data ready.

    It may have `extra_memory`: the most that a launch holds beside its result, over its input.
    """

    def launch(self) -> float | None:
        """The work that is timed. On the host, it may return the seconds that count."""

    def check(self) -> float | None:
        """Raises TrialError unless the result is right. May return the worst relative error."""


@dataclass(frozen=True)
class Contender:
    key: str
    label: str
    role: Role
    open: Callable[[int, int], AbstractContextManager[Trial]]
    """Takes the number of items and the address of a CUDA stream, which is 0 on the host."""
    waits: bool = False
    """Whether a launch does not stay on that stream, so that the host's time must be included."""


@dataclass(frozen=True)
class Case:
    """One job on one type. Cases that share a name share their table, clock and sizes."""

    table: str
    name: str
    type: str
    sizes: tuple[int, ...]
    clock: Clock
    contenders: tuple[Contender, ...]
    bytes_read_per_item: int = 0
    bytes_written_per_item: int = 0
    takes_turns: bool = False
    """On the host, the contenders' samples alternate, so that a slow spell hits them alike."""

    @property
    def suite(self) -> str:
        return suite_of(self.clock, self.name)

    def sample_count(self, items: int, byte_budget: int) -> int:
        """Many samples where they are cheap. It is the same for every contender."""
        moved = items * (self.bytes_read_per_item + self.bytes_written_per_item)
        if not moved:
            return _SAMPLES_WITHOUT_TRAFFIC
        return max(7, min(301, byte_budget // moved))


@dataclass(frozen=True)
class Selection:
    """An empty collection allows everything."""

    suites: Collection[str] = ()
    name_parts: Collection[str] = ()
    types: Collection[str] = ()
    sizes: Collection[int] = ()
    words: Collection[Collection[str]] = ()
    """A name has one whole word from each of these."""

    def allows(self, clock: Clock, name: str, type_name: str, items: int) -> bool:
        return (
            (not self.suites or suite_of(clock, name) in self.suites)
            and (not self.name_parts or any(part in name for part in self.name_parts))
            and (not self.types or type_name in self.types)
            and (not self.sizes or items in self.sizes)
            and all(not some or set(some) & set(name.split()) for some in self.words)
        )

    def apply(self, cases: Iterable[Case]) -> list[Case]:
        chosen = []
        for case in cases:
            sizes = [n for n in case.sizes if self.allows(case.clock, case.name, case.type, n)]
            if sizes:
                chosen.append(replace(case, sizes=tuple(sizes)))
        return chosen


def by_name(cases: Iterable[Case]) -> dict[str, list[Case]]:
    """Each name is one of nvbench's benchmarks."""
    groups: dict[str, list[Case]] = {}
    for case in cases:
        groups.setdefault(case.name, []).append(case)
    return groups


def format_size(items: int) -> str:
    is_power_of_two = items > 1 and items & (items - 1) == 0
    return f"2^{items.bit_length() - 1}" if is_power_of_two else str(items)
