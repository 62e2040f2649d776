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

# Each has a process and a cache of its own, so it also pays for loading NVRTC.
_FIRST_CALLS = {
    "cumsum": "wf.cumsum(x, -1)",
    "cumsum axis 0": "wf.cumsum(x.T.copy(), 0)",
    "linear_recurrence": "wf.linear_recurrence(x, x)",
    **{
        name: f"wf.{name}(x, -1)"
        for name in ("sum", "cumprod", "logcumsumexp", "argmax", "var", "softmax")
    },
    **{name: f"wf.{name}(x)" for name in ("rms_norm", "layer_norm")},
}
_TIME_FIRST_CALLS = """
import timeit, cupy, warpfold as wf
arrays = [cupy.zeros(shape, "float32") for shape in {shapes}]
arrays[0].T.copy().get()
print([timeit.timeit("{call}", number=1, globals={{"wf": wf, "x": x}}) for x in arrays])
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
def _first_calls(name: str) -> list[float]:
    """With an empty cache, at once for a new shape, and in a process that has what those left."""
    first = (64, 4096) if "axis" in name else (1, 4096)
    with TemporaryDirectory() as folder:
        return [
            seconds
            for shapes in ([first, (2, 50257)], [first])
            for seconds in child_prints(
                _TIME_FIRST_CALLS.format(shapes=shapes, call=_FIRST_CALLS[name]),
                WARPFOLD_CACHE_DIR=folder,
            )
        ]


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
        return _first_calls(name)[run]

    for name in _FIRST_CALLS:
        runs = (
            timed_in_child("compiled", "Compiled", partial(seconds, 0, name)),
            timed_in_child("reshaped", "A new shape right after", partial(seconds, 1, name)),
            timed_in_child("cached", "From the disk cache", partial(seconds, 2, name)),
        )
        found.append(
            Counted("Python: first use", f"python first {name}", "f32", (1024,), Clock.WALL, runs)
        )
    return found
