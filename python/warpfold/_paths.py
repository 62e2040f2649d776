"""Where the installed headers are."""

from pathlib import Path

from warpfold import _core

# Beside the extension, which an editable install keeps apart from the Python files.
INSTALLED = Path(_core.__file__).parent
INCLUDE = INSTALLED / "include"


def include_dir() -> str:
    """The folder to give a C++ compiler's `-I`, for `#include <warpfold/warpfold.hpp>`.

    >>> import pathlib
    >>> pathlib.Path(wf.include_dir(), "warpfold/warpfold.hpp").is_file()
    True
    """
    return str(INCLUDE)
