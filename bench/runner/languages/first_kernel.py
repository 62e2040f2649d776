"""The time from defining a process's first Numba kernel, with one collective, to its result."""

from functools import cache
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
def _seconds() -> float:
    """Once, since each process is a first one and needs no warming up."""
    with TemporaryDirectory() as empty:
        return float(child_prints(_SCRIPT, WARPFOLD_CACHE_DIR=empty))


def case() -> Case:
    numba = timed_in_child("numba", "With an empty cache", _seconds)
    table = "Compiling and running a first Numba kernel"
    return Counted(table, "languages first_numba", "f32", (32,), Clock.WALL, (numba,))
