"""Numba kernels on a GPU, against the oracle, bit for bit."""

import math
import operator
import os
import re
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import ml_dtypes
import numpy as np
import oracle
import pytest
from cuda.core import Device, LaunchConfig, ObjectCode, Stream, launch
from libraries import assert_monotone, random_weights
from numba_kernels import coop, cuda

from warpfold import _compiler

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore:.*Grid size")]

BLOCKS = 3
# A group, the threads of a block, and the group's members.
GROUPS = {
    "warp": (coop.warp, 64, 32),
    "warp4": (coop.warp(4), 64, 4),
    "row96": (coop.row(96), 192, 96),
    "row64in256": (coop.row(64, 256), 256, 64),
    "block": (coop.block, 65, 65),
    "block128": (coop.block(128), 128, 128),
    "grid": (coop.grid, 128, 128 * BLOCKS),
}
OTHER_TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", ml_dtypes.bfloat16, "f8"]


def random_items(dtype, *shape):
    rng, dtype = np.random.default_rng(7), np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    return rng.normal(size=shape).astype(dtype)


def run(kernel, name, x, columns):
    """The kernel gets x and zeros for its results. Those come back by group, and then by member."""
    _, threads, members = GROUPS[name]
    as_bits = f"u{x.itemsize}"  # Numba cannot copy bfloat16
    results = cuda.to_device(np.zeros((BLOCKS * threads, columns), as_bits))
    start = coop.launch(kernel, threads, BLOCKS) if name == "grid" else kernel[BLOCKS, threads]
    start(cuda.to_device(x.view(as_bits)).view(x.dtype), results.view(x.dtype))
    return results.copy_to_host().view(x.dtype).reshape(-1, members, columns)


def assert_same_bits(got, expected):
    expected = np.broadcast_to(np.asarray(expected).astype(got.dtype), got.shape)
    as_bits = f"u{got.itemsize}"
    np.testing.assert_array_equal(got.copy().view(as_bits), expected.copy().view(as_bits))


def to_all(join, lines):
    return oracle.reduce(join, lines, 1)[:, None]


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, "f4") for name in GROUPS]
    + [("warp", dtype) for dtype in OTHER_TYPES]
    + list(zip(list(GROUPS)[1:] * 2, OTHER_TYPES, strict=False)),
)
def test_built_in_operators(name, dtype):
    group, threads, members = GROUPS[name]

    @cuda.jit
    def kernel(x, out):
        i = cuda.grid(1)
        out[i, 0] = group.sum(x[i])
        out[i, 1] = group.min(x[i])
        out[i, 2] = group.inclusive_scan(x[i], max)
        out[i, 3] = group.exclusive_scan(x[i])

    x = random_items(dtype, BLOCKS * threads)
    got = run(kernel, name, x, 4)
    lines = x.reshape(-1, members)
    if x.itemsize == 2 and x.dtype.kind not in "iu":
        lines = lines.astype("f4")
    assert_same_bits(got[..., 0], to_all(np.add, lines))
    assert_same_bits(got[..., 1], to_all(np.minimum, lines))
    assert_same_bits(got[..., 2], oracle.scan(np.maximum, lines, 1, None))
    assert_same_bits(got[..., 3], oracle.scan(np.add, lines, 1, 0))


@pytest.mark.parametrize(
    ("name", "dtype"), [("warp", "f4"), ("warp4", "i1"), ("block", "f8"), ("grid", "f4")]
)
def test_batches_ranks_and_broadcast(name, dtype):
    group, threads, members = GROUPS[name]

    @cuda.jit
    def kernel(x, out):
        i = cuda.grid(1)
        values = x[i, 0], x[i, 1], x[i, 2]
        out[i, 0], out[i, 1], out[i, 2] = group.reduce_each(values)
        out[i, 3] = group.reduce_scatter(values, op=max)
        out[i, 4], out[i, 5] = group.broadcast((x[i, 0], group.rank()), group.size() - 2)

    x = random_items(dtype, BLOCKS * threads, 3)
    got, lines = run(kernel, name, x, 6), x.reshape(-1, members, 3)
    assert_same_bits(got[..., :3], to_all(np.add, lines))
    assert_same_bits(got[:, :3, 3], lines.max(axis=1))
    assert_same_bits(got[..., 4], lines[:, -2:-1, 0])
    assert_same_bits(got[..., 5], members - 2)


@pytest.mark.parametrize("name", ["warp", "block", "grid"])
def test_a_sum_of_weights_never_steps_down(name):
    group, threads, members = GROUPS[name]

    @cuda.jit
    def kernel(x, out):
        out[cuda.grid(1), 0] = group.inclusive_scan(x[cuda.grid(1)])

    random = np.random.default_rng(0)
    for _ in range(20):
        x = random_weights(random, (BLOCKS * threads // members, members), "float32", 1)
        assert_monotone(x, run(kernel, name, x.ravel(), 1)[..., 0], 1)


def test_a_scatter_of_more_values_than_members_gives_a_tuple():
    @cuda.jit
    def kernel(x, out):
        i = cuda.grid(1)
        values = x[i, 0], x[i, 1], x[i, 2], x[i, 3], x[i, 4], x[i, 5], x[i, 6], x[i, 7]
        out[i, 0], out[i, 1] = coop.warp(4).reduce_scatter(values)

    x = random_items("f2", BLOCKS * 64, 8)
    totals = oracle.reduce(np.add, x.reshape(-1, 4, 8).astype("f4"), 1)
    assert_same_bits(run(kernel, "warp4", x, 2), totals.reshape(-1, 2, 4).swapaxes(1, 2))


def test_options_and_several_items_a_thread():
    @cuda.jit
    def kernel(x, out):
        i, block = cuda.grid(1), coop.block(128)
        items = x[i, 0], x[i, 1]
        out[i, 0], out[i, 1] = block.inclusive_scan(items, reverse=True)
        out[i, 2] = block.sum(items, init=3, valid=77)
        out[i, 3] = block.sum(items, valid=2**32)
        out[i, 4] = block.exclusive_scan(x[i, 0] > 0)
        out[i, 5] = block.reduce(x[i, 0] > 2.5, operator.or_)
        out[i, 6] = coop.row(32).index()

    x = random_items("f4", BLOCKS * 128, 2)
    got, lines = run(kernel, "block128", x, 7), x.reshape(BLOCKS, 256)
    assert_same_bits(got[..., :2].reshape(BLOCKS, 256), oracle.scan(np.add, lines, 1, None, True))
    assert_same_bits(got[..., 2], np.float32(3) + to_all(np.add, lines[:, :77]))
    assert_same_bits(got[..., 3], to_all(np.add, lines))
    assert_same_bits(got[..., 4], oracle.scan(np.add, (lines[:, ::2] > 0).astype(int), 1, 0))
    assert_same_bits(got[..., 5], (lines[:, ::2] > 2.5).any(axis=1, keepdims=True))
    assert_same_bits(got[..., 6], np.arange(128) // 32)


Step = namedtuple("Step", "gate state")


def compose(earlier, later):
    return earlier.gate * later.gate, later.gate * earlier.state + later.state


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("warp", {}),
        ("row96", {"lto": False}),
        ("block", {"debug": True, "opt": False}),
        ("block128", {"fastmath": True, "lineinfo": True}),
        ("grid", {}),
        ("grid", {"debug": True, "opt": False}),
    ],
)
def test_python_functions_that_do_not_commute(name, options):
    group, threads, members = GROUPS[name]

    def kernel(x, out):
        i = cuda.grid(1)
        out[i, 0], out[i, 1] = group.inclusive_scan(Step(x[i, 0], x[i, 1]), compose)
        out[i, 2] = group.exclusive_scan(x[i, 0], lambda earlier, later: later, -1)
        out[i, 3], out[i, 4] = group.reduce_each((x[i, 0], x[i, 1]), lambda first, _: first)
        out[i, 5] = group.sum(coop.fltflt(np.int8(x[i, 0])))
        out[i, 6] = group.max(np.int8(x[i, 0]))

    x = random_items("i8", BLOCKS * threads, 2) | 1
    got, lines = run(cuda.jit(kernel, **options), name, x, 7), x.reshape(-1, members, 2)
    assert_same_bits(got[..., :2], oracle.scan(oracle.compose, lines, 1, None))
    assert_same_bits(got[..., 2], oracle.scan(lambda _, later: later, lines[..., 0], 1, -1))
    assert_same_bits(got[..., 3:5], lines[:, :1])
    assert_same_bits(got[..., 5], lines[..., 0].astype("i1").sum(axis=1, keepdims=True))
    assert_same_bits(got[..., 6], lines[..., 0].astype("i1").max(axis=1, keepdims=True))


def test_an_item_of_mixed_types():
    def lowest(a, b):
        return a if a[0] <= b[0] else b

    @cuda.jit
    def kernel(x, out):
        i = cuda.grid(1)
        item = x[i], np.int8(-coop.block.rank()), x[i] < 0
        out[i, 0], out[i, 1], out[i, 2] = coop.block.reduce(item, lowest, valid=50)

    x = random_items("f8", BLOCKS * 65)
    lines = x.reshape(BLOCKS, 65)[:, :50]
    expected = np.stack([lines.min(axis=1), -lines.argmin(axis=1), [1] * BLOCKS], axis=1)
    assert_same_bits(run(kernel, "block", x, 3), expected[:, None])


DOUBLE_WORDS = """
#include <warpfold/group.hpp>
#include <warpfold/number/double_word/functions.hpp>
#include <warpfold/op/double_word_product.hpp>
extern "C" __global__ void twin(const double* x, double (*out)[10]) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const wf::fltflt a{x[i]};
  const auto b = wf::sum(wf::this_block(), a * a + 1);
  const auto c = wf::sqrt(b) / a - wf::two_product(a.hi, a.lo);
  const auto d = wf::inclusive_scan(wf::this_block(), wf::fma(a, a, -c) * 0.1);
  const auto e = wf::max(wf::exp(a), wf::floor(wf::abs(c)));
  const double results[] = {b.hi, b.lo, c.hi, c.lo, d.hi, d.lo, e.hi, e.lo,
                            double(b), double(a < c)};
  for (int k = 0; k < 10; ++k) out[i][k] = results[k];
}
"""


def test_double_words_have_the_bits_of_cpp():
    @cuda.jit
    def kernel(x, out):
        i = cuda.grid(1)
        a = coop.fltflt(x[i])
        b = coop.block.sum(a * a + 1)
        c = math.sqrt(b) / a
        c -= coop.two_product(a.hi, a.lo)
        d = coop.block.inclusive_scan(coop.fma(a, a, -c) * 0.1)
        e = max(math.exp(a), math.floor(abs(c)))
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = b.hi, b.lo, c.hi, c.lo
        out[i, 4], out[i, 5], out[i, 6], out[i, 7] = d.hi, d.lo, e.hi, e.lo
        out[i, 8], out[i, 9] = b, a < c

    x = random_items("f8", BLOCKS * 65)
    got = run(kernel, "block", x, 10)
    np.testing.assert_allclose(got[:, 0, 8], (x * x + 1).reshape(BLOCKS, 65).sum(1), rtol=1e-13)

    major, minor = cuda.get_current_device().compute_capability
    twin = ObjectCode.from_cubin(_compiler.cubin_for(DOUBLE_WORDS, 10 * major + minor))
    arrays = cuda.to_device(x), cuda.device_array_like(got)
    addresses = [array.__cuda_array_interface__["data"][0] for array in arrays]
    launch(
        Stream.from_handle(0),
        LaunchConfig(grid=BLOCKS, block=65),
        twin.get_kernel("twin"),
        *addresses,
    )
    assert_same_bits(got, arrays[1].copy_to_host())


@cuda.jit(device=True)
def pass_on(words, value):
    grid = coop.grid
    words[grid.rank()] = value
    grid.sync()
    return words[(grid.rank() + 300) % grid.size()]


@cuda.jit
def rotate(words, totals):
    value = np.int64(coop.grid.rank())
    for step in range(totals.size):
        value = pass_on(words, value) + 1
        total = coop.grid.sum(value)
        if coop.grid.rank() == 0:
            totals[step] = total


def rotation_totals(threads, steps):
    return threads * (threads - 1) // 2 + threads * np.arange(1, steps + 1)


def test_the_grid_fills_the_gpu_and_one_block_more_is_refused():
    words, totals = cuda.device_array(1 << 21, "i8"), cuda.device_array(25, "i8")
    start = coop.launch(rotate, (16, 16))
    most = start.capacity(words, totals)
    assert most >= cuda.get_current_device().MULTIPROCESSOR_COUNT
    with pytest.raises(ValueError, match=f"{most + 1} blocks does not fit .* largest has {most}$"):
        coop.launch(rotate, 256, most + 1)(words, totals)
    for _ in range(2):
        start(words, totals)
        assert_same_bits(totals.copy_to_host(), rotation_totals(256 * most, 25))


def test_one_kernel_runs_in_two_streams_at_once():
    runs = [(cuda.stream(), blocks, cuda.device_array(5000, "i8")) for blocks in (5, 9)]
    words = cuda.device_array((2, 9 * 96), "i8")
    for (stream, blocks, totals), own_words in zip(runs, (words[0], words[1]), strict=True):
        coop.launch(rotate, 96, blocks, stream)(own_words, totals)
    cuda.synchronize()
    for _, blocks, totals in runs:
        assert_same_bits(totals.copy_to_host(), rotation_totals(96 * blocks, 5000))


def test_a_launch_is_not_captured_in_a_graph():
    words, totals = cuda.device_array(32, "i8"), cuda.device_array(1, "i8")
    coop.launch(rotate, 32, 1)(words, totals)
    graph = Device().create_graph_builder().begin_building()
    with pytest.raises(ValueError, match="cannot be captured"):
        coop.launch(rotate, 32, 1, graph)(words, totals)
    graph.end_building()


def test_a_kernel_with_a_signature_converts_its_arguments():
    @cuda.jit("void(float32, float64[:])")
    def kernel(x, out):
        out[0] = coop.grid.sum(x)

    out = np.zeros(1)
    with pytest.warns(Warning, match="Host array"):
        coop.launch(kernel, 32, 2)(0.1, out)
    assert out[0] == np.float32(0.1) * np.float32(64)


def test_a_plain_launch_of_a_grid_kernel_is_refused():
    @cuda.jit
    def kernel():
        coop.grid.sync()

    with pytest.raises(Exception, match=r"must be launched as coop\.launch"):
        kernel[1, 32]()
    coop.launch(kernel)()
    cuda.synchronize()


def in_another_process(folder, text):
    script = folder / "script.py"
    if not script.exists():
        script.write_text(f"import numpy as np\nfrom numba_kernels import coop, cuda\n{text}")
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = {**os.environ, "PYTHONPATH": path, "WARPFOLD_CACHE_DIR": str(folder)}
    done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.mark.parametrize("numba_caches", [False, True])
def test_a_second_process_does_not_compile_our_code_again(tmp_path, numba_caches):
    script = f"""
from warpfold import _nvrtc
compilations, compile_source = [], _nvrtc.Nvrtc.compile
_nvrtc.Nvrtc.compile = lambda *given: compilations.append(1) or compile_source(*given)

@cuda.jit(cache={numba_caches})
def count(out):
    out[0] = coop.grid.sum(1)

out = cuda.device_array(1, "i8")
coop.launch(count, 64, 3)(out)
hits = sum(count._warpfold_twin.stats.cache_hits.values())
print(f"total {{out[0]}}, compiled {{len(compilations)}}, hits {{hits}}")
"""
    assert "total 192, compiled 2, hits 0" in in_another_process(tmp_path, script)
    assert f"total 192, compiled 0, hits {numba_caches:d}" in in_another_process(tmp_path, script)


def test_a_launch_after_a_reset_has_new_scratch(tmp_path):
    script = """
def count(out):
    out[0] = coop.grid.sum(1)

coop.launch(cuda.jit(count), 64, 3)(cuda.device_array(1, "i8"))
cuda.synchronize()
cuda.current_context().reset()
out, *others = [cuda.to_device(np.zeros(64, "i8")) for _ in range(20)]
coop.launch(cuda.jit(count), 64, 3)(out)
print(f"total {out[0]}, overwritten {sum(one.copy_to_host().any() for one in others)}")
"""
    assert "total 192, overwritten 0" in in_another_process(tmp_path, script)


def test_a_block_of_the_wrong_size_is_named_before_and_by_the_kernel(tmp_path):
    script = """
@cuda.jit(debug=True, opt=False)
def kernel(x):
    x[0] = coop.block(256).sum(x[0])

kernel[1, 128](cuda.to_device(np.ones(1)))
cuda.synchronize()
"""
    output = in_another_process(tmp_path, script)
    assert "coop.block(256) does not fit a block of 128 threads" in output
    assert "the block's size is not the one given" in output


def test_the_example():
    example = Path(__file__).parents[2] / "examples/python/numba_solver.py"
    code = f"import numba_kernels, runpy; runpy.run_path({str(example)!r}, run_name='__main__')"
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    subprocess.run([sys.executable, "-c", code], env={**os.environ, "PYTHONPATH": path}, check=True)


def test_the_manual_runs():
    names = {}
    manual = (Path(__file__).parents[2] / "docs/numba.md").read_text()
    for snippet in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(snippet, names)
    assert_same_bits(names["x"].copy_to_host(), 2.0**-20)
