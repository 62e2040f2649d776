"""Checks that includes point down the library's layers, and that hardware details stay in hw/."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "the public headers"
VERSION = "version.hpp"  # public too, but below everything
LAYERS = (PUBLIC, "algorithm", "runtime", "tile", "group", "order", "op", "number", "hw", VERSION)

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_INCLUDE = re.compile(r'#\s*include\s*(?:<warpfold/(?P<path>[^>]+)>|(?P<quoted>"))')
_HARDWARE = re.compile(
    r"""\b(?:
        asm | __asm(?:__)? | __CUDA_ARCH\w* | __shared__ | __x86_64__ | __aarch64__
        | threadIdx | blockIdx | blockDim | gridDim | warpSize
        | atomic[A-Z]\w* | _mm\d*_\w+
        | __(?!attribute__|has_|int128|half|nv_bfloat16)\w+(?=\s*\()  # any other intrinsic
    )\b""",
    re.VERBOSE,
)

# Each is a header's path and its text. They show that the rules can fail.
_PLANTED = (
    ("op/a.hpp", "#include <warpfold/tile/b.hpp>"),
    ("algorithm/axis/a.hpp", "#include <warpfold/algorithm/flat/b.hpp>"),
    ("algorithm/a.hpp", "#include <warpfold/algorithm/flat/b.hpp>"),
    ("hw/cuda/a.hpp", "#include <warpfold/scan.hpp>"),
    ("op/a.hpp", '#include "../tile/b.hpp"'),
    (VERSION, "#include <warpfold/hw/target.hpp>"),
    ("unknown/a.hpp", ""),
    ("tile/a.hpp", 'asm volatile("exit;");'),
    ("group/a.hpp", "return __shfl_sync(mask, x, 0);"),
    ("scan.hpp", "#if __CUDA_ARCH__ >= 900"),
)


def layer_of(path: str) -> str:
    folder, slash, _ = path.partition("/")
    return folder if slash or path == VERSION else PUBLIC


def family_of(path: str) -> str | None:
    """Each folder in algorithm/ is a family. The files beside them serve all families."""
    parts = path.split("/")
    return parts[1] if parts[0] == "algorithm" and len(parts) > 2 else None


def faults_in(path: str, text: str) -> Iterator[str]:
    """`path` is relative to include/warpfold."""
    layer = layer_of(path)
    if layer not in LAYERS:
        yield f"{path}: {layer}/ is not one of the layers"
        return
    code = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    for number, line in enumerate(code.splitlines(), start=1):
        if include := _INCLUDE.search(line):
            if include["quoted"]:
                yield f"{path}:{number}: write the include as <warpfold/...>"
            elif layer_of(include["path"]) not in LAYERS[LAYERS.index(layer) :]:
                yield f"{path}:{number}: {include['path']} is above this layer"
            elif layer != PUBLIC and family_of(include["path"]) not in (None, family_of(path)):
                yield f"{path}:{number}: {include['path']} belongs to a family that this is not in"
        elif layer != "hw" and (word := _HARDWARE.search(line)):
            yield f"{path}:{number}: {word[0]} belongs in hw/"


def main() -> int:
    root = Path(__file__).resolve().parents[1] / "include/warpfold"
    headers = sorted(path for path in root.rglob("*") if path.is_file())
    faults = [
        f"a planted fault went unseen in {path}: {text}"
        for path, text in _PLANTED
        if not any(faults_in(path, text))
    ]
    for header in headers:
        faults += faults_in(header.relative_to(root).as_posix(), header.read_text())
    print(*faults, f"{len(headers)} headers, {len(faults)} faults", sep="\n")
    return 1 if faults or not headers else 0


if __name__ == "__main__":
    sys.exit(main())
