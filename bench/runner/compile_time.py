"""The cost of compiling a file with one call. Cases written in Python."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from runner.build import ROOT
from runner.cases import Case, Clock, Contender, Role, Trial
from runner.errors import TrialError


class _Compilation:
    def __init__(self, command: Sequence[str], output: Path) -> None:
        self._command = [*command, "-c", "-o", str(output)]
        self._output = output

    def launch(self) -> None:
        self._output.unlink(missing_ok=True)
        done = subprocess.run(self._command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise TrialError(f"nvcc failed: {done.stderr.strip()}")

    def check(self) -> None:
        if b"__cudaRegisterFunction" not in self._output.read_bytes():
            raise TrialError("the object file holds no kernel")


@contextmanager
def _compilation(command: Sequence[str]) -> Iterator[Trial]:
    with TemporaryDirectory() as folder:
        yield _Compilation(command, Path(folder) / "call.o")


def cases(nvcc: str, architecture: str, cccl_includes: Sequence[Path]) -> list[Case]:
    def contender(
        key: str, label: str, role: Role, source: str, includes: Sequence[Path], level: str
    ) -> Contender:
        command = [nvcc, "-std=c++17", level, f"-arch=sm_{architecture}"]
        command += [f"-I{folder}" for folder in includes]
        command.append(str(ROOT / "bench/compile_time" / source))

        def open_trial(_items: int, _stream: int) -> AbstractContextManager[Trial]:
            return _compilation(command)

        return Contender(key, label, role, open_trial)

    def case(name: str, call: str, ours: str, cubs: str, level: str = "-O3") -> Case:
        contenders = [
            contender("warpfold", "warpfold", Role.OURS, ours, [ROOT / "include"], level),
            contender("cub", "CUB of the toolkit", Role.PEER, cubs, [], level),
        ]
        if cccl_includes:
            contenders.append(
                contender("cccl", "CUB of --cccl", Role.PEER, cubs, cccl_includes, level)
            )
        return Case(
            table=f"Compiling a file with one {call} for sm_{architecture}",
            name=name,
            type="f32",
            sizes=(1,),
            clock=Clock.CHILD_CPU,
            contenders=tuple(contenders),
        )

    return [
        case("compile_scan", "scan", "warpfold.cu", "cub.cu"),
        case("compile_scan_debug", "scan under -G", "warpfold.cu", "cub.cu", "-G"),
        case("compile_warp_sum", "warp sum", "warp_sum_warpfold.cu", "warp_sum_cub.cu"),
    ]
