"""The random sweep: ordinary calls of the Python package that nobody chose."""

import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NoReturn

from runner import states
from runner.cases import Case, Clock, Contender, Role
from runner.errors import BenchError
from runner.random_sweep.calls import Call, draw
from runner.results import Json


@dataclass(frozen=True, kw_only=True)
class _Drawn(Case):
    call: Call


def _never_alone(_items: int, _stream: int) -> NoReturn:
    raise BenchError("the contenders of a random call share its arrays, and are timed together")


_CONTENDERS = (
    Contender("warpfold", "warpfold", Role.OURS, _never_alone),
    Contender("torch", "PyTorch", Role.PEER, _never_alone),
    Contender("copy", "Copy", Role.COPY, _never_alone),
)


def case_of(call: Call) -> Case:
    place, clock = ("the GPU", Clock.GPU) if call.device == "gpu" else ("the CPU", Clock.WALL)
    table = f"Random sweep on {place}" + ", forward and backward" * call.backward
    return _Drawn(table, call.name, call.type, (call.items,), clock, _CONTENDERS, call=call)


def cases(has_gpu: bool, seed: int, count: int, passes: Sequence[str]) -> list[Case]:
    """There are half as many calls with a backward pass."""
    counts = {False: count * ("forward" in passes), True: count // 2 * ("backward" in passes)}
    return [
        case_of(call)
        for device in (["gpu", "cpu"] if has_gpu else ["cpu"])
        for backward, drawn in counts.items()
        for call in draw(seed, drawn, device, backward)
    ]


def _calls_among(chosen: Sequence[Case]) -> list[_Drawn]:
    drawn = [case for case in chosen if isinstance(case, _Drawn)]
    if drawn and (missing := [name for name in ("warpfold", "torch") if find_spec(name) is None]):
        raise BenchError(f"the random suite needs {', '.join(missing)}; ./run bench installs them")
    return drawn


def prepare(chosen: Sequence[Case], jobs: int) -> None:
    if calls := [case.call for case in _calls_among(chosen) if case.call.device == "gpu"]:
        from runner.random_sweep import kernels

        kernels.compile_for(calls, jobs)


def measure(
    chosen: Sequence[Case], samples: int | None, seconds: int | None
) -> tuple[list[Json], str | None]:
    """Entries for the "benchmarks" list, and the name of the GPU if it was used."""
    deadline = time.monotonic() + (seconds or math.inf)
    drawn = _calls_among(chosen)
    if not drawn:
        return [], None
    import torch

    from runner.random_sweep import clocks, trials

    watches: dict[str, clocks.Stopwatch] = {"cpu": clocks.CpuStopwatch()}
    if any(case.call.device == "gpu" for case in drawn):
        watches["gpu"] = clocks.GpuStopwatch()
    benchmarks: list[Json] = []
    for case in drawn:
        if benchmarks and time.monotonic() > deadline:
            print(f"Time is up after {len(benchmarks)} of {len(drawn)} calls.", file=sys.stderr)
            break
        print(f"timing {case.name} {case.type}", file=sys.stderr)
        found = trials.measure(watches[case.call.device], case, case.call, samples)
        benchmarks.append(states.benchmark([case], found))
    return benchmarks, torch.cuda.get_device_name() if "gpu" in watches else None
