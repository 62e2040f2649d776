"""Measures one class's policies: quickly while searching, and thoroughly before keeping one."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

from warpfold._commands.tune.bench import DEFAULT, Bench, DoesNotFitError
from warpfold._commands.tune.classes import Probe, probes_of
from warpfold._commands.tune.noise import Comparison, proven_speedup
from warpfold._commands.tune.spaces import price_of
from warpfold._commands.tune.study import Outcome, Record
from warpfold._tuning_table import CallClass, Policy

_QUICK_PROBES = 3
_STEADY_MICROSECONDS = 30
"""A shorter call's time drifts, so it is always measured beside the default."""
_HOPELESS = 0.97
"""A speed-up on one call from which no other is worth timing."""


def _samples_for_verdict(microseconds: float) -> int:
    flush = 50
    return max(7, min(41, int(3000 / (microseconds + flush))))


@dataclass(frozen=True)
class _Default:
    digest: int
    time: float


class _OtherBitsError(Exception):
    pass


class Trials:
    def __init__(self, bench: Bench, calls: CallClass) -> None:
        self._bench, self._calls = bench, calls
        self._probes = [probe for probe in probes_of(calls) if bench.has_room(calls, probe)]
        self._defaults: dict[Probe, _Default] = {}

    def share_of_copy(self) -> float:
        """The default's speed at its worst. Raises DoesNotFitError if it cannot be measured."""
        if len(self._probes) < min(_QUICK_PROBES, len(probes_of(self._calls))):
            raise DoesNotFitError("the GPU has too little free memory")
        return min(
            self._bench.time_copy(self._calls, probe) / self._default(probe).time
            for probe in self._probes[:_QUICK_PROBES]
        )

    def estimate(self, policy: Policy) -> Record:
        """Its speed-up is the mean, less a penalty if any call is slower."""

        def measure() -> Record:
            self._check_bits(self._probes[0], policy)
            speedups: list[float] = []
            for probe in self._probes[:_QUICK_PROBES]:
                speedups.append(self._quick_speedup(probe, policy))
                if speedups[-1] < _HOPELESS:
                    break
            score = statistics.geometric_mean(speedups) * min(1.0, *speedups) ** 2
            return Record(policy, Outcome.TIMED, score)

        return self._unless_it_fails(measure, policy, is_verdict=False)

    def judge(self, policy: Policy) -> Record:
        """Times it afresh beside the default on every call, since the best of many is lucky."""

        def measure() -> Record:
            comparisons: list[Comparison] = []
            for probe in self._probes:
                count = _samples_for_verdict(self._check_bits(probe, policy).time)
                times = self._bench.time(self._calls, probe, [DEFAULT, policy], count)
                comparisons.append(Comparison.of(*times))
                if comparisons[-1].is_slower:
                    break
            speedup = proven_speedup(comparisons, price_of(policy))
            return Record(policy, Outcome.KEPT if speedup else Outcome.REJECTED, speedup or 0, True)

        return self._unless_it_fails(measure, policy, is_verdict=True)

    def _quick_speedup(self, probe: Probe, policy: Policy) -> float:
        usual = self._default(probe).time
        if usual < _STEADY_MICROSECONDS:
            default, tuned = self._bench.time(self._calls, probe, [DEFAULT, policy], 7)
            return statistics.median(default) / statistics.median(tuned)
        return usual / min(self._bench.time(self._calls, probe, [policy], 2)[0])

    @staticmethod
    def _unless_it_fails(measure: Callable[[], Record], policy: Policy, is_verdict: bool) -> Record:
        try:
            return measure()
        except DoesNotFitError:
            return Record(policy, Outcome.DOES_NOT_FIT, 0, is_verdict)
        except _OtherBitsError:
            return Record(policy, Outcome.OTHER_BITS, 0, is_verdict)

    def _default(self, probe: Probe) -> _Default:
        if probe not in self._defaults:
            digest = self._bench.digest(self._calls, probe, DEFAULT)
            (times,) = self._bench.time(self._calls, probe, [DEFAULT], 3)
            self._defaults[probe] = _Default(digest, min(times))
        return self._defaults[probe]

    def _check_bits(self, probe: Probe, policy: Policy) -> _Default:
        """This run also warms the variant up."""
        default = self._default(probe)
        if self._bench.digest(self._calls, probe, policy) != default.digest:
            raise _OtherBitsError
        return default
