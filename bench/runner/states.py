"""Times that nvbench did not take, in its JSON."""

import statistics
from collections.abc import Mapping, Sequence

from runner.cases import Case, Clock
from runner.results import CONTENDER_AXIS, ITEMS_AXIS, TIME_TAGS, TYPE_AXIS, Json


def _summary(tag: str, name: str, hint: str, value: float) -> Json:
    kind = "int64" if isinstance(value, int) else "float64"
    data = [{"name": "value", "type": kind, "value": repr(value)}]
    return {"tag": tag, "name": name, "hint": hint, "data": data}


def _summaries(clock: Clock, seconds: Sequence[float], bytes_moved: int) -> list[Json]:
    measurement, device, _ = TIME_TAGS[clock]
    time = f"time/{device}"
    mean, median = statistics.fmean(seconds), statistics.median(seconds)
    figures = [
        ("sample_size", "sample_size", len(seconds)),
        (f"{time}/min", "duration", min(seconds)),
        (f"{time}/max", "duration", max(seconds)),
        (f"{time}/mean", "duration", mean),
        (f"{time}/median", "duration", median),
    ]
    if bytes_moved and mean > 0:
        figures.append(("bw/global/bytes_per_second", "byte_rate", bytes_moved / mean))
    if len(seconds) > 1 and median > 0:
        lower, _, upper = statistics.quantiles(seconds, method="inclusive")
        figures += [
            (f"{time}/stdev/relative", "percentage", statistics.stdev(seconds) / mean),
            (f"{time}/iqr/relative", "percentage", (upper - lower) / median),
        ]
    return [_summary(f"{measurement}/{name}", name, hint, value) for name, hint, value in figures]


def _state(case: Case, key: str, items: int) -> Json:
    values = [
        {"name": CONTENDER_AXIS, "type": "string", "value": key},
        {"name": ITEMS_AXIS, "type": "int64", "value": str(items)},
        {"name": TYPE_AXIS, "type": "string", "value": case.type},
    ]
    return {
        "name": " ".join(f"{value['name']}={value['value']}" for value in values),
        "device": 0 if case.clock.suite == "gpu" else None,
        "type_config_index": 0,
        "axis_values": values,
    }


def timed(
    case: Case,
    key: str,
    items: int,
    seconds: Sequence[float],
    bytes_moved: int,
    shares: Mapping[str, float] | None = None,
) -> Json:
    """`shares` are figures of our own, by name, as nvbench's Python module would store them."""
    summaries = _summaries(case.clock, seconds, bytes_moved) + [
        _summary(f"nv/python/{name}", name, "percentage", share)
        for name, share in (shares or {}).items()
    ]
    return {**_state(case, key, items), "summaries": summaries, "is_skipped": False}


def skipped(case: Case, key: str, items: int, reason: str) -> Json:
    return {
        **_state(case, key, items),
        "summaries": None,
        "is_skipped": True,
        "skip_reason": reason,
    }


def _axis(name: str, kind: str, values: Sequence[object]) -> Json:
    listed = [
        {"input_string": str(value), "description": "", "value": value}
        for value in dict.fromkeys(values)
    ]
    return {"name": name, "type": kind, "flags": "", "values": listed}


def benchmark(group: Sequence[Case], states: Sequence[Json]) -> Json:
    """An entry of the "benchmarks" list, for cases that share a name."""
    axes = [
        _axis(CONTENDER_AXIS, "string", [who.key for case in group for who in case.contenders]),
        _axis(ITEMS_AXIS, "int64", group[0].sizes),
        _axis(TYPE_AXIS, "string", [case.type for case in group]),
    ]
    devices = [0] if group[0].clock.suite == "gpu" else []
    return {"name": group[0].name, "devices": devices, "axes": axes, "states": list(states)}
