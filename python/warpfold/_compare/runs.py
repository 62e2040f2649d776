"""Reads nvbench's JSON, ours or anyone's."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from warpfold import _json_file
from warpfold._json_file import Field
from warpfold._nvbench_json import MAX_MEBIBYTES, require_known_versions, summaries_of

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


def _states(document: Field) -> Iterator[tuple[str, Field]]:
    for benchmark in document["benchmarks"].items():
        for state in benchmark.items_of("states"):
            yield benchmark["name"].text(), state


def _devices_used(document: Field) -> set[int]:
    return {device.integer() for _, state in _states(document) if (device := state.get("device"))}


def _run_in(document: Field, used: set[int], by_device: bool) -> Run:
    cases: dict[tuple[object, ...], Case] = {}
    seen: Counter[tuple[object, ...]] = Counter()
    for benchmark, state in _states(document):
        axes = [(axis["name"].text(), _axis_value(axis)) for axis in state.items_of("axis_values")]
        if by_device and (device := state.get("device")):
            axes.insert(0, ("Device", str(device.integer())))
        key = (benchmark, *sorted(axes))
        seen[key] += 1
        spelled = " ".join(f"{name}={value}" for name, value in axes)
        reason = state.get("skip_reason")
        cases[(*key, seen[key])] = Case(
            benchmark,
            spelled + (f" (run {seen[key]})" if seen[key] > 1 else ""),
            {} if state["is_skipped"].flag() else _times(state),
            reason.text() if reason else "no time was recorded",
        )
    devices = [
        device["name"].text()
        for device in document.items_of("devices")
        if not used or device["id"].integer() in used
    ]
    return Run(document.source, devices, cases)


def read_runs(*paths: Path) -> list[Run]:
    documents = [_json_file.read(path, MAX_MEBIBYTES) for path in paths]
    for document in documents:
        require_known_versions(document)
    used = [_devices_used(document) for document in documents]
    # Runs on one device each match, whatever that device's number.
    by_device = any(len(devices) > 1 for devices in used)
    return [_run_in(*run, by_device) for run in zip(documents, used, strict=True)]
