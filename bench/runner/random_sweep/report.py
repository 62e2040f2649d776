"""Prints the random sweep: its goals, its distribution, the worst calls, and then every call."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from runner import _markdown
from runner.cases import Role
from runner.random_sweep.calls import KINDS, REALS, Label
from runner.results import GAP, Row

# A copy that takes less has not reached its speed, so a share of it says little.
LARGE_COPY_SECONDS = 15e-6
_WORST = 15
_LEGEND = (
    "Of copy: the speed as a share of a copy that moves as many bytes. Speed-up: PyTorch's time "
    "over ours.\nMemory: the most that a call holds beside its result and gradients, as a share of "
    "its input. Shares of a copy are summed up only\nwhere the copy takes 15 us or more. "
    "PyTorch has a dash where it has no such call, or takes 4 times as long for a part of it."
)


@dataclass(frozen=True)
class Timed:
    label: Label
    type: str
    ours: float
    pytorch: float | None
    copy: float
    memory: float | None

    @property
    def share(self) -> float:
        return self.copy / self.ours

    @property
    def speed_up(self) -> float | None:
        return self.pytorch and self.pytorch / self.ours

    @property
    def is_large(self) -> bool:
        return self.copy >= LARGE_COPY_SECONDS

    @property
    def is_behind(self) -> bool:
        allowed = 1.5 if self.label.device == "cpu" else 1.1
        is_float_sum = self.label.operation == "sum" and self.type in (*REALS, "cf32", "cf64")
        if self.label.device == "gpu" and is_float_sum and self.label.kind == "permuted-axes":
            allowed = 2  # the order of its additions is fixed
        return self.pytorch is not None and self.ours > allowed * self.pytorch


def applies_to(rows: Sequence[Row]) -> bool:
    return all(Label.of(row.name) for row in rows)


def timed_among(rows: Iterable[Row]) -> list[Timed]:
    """Leaves out a call that failed or was not run."""
    calls = []
    for row in rows:
        label, ours, copy = Label.of(row.name), row.first(Role.OURS), row.first(Role.COPY).seconds
        if label and ours.seconds and copy:
            pytorch = row.first(Role.PEER).seconds
            calls.append(Timed(label, row.type, ours.seconds, pytorch, copy, ours.extra_memory))
    return calls


def _quantile(values: Iterable[float | None], part: float) -> float | None:
    """That which `part` of the values lie below."""
    known = sorted(value for value in values if value is not None)
    if not known:
        return None
    return statistics.median(known) if part == 0.5 else known[math.floor(part * len(known))]


def _share(calls: Sequence[Timed], part: float) -> float | None:
    return _quantile((call.share for call in calls if call.is_large), part)


def _shown(value: float | None, style: str) -> str:
    return GAP if value is None else format(value, style)


def _goals(calls: Sequence[Timed]) -> str:
    behind = sum(call.is_behind for call in calls)
    of_twins = f"{behind} of {sum(call.pytorch is not None for call in calls)}"
    goals = [("Over 1.5 times PyTorch's time", "None", of_twins, behind == 0)]
    if calls[0].label.device == "gpu" and calls[0].label.backward:
        median, heavy = _share(calls, 0.5), sum((call.memory or 0) > 0.5 for call in calls)
        goals = [
            ("Behind PyTorch by over 10%", "None", of_twins, behind == 0),
            ("Median share of a copy", "60%", _shown(median, ".1%"), (median or 0) >= 0.6),
            ("Extra memory of over half an input", "None", f"{heavy} of {len(calls)}", heavy == 0),
        ]
    elif calls[0].label.device == "gpu":
        median, tenth = _share(calls, 0.5), _share(calls, 0.1)
        heavy = sum((call.memory or 0) >= 0.07 for call in calls)
        goals = [
            ("Behind PyTorch by over 10%", "None", of_twins, behind == 0),
            ("Median share of a copy", "80%", _shown(median, ".1%"), (median or 0) >= 0.8),
            ("Share at the worst tenth", "Above 45%", _shown(tenth, ".1%"), (tenth or 0) > 0.45),
            ("Extra memory of 7% or more", "None", f"{heavy} of {len(calls)}", heavy == 0),
        ]
    return _markdown.table(
        {"Calls": [goal[0] for goal in goals], "Goal": [goal[1] for goal in goals]},
        {
            "Measured": [goal[2] for goal in goals],
            "Met": ["yes" if goal[3] else "NO" for goal in goals],
        },
    )


def _grouped(calls: Sequence[Timed], key: Callable[[Timed], str]) -> dict[str, list[Timed]]:
    groups: dict[str, list[Timed]] = {}
    for call in sorted(calls, key=key):
        groups.setdefault(key(call), []).append(call)
    return groups


def _distribution(heading: str, groups: dict[str, list[Timed]]) -> str:
    figures = {"Calls": [str(len(group)) for group in groups.values()]}
    for name, part in (("Of copy: worst", 0), ("Tenth", 0.1), ("Median", 0.5), ("Best tenth", 0.9)):
        figures[name] = [_shown(_share(group, part), ".0%") for group in groups.values()]
    for name, part in (("Speed-up: worst", 0), ("Median speed-up", 0.5)):
        figures[name] = [
            _shown(_quantile((call.speed_up for call in group), part), ".2f")
            for group in groups.values()
        ]
    figures["Behind"] = [str(sum(call.is_behind for call in group)) for group in groups.values()]
    return _markdown.table({heading: list(groups)}, figures)


def _listing(calls: Sequence[Timed]) -> str:
    def microseconds(times: Iterable[float | None]) -> list[str]:
        return [_shown(seconds and seconds * 1e6, ".1f") for seconds in times]

    names = {
        "Kind": [call.label.kind for call in calls],
        "Operation": [call.label.operation for call in calls],
        "Type": [call.type for call in calls],
        "Array": [f"{call.label.layout} {call.label.rest}" for call in calls],
    }
    figures = {
        "warpfold": microseconds(call.ours for call in calls),
        "PyTorch": microseconds(call.pytorch for call in calls),
        "Copy": microseconds(call.copy for call in calls),
        "Of copy": [f"{call.share:.0%}" for call in calls],
        "Speed-up": [_shown(call.speed_up, ".2f") for call in calls],
    }
    if any(call.memory is not None for call in calls):
        figures["Memory"] = [_shown(call.memory, ".1%") for call in calls]
    return _markdown.table(names, figures)


def render(rows: Sequence[Row]) -> str:
    """For the calls of one device, all with a backward pass or all without."""
    parts = [f"## {_markdown.escaped(rows[0].table)} (median, us)"]
    calls = sorted(timed_among(rows), key=lambda call: call.share)
    if not calls:
        return f"{parts[0]}\n\nNo call was timed."
    kinds = _grouped(calls, lambda call: call.label.kind)
    parts += [
        _LEGEND,
        _goals(calls),
        _distribution("Kind", {"all": calls} | kinds),
        _distribution("Layout", _grouped(calls, lambda call: call.label.layout)),
        _distribution("Operation", _grouped(calls, lambda call: call.label.operation)),
    ]
    behind = sorted((call for call in calls if call.is_behind), key=lambda c: c.speed_up or 0)
    listings = {
        "Furthest behind PyTorch": behind[:_WORST],
        "Furthest from a copy": [call for call in calls if call.is_large][:_WORST],
    }
    listings |= {f"{kind}: {KINDS.get(kind, 'others')}": group for kind, group in kinds.items()}
    for title, listed in listings.items():
        if listed:
            parts += [f"### {_markdown.escaped(title)}", _listing(listed)]
    return "\n\n".join(parts)
