"""Runs clang-tidy once on each C++ and CUDA source, with the flags that a CMake build gives it.

Headers are checked through the sources that include them. Clang reads CUDA in place of nvcc.
Most of the time goes on headers. So the library's are checked through the tests, and passed over
elsewhere. And the tests of a folder are first read as one text, and one by one only if that has a
finding.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# Code that only the device sees is checked through this file.
DEVICE_SOURCE = ROOT / "tools/kernels/scan_and_reduce.cu"

EXTENSION = ROOT / "python/extension"

# These must not compile.
REFUSED = ROOT / "tests/compile"

# Nothing calls these files' functions, which would not be compiled if they were static.
COMPILED_ALONE = (ROOT / "tools/kernels", ROOT / "bench/compile_time")

LIBRARY = ROOT / "include"
TESTS = ROOT / "tests"

# Elsewhere, files of one folder use the same names.
JOINED = {ROOT / "src", TESTS}

# Two programs cannot be one text, a macro may configure a header, and whether a using-declaration
# or an alias of a namespace is unused must be judged in its own file.
_NEEDS_OWN_TEXT = re.compile(
    r"^int main\(|^#define .*\n(?s:.*)^#include|^using [\w:]+;|^namespace \w+ =", re.MULTILINE
)

_LIBRARY_INCLUDE = re.compile(r"^#include <(warpfold/.+)>", re.MULTILINE)

_FINDING = re.compile(r"^(?=(?:\S+:\d+:\d+: )?(?:error|warning): )", re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    source: Path
    flags: tuple[str, ...]


def preprocessor_flags(command: str) -> Iterator[str]:
    """Those that g++, nvcc and clang share."""
    words = iter(shlex.split(command))
    for word in words:
        if word == "-isystem":
            yield word + next(words)
        elif word.startswith("-isystem="):
            yield word.replace("=", "", 1)
        elif word.startswith(("-I", "-D")):
            yield word


def built_sources(build: Path) -> dict[Path, tuple[str, ...]]:
    """A test built for several backends is read as the simulator's, which runs the kernels."""
    found: dict[Path, tuple[str, ...]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        wraps_another = source.suffixes[-2:] == [".cpp", ".cu"]
        if not wraps_another and (source not in found or "/sim_" in entry["command"]):
            found[source] = tuple(preprocessor_flags(entry["command"]))
    return found


def repository_sources() -> list[Path]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.cpp", "*.cu"]
    listed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    return [ROOT / name for name in listed.splitlines()]


def toolkit_of(build: Path) -> str:
    (compiler,) = build.glob("CMakeFiles/*/CMakeCUDACompiler.cmake")
    return str(re.findall(r'CMAKE_CUDA_COMPILER_TOOLKIT_ROOT "(.+)"', compiler.read_text())[0])


def cuda_flags(build: Path) -> tuple[str, ...]:
    toolkit = toolkit_of(build)
    # Clang includes this header of cuRAND's unasked, and a toolkit may come without cuRAND.
    stand_ins = build / "stand_ins"
    stand_ins.mkdir(exist_ok=True)
    (stand_ins / "curand_mtgp32_kernel.h").touch()
    return (
        "-xcuda",
        f"--cuda-path={toolkit}",
        "--cuda-gpu-arch=sm_90",
        "-nocudalib",
        "-Wno-unknown-cuda-version",
        f"-isystem{toolkit}/include/cccl",
        f"-isystem{stand_ins}",
    )


def extension_flags(build: Path) -> tuple[str, ...]:
    """pip builds the Python extension, so the CMake build does not have it."""
    import nanobind

    folders = (
        sysconfig.get_path("include"),
        nanobind.include_dir(),
        f"{toolkit_of(build)}/include",
    )
    return (f"-I{EXTENSION.parent}", f"-I{EXTENSION}", *(f"-isystem{folder}" for folder in folders))


def flags_that_pass_over_tested_headers() -> tuple[str, ...]:
    """clang-tidy does not look into system headers, and -isystem overrules an -I of its folder."""
    untested = {str(path.relative_to(LIBRARY)) for path in LIBRARY.rglob("*.hpp")}
    files = (path for path in TESTS.rglob("*") if path.suffix in {".cpp", ".hpp", ".cu", ".cuh"})
    waiting = [path for path in files if REFUSED not in path.parents]
    while waiting:
        reached = untested.intersection(_LIBRARY_INCLUDE.findall(waiting.pop().read_text()))
        untested -= reached
        waiting += [LIBRARY / name for name in reached]
    return (f"-isystem{LIBRARY}", *(f"--no-system-header-prefix={it}" for it in sorted(untested)))


def units_of(build: Path) -> Iterator[Unit]:
    include_flags: tuple[str, ...] = (f"-I{LIBRARY}", f"-I{ROOT}/bridge", f"-I{ROOT}/bench")
    include_flags += ('-DBENCH_CUB_KEY="cub"',)  # for the benchmarks that the build leaves out
    sources = dict.fromkeys(repository_sources(), include_flags) | built_sources(build)
    as_cuda, pass_over = cuda_flags(build), flags_that_pass_over_tested_headers()
    for source, own_flags in sources.items():
        if REFUSED in source.parents:
            continue
        checks_library = TESTS in source.parents or source == DEVICE_SOURCE
        flags = own_flags if checks_library else own_flags + pass_over
        if source.suffix != ".cu":
            yield Unit(
                source, flags + (extension_flags(build) if EXTENSION in source.parents else ())
            )
            continue
        yield Unit(source, (*flags, *as_cuda, "--cuda-host-only"))
        if source == DEVICE_SOURCE:
            yield Unit(source, (*flags, *as_cuda, "--cuda-device-only"))


def groups_of(units: list[Unit]) -> list[list[Unit]]:
    """The largest come first, so that the jobs end together."""
    groups: dict[object, list[Unit]] = {}
    for unit in units:
        source = unit.source
        is_alone = JOINED.isdisjoint(source.parents) or _NEEDS_OWN_TEXT.search(source.read_text())
        groups.setdefault(unit if is_alone else (source.parent, unit.flags), []).append(unit)
    return sorted(groups.values(), key=len, reverse=True)


def findings_in(unit: Unit) -> list[str]:
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", str(unit.source)]
    command += ["--", "-std=c++17", *unit.flags]
    if unit.source.parent in COMPILED_ALONE:
        command.insert(1, "--checks=-misc-use-internal-linkage")
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        return []
    return [*filter(None, _FINDING.split(done.stdout))] or [f"{unit.source}: {done.stderr}"]


def findings_in_group(group: list[Unit]) -> list[str]:
    first = group[0]
    if len(group) == 1:
        return findings_in(first)
    # Pasted and not included, because some checks look at the main file only. After an #undef,
    # a second #include of a header does not count as a duplicate.
    text = "#undef WF_NEXT_FILE\n".join(unit.source.read_text() for unit in group)
    with tempfile.TemporaryDirectory() as folder:
        joined = Path(folder, first.source.name)
        joined.write_text(text)
        together = findings_in(Unit(joined, (*first.flags, f"-iquote{first.source.parent}")))
    if not together:
        return []
    apart = [finding for unit in group for finding in findings_in(unit)]
    if not apart:
        clash = together[0].splitlines()[0].split(": ", 2)[-1]
        print(f"note: {first.source.parent} took longer, because as one text it has: {clash}")
    return apart


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder configured with Ninja and CUDA")
    parser.add_argument("only", nargs="*", help="check only sources whose path has one of these")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_intermixed_args()

    units = [
        unit
        for unit in units_of(arguments.build.resolve())
        if not arguments.only or any(part in str(unit.source) for part in arguments.only)
    ]
    seen: set[str] = set()  # a finding in a header comes once from each source that includes it
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for findings in pool.map(findings_in_group, groups_of(units)):
            for finding in findings:
                if (headline := finding.partition("\n")[0]) not in seen:
                    seen.add(headline)
                    print(finding, end="", flush=True)
    print(f"clang-tidy: {len(units)} sources, {len(seen)} findings")
    return 1 if seen or not units else 0


if __name__ == "__main__":
    sys.exit(main())
