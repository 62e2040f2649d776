"""Whether a policy's times beat the default's by more than their noise."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

LEAST_NOISE = 0.005
"""Runs in different processes differ by about this share, however steady each one is."""


def _spread(times: Sequence[float]) -> float:
    """The standard deviation over the median, from the quartiles so that outliers do not count."""
    low, middle, high = statistics.quantiles(times)
    return (high - low) / 1.349 / middle


@dataclass(frozen=True)
class Comparison:
    """Of one call."""

    speedup: float
    noise: float
    samples: int

    @classmethod
    def of(cls, default: Sequence[float], tuned: Sequence[float]) -> "Comparison":
        speedup = statistics.median(default) / statistics.median(tuned)
        return cls(speedup, max(_spread(default), _spread(tuned)), len(tuned))

    @property
    def is_slower(self) -> bool:
        """By two standard errors of the difference of two medians."""
        error = 1.25 * self.noise * math.sqrt(2 / self.samples)
        return self.speedup < 1 - min(2 * error, self.noise)


def proven_speedup(comparisons: Sequence[Comparison], price: float) -> float | None:
    """The mean over a class's calls, if that is more than their noise and none is slower."""
    speedup = statistics.geometric_mean(it.speedup for it in comparisons)
    noise = max(statistics.fmean(it.noise for it in comparisons), LEAST_NOISE)
    wins = speedup > 1 + noise + price and not any(it.is_slower for it in comparisons)
    return speedup if wins else None
