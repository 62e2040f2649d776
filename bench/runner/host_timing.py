"""Times cases on the host, and states the results in nvbench's JSON.

nvbench itself cannot do it, because its Python module does not load without a CUDA driver.
"""

import resource
import statistics
import sys
import time
from collections.abc import Sequence

from runner.cases import Case, Clock, Contender, by_name
from runner.errors import DoesNotFitError, TrialError
from runner.results import CONTENDER_AXIS, ITEMS_AXIS, NOT_RUN, TYPE_AXIS, Json

_BYTES_A_TRIAL = 1 << 31
_COMPILATIONS = 3


def _child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _sample(case: Case, contender: Contender, items: int, samples: int | None) -> list[float]:
    on_wall_clock = case.clock is Clock.WALL
    now = time.perf_counter if on_wall_clock else _child_cpu_seconds
    usual = case.sample_count(items, _BYTES_A_TRIAL) if on_wall_clock else _COMPILATIONS
    seconds = []
    with contender.open(items, 0) as trial:
        if on_wall_clock:
            trial.launch()
        for _ in range(samples or usual):
            start = now()
            reported = trial.launch()
            seconds.append(reported or now() - start)
        trial.check()
    return seconds


def _summary(tag: str, hint: str, value: float) -> Json:
    kind = "int64" if isinstance(value, int) else "float64"
    data = [{"name": "value", "type": kind, "value": repr(value)}]
    return {"tag": f"nv/cpu_only/{tag}", "name": tag, "hint": hint, "data": data}


def _summaries(seconds: Sequence[float], bytes_moved: int) -> list[Json]:
    mean, median = statistics.fmean(seconds), statistics.median(seconds)
    summaries = [
        _summary("sample_size", "sample_size", len(seconds)),
        _summary("time/cpu/min", "duration", min(seconds)),
        _summary("time/cpu/max", "duration", max(seconds)),
        _summary("time/cpu/mean", "duration", mean),
        _summary("time/cpu/median", "duration", median),
    ]
    if bytes_moved and mean > 0:
        summaries.append(_summary("bw/global/bytes_per_second", "byte_rate", bytes_moved / mean))
    if len(seconds) > 1 and median > 0:
        lower, _, upper = statistics.quantiles(seconds, method="inclusive")
        summaries += [
            _summary("time/cpu/stdev/relative", "percentage", statistics.stdev(seconds) / mean),
            _summary("time/cpu/iqr/relative", "percentage", (upper - lower) / median),
        ]
    return summaries


def _state(case: Case, contender: Contender, items: int, samples: int | None) -> Json:
    values = [
        {"name": CONTENDER_AXIS, "type": "string", "value": contender.key},
        {"name": ITEMS_AXIS, "type": "int64", "value": str(items)},
        {"name": TYPE_AXIS, "type": "string", "value": case.type},
    ]
    state = {
        "name": " ".join(f"{value['name']}={value['value']}" for value in values),
        "device": None,
        "type_config_index": 0,
        "axis_values": values,
    }
    try:
        seconds = _sample(case, contender, items, samples)
    except DoesNotFitError as error:
        reason = f"{NOT_RUN}{error}"
    except TrialError as error:
        reason = str(error)
    else:
        moved = items * (case.bytes_read_per_item + case.bytes_written_per_item)
        return {**state, "summaries": _summaries(seconds, moved), "is_skipped": False}
    return {**state, "summaries": None, "is_skipped": True, "skip_reason": reason}


def _axis(name: str, kind: str, values: Sequence[object]) -> Json:
    listed = [
        {"input_string": str(value), "description": "", "value": value}
        for value in dict.fromkeys(values)
    ]
    return {"name": name, "type": kind, "flags": "", "values": listed}


def measure(cases: Sequence[Case], samples: int | None) -> list[Json]:
    """Returns entries for the "benchmarks" list."""
    benchmarks = []
    for name, group in by_name(cases).items():
        print(f"timing {name}", file=sys.stderr)
        axes = [
            _axis(CONTENDER_AXIS, "string", [who.key for case in group for who in case.contenders]),
            _axis(ITEMS_AXIS, "int64", group[0].sizes),
            _axis(TYPE_AXIS, "string", [case.type for case in group]),
        ]
        states = [
            _state(case, contender, items, samples)
            for case in group
            for items in case.sizes
            for contender in case.contenders
        ]
        benchmarks.append({"name": name, "devices": [], "axes": axes, "states": states})
    return benchmarks
