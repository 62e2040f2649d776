"""Matches the cases of two runs, and judges each pair by nvbench's rule."""

from dataclasses import dataclass
from enum import Enum

from warpfold._commands.compare.runs import STATISTICS, Case, Run, Time


class Verdict(Enum):
    FAST = "FAST"
    SLOW = "SLOW"
    SAME = "SAME"
    UNKNOWN = "UNKNOWN"


@dataclass(frozen=True)
class Pair:
    case: Case
    statistic: str
    reference: Time
    new: Time

    @property
    def change(self) -> float:
        """Of the time, relative to the reference."""
        return (self.new.seconds - self.reference.seconds) / self.reference.seconds

    @property
    def noise(self) -> float | None:
        noises = (self.reference.noise, self.new.noise)
        return min((noise for noise in noises if noise is not None), default=None)

    @property
    def verdict(self) -> Verdict:
        if abs(self.change) <= (self.noise or 0):
            return Verdict.SAME
        if self.noise is None:
            return Verdict.UNKNOWN
        return Verdict.SLOW if self.change > 0 else Verdict.FAST


@dataclass(frozen=True)
class Unpaired:
    """A case that has a time, and none to compare it with."""

    case: Case
    other: Case | None

    @property
    def cause(self) -> str:
        if self.other is None:
            return "absent"
        return "timed by another clock" if self.other.times else self.other.why_untimed


@dataclass(frozen=True)
class Comparison:
    reference: Run
    new: Run
    pairs: list[Pair]
    only_in_reference: list[Unpaired]
    only_in_new: list[Unpaired]
    untimed: list[Case]
    """With a time on neither side."""

    def faults(self, tolerance: float) -> list[str]:
        """Why a CI job should fail. With no noise to excuse it, any slowdown counts."""
        slower = sum(pair.change > max(pair.noise or 0, tolerance) for pair in self.pairs)
        lost = sum(case.other is not None for case in self.only_in_reference)
        found = {
            "no case has a time in both files": not self.pairs,
            f"{slower} of {len(self.pairs)} cases became slower": slower,
            f"{lost} of the reference's cases ran again and gave no time to compare": lost,
        }
        return [fault for fault, applies in found.items() if applies]


def compare(reference: Run, new: Run) -> Comparison:
    result = Comparison(reference, new, [], [], [], [])
    for key, case in (reference.cases | new.cases).items():
        before, after = reference.cases.get(key), new.cases.get(key)
        old_times, new_times = (side.times if side else {} for side in (before, after))
        if common := next((s for s in STATISTICS if s in old_times and s in new_times), None):
            result.pairs.append(Pair(case, common, old_times[common], new_times[common]))
            continue
        if before and old_times:
            result.only_in_reference.append(Unpaired(before, after))
        if after and new_times:
            result.only_in_new.append(Unpaired(after, before))
        if not old_times and not new_times:
            result.untimed.append(case)
    return result
