"""Builds the kernels of bench/languages into a folder for each language, which can be copied."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from runner.build import ROOT
from runner.errors import BenchError

SOURCES = ROOT / "bench/languages"


@dataclass(frozen=True)
class Kernel:
    cubin: bytes
    symbol: str


def _run(command: Sequence[str | Path], folder: Path = ROOT, **environment: str) -> None:
    # Standard output is kept for the tables.
    if subprocess.call(command, cwd=folder, env=os.environ | environment, stdout=sys.stderr):
        raise BenchError(f"this failed, with the messages above: {' '.join(map(str, command))}")


def _compile(language: str, tool: str, architecture: str, into: Path) -> None:
    if language == "cpp":
        options = ["-std=c++17", f"-arch=sm_{architecture}", "--cubin", f"-I{ROOT}/include"]
        for source in SOURCES.glob("*.cu"):
            _run([tool, *options, source, "-o", into / f"{source.stem}.cubin"])
    elif language == "cute":
        _run([tool, SOURCES / "cute_chains.py", architecture, into])
    else:
        command = [tool, "run", "--quiet", "--release", "--", architecture]
        target = str(into.parents[1] / "cargo")
        _run([*command, into / "kernels.cubin"], SOURCES / "rust", CARGO_TARGET_DIR=target)


def _replace(folder: Path, language: str, tool: str, architecture: str) -> None:
    with TemporaryDirectory(dir=folder) as drafts:
        _compile(language, tool, architecture, Path(drafts))
        shutil.rmtree(folder / language, ignore_errors=True)
        shutil.copytree(drafts, folder / language)


def build(folder: Path, nvcc: str | None, architecture: str, jobs: int) -> None:
    """A language whose compiler is missing keeps the cubins that it has."""
    tools = {
        "cpp": ("nvcc", nvcc),
        "cute": ("CuTe DSL", find_spec("cutlass") and sys.executable),
        "rust": ("cargo", shutil.which("cargo")),
    }
    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(jobs) as threads:
        waiting = []
        for language, (name, tool) in tools.items():
            if tool:
                waiting.append(threads.submit(_replace, folder, language, tool, architecture))
            elif (folder / language).is_dir():
                print(f"{name} was not found: using {folder / language} as it is.", file=sys.stderr)
        for one in waiting:
            one.result()


def kernels_in(folder: Path) -> list[Kernel]:
    cubins = [path.read_bytes() for path in sorted(folder.glob("*.cubin"))]
    return [
        Kernel(cubin, symbol.decode())
        for cubin in cubins
        for symbol in dict.fromkeys(re.findall(rb"\0\.text\.(\w+)(?=\0)", cubin))
    ]


def find(kernels: Sequence[Kernel], name: str) -> Kernel | None:
    """CuTe DSL adds to a kernel's name."""
    return next((one for one in kernels if f"{one.symbol}_".startswith(f"{name}_")), None)
