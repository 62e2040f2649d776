"""Times cases on the host.

nvbench itself cannot do it, because its Python module does not load without a CUDA driver.
"""

import resource
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack

from runner import states
from runner.cases import Case, Clock, Contender, by_name
from runner.errors import DoesNotFitError, TrialError
from runner.results import NOT_RUN, Json

_BYTES_A_TRIAL = 1 << 31
_COMPILATIONS = 3


def _child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _sample(
    case: Case, contenders: Sequence[Contender], items: int, samples: int | None
) -> list[list[float]]:
    """The seconds of each contender. They take turns."""
    on_wall_clock = case.clock is Clock.WALL
    now = time.perf_counter if on_wall_clock else _child_cpu_seconds
    usual = case.sample_count(items, _BYTES_A_TRIAL) if on_wall_clock else _COMPILATIONS
    seconds: list[list[float]] = [[] for _ in contenders]
    with ExitStack() as opened:
        trials = [opened.enter_context(contender.open(items, 0)) for contender in contenders]
        for trial in trials if on_wall_clock else ():
            trial.launch()
        for _ in range(samples or usual):
            for trial, found in zip(trials, seconds, strict=True):
                start = now()
                reported = trial.launch()
                found.append(reported or now() - start)
        for trial in trials:
            trial.check()
    return seconds


def _states(
    case: Case, contenders: Sequence[Contender], items: int, samples: int | None
) -> list[Json]:
    try:
        seconds = _sample(case, contenders, items, samples)
    except DoesNotFitError as error:
        return [states.skipped(case, it.key, items, f"{NOT_RUN}{error}") for it in contenders]
    except TrialError as error:
        return [states.skipped(case, it.key, items, str(error)) for it in contenders]
    moved = items * (case.bytes_read_per_item + case.bytes_written_per_item)
    return [
        states.timed(case, contender.key, items, found, moved)
        for contender, found in zip(contenders, seconds, strict=True)
    ]


def _timed_together(case: Case) -> list[Sequence[Contender]]:
    return [case.contenders] if case.takes_turns else [[it] for it in case.contenders]


def measure(cases: Sequence[Case], samples: int | None) -> list[Json]:
    """Returns entries for the "benchmarks" list."""
    benchmarks = []
    for name, group in by_name(cases).items():
        print(f"timing {name}", file=sys.stderr)
        measured = [
            state
            for case in group
            for items in case.sizes
            for contenders in _timed_together(case)
            for state in _states(case, contenders, items, samples)
        ]
        benchmarks.append(states.benchmark(group, measured))
    return benchmarks
