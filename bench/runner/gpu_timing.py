"""Times cases on the GPU with nvbench: cold L2, CUDA events, a fixed number of samples."""

import json
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from runner.cases import Case, Clock, by_name
from runner.errors import BenchError, DoesNotFitError, TrialError
from runner.results import (
    CONTENDER_AXIS,
    ERROR_SUMMARY,
    ITEMS_AXIS,
    MEMORY_SUMMARY,
    NOT_RUN,
    TYPE_AXIS,
    Json,
)

if TYPE_CHECKING:
    from cuda.bench import State

_BYTES_A_TRIAL = 1 << 36


def _measure(cases: Sequence[Case], samples: int | None, state: "State") -> None:
    items = state.get_int64(ITEMS_AXIS)
    case = next(case for case in cases if case.type == state.get_string(TYPE_AXIS))
    key = state.get_string(CONTENDER_AXIS)
    contender = next((who for who in case.contenders if who.key == key), None)
    if contender is None:
        state.skip(f"{NOT_RUN}{key} has no such case")
        return

    state.add_element_count(items)
    state.add_global_memory_reads(items * case.bytes_read_per_item)
    state.add_global_memory_writes(items * case.bytes_written_per_item)
    state.set_min_samples(samples or case.sample_count(items, _BYTES_A_TRIAL))
    try:
        with contender.open(items, state.get_stream().addressof()) as trial:
            # Without `sync`, nvbench holds the stream back until the host has queued everything.
            state.exec(
                lambda _launch: trial.launch(),
                batched=False,
                sync=case.clock is Clock.GPU_AND_HOST or contender.waits,
            )
            # Last, so that it sees scratch that many calls have used.
            error_found = trial.check()
            if error_found is not None:
                state.add_summary(ERROR_SUMMARY, error_found)
            if (extra := getattr(trial, "extra_memory", None)) is not None:
                state.add_summary(MEMORY_SUMMARY, extra)
    except DoesNotFitError as error:
        state.skip(f"{NOT_RUN}{error}")
    except TrialError as error:
        state.skip(str(error))


def _announce_and_measure(cases: Sequence[Case], samples: int | None, state: "State") -> None:
    first = cases[0]
    starts_a_type = (
        state.get_int64(ITEMS_AXIS) == first.sizes[0]
        and state.get_string(CONTENDER_AXIS) == first.contenders[0].key
    )
    if starts_a_type:
        print(f"timing {first.name} {state.get_string(TYPE_AXIS)}", file=sys.stderr)
    _measure(cases, samples, state)


def measure(cases: Sequence[Case], samples: int | None) -> Json:
    """Returns nvbench's JSON. nvbench runs only once in a process."""
    try:
        from cuda import bench

        run_all_benchmarks = bench.run_all_benchmarks
    except ImportError as error:
        raise BenchError(
            f"cannot load nvbench: {error}\nInstall bench/requirements.txt; "
            "with a CUDA 12 driver, then install 'cuda-bindings<13'."
        ) from error

    for name, group in by_name(cases).items():
        keys = dict.fromkeys(who.key for case in group for who in case.contenders)
        benchmark = bench.register(partial(_announce_and_measure, group, samples)).set_name(name)
        # The first axis varies fastest, which puts the contenders next to each other in time.
        benchmark.add_string_axis(CONTENDER_AXIS, list(keys))
        benchmark.add_int64_axis(ITEMS_AXIS, group[0].sizes)
        benchmark.add_string_axis(TYPE_AXIS, [case.type for case in group])
        # The target is one for the whole benchmark, so each state sets its own minimum instead.
        benchmark.set_stopping_criterion("sample-count")
        benchmark.set_criterion_param_int64("target-samples", 1)

    with TemporaryDirectory() as folder:
        output = Path(folder) / "nvbench.json"
        try:
            run_all_benchmarks(["warpfold", "--devices", "0", "--quiet", "--json", str(output)])
        except bench.NVBenchRuntimeError as error:
            raise BenchError(f"nvbench failed: {error.__cause__ or error}") from error
        document: Json = json.loads(output.read_text(encoding="utf-8"))
    return document
