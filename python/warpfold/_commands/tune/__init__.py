"""Search for the fastest policies on this GPU, and write them to a tuning table.

A policy changes a call's speed and never its result. An option that selects classes of calls may
be given several values; left out, it stands for the usual ones.
"""

import argparse
import contextlib
import math
import os
import re
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from warpfold import _nvrtc_choice, _tuning_table
from warpfold._commands.tune import classes
from warpfold._json_file import FileError


def _from(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        found = re.fullmatch(r"(\d{1,19})(?:\^(\d\d?))?", text)
        if not found:
            raise argparse.ArgumentTypeError(f"must be a count such as 1000 or 2^24, not {text}")
        value: int = int(found[1]) ** int(found[2] or 1)
        if not least <= value <= 1 << 62:
            raise argparse.ArgumentTypeError(f"must be from {least} to 2^62, not {text}")
        return value

    return count


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a positive number of seconds, not {text}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("which calls").add_argument
    for name, choices in (
        ("kernel", _tuning_table.KERNELS),
        ("operation", _tuning_table.OPERATIONS),
        ("type", _tuning_table.TYPES),
        ("layout", _tuning_table.LAYOUTS),
    ):
        listed = ", ".join(choices)
        add(f"--{name}", nargs="+", action="extend", choices=choices, metavar="NAME", help=listed)
    for name, least, meaning in (
        ("items", 1, "the size classes with this many items in all, such as 2^24"),
        ("width", 2, "the classes with this extent of the last axis"),
    ):
        add(f"--{name}", nargs="+", action="extend", type=_from(least), metavar="N", help=meaning)
    add("--list", action="store_true", help="print the classes, and tune nothing")

    add = parser.add_argument
    add("--output", type=Path, default=Path("warpfold-tuning.json"), help="default: %(default)s")
    add("--study", type=Path, help="the file to resume from; default: the output's, as .sqlite")
    add("--seconds", type=_seconds, default=100, help="in all, compiling included; default: 100")
    add("--trials", type=_from(1), default=200, help="the most for one class; default: 200")
    add("--search", choices=["guided", "random"], default="guided", help="default: guided")
    add("--seed", type=int, default=0, help="of the search; default: 0")
    add("--device", type=_from(0), default=0, help="the GPU's number; default: 0")
    add("--jobs", type=_from(1), help="compilers at once; default: one for each core")
    add("--from-scratch", action="store_true", help="measure against no shipped table")


def _has(calls: _tuning_table.CallClass, option: str, value: str | int) -> bool:
    part = getattr(calls, option)
    return bool(part == value if isinstance(value, str) else part[0] <= value <= part[1])


def _fail(message: str) -> int:
    print(f"error: {message}", file=sys.stderr)
    return 2


def run(arguments: argparse.Namespace) -> int:
    started = time.monotonic()
    names = ("kernel", "operation", "type", "layout", "items", "width")
    asked = {name: getattr(arguments, name) or () for name in names}
    selected = classes.select(classes.Selection(*asked.values()))
    if not selected:
        return _fail(
            "no class of calls has all that was asked for. Classes start at "
            f"{classes.LEAST_BYTES >> 10} KiB, and only the axis and row kernels have a width"
        )
    for name, values in asked.items():
        for value in values:
            if not any(_has(calls, name, value) for calls in selected):
                print(f"warning: --{name} {value} selects no class here", file=sys.stderr)
    if arguments.list:
        print(*selected, sep="\n")
        return 0
    if find_spec("optuna") is None or find_spec("tqdm") is None:
        return _fail("the tuner needs Optuna. Install it with: pip install 'warpfold[tune]'")
    with contextlib.suppress(OSError):  # the session says what is wrong with the path
        if arguments.output.is_file():
            _tuning_table.read(arguments.output)  # a bad one is refused with or without a GPU

    from warpfold._commands.tune import gpu_bench, search, session

    job = session.Job(
        selected,
        search.Settings(arguments.search == "guided", arguments.seed, arguments.trials),
        arguments.output,
        arguments.study or arguments.output.parent / f"{arguments.output.stem}.sqlite",
        arguments.seconds,
        arguments.from_scratch,
    )
    try:
        _nvrtc_choice.for_kernels()
        jobs = arguments.jobs or len(os.sched_getaffinity(0))
        bench = gpu_bench.GpuBench(min(arguments.device, 1 << 30), jobs, not job.from_scratch)
        return session.tune(bench, job, lambda: time.monotonic() - started)
    except FileError:
        raise
    except (RuntimeError, MemoryError, ValueError) as error:
        return _fail(f"cannot tune GPU {arguments.device}: {error}")
