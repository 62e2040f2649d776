"""Times cases on the host.

nvbench itself cannot do it, because its Python module does not load without a CUDA driver.
"""

import resource
import sys
import time
from collections.abc import Sequence

from runner import states
from runner.cases import Case, Clock, Contender, by_name
from runner.errors import DoesNotFitError, TrialError
from runner.results import NOT_RUN, Json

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


def _state(case: Case, contender: Contender, items: int, samples: int | None) -> Json:
    try:
        seconds = _sample(case, contender, items, samples)
    except DoesNotFitError as error:
        return states.skipped(case, contender.key, items, f"{NOT_RUN}{error}")
    except TrialError as error:
        return states.skipped(case, contender.key, items, str(error))
    moved = items * (case.bytes_read_per_item + case.bytes_written_per_item)
    return states.timed(case, contender.key, items, seconds, moved)


def measure(cases: Sequence[Case], samples: int | None) -> list[Json]:
    """Returns entries for the "benchmarks" list."""
    benchmarks = []
    for name, group in by_name(cases).items():
        print(f"timing {name}", file=sys.stderr)
        measured = [
            _state(case, contender, items, samples)
            for case in group
            for items in case.sizes
            for contender in case.contenders
        ]
        benchmarks.append(states.benchmark(group, measured))
    return benchmarks
