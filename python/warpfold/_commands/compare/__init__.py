"""Compares two files of nvbench results, case by case, as Markdown.

A case is SAME if its times differ by no more than the smaller of its two noises. The exit status is
1 if --fail-on-slowdown finds one, and 2 if a file cannot be read or written.
"""

import argparse
import math
import os
import sys
from pathlib import Path

from warpfold._commands.compare import plot, report
from warpfold._commands.compare.pairs import compare
from warpfold._commands.compare.runs import read_runs
from warpfold._json_file import FileError, require_writable, write_atomically


def _percent(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage of 0 or more")
    return percent


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", metavar="REF.json", type=Path)
    parser.add_argument("new", metavar="NEW.json", type=Path)
    parser.add_argument(
        "--fail-on-slowdown",
        action="store_true",
        help="exit with 1 if a case is slower or has lost its time, or if no case is in both files",
    )
    parser.add_argument(
        "--tolerance",
        metavar="PERCENT",
        type=_percent,
        default=0.0,
        help="a slowdown up to this does not fail, though it is still shown as SLOW",
    )
    parser.add_argument(
        "--plot", metavar="FILE", type=Path, help="draw the differences, as .svg, .png or .pdf"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.plot:
        plot.require_possible(arguments.plot)
        require_writable(arguments.plot)
        inputs = map(os.path.realpath, (arguments.reference, arguments.new))
        if os.path.realpath(arguments.plot) in inputs:
            raise FileError(f"cannot write {arguments.plot}: it is one of the files to compare")
    comparison = compare(*read_runs(arguments.reference, arguments.new))
    encoding = sys.stdout.encoding
    print(report.render(comparison).encode(encoding, errors="replace").decode(encoding))
    if arguments.plot:
        write_atomically(arguments.plot, plot.render(comparison, arguments.plot))

    if not arguments.fail_on_slowdown:
        return 0
    faults = comparison.faults(arguments.tolerance / 100)
    for fault in faults:
        print(f"failed: {fault}", file=sys.stderr)
    return 1 if faults else 0
