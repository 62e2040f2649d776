"""Hands tuning tables to the extension."""

import os
from pathlib import Path

from warpfold import _core


def load_tuning(*files: str | os.PathLike[str]) -> None:
    """Makes later calls follow these tables from `warpfold tune`, in place of any loaded before.

    Files for one model of GPU are joined, and each GPU takes the nearest model's. With no files,
    only the shipped tables are left. A bad file raises ValueError, and nothing changes. No table
    changes a result.

    >>> wf.load_tuning()
    """
    from warpfold import _tuning_table

    tables = _tuning_table.read_all(map(Path, files))
    _core.Tables([table.as_numbers() for table in tables], True).use()


def load_from_environment() -> None:
    """The extension calls this before its first use of a GPU, unless tables have been loaded."""
    files = [name for name in os.environ.get("WARPFOLD_TUNING", "").split(os.pathsep) if name]
    try:
        if files:
            load_tuning(*files)
    except ValueError as error:
        raise type(error)(f"WARPFOLD_TUNING: {error}") from None
