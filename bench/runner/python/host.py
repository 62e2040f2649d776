"""The cases that are timed on the host: the CPU's speed, and what a call and a first call cost."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from tempfile import TemporaryDirectory
from typing import Any

from runner.cases import Case, Clock, Contender, Role, Trial
from runner.errors import TrialError

_IMPORT = """
import time, numpy
start = time.perf_counter()
import warpfold
print(time.perf_counter() - start)
"""

# The first of these also pays for loading NVRTC and reading the headers.
_FIRST_CALLS = {
    "cumsum": "wf.cumsum(x)",
    "cumsum axis 0": "wf.cumsum(x, 0)",
    "rms_norm": "wf.rms_norm(x)",
    "linear_recurrence": "wf.linear_recurrence(x, x)",
}
_TIME_FIRST_CALLS = f"""
import json, timeit, cupy, warpfold as wf
x = cupy.zeros((32, 32), "float32")
cupy.cuda.Device().synchronize()
print(json.dumps({{
    name: timeit.timeit(call, number=1, globals=globals()) for name, call in {_FIRST_CALLS}.items()
}}))
"""


@dataclass(frozen=True)
class Counted(Case):
    samples: int = 1

    def sample_count(self, items: int, byte_budget: int) -> int:
        return self.samples


@dataclass
class _Scan:
    """Of ones."""

    call: Callable[[], Any]
    items: int

    def launch(self) -> None:
        self.call()

    def check(self) -> None:
        if float(self.call()[-1]) != self.items:
            raise TrialError("the result is wrong")


@dataclass
class _InChild:
    launch: Callable[[], float]

    def check(self) -> None:
        """A child that fails has raised already."""


def child_prints(script: str, **environment: str) -> Any:
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode != 0:
        raise TrialError(done.stderr.strip().rpartition("\n")[2])
    return json.loads(done.stdout)


@cache
def _first_calls() -> list[dict[str, float]]:
    """With an empty cache, and then with what that left."""
    with TemporaryDirectory() as folder:
        return [child_prints(_TIME_FIRST_CALLS, WARPFOLD_CACHE_DIR=folder) for _ in range(2)]


def timed_in_child(key: str, label: str, seconds: Callable[[], float]) -> Contender:
    trial: Any = _InChild(seconds)
    return Contender(key, label, Role.OURS, lambda _items, _stream: nullcontext(trial))


@contextmanager
def _open_scan(who: str, device: str, has_out: bool, items: int, _stream: int) -> Iterator[Trial]:
    library = __import__(who)
    if device == "cpu":
        x = __import__("numpy").ones(items, "float32")
    elif who == "cupy":
        x = library.ones(items, "float32")
    else:
        x = __import__("torch").ones(items, device=device)
    yield _Scan(partial(library.cumsum, x, 0, **({"out": x * 0} if has_out else {})), items)


def _scan_case(
    table: str, name: str, items: int, samples: int, peers: dict[str, str], *how: Any
) -> Case:
    contenders = [
        Contender(
            who, label, Role.PEER if who in peers else Role.OURS, partial(_open_scan, who, *how)
        )
        for who, label in {"warpfold": "warpfold", **peers}.items()
    ]
    return Counted(table, name, "f32", (items,), Clock.WALL, tuple(contenders), samples=samples)


def cases_without_gpu() -> list[Case]:
    table, numpy = "Python: cumsum on the CPU", {"numpy": "NumPy"}
    importing = timed_in_child("warpfold", "Beyond NumPy", partial(child_prints, _IMPORT))
    return [
        _scan_case(table, "python cpu cumsum", 1 << 24, 9, numpy, "cpu", False),
        Counted("Python: import", "python import", "-", (1,), Clock.WALL, (importing,), samples=5),
    ]


def cases_of_gpu() -> list[Case]:
    table, peers = "Python: the host's time for a warm cumsum", {"torch": "PyTorch", "cupy": "CuPy"}
    found = [
        _scan_case(table, "python warm call", 1024, 5001, peers, "cuda", False),
        _scan_case(table, "python warm call with out", 1024, 5001, peers, "cuda", True),
    ]

    def seconds(run: int, name: str) -> float:
        return _first_calls()[run][name]

    for name in _FIRST_CALLS:
        both = (
            timed_in_child("compiled", "Compiled", partial(seconds, 0, name)),
            timed_in_child("cached", "From the disk cache", partial(seconds, 1, name)),
        )
        found.append(
            Counted("Python: first use", f"python first {name}", "f32", (1024,), Clock.WALL, both)
        )
    return found
