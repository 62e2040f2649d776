"""Whether the switch is on for a thread.

It is a key of PyTorch's dispatcher in the thread's own set, as autocast is. So it costs nothing
where it is off, autograd's threads inherit it, and torch.compile guards on it. Nothing is ever
deregistered, which the dispatcher would not survive beside running threads.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

KEY_NAME = "DeferredInit"
"""PyTorch has no key to spare. It keeps this one for torchdistx, and does not use it itself."""
KEY = torch._C._parse_dispatch_key(KEY_NAME)

_set_key = partial(torch._C._dispatch_tls_set_dispatch_key_included, KEY)
_has_key = partial(torch._C._dispatch_tls_is_dispatch_key_included, KEY)


class _Thread(threading.local):
    choice: bool | None = None
    """That of the innermost `with`."""
    follows_process = False


class _Process:
    is_enabled = False
    earlier_hook: Any = None


_thread, _process = _Thread(), _Process()
_lock = threading.Lock()


def was_turned_off() -> bool:
    """For a thread that has the key. Another thread's `disable` cannot take it away."""
    return not _process.is_enabled and _thread.follows_process and _thread.choice is None


def is_on() -> bool:
    return bool(_has_key()) and not was_turned_off()


def _in_new_thread(*event: Any) -> None:
    """A profile function is the only code that Python lets us run as each thread starts."""
    _thread.follows_process = True
    _set_key(True)
    earlier = _process.earlier_hook
    sys.setprofile(earlier)
    if earlier is not None:
        earlier(*event)


def set_for_process(is_enabled: bool) -> None:
    with _lock:
        _process.is_enabled = is_enabled
        is_hooked = threading.getprofile() is _in_new_thread
        if is_enabled and not is_hooked:
            _process.earlier_hook = threading.getprofile()
            threading.setprofile(_in_new_thread)
        elif is_hooked and not is_enabled:
            threading.setprofile(_process.earlier_hook)
    _thread.follows_process = True
    if _thread.choice is None:
        _set_key(is_enabled)


@contextmanager
def chosen_for_thread(is_enabled: bool) -> Iterator[None]:
    outer, had_key = _thread.choice, _has_key()
    _thread.choice = is_enabled
    _set_key(is_enabled)
    try:
        yield
    finally:
        _thread.choice = outer
        follows = outer is None and _thread.follows_process
        _set_key(_process.is_enabled if follows else had_key)
