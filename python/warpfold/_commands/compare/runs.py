"""Reads nvbench's JSON, ours or anyone's."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from warpfold import _json_file
from warpfold._json_file import Field
from warpfold._nvbench_json import MAX_MEBIBYTES, require_known_versions, states_in, summaries_of

# A time and its noise, best first. Older versions of nvbench record no median.
STATISTICS = {
    "GPU median": ("nv/cold/time/gpu/median", "nv/cold/time/gpu/iqr/relative"),
    "GPU mean": ("nv/cold/time/gpu/mean", "nv/cold/time/gpu/stdev/relative"),
    "CPU median": ("nv/cpu_only/time/cpu/median", "nv/cpu_only/time/cpu/iqr/relative"),
    "CPU mean": ("nv/cpu_only/time/cpu/mean", "nv/cpu_only/time/cpu/stdev/relative"),
    "batch mean": ("nv/batch/time/gpu/mean", "nv/batch/time/gpu/stdev/relative"),
}


@dataclass(frozen=True)
class Time:
    seconds: float
    noise: float | None
    """Relative. Too few samples have none."""


@dataclass(frozen=True)
class Case:
    benchmark: str
    axes: str
    times: dict[str, Time]
    """By statistic. A case that was skipped or failed has none."""
    why_untimed: str


@dataclass(frozen=True)
class Run:
    source: str
    devices: list[str]
    cases: dict[tuple[object, ...], Case]


def _times(state: Field) -> dict[str, Time]:
    summaries = summaries_of(state)
    times = {}
    for statistic, (time_tag, noise_tag) in STATISTICS.items():
        if time_tag not in summaries:
            continue
        seconds = summaries[time_tag].number_in_text()
        if noise_tag not in summaries:
            noise_tag = noise_tag.replace("/iqr/", "/ir/")  # its name in some versions of nvbench
        noise = summaries[noise_tag].number_in_text() if noise_tag in summaries else math.nan
        for tag, value in ((time_tag, seconds), (noise_tag, noise)):
            if value < 0:
                summaries[tag].refuse("is negative")
        if 0 < seconds < math.inf:
            times[statistic] = Time(seconds, noise if noise < math.inf else None)
    return times


def _axis_value(axis: Field) -> str:
    field = axis["value"]
    if axis["type"].text() == "float64":
        return repr(field.number_in_text())
    return str(field.integer()) if type(field.value) is int else field.text()


@dataclass(frozen=True)
class _State:
    device: int | None
    axes: list[tuple[str, str]]
    case: Case
    """Its axes are not yet spelled, since the other file decides whether the device is one."""


@dataclass(frozen=True)
class _File:
    source: str
    devices: list[str]
    has_several_devices: bool
    states: list[_State]


def _state_in(benchmark: str, state: Field) -> _State:
    device, reason = state.get("device"), state.get("skip_reason")
    times = {} if state["is_skipped"].flag() else _times(state)
    return _State(
        device.integer() if device else None,
        [(axis["name"].text(), _axis_value(axis)) for axis in state.items_of("axis_values")],
        Case(benchmark, "", times, reason.text() if reason else "no time was recorded"),
    )


def _read(path: Path) -> _File:
    """Keeps only what is compared, so that two parsed files are never in memory at once."""
    document = _json_file.read(path, MAX_MEBIBYTES)
    require_known_versions(document)
    states = [_state_in(*named) for named in states_in(document)]
    used = {state.device for state in states} - {None}
    devices = [
        device["name"].text()
        for device in document.items_of("devices")
        if not used or device["id"].integer() in used
    ]
    return _File(document.source, devices, len(used) > 1, states)


def _run_in(file: _File, by_device: bool) -> Run:
    cases: dict[tuple[object, ...], Case] = {}
    seen: Counter[tuple[object, ...]] = Counter()
    for state in file.states:
        axes = state.axes
        if by_device and state.device is not None:
            axes = [("Device", str(state.device)), *axes]
        key = (state.case.benchmark, *sorted(axes))
        seen[key] += 1
        spelled = " ".join(f"{name}={value}" for name, value in axes)
        repeat = f" (run {seen[key]})" if seen[key] > 1 else ""
        cases[(*key, seen[key])] = replace(state.case, axes=spelled + repeat)
    return Run(file.source, file.devices, cases)


def read_runs(*paths: Path) -> list[Run]:
    files = [_read(path) for path in paths]
    # Runs on one device each match, whatever that device's number.
    by_device = any(file.has_several_devices for file in files)
    return [_run_in(file, by_device) for file in files]
