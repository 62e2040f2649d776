"""Writes the C++ header for some tuning tables. It needs no package to be installed."""

import argparse
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType


def _module(name: str) -> ModuleType:
    """From the source tree, or from beside this file once installed, without the extension."""
    here = Path(__file__).resolve().parent
    package = sys.modules.setdefault("warpfold", ModuleType("warpfold"))
    package.__path__ = [str(here / "python"), str(here.parent / "python/warpfold")]
    return import_module(f"warpfold.{name}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--shipped", action="store_true", help="for runtime/tables/shipped_tables.hpp"
    )
    parser.add_argument("header", type=Path)
    parser.add_argument("tables", type=Path, nargs="+")
    arguments = parser.parse_args()
    if arguments.header.suffix != ".hpp":
        parser.error("the first file is the header, and must end in .hpp")

    sys.dont_write_bytecode = True
    files = _module("_json_file")
    try:
        tables = _module("_tuning_table").read_all(arguments.tables)
        whose = "shipped" if arguments.shipped else "own"
        text = _module("_tuning_header").header_of(tables, whose)
        # Left alone if it is the same, so that nothing is built again.
        if not arguments.header.is_file() or arguments.header.read_bytes() != text.encode():
            files.write_atomically(arguments.header, text)
    except files.FileError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
