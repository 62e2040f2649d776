"""Reductions and scans at copy speed, with the same bits on every GPU and CPU.

Each call takes an array of NumPy, PyTorch, CuPy or JAX, and returns the same kind on the same
device. The examples assume `import warpfold as wf` and `import numpy as np`.

>>> wf.cumsum(np.ones((2, 3), np.float32), axis=1)
array([[1., 2., 3.],
       [1., 2., 3.]], dtype=float32)
"""

from warpfold._carry import Carry
from warpfold._errors import CompileError
from warpfold._ops.argmax import argmax
from warpfold._ops.argmin import argmin
from warpfold._ops.bucket import bucket
from warpfold._ops.cross_entropy import cross_entropy
from warpfold._ops.cumargmax import cumargmax
from warpfold._ops.cumargmin import cumargmin
from warpfold._ops.cummax import cummax
from warpfold._ops.cummin import cummin
from warpfold._ops.cumprod import cumprod
from warpfold._ops.cumsum import cumsum
from warpfold._ops.layer_norm import layer_norm
from warpfold._ops.linear_recurrence import linear_recurrence
from warpfold._ops.log_softmax import log_softmax
from warpfold._ops.logcumsumexp import logcumsumexp
from warpfold._ops.logsumexp import logsumexp
from warpfold._ops.max import max
from warpfold._ops.mean import mean
from warpfold._ops.min import min
from warpfold._ops.partition import partition
from warpfold._ops.prod import prod
from warpfold._ops.reduce import reduce
from warpfold._ops.rms_norm import rms_norm
from warpfold._ops.sample import sample
from warpfold._ops.scan import scan
from warpfold._ops.select import select
from warpfold._ops.softmax import softmax
from warpfold._ops.sum import sum
from warpfold._ops.token_logprobs import token_logprobs
from warpfold._ops.unique import unique
from warpfold._ops.var import var
from warpfold._paths import include_dir
from warpfold._precompile import precompile
from warpfold._saved_programs import register_before_loading as _register_before_loading
from warpfold._threads import get_num_threads, set_num_threads
from warpfold._tuning import load_tuning
from warpfold._version import VERSION

__version__ = VERSION

__all__ = [
    "Carry",
    "CompileError",
    "argmax",
    "argmin",
    "bucket",
    "cross_entropy",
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
    "mean",
    "min",
    "partition",
    "precompile",
    "prod",
    "reduce",
    "rms_norm",
    "sample",
    "scan",
    "select",
    "set_num_threads",
    "softmax",
    "sum",
    "token_logprobs",
    "unique",
    "var",
]

_register_before_loading()
