"""Fills the kernel cache, so that a program's first calls compile nothing.

It needs no GPU if --arch is given. Run it as the user who will run the program.
"""

import argparse
import sys

from warpfold import _cache
from warpfold._precompile import DEFAULT_DTYPES, precompile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("calls", nargs="*", metavar="CALL", help="such as cumsum; by default, all")
    parser.add_argument(
        "--dtype", nargs="+", action="extend", help=f"by default, {' '.join(DEFAULT_DTYPES)}"
    )
    parser.add_argument(
        "--arch", nargs="+", action="extend", help="such as sm_90; by default, this machine's GPUs"
    )
    parser.add_argument("--jobs", type=int, help="kernels at once; by default, one for each core")


def run(arguments: argparse.Namespace) -> int:
    try:
        count = precompile(
            arguments.calls or None,
            arguments.dtype or DEFAULT_DTYPES,
            architectures=arguments.arch,
            jobs=arguments.jobs,
        )
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(f"{count} kernels are in {_cache.folder()}")
    return 0
