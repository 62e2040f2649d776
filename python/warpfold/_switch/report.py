"""Counts which calls went where while the switch was on."""

import threading
from collections import Counter
from dataclasses import dataclass

_lock = threading.Lock()
_passed: Counter[tuple[str, str | None]] = Counter()

ROUTED: dict[str, int] = {}
"""By operator. Python lets no other thread in during a `+= 1` here, and a lock would be slow."""


def count_passed(operator: str, reason: str) -> None:
    with _lock:
        _passed[operator, reason] += 1


@dataclass(repr=False)
class Report:
    """Calls of all threads, by the name of PyTorch's operator. Print it for a table.

    >>> with warpfold.torch.enabled() as calls:
    ...     _ = torch.ones(2).sum(), torch.ones(2).nansum()
    >>> print(calls)
    operator  calls  ran in
    sum           1  warpfold
    nansum        1  PyTorch: it is not covered
    """

    _before: Counter[tuple[str, str | None]]
    _after: Counter[tuple[str, str | None]] | None = None

    @property
    def routed(self) -> dict[str, int]:
        """Those that warpfold ran."""
        return {name: calls for (name, reason), calls in self._counts() if reason is None}

    @property
    def passed(self) -> dict[tuple[str, str], int]:
        """Those that were left to PyTorch, by operator and reason."""
        return {(name, reason): calls for (name, reason), calls in self._counts() if reason}

    def end(self) -> None:
        """Stops counting."""
        self._after = so_far()

    def _counts(self) -> list[tuple[tuple[str, str | None], int]]:
        return ((so_far() if self._after is None else self._after) - self._before).most_common()

    def __str__(self) -> str:
        rows = [("operator", "calls", "ran in")]
        rows += [(name, str(calls), "warpfold") for name, calls in self.routed.items()]
        rows += [
            (name, str(calls), f"PyTorch: {why}") for (name, why), calls in self.passed.items()
        ]
        left, middle = [max(len(row[column]) for row in rows) for column in (0, 1)]
        return "\n".join(
            f"{name:{left}}  {calls:>{middle}}  {where}" for name, calls, where in rows
        )

    __repr__ = __str__


def so_far() -> Counter[tuple[str, str | None]]:
    with _lock:
        counts = _passed.copy()
    counts.update({(operator, None): calls for operator, calls in ROUTED.copy().items()})
    return counts
