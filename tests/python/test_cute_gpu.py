"""CuTe DSL kernels on the GPU. WARPFOLD_CUTE_KERNELS names a folder that cute_kernels.py filled
on another machine; without it they are compiled here."""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from cute_cases import BLOCKS, CASES, REALS, THREADS
from libraries import assert_monotone, random_weights

import warpfold as wf

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    if prebuilt := os.environ.get("WARPFOLD_CUTE_KERNELS"):
        return Path(prebuilt).resolve()
    pytest.importorskip("cutlass", reason="there is no CuTe DSL, and no WARPFOLD_CUTE_KERNELS")
    import cupy
    import cute_kernels

    folder = tmp_path_factory.mktemp("cute")
    cute_kernels.build(f"sm_{cupy.cuda.Device().compute_capability}", folder)
    return folder


def random_items(case):
    dtype = np.dtype(ml_dtypes.bfloat16 if case.dtype == "BFloat16" else case.dtype.lower())
    random, count = np.random.default_rng(1), BLOCKS * THREADS * case.items
    if case.dtype in REALS:
        return random.standard_normal(count).astype(dtype)
    return np.frombuffer(random.bytes(count * dtype.itemsize), dtype) | 1  # no product is 0


def expected_results(case, x):
    wide = x.astype("f4") if case.dtype.endswith("Float16") else x
    groups = wide.reshape(-1, case.members, case.items).transpose(1, 2, 0)
    results = np.broadcast_to(case.expect(groups), (case.members, case.results, groups.shape[2]))
    return results.transpose(2, 0, 1).astype(x.dtype).ravel()


def check_weights_never_step_down(library):
    import cupy

    random = np.random.default_rng(0)
    for _ in range(20):
        x = random_weights(random, (BLOCKS, THREADS * CASES["inclusive"].items), "float32", 1)
        arrays = [cupy.asarray(x), cupy.zeros(x.shape, x.dtype)]
        assert library.run_inclusive(*(ctypes.c_void_p(a.data.ptr) for a in arrays)) == 0
        assert_monotone(x, arrays[1].get(), 1)


def test_every_call_has_the_bits_of_the_order(built):
    """One test, so that one worker builds the kernels."""
    import cupy

    library, faults = ctypes.CDLL(str(built / "cases.so")), []
    for name, case in CASES.items():
        x = random_items(case)
        expected = expected_results(case, x)
        arrays = [cupy.asarray(x.view("u1")), cupy.zeros(expected.nbytes, "u1")]
        assert library[f"run_{name}"](*(ctypes.c_void_p(a.data.ptr) for a in arrays)) == 0, name
        if arrays[0].get().tobytes() != x.tobytes():
            faults.append(f"{name} changed the kernel's shared memory")
        if arrays[1].get().tobytes() != expected.tobytes():
            faults.append(f"{name} gave other bits")
    assert faults == []
    check_weights_never_step_down(library)


def test_the_examples_cubin_runs_as_the_manual_says(built, monkeypatch):
    snippets = re.findall(r"```python\n(.*?)```", (ROOT / "docs/cute.md").read_text(), re.DOTALL)
    (snippet,) = [text for text in snippets if "rms_norm.cubin" in text]
    monkeypatch.chdir(built)
    names = {}
    exec(snippet, names)
    x, weight, y = (names[name].get() for name in ("x", "weight", "y"))
    assert y.tobytes() == wf.rms_norm(x, weight).tobytes()


def test_the_example_passes_its_own_check():
    pytest.importorskip("cutlass")
    example = ROOT / "examples/python/cute_rms_norm.py"
    assert subprocess.check_output([sys.executable, example], text=True).endswith("ok\n")
