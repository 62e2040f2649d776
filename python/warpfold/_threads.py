"""How many threads a call on the CPU uses."""

import numbers
import sys
from typing import Any

from warpfold import _core

_MOST_THREADS = 2**31 - 1


def set_num_threads(n: int | None) -> None:
    """Limits each call on the CPU to `n` threads, the caller's among them.

    It holds for the whole process and its forks, and changes no result. None restores the default:
    `torch.get_num_threads()` for PyTorch's tensors, and for other arrays `OMP_NUM_THREADS`, or else
    every core that the process may use.

    >>> wf.set_num_threads(2)
    >>> wf.get_num_threads()
    2
    >>> wf.set_num_threads(None)
    """
    if n is None:
        _core.set_cpu_threads(0)
        return
    if isinstance(n, bool) or not isinstance(n, numbers.Integral):
        raise TypeError(f"the number of threads must be an integer or None, not {type(n).__name__}")
    if not 1 <= n <= _MOST_THREADS:
        raise ValueError(f"the number of threads must be from 1 to {_MOST_THREADS}, not {n}")
    _core.set_cpu_threads(int(n))


def get_num_threads(like: Any = None) -> int:
    """The most threads that a call on the CPU uses, for arrays of the same library as `like`.

    Without `like`, that is NumPy.

    >>> wf.get_num_threads() >= 1
    True
    """
    torch = sys.modules.get("torch")
    return _core.cpu_threads(torch is not None and isinstance(like, torch.Tensor))
