"""Checks one call, and times it beside PyTorch and a copy."""

from functools import partial

import torch

from runner import states
from runner.cases import Case
from runner.errors import TrialError
from runner.random_sweep.calls import SCANS, Call
from runner.random_sweep.check import check
from runner.random_sweep.clocks import Stopwatch
from runner.random_sweep.work import Launch, Work
from runner.results import MEMORY_SUMMARY, NOT_RUN, Json

_SAMPLES = 5
# PyTorch scans a long line for seconds, so it is first tried on the line's start.
_FIRST_PART = 1 << 13
_FAR_BEHIND = 4


def _sample(watch: Stopwatch, launch: Launch, samples: int | None, enough: float) -> list[float]:
    """Unless told how many, it stops after `enough` seconds."""
    launch()
    seconds: list[float] = []
    while len(seconds) < (samples or _SAMPLES) and (samples or sum(seconds) < enough):
        seconds.append(watch.seconds(launch))
    return seconds


def _is_far_behind(watch: Stopwatch, work: Work, ours: float) -> bool:
    """Whether PyTorch takes several times as long for a part as warpfold takes for the whole."""
    if work.call.device == "cpu" or work.call.operation not in SCANS:
        return False
    part = _FIRST_PART
    while 4 * part <= work.call.length:
        launch = work.by_pytorch(work.x.narrow(work.call.axes[0], 0, part))
        if launch is None:
            return False
        if all(watch.seconds(launch) > _FAR_BEHIND * ours for _ in range(2)):
            return True
        part *= 8
    return False


def _copy(work: Work, moved: int) -> Launch:
    source = torch.ones(max(1, moved // 32) * 16, dtype=torch.uint8, device=work.x.device)
    if work.call.device == "cpu":
        return partial(torch.clone, source)  # new memory costs the calls too
    return partial(torch.empty_like(source).copy_, source)


def _states(watch: Stopwatch, case: Case, call: Call, samples: int | None) -> list[Json]:
    work = Work(call)
    ours, enough = work.with_backward(work.by_warpfold()), 0.004 if call.device == "gpu" else 0.04
    ours()  # which loads its kernels, and makes what a stream needs once
    result, extra = watch.with_extra_bytes(ours)
    check(work, result)
    moved = work.bytes_moved(result)
    del result
    input_bytes = call.items * work.x.element_size()
    shares = {} if extra is None else {MEMORY_SUMMARY: extra / input_bytes}
    seconds = _sample(watch, ours, samples, enough)
    found = [states.timed(case, "warpfold", call.items, seconds, moved, shares)]

    twin = work.by_pytorch(work.x)
    if twin is None or _is_far_behind(watch, work, max(seconds)):
        cause = "it has no such call" if twin is None else "a part of the line takes it far longer"
        found.append(states.skipped(case, "torch", call.items, NOT_RUN + cause))
        twin = None
    for key, launch in (("torch", twin and work.with_backward(twin)), ("copy", _copy(work, moved))):
        if launch is not None:
            seconds = _sample(watch, launch, samples, enough)
            found.append(states.timed(case, key, call.items, seconds, moved))
    return found


def measure(watch: Stopwatch, case: Case, call: Call, samples: int | None) -> list[Json]:
    try:
        return _states(watch, case, call, samples)
    except (torch.OutOfMemoryError, MemoryError) as error:
        reason = f"{NOT_RUN}{error}"
    except (TrialError, RuntimeError, TypeError, ValueError) as error:
        reason = f"{type(error).__name__}: {error}"
    return [states.skipped(case, "warpfold", call.items, reason)]
