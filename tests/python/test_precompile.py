"""Kernels that are compiled before a call needs them. None of it needs a GPU."""

import itertools
import os
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import pytest
import torch
from libraries import bfloat16

import warpfold as wf
from warpfold import _cache, _compiler, _core, _first_use, _nvrtc, _precompile
from warpfold.__main__ import main
from warpfold._adapters.placeholders import Placeholders
from warpfold._common_calls import kernel_families
from warpfold._operation import OPERATIONS
from warpfold._ops._by_index import SUM_BY_INDEX, BinArguments


@pytest.fixture
def compilations(tmp_path, monkeypatch) -> list[tuple[str, str]]:
    """An empty cache, and each source and architecture that NVRTC is asked for. It does no work."""
    monkeypatch.setenv("WARPFOLD_CACHE_DIR", str(tmp_path))
    seen = []

    def noting(_self, source, _headers, options, _output):
        seen.append((source, next(it for it in options if "sm_" in it).rpartition("_")[2]))
        return bytes(1 << 10)

    monkeypatch.setattr(_nvrtc.Nvrtc, "compile", noting)
    return seen


def first_use(call) -> None:
    """As the extension's, on an H100. It then waits for the other threads."""
    for source in _core.rehearse(call):
        _first_use.cubin_at_first_use(source, 90)
    while others := [it for it in threading.enumerate() if it.name == "warpfold compiler"]:
        others[0].join()


def random_arrays(dtype, count: int) -> list[np.ndarray]:
    """With up to 2^26 items. A rehearsal never touches them."""
    random, arrays = np.random.default_rng(0), []
    for _ in range(count):
        bits = random.dirichlet(np.full(random.integers(1, 4), 0.7)) * random.uniform(0, 26)
        step = random.choice([1, 8])
        shape = [max(1, int(2**each) // step * step) for each in bits]
        arrays.append(np.empty(shape, dtype))
    return arrays


def with_weights(norm, x):
    return norm(x, np.empty(x.shape[-1], np.float32))


CALLS = {
    "cumsum": lambda x, axis: wf.cumsum(x, axis, exclusive=True, reverse=True),
    "cummax": wf.cummax,
    "sum": wf.sum,
    "argmin": wf.argmin,
    "var": wf.var,
    "linear_recurrence": lambda x, axis: [wf.linear_recurrence(a, x, axis) for a in (x, 0.5)],
    "log_softmax": lambda x, _axis: wf.log_softmax(x),
    "rms_norm": lambda x, _axis: with_weights(partial(wf.rms_norm, residual=x), x),
    "layer_norm": lambda x, _axis: wf.layer_norm(x),
}
ON_ROWS = {
    "token_logprobs": partial(wf.token_logprobs, temperature=0.7, return_entropy=True),
    "cross_entropy": partial(wf.cross_entropy, label_smoothing=0.1),
    "sample": lambda x, _targets: wf.sample(x, 0.5, top_p=0.9, return_logprobs=True),
    "select": lambda x, _targets: wf.select(x, np.empty(x.shape, bool), capacity=3),
}


@pytest.mark.parametrize("dtype", ["float32", bfloat16], ids=str)
@pytest.mark.parametrize("name", CALLS)
def test_no_shape_needs_another_kernel(name, dtype):
    known = _precompile.sources_for(name, dtype)
    for x in random_arrays(dtype, 150):
        for axis in [*range(x.ndim), *[None] * (name != "linear_recurrence")]:
            assert set(_core.rehearse(partial(CALLS[name], x, axis))) <= known, (x.shape, axis)


@pytest.mark.parametrize("name", ON_ROWS)
def test_no_shape_needs_another_kernel_on_logits_or_to_select(name):
    known = _precompile.sources_for(name, "float32")
    for x in random_arrays("float32", 60):
        if x.shape[-1] < 1 << 24:  # the most tokens that sample takes
            call = partial(ON_ROWS[name], x, np.empty(x.shape[:-1], np.int64))
            assert set(_core.rehearse(call)) <= known, x.shape


def test_it_covers_the_backward_pass():
    x, weight = (torch.ones(shape, requires_grad=True) for shape in ((5, 24), (24,)))
    y = wf.cumsum(wf.softmax(wf.layer_norm(x, weight, weight)), 1)
    needed = _core.rehearse(partial(y.backward, torch.ones_like(y)))
    assert len(needed) >= 3
    assert set(needed) <= _precompile.sources_for(["cumsum", "softmax", "layer_norm"], "float32")


@pytest.mark.parametrize("call", [wf.cumprod, wf.max, wf.logsumexp, wf.mean, wf.var])
def test_it_covers_the_gradients_along_an_axis(call):
    known = _precompile.sources_for(call, "float32")
    for shape, axis in itertools.product(((5, 24), (3, 9001), (9001, 8)), (0, 1)):
        y = call(torch.ones(shape, requires_grad=True), axis)
        needed = _core.rehearse(partial(y.backward, torch.ones_like(y)))
        assert needed
        assert set(needed) <= known


def test_every_operation_with_fixed_kernels_has_common_calls():
    without = {it.name for it in OPERATIONS if not kernel_families(it, _core.DType.float32)}
    by_segments = {"reduce_by_index", "softmax_by_offsets"}
    assert without == {"scan", "reduce", *by_segments}, "see Operation.common_values"


def test_it_offers_the_public_calls_and_no_others():
    with pytest.raises(ValueError, match="'exp' cannot be precompiled") as refusal:
        _precompile.sources_for("exp", "float32")
    offered = set(str(refusal.value).partition("these can: ")[2].split(", "))
    assert offered == {it.name for it in OPERATIONS} & set(wf.__all__) - {"scan", "reduce"}


@pytest.mark.parametrize("dtype", [_core.DType.float32, _core.DType.bfloat16], ids=str)
def test_with_bucket_come_the_sums_and_means_by_index(dtype):
    known, adapter = _precompile.sources_for("bucket", dtype.name), Placeholders()
    for turn, like in enumerate(random_arrays("int8", 150)):
        x, bins = adapter.empty(like.shape[:2], dtype, None), 3 ** (turn % 14)
        index = adapter.empty(x.shape[:1], _core.DType.int32, None)
        for reduction in ("sum", "mean"):
            given = BinArguments(x, 0, reduction, dtype, bins=bins, index=index)
            needed = _core.rehearse(partial(SUM_BY_INDEX.run, adapter, given, None))
            assert set(needed) <= known, (x.shape, bins)


def test_precompile_fills_the_cache_for_each_architecture(compilations):
    count = wf.precompile(
        [wf.sum, "softmax"], [torch.bfloat16, np.int32], architectures=[80, "sm_90"]
    )
    assert (
        count
        == len(compilations)
        == len(set(compilations))
        == len(_cache.files_in(_cache.folder()))
    )
    assert {architecture for _, architecture in compilations} == {"80", "90"}
    for x in (np.ones((2, 9), bfloat16), np.ones((1, 9), np.int32)):
        first_use(partial(wf.sum, x, 1))
    assert len(compilations) == count


def test_a_first_call_also_compiles_for_other_shapes(compilations, monkeypatch):
    monkeypatch.delenv("WARPFOLD_COMPILE_AHEAD")
    for call in (wf.cumsum, wf.softmax):
        first_use(partial(call, np.ones((1, 64), bfloat16), -1))
        count = len(compilations)
        for x in random_arrays(bfloat16, 30):
            first_use(partial(call, x, -1))
        assert len(compilations) == len(set(compilations)) == count
    own = _precompile.sources_for(["cumsum", "softmax"], bfloat16)
    assert {source for source, _ in compilations} < own, "no other call's or dtype's"
    assert count < 15


def test_compiling_ahead_can_be_turned_off(compilations, monkeypatch):
    monkeypatch.setenv("WARPFOLD_COMPILE_AHEAD", "0")
    first_use(partial(wf.cumsum, np.ones(4)))
    assert len(compilations) == 1
    monkeypatch.setenv("WARPFOLD_COMPILE_AHEAD", "no")
    with pytest.raises(ValueError, match="WARPFOLD_COMPILE_AHEAD is 'no', and must be 0 or 1"):
        first_use(partial(wf.cumsum, np.ones(4)))


def test_a_thread_waits_for_the_one_that_compiles_its_kernel(compilations):
    other = threading.Thread(target=_compiler.cubin_for, args=("source", 90))

    def let_it_try() -> None:
        other.start()
        other.join(0.1)

    _compiler.cubin_for("source", 90, let_it_try)
    other.join()
    assert len(compilations) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cumsun --arch 90", "'cumsun' cannot be precompiled; these can: argmax, argmin"),
        ("scan --arch 90", "'scan' cannot be precompiled"),
        ("sum --dtype float8 --arch 90", "the dtype float8 is not supported"),
        ("max --dtype complex64 --arch 90", "max has no kernel for the dtypes ['complex64']"),
        ("linear_recurrence --dtype int8 --arch 90", "linear_recurrence has no kernel"),
        ("sum --arch hopper", "'hopper' is not an architecture such as sm_90"),
        ("sum --arch 999", "cannot compile for sm_999"),
        ("sum --arch 90 --jobs 0", "jobs is 0, and must be a positive integer"),
    ],
)
def test_the_command_names_what_is_wrong(compilations, capsys, arguments, message):
    assert main(["precompile", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert not compilations


def test_a_cache_that_keeps_nothing_is_an_error(compilations, monkeypatch):
    monkeypatch.setenv("WARPFOLD_CACHE_MIB", "0")
    with pytest.raises(OSError, match="did not keep every kernel"):
        wf.precompile("sum", "float32", architectures=90)
    _cache.folder().chmod(0o777)
    with pytest.raises(PermissionError, match="another user can write"):
        wf.precompile("sum", "float32", architectures=90)


def test_the_command_needs_no_gpu_if_it_has_an_architecture():
    command = [sys.executable, "-m", "warpfold", "precompile", "rms_norm", "--dtype", "float32"]
    run = partial(
        subprocess.run, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, capture_output=True
    )
    assert b"name an architecture, such as sm_90: no usable GPU" in run(command).stderr
    command[4] = "softmax"
    assert run([*command, "--arch", "sm_90"]).returncode == 0
    (source,) = _core.rehearse(partial(wf.softmax, np.ones((3, 5), np.float32)))
    assert _compiler.is_cached(source, 90)


@pytest.mark.gpu
def test_a_gpu_finds_what_was_compiled_ahead(tmp_path):
    script = """
import os, threading, cupy, warpfold as wf
from warpfold import _cache
wf.precompile("sum", "int32")
wf.softmax(cupy.ones((1, 64), "f4"))
while others := [it for it in threading.enumerate() if it.name == "warpfold compiler"]:
    others[0].join()
before = set(os.listdir(_cache.folder()))
for shape in [(1, 9), (2, 50257), (700, 4096), (3, 128256), (100000, 4)]:
    assert wf.sum(cupy.ones(shape, "i4"), 1).get()[0] == shape[1]
    assert abs(wf.softmax(cupy.ones(shape, "f4")).get()[0, 0] * shape[1] - 1) < 1e-6
print(set(os.listdir(_cache.folder())) == before)
"""
    settings = {"WARPFOLD_CACHE_DIR": str(tmp_path), "WARPFOLD_COMPILE_AHEAD": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | settings)
    assert printed == b"True\n"
