"""Writes collectives as device functions, in PTX or LTO-IR, for kernels in other languages.

A symbol names its function, as wf_warp32_reduce_plus_f32 does. docs/bridge.md has the grammar.
"""

import argparse
import re
import sys
from pathlib import Path

from warpfold._json_file import FileError, read_bytes, require_writable, write_atomically
from warpfold._languages import bridge

_COMMENT_OR_STRING = re.compile(r'//[^\r\n]*|/\*.*?(?:\*/|\Z)|"[^"\r\n]*"?', re.DOTALL)
_UNDEFINED = re.compile(r"\.extern\s+\.func\s*(?:\([^()]*\)\s*)?(wf_(?!user)\w+)")
_MAX_MEBIBYTES = 256


def _architecture(text: str) -> str:
    if match := re.fullmatch(r"(?:sm_|compute_)?([1-9][0-9]{1,2}[af]?)", text):
        return match[1]
    raise argparse.ArgumentTypeError(f"{text!a} is not an architecture such as sm_90")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("symbols", nargs="*", metavar="SYMBOL", help="a function to write")
    parser.add_argument(
        "--for",
        dest="callers",
        action="append",
        default=[],
        type=Path,
        metavar="PTX",
        help="also write the functions that this file leaves undefined; may be repeated",
    )
    parser.add_argument("--arch", required=True, type=_architecture, help="such as sm_90")
    parser.add_argument(
        "-o", "--output", required=True, type=Path, help="a file that ends in .ptx or .ltoir"
    )


def _undefined_in(path: Path) -> list[str]:
    data = read_bytes(path, _MAX_MEBIBYTES)
    code = _COMMENT_OR_STRING.sub(" ", data.decode("utf-8-sig", errors="replace"))
    if not re.match(r"\s*\.version\s", code):
        raise FileError(f"{path} is not PTX: it does not begin with .version")
    return _UNDEFINED.findall(code)


def run(arguments: argparse.Namespace) -> int:
    output: Path = arguments.output
    if output.suffix not in (".ptx", ".ltoir"):
        raise FileError(f"cannot write {output}: its name must end in .ptx or .ltoir")
    if any(output.resolve() == caller.resolve() for caller in arguments.callers):
        raise FileError(f"cannot write {output}: it is also an input")
    symbols = [*arguments.symbols]
    for caller in arguments.callers:
        symbols += _undefined_in(caller)
    try:
        if not symbols and not arguments.callers:
            raise ValueError("name a symbol, or a PTX file with --for")
        bridge.source(symbols)
        require_writable(output)
        generate = bridge.ptx if output.suffix == ".ptx" else bridge.lto_ir
        write_atomically(output, generate(symbols, arguments.arch))
    except (ValueError, RuntimeError) as error:
        rules = re.findall(r'"warpfold: ([^"]+)"', str(error))
        print(f"error: {rules[0] if rules else error}", file=sys.stderr)
        return 2
    return 0
