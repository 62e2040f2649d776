"""What warpfold.cute compiles and refuses. It needs no GPU."""

import operator
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cute_cases import CASES

cutlass = pytest.importorskip("cutlass")

from cute_kernels import EXAMPLE, compile_call, compile_case  # noqa: E402

import warpfold.cute as coop  # noqa: E402
from warpfold._languages.cute import linking  # noqa: E402

ROOT = Path(__file__).parents[2]


def ptx_options(folder, architecture="sm_90"):
    return f"--gpu-arch {architecture} --keep-ptx --dump-dir {folder}"


def warp_sum(coop, x):
    return coop.warp.sum(x)


@pytest.mark.parametrize("name", CASES)
def test_a_call_is_inlined(name, tmp_path):
    ptx = compile_case(name, ptx_options(tmp_path)).__ptx__
    assert re.search(r"shfl\.sync|redux\.sync|bar\.sync %r", ptx)
    assert not re.search(r"\bcall\b|\.local\b", ptx)


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90a", "sm_100a", "sm_120"])
def test_other_architectures(architecture, tmp_path):
    ptx = compile_call(warp_sum, cutlass.Int32, ptx_options(tmp_path, architecture)).__ptx__
    assert f".target {architecture}" in ptx
    assert ptx.count("redux.sync") == 1


def test_a_barrier_is_not_copied_into_the_arms_of_a_branch(tmp_path):
    @cutlass.cute.jit
    def between_two_tests(coop, x):
        is_inside = cutlass.cute.arch.thread_idx()[0] < cutlass.cute.arch.grid_dim()[0]
        item = cutlass.Float32(0)
        if is_inside:
            item = x
        total = coop.block(256).sum(item)
        if is_inside:
            cutlass.cute.printf(total)
        return total

    def plain(coop, x):
        return coop.block(256).sum(x)

    counts = [
        compile_call(call, cutlass.Float32, ptx_options(tmp_path)).__ptx__.count("bar.sync")
        for call in (plain, between_two_tests)
    ]
    assert counts[0] == counts[1] > 0


def test_min_and_max_are_operators_in_code_that_cute_rewrites(tmp_path):
    @cutlass.cute.jit
    def call(coop, x):
        return coop.warp.reduce(x, max) - coop.warp.reduce(x, op=min)

    ptx = compile_call(call, cutlass.Int32, ptx_options(tmp_path)).__ptx__
    assert re.findall(r"redux\.sync\.(\w+)", ptx) == ["max", "min"]


def test_a_group_can_be_a_kernels_argument(tmp_path):
    @cutlass.cute.kernel
    def kernel(group, x: cutlass.cute.Pointer):
        x[0] = group.broadcast(group.reduce_scatter((x[0], x[1], x[2]))[1], 1)

    @cutlass.cute.jit
    def launch(x: cutlass.cute.Pointer):
        kernel(coop.row(2, 64), x).launch(grid=(1, 1, 1), block=(64, 1, 1))

    pointer = cutlass.cute.runtime.make_ptr(cutlass.Float32, 0, cutlass.AddressSpace.gmem)
    assert "shfl" in cutlass.cute.compile(launch, pointer, options=ptx_options(tmp_path)).__ptx__


def test_an_option_can_be_a_numpy_scalar():
    def call(coop, x):
        return coop.warp.broadcast(coop.warp.sum(x, np.float32(1), np.int64(3)), np.uint8(2))

    compile_call(call, cutlass.Float16, "--gpu-arch sm_90")


def test_results_come_as_the_items_did():
    found = []

    def call(coop, x):
        results = coop.warp.reduce_each(x), coop.warp.reduce_each([x[0], x[1]]), coop.warp.sum(x)
        found.extend(results)
        return results[2]

    compile_call(call, cutlass.Uint8, "--gpu-arch sm_90", items=2)
    tensor, pair, number = found
    assert (type(tensor), tensor.dtype, tensor.shape) == (cutlass.cute.TensorSSA, cutlass.Uint8, 2)
    assert [type(one) for one in (pair, *pair, number)] == [tuple, *[cutlass.Uint8] * 3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c, x: c.warp(7).sum(x), "width must be 1, 2, 4, 8, 16 or 32, not 7"),
        (lambda c, x: c.warp(x).sum(x), "known when the kernel is compiled, not Float32"),
        (lambda c, x: c.row(48).sum(x), "or a multiple of 32, not 48"),
        (
            lambda c, x: c.row(96, 256).sum(x),
            "block of 256 threads is not a whole number of rows of 96",
        ),
        (lambda c, x: c.block(2048).sum(x), "from 1 to 1024 threads, not 2048"),
        (lambda c, x: c.warp.sum("one"), "must be a number, not str"),
        (lambda c, x: c.warp.sum(cutlass.cute.make_rmem_tensor(2, x.dtype)), r"load\(\) gives"),
        (lambda c, x: c.warp.max(x > 0), "cannot be Boolean; convert them to one of Int8"),
        (lambda c, x: c.warp.sum(()), "at least one item"),
        (lambda c, x: c.warp.reduce_each((x, 1)), "one type, not Float32, Int32"),
        (lambda c, x: c.warp.reduce_each(x), "a tuple or a TensorSSA, not one number"),
        (lambda c, x: c.warp.reduce_each([x] * 33), "1 to 32 values, not 33"),
        (lambda c, x: c.warp.reduce(x, operator.sub), "the operator must be min, max"),
        (lambda c, x: c.warp.reduce(x, operator.xor), "needs integers, not Float32"),
        (lambda c, x: c.warp.broadcast(x, 32), "no member of rank 32"),
        (lambda c, x: c.warp.broadcast(x, np.int64(32)), "no member of rank 32"),
        (lambda c, x: c.warp.sum(np.float32(1)), "not NumPy's float32"),
        (lambda c, x: c.warp.broadcast(x, x), "a rank must be an integer"),
        (lambda c, x: c.warp.sum(x, valid=x), "valid must be an integer, not Float32"),
        (lambda c, x: c.warp.sum(1, init=0.5), "init must be Int32 as the items are, not Float32"),
        (lambda c, x: c.warp.sum(cutlass.Int8(1), init=128), "init of 128 does not fit Int8"),
        (lambda c, x: c.warp.inclusive_scan(x, reverse=x > 0), "reverse must be True or False"),
    ],
)
def test_a_wrong_call_is_refused_in_plain_words(call, message):
    with pytest.raises((TypeError, ValueError), match=f"warpfold: .*{message}"):
        compile_call(call, cutlass.Float32, "--gpu-arch sm_90")


def test_the_host_cannot_call_a_collective():
    @cutlass.cute.jit
    def on_host():
        coop.warp.sum(1.0)

    with pytest.raises(RuntimeError, match=r"only in a @cute\.kernel function"):
        coop.warp.sum(1.0)
    with pytest.raises(RuntimeError, match=r"only in a @cute\.kernel function"):
        cutlass.cute.compile(on_host, options="--gpu-arch sm_90")


@pytest.mark.parametrize("name", ["with space", "with,comma", "file/below"])
def test_any_cache_folder_will_do(name, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("WARPFOLD_CACHE_DIR", str(tmp_path / name))
    assert "redux.sync" in compile_call(warp_sum, cutlass.Int32, ptx_options(tmp_path)).__ptx__


def test_a_damaged_library_is_written_again(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPFOLD_CACHE_DIR", str(tmp_path))
    compile_call(warp_sum, cutlass.Int32, "--gpu-arch sm_90")
    (library,) = tmp_path.rglob("*.ltoir")
    library.write_bytes(library.read_bytes()[:100])
    assert "redux.sync" in compile_call(warp_sum, cutlass.Int32, ptx_options(tmp_path)).__ptx__


def test_an_nvrtc_that_is_too_new_is_named(monkeypatch):
    monkeypatch.setattr(cutlass, "__version__", "4.9.0")
    monkeypatch.setitem(linking._LINKERS, (4, 9), (11, 8))
    with pytest.raises(RuntimeError, match=r"13\.\d+, at .* too new for the linker.* CUDA 11\.8"):
        compile_call(warp_sum, cutlass.Int32, "--gpu-arch sm_90")


def test_an_unsigned_minimum_is_unsigned(tmp_path):
    assert "redux.sync.min.u32" in compile_case("min", ptx_options(tmp_path)).__ptx__


def test_without_cute_the_import_names_the_extra():
    script = "import sys; sys.modules['cutlass'] = None; import warpfold.cute"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'warpfold[cute]'" in done.stderr


def test_the_example_compiles_with_no_gpu(tmp_path):
    cubin = tmp_path / "rms_norm.cubin"
    command = [sys.executable, EXAMPLE, "--arch", "sm_90", "--cubin", cubin]
    subprocess.check_call(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert b".text.rms_norm_0\0" in cubin.read_bytes()


def test_the_manuals_kernel_compiles(tmp_path):
    snippet = re.search(r"```python\n(.*?)```", (ROOT / "docs/cute.md").read_text(), re.DOTALL)[1]
    (tmp_path / "snippet.py").write_text(snippet)
    center = runpy.run_path(tmp_path / "snippet.py")["center"]
    rows = cutlass.cute.runtime.make_fake_compact_tensor(cutlass.Float32, (8, 128))
    assert "shfl.sync" in cutlass.cute.compile(center, rows, options=ptx_options(tmp_path)).__ptx__
