"""The command line."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from runner.build import FAMILIES, ROOT
from runner.cases import SUITES
from runner.machine import usable_cores
from runner.random_sweep.calls import KINDS, LAYOUTS, OPERATIONS

_WORD_FILTERS = {
    "device": ["gpu", "cpu"],
    "op": list(OPERATIONS),
    "kind": list(KINDS),
    "layout": list(LAYOUTS),
}


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _size(text: str) -> int:
    found = re.fullmatch(r"2\^(\d\d?)|(\d+)", text)
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 2^20 or 1048576")
    return 1 << int(found[1]) if found[1] else int(found[2])


def _architecture(text: str) -> str:
    found = re.fullmatch(r"(?:sm_)?(\d{2,3}[af]?)", text)
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not an architecture such as 90 or sm_90")
    return found[1]


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./run bench",
        description="Times warpfold beside its peers and a copy, and checks every result.",
        epilog="Exits with 1 if a case failed, and with 2 if the run could not be made.",
    )

    add = parser.add_argument_group("choosing cases; each option takes several values").add_argument
    add(
        "--suite",
        nargs="+",
        action="extend",
        default=[],
        choices=SUITES,
        help="default: all that this machine can run, except python, languages and random",
    )
    add("--case", nargs="+", action="extend", default=[], help="part of a name, such as reduce")
    add("--type", nargs="+", action="extend", default=[], help="such as f32; builds only these")
    add("--size", nargs="+", action="extend", default=[], type=_size, help="such as 2^20")

    add = parser.add_argument_group("the random suite; a filter takes several values").add_argument
    add("--seed", type=_positive, default=1, help="default: 1")
    add("--calls", type=_positive, default=400, help="for each device, before the filters; 400")
    add(
        "--pass",
        dest="passes",
        nargs="+",
        default=["forward"],
        choices=["forward", "backward"],
        help="calls with no backward pass, or half as many with one; default: forward",
    )
    add("--seconds", type=_positive, help="start no call after this long")
    for option, choices in _WORD_FILTERS.items():
        add(
            f"--{option}",
            nargs="+",
            action="extend",
            default=[],
            choices=choices,
            metavar=option.upper(),
            help=", ".join(choices),
        )

    add = parser.add_argument_group("building").add_argument
    add(
        "--family",
        nargs="+",
        action="extend",
        default=[],
        choices=FAMILIES,
        help="build, and so run, only these of the GPU's cases",
    )
    add("--cccl", type=Path, metavar="DIR", help="a second CUB: a CCCL checkout or unpacked wheel")
    add("--arch", type=_architecture, help="such as 90; default: that of the GPU")
    add("--jobs", type=_positive, default=usable_cores(), help="default: all cores")
    add("--build-dir", type=Path, default=ROOT / "build/bench", metavar="DIR")
    add("--no-build", action="store_true", help="run what is already in BUILD_DIR")

    add = parser.add_argument_group("measuring").add_argument
    add("--samples", type=_positive, help="default: 7 to 301 by size, and 3 compilations")
    add("--json", type=Path, metavar="FILE", help="default: results.json in the build folder")
    add("--markdown", type=Path, metavar="FILE", help="save the tables too")
    add("--plot", type=Path, metavar="FILE", help="draw the cases named sweep, as SVG")
    add("--plot-scans", type=Path, metavar="FILE", help="draw the exclusive sums, as SVG")
    add("--plot-random", type=Path, metavar="FILE", help="draw the random suite, as SVG")

    add = (
        parser.add_argument_group("instead of measuring")
        .add_mutually_exclusive_group()
        .add_argument
    )
    add("--build-only", action="store_true", help="needs no GPU if --arch is given, except random")
    add("--list", action="store_true", help="print the chosen cases")
    add("--show", type=Path, metavar="FILE", help="print the tables of stored results")

    arguments = parser.parse_args(argv)
    arguments.words = [getattr(arguments, option) for option in _WORD_FILTERS]
    if any(arguments.words) and arguments.suite != ["random"] and not arguments.show:
        parser.error("--device, --op, --kind and --layout are for --suite random alone")
    if arguments.build_only and arguments.no_build:
        parser.error("--build-only and --no-build leave nothing to do")
    if arguments.family and arguments.no_build:
        parser.error("--family chooses what is built; with --no-build, use --case")
    return arguments
