"""Finds the NVRTCs on this machine, and picks one that fits the driver and the GPU."""

import functools
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from warpfold import _core
from warpfold._nvrtc import Nvrtc

Release = tuple[int, int]

_OLDEST_FOR_KERNELS = (12, 3)  # the first whose PTX loads and stores .b128
_OLDEST_FOR_LINKING = (12, 0)
_SYSTEM_FOLDERS = ("usr/local/cuda*/lib64", "usr/lib/*-linux-gnu", "usr/lib64")
_LEFT_TO_THE_LOADER = (13, 12)


class _Candidate(NamedTuple):
    path: str
    major: int = 0
    minor: int | None = None
    """These two come from the names of files. Loading a library to ask it takes time, and the
    loader would then hand that one to every other user of NVRTC in the process."""


class _Needs(NamedTuple):
    architecture: int | None
    oldest: Release
    driver: Release | None = None
    linker: Release | None = None

    def objection(self, major: int, minor: int | None) -> str | None:
        if self.driver and major > self.driver[0]:
            return f"is too new for the driver, which is for CUDA {spelled(self.driver)}"
        if self.linker and (major, minor or 0) > self.linker:
            return f"is too new for the linker, which is that of CUDA {spelled(self.linker)}"
        if minor is not None and (major, minor) < self.oldest:
            return f"is too old: the kernels need {spelled(self.oldest)} or later"
        return None

    def installation(self) -> str:
        if self.linker:
            return f"pip install 'nvidia-cuda-nvrtc=={spelled(self.linker)}.*'"
        if self.driver and self.driver[0] == 12:
            return "pip install --upgrade nvidia-cuda-nvrtc-cu12"
        return "pip install --upgrade 'nvidia-cuda-nvrtc==13.*'"


def spelled(release: Release) -> str:
    return f"{release[0]}.{release[1]}"


def driver_release() -> Release | None:
    """The CUDA that the driver is for, if there is a driver."""
    version = _core.driver_version()
    return (version // 1000, version % 1000 // 10) if version else None


def _folders() -> Iterator[Path]:
    """NVIDIA's wheels, then the toolkit, then the system."""
    for wheel in ("cu13", "cuda_nvrtc"):
        yield from (Path(site, "nvidia", wheel, "lib") for site in sys.path if site)
    for variable in ("CUDA_HOME", "CUDA_PATH"):
        if toolkit := os.environ.get(variable):
            yield Path(toolkit, "lib64")
    yield Path(sys.prefix, "lib")
    yield from map(Path, filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")))
    for pattern in _SYSTEM_FOLDERS:
        yield from sorted(Path("/").glob(pattern))


def _endings(folder: Path, prefix: str) -> list[int]:
    """The numbers that complete this name of a file."""
    try:
        endings = [file.name.removeprefix(prefix) for file in folder.glob(f"{prefix}*")]
    except OSError:
        return []
    return [int(ending) for ending in endings if ending.isdecimal()]


def _candidates() -> list[_Candidate]:
    if chosen := os.environ.get("WARPFOLD_NVRTC"):
        return [_Candidate(chosen)]
    found = []
    for folder in _folders():
        for major in sorted(_endings(folder, "libnvrtc.so."), reverse=True):
            path = Path(os.path.realpath(folder / f"libnvrtc.so.{major}"))
            minors = _endings(path.parent, f"libnvrtc-builtins.so.{major}.")
            found.append(_Candidate(str(path), major, max(minors, default=None)))
    by_name = [_Candidate(f"libnvrtc.so.{major}", major) for major in _LEFT_TO_THE_LOADER]
    return [*dict.fromkeys(found), *by_name]


def _load(candidate: _Candidate, needs: _Needs) -> Nvrtc | str | None:
    """Or why it does not fit, or None if there is no such library."""
    path, major, minor = candidate
    is_guess = major != 0 and not Path(path).is_absolute()
    if objection := needs.objection(major, minor):
        version = major if minor is None else spelled((major, minor))
        return None if is_guess else f"{version}, at {path}, {objection}"
    try:
        nvrtc = Nvrtc(path)
        objection = needs.objection(*nvrtc.release)
        if not objection and needs.architecture not in (None, *nvrtc.architectures()):
            objection = f"cannot compile for sm_{needs.architecture}"
    except (OSError, AttributeError) as error:
        return None if is_guess else f"{path} could not be loaded ({error})"
    return f"{nvrtc.version}, at {path}, {objection}" if objection else nvrtc


def _first_that_fits(candidates: Iterable[_Candidate], needs: _Needs) -> Nvrtc:
    objections = []
    for candidate in candidates:
        outcome = _load(candidate, needs)
        if isinstance(outcome, Nvrtc):
            return outcome
        if outcome:
            objections.append(outcome)
    cure = f"Install one with: {needs.installation()}, or name one in WARPFOLD_NVRTC"
    if os.environ.get("WARPFOLD_NVRTC"):
        cure = "Check WARPFOLD_NVRTC, or unset it to have one picked"
    raise RuntimeError(
        "there is no NVRTC that fits, and it compiles the GPU's kernels: "
        f"{'; '.join(objections) or 'none was found'}. {cure}"
    )


@functools.cache
def for_kernels(architecture: int | None = None) -> Nvrtc:
    """The newest whose machine code the driver runs, which is any up to its own major version."""
    newest_first = sorted(_candidates(), key=lambda each: (-each.major, -(each.minor or 0)))
    needs = _Needs(architecture, _OLDEST_FOR_KERNELS, driver=driver_release())
    return _first_that_fits(newest_first, needs)


@functools.cache
def for_linking(architecture: int, linker: Release | None = None) -> Nvrtc:
    """For PTX and LTO-IR, which another tool reads only if it is as new as their writer.

    So a wheel, which was installed with that tool, goes before a newer toolkit. The code may be
    for another machine, so this one's driver only sets a preference.
    """
    driver = driver_release()
    in_order = sorted(_candidates(), key=lambda each: bool(driver and each.major > driver[0]))
    return _first_that_fits(in_order, _Needs(architecture, _OLDEST_FOR_LINKING, linker=linker))
