"""What the package needs, says of itself, and documents."""

import doctest
import os
import re
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import torch

import warpfold as wf
import warpfold.torch
from warpfold._frameworks import OLDEST

ROOT = Path(__file__).parents[2]
NEEDS_A_GPU = ("scan", "reduce")


def python(*arguments: str, **environment: str) -> str:
    return subprocess.check_output(
        [sys.executable, *arguments], text=True, env=os.environ | environment
    )


def test_import_needs_only_numpy():
    script = """
import sys, numpy
before = set(sys.modules)
import warpfold
warpfold.cumsum([1, 2])
print({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
print([name for name in ("libcuda", "libnvrtc") if name in open("/proc/self/maps").read()])
print("warpfold._compiler" in sys.modules)
"""
    assert python("-c", script) == "{'warpfold'}\n[]\nFalse\n"


def test_info_says_what_is_missing(tmp_path):
    printed = python(
        "-m", "warpfold", "info", WARPFOLD_NVRTC=str(tmp_path / "none"), CUDA_VISIBLE_DEVICES=""
    )
    assert re.search(r"NVRTC +missing: .*Check WARPFOLD_NVRTC", printed)
    assert re.search(r"cache +/.*, \d+ kernels, [\d.]+ of 512 MiB\n", printed)
    assert re.search(r"GPU +missing: no usable GPU", printed)
    assert f"PyTorch   {metadata.version('torch')}\n" in printed


def test_the_versions_of_every_language_agree():
    header = (ROOT / "include/warpfold/version.hpp").read_text()
    of_library = ".".join(re.findall(r"#define WF_VERSION_[A-Z]+ (\d+)", header))
    assert wf.__version__ == metadata.version("warpfold") == of_library
    for manifest in ("pyproject.toml", "rust/Cargo.toml"):
        assert f'\nversion = "{of_library}"\n' in (ROOT / manifest).read_text()


@pytest.mark.parametrize("package", OLDEST)
def test_too_old_a_framework_is_named(package):
    major, minor = OLDEST[package]
    assert f'["{package}>={major}.{minor}"]' in (ROOT / "pyproject.toml").read_text()
    script = f"""
import sys, types, warpfold
old = sys.modules["{package}"] = types.ModuleType("{package}")
old.__version__, old.Tensor, old.Array = "{major}.{minor - 1}.1+local", list, list
try:
    warpfold.sum([1])
except ImportError as error:
    print(error)
"""
    expected = f"{major}.{minor - 1}.1+local is too old: warpfold needs {major}.{minor} or later"
    assert python("-c", script) == f"{package} {expected}\n"


@pytest.mark.parametrize(
    "documented",
    [
        pytest.param(getattr(where, name), id=name, marks=[pytest.mark.gpu] * (name in NEEDS_A_GPU))
        for where in (wf, warpfold.torch)
        for name in where.__all__
        if name != "CompileError"
    ],
)
def test_each_docstring_has_an_example_that_holds(documented):
    names = {"wf": wf, "warpfold": wf, "np": np, "torch": torch}
    examples = doctest.DocTestParser().get_doctest(documented.__doc__, names, "", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > failed == 0


def test_threads_share_the_cpu():
    def is_right(seed: int) -> bool:
        x = np.random.default_rng(seed).integers(0, 100, 1 << 19)
        return all(np.array_equal(wf.cumsum(x), x.cumsum()) for _ in range(3))

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(is_right, range(8)))


def test_a_forked_child_can_go_on():
    script = """
import os, numpy, warpfold
x = numpy.ones(1 << 21)
warpfold.cumsum(x)
if os.fork() == 0:
    print(warpfold.cumsum(x)[-1])
else:
    print(os.wait()[1])
"""
    assert python("-c", script) == "2097152.0\n0\n"


def test_a_program_can_end_while_a_daemon_thread_is_in_a_call():
    script = """
import threading, numpy, warpfold
x, has_called = numpy.ones(1 << 12), threading.Semaphore(0)
def call_for_ever():
    while True:
        warpfold.cumsum(x)
        has_called.release()
for _ in range(3):
    threading.Thread(target=call_for_ever, daemon=True).start()
print(all(has_called.acquire() for _ in range(1000)))
"""
    assert python("-c", script) == "True\n"


@pytest.mark.parametrize("name", ["gated_recurrence", "expert_layer", "advantages"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_an_example_passes_its_own_checks(name, device, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, "--device", device])
    runpy.run_path(str(ROOT / f"examples/python/{name}.py"), run_name="__main__")
    assert capsys.readouterr().out.endswith("ok\n")


@pytest.mark.parametrize("name", ["switch_a_model", "sample_and_score"])
def test_an_example_with_a_real_model_passes_its_own_checks(name):
    pytest.importorskip("transformers")
    hub = pytest.importorskip("huggingface_hub")
    try:
        hub.hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "config.json", etag_timeout=5)
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
    printed = python(str(ROOT / f"examples/python/{name}.py"), "--device", "cpu")
    assert printed.endswith("ok\n")


def test_the_benchmark_has_its_cases(tmp_path):
    chosen = ["--suite", "python", "--case", "cpu", "import", "--samples", "1"]
    printed = python(str(ROOT / "bench/run.py"), *chosen, "--build-dir", str(tmp_path))
    assert re.search(r"\| python cpu cumsum +\| f32 +\| 2\^24 +\| +[\d.]+ \| +[\d.]+ \|", printed)
    assert re.search(r"\| python import +\| - +\| 1 +\| +[\d.]+ \|", printed)
