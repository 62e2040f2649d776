"""Reductions and scans at copy speed, with the same bits on every GPU and CPU.

Each call takes an array of NumPy, PyTorch, CuPy or JAX, and returns the same kind on the same
device. The examples assume `import warpfold as wf` and `import numpy as np`.

>>> wf.cumsum(np.ones((2, 3), np.float32), axis=1)
array([[1., 2., 3.],
       [1., 2., 3.]], dtype=float32)
"""

from warpfold._carry import Carry
from warpfold._errors import CompileError
from warpfold._expressions import reduce, scan
from warpfold._indices import argmax, argmin, cumargmax, cumargmin
from warpfold._paths import include_dir
from warpfold._recurrence import linear_recurrence
from warpfold._reductions import logsumexp, max, min, prod, sum
from warpfold._rows import layer_norm, log_softmax, rms_norm, softmax
from warpfold._scans import cummax, cummin, cumprod, cumsum, logcumsumexp
from warpfold._threads import get_num_threads, set_num_threads
from warpfold._tuning import load_tuning

__version__ = "0.1.0"

__all__ = [
    "Carry",
    "CompileError",
    "argmax",
    "argmin",
    "cumargmax",
    "cumargmin",
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "get_num_threads",
    "include_dir",
    "layer_norm",
    "linear_recurrence",
    "load_tuning",
    "log_softmax",
    "logcumsumexp",
    "logsumexp",
    "max",
    "min",
    "prod",
    "reduce",
    "rms_norm",
    "scan",
    "set_num_threads",
    "softmax",
    "sum",
]
