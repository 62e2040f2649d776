"""Which NVRTC is picked, among mock libraries that tell only their version and architectures."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from warpfold import _nvrtc_choice
from warpfold._commands import info
from warpfold._nvrtc_choice import for_kernels, for_linking

MOCK = """
int nvrtcVersion(int* major, int* minor) { *major = MAJOR; *minor = MINOR; return 0; }
int nvrtcGetNumSupportedArchs(int* count) { *count = 2; return 0; }
int nvrtcGetSupportedArchs(int* numbers) { numbers[0] = 90; numbers[1] = OTHER; return 0; }
const char* nvrtcGetErrorString(int code) { return "mock"; }
"""
WHEEL_13, WHEEL_12, TOOLKIT = "site/nvidia/cu13/lib", "site/nvidia/cuda_nvrtc/lib", "toolkit/lib64"


class Machine:
    def __init__(self, root: Path, monkeypatch):
        self.root, self.monkeypatch = root, monkeypatch

    def install(self, folder: str, version: str, other_architecture: int = 80) -> str:
        major, minor = version.split(".")
        path = self.root / folder / f"libnvrtc.so.{major}"
        path.parent.mkdir(parents=True, exist_ok=True)
        numbers = [f"-DMAJOR={major}", f"-DMINOR={minor}", f"-DOTHER={other_architecture}"]
        command = ["cc", "-shared", "-fPIC", "-nostdlib", *numbers, "-xc", "-", "-o", path]
        subprocess.run(command, input=MOCK, text=True, check=True)
        path.with_name(f"libnvrtc-builtins.so.{version}").touch()
        return str(path)

    def set_driver(self, release) -> None:
        self.monkeypatch.setattr(_nvrtc_choice, "driver_release", lambda: release)
        forget_choices()


def forget_choices() -> None:
    for_kernels.cache_clear()
    for_linking.cache_clear()


@pytest.fixture
def machine(tmp_path, monkeypatch):
    root = tmp_path / "a [folder]"
    monkeypatch.setattr(sys, "path", [str(root / "site")])
    monkeypatch.setattr(sys, "prefix", str(root / "prefix"))
    monkeypatch.setattr(_nvrtc_choice, "_SYSTEM_FOLDERS", ())
    monkeypatch.setattr(_nvrtc_choice, "_LEFT_TO_THE_LOADER", ())
    monkeypatch.setenv("CUDA_HOME", str(root / "toolkit"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(root / "system"))
    for variable in ("CUDA_PATH", "WARPFOLD_NVRTC"):
        monkeypatch.delenv(variable, raising=False)
    made = Machine(root, monkeypatch)
    made.set_driver((13, 0))
    yield made
    forget_choices()


def test_the_newest_that_fits_the_driver_wins(machine):
    versions = {WHEEL_13: "13.1", WHEEL_12: "12.1", TOOLKIT: "12.10", "system": "12.9"}
    for folder, version in versions.items():
        machine.install(folder, version)
    for driver, expected in [((12, 0), "12.10"), ((13, 0), "13.1"), (None, "13.1")]:
        machine.set_driver(driver)
        assert for_kernels(90).version == expected


def test_only_the_winner_is_loaded(machine):
    losers = [machine.install(WHEEL_13, "13.0"), machine.install(WHEEL_12, "12.4")]
    winner = machine.install("prefix/lib", "12.8")
    machine.set_driver((12, 4))
    assert for_kernels(90).path == winner
    mapped = Path("/proc/self/maps").read_text()
    assert [path in mapped for path in (winner, *losers)] == [True, False, False]


def test_each_gpu_gets_one_that_knows_it(machine):
    machine.install(WHEEL_13, "13.0", 120)
    machine.install(TOOLKIT, "12.3", 70)
    assert [for_kernels(number).version for number in (120, 70)] == ["13.0", "12.3"]


def test_the_message_names_each_one_found_with_its_fault_and_the_cure(machine):
    machine.set_driver((12, 2))
    with pytest.raises(RuntimeError, match=r"none was found.*nvidia-cuda-nvrtc-cu12"):
        for_kernels(120)
    too_new, too_old = machine.install(WHEEL_13, "13.0"), machine.install(WHEEL_12, "12.2")
    unaware, damaged = machine.install(TOOLKIT, "12.4"), machine.install("system", "12.8")
    Path(damaged).write_text("cut short")
    with pytest.raises(RuntimeError) as raised:
        for_kernels(120)
    for words in (
        f"13.0, at {too_new}, is too new for the driver, which is for CUDA 12.2",
        f"12.2, at {too_old}, is too old: the kernels need 12.3 or later",
        f"12.4, at {unaware}, cannot compile for sm_120",
        f"{damaged} could not be loaded",
        "pip install --upgrade nvidia-cuda-nvrtc-cu12",
    ):
        assert words in str(raised.value)


@pytest.mark.parametrize(("version", "fault"), [("12.1", "too old"), ("13.0", "too new")])
def test_the_variable_gets_the_same_check_and_no_stand_in(machine, monkeypatch, version, fault):
    machine.set_driver((12, 8))
    machine.install(TOOLKIT, "12.8")
    monkeypatch.setenv("WARPFOLD_NVRTC", machine.install("own", version))
    with pytest.raises(RuntimeError, match=f"{version}, at .* {fault}.*Check WARPFOLD_NVRTC"):
        for_kernels(90)
    monkeypatch.setenv("WARPFOLD_NVRTC", machine.install("other", "12.4"))
    assert for_kernels(90).version == "12.4"


def test_the_loader_is_asked_last(machine):
    """It reads its path when the process starts."""
    folder = str(Path(machine.install("elsewhere", "12.6")).parent)
    script = """
from warpfold import _nvrtc_choice as choice
choice._folders, choice.driver_release = list, lambda: (12, 0)
print(choice.for_kernels(90).version)
"""
    environment = os.environ | {"LD_LIBRARY_PATH": folder}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"12.6\n"


def test_code_for_a_linker_comes_from_the_wheel_if_the_linker_takes_it(machine):
    for folder, version in {WHEEL_13: "13.5", TOOLKIT: "13.6", "system": "13.4"}.items():
        machine.install(folder, version)
    assert for_linking(90).version == "13.5"
    assert for_linking(90, (13, 4)).version == "13.4"
    with pytest.raises(RuntimeError, match=r"13\.4, at .* too new for the linker.*==13\.2\.\*"):
        for_linking(90, (13, 2))


def test_code_for_a_linker_suits_the_driver_where_it_can(machine):
    machine.install(WHEEL_13, "13.0")
    machine.set_driver((12, 4))
    assert for_linking(90).version == "13.0"
    machine.install(TOOLKIT, "12.4")
    forget_choices()
    assert for_linking(90).version == "12.4"


@pytest.mark.parametrize(
    ("driver", "words"),
    [((12, 0), "CUDA 12.0"), ((11, 8), "too old: it is for CUDA 11.8"), (None, "missing")],
)
def test_info_takes_any_driver_for_cuda_12(machine, driver, words):
    machine.set_driver(driver)
    assert next(info._gpus())[1].startswith(words)
