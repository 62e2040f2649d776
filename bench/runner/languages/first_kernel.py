"""The time from defining a process's first Numba kernel, with one collective, to its result."""

from functools import cache, partial
from tempfile import TemporaryDirectory

from runner.build import ROOT
from runner.cases import Case, Clock
from runner.python.host import Counted, child_prints, timed_in_child

_SCRIPT = f"""
import sys, time
sys.path.insert(0, {str(ROOT / "bench")!r})
from languages.numba_chains import coop, cuda, np
x = cuda.to_device(np.ones(32, np.float32))
start = time.perf_counter()

@cuda.jit
def first(x):
    x[cuda.threadIdx.x] = coop.warp.sum(x[cuda.threadIdx.x])

first[1, 32](x)
assert x.copy_to_host().tolist() == [32] * 32, "the result is wrong"
print(time.perf_counter() - start)
"""


@cache
def _both_runs() -> list[float]:
    """With an empty cache, and then with what that left."""
    with TemporaryDirectory() as folder:
        return [child_prints(_SCRIPT, WARPFOLD_CACHE_DIR=folder) for _ in range(2)]


def _seconds(run: int) -> float:
    return _both_runs()[run]


def case() -> Case:
    both = (
        timed_in_child("compiled", "Compiled", partial(_seconds, 0)),
        timed_in_child("cached", "With the bridge in the disk cache", partial(_seconds, 1)),
    )
    return Counted("A first Numba kernel", "languages first_numba", "f32", (32,), Clock.WALL, both)
