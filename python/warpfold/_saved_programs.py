"""Registers `torch.ops.warpfold` in time for `torch.export.load`, without importing PyTorch."""

import importlib
import sys
from contextlib import suppress
from typing import Any

_ADAPTER = "warpfold._adapters.pytorch"
_READER = "torch._export.serde.serialize"


def _register() -> None:
    with suppress(ImportError):  # too old a PyTorch is refused at a call, not at another's import
        importlib.import_module(_ADAPTER)


class _Watcher:
    """Among Python's finders of modules, it only looks on."""

    @staticmethod
    def find_spec(name: str, *_: Any) -> None:
        if name == _READER and _ADAPTER not in sys.modules:
            _register()


def register_before_loading() -> None:
    if _READER in sys.modules:
        _register()
    else:
        sys.meta_path.insert(0, _Watcher())
