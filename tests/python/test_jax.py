"""The package as a guest of XLA: its binary interface, its threads, its arrays and its errors."""

import ctypes
import os
import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax._src.array import ArrayImpl
from jax.experimental.serialize_executable import serialize
from libraries import Library, assert_same_bits, bfloat16, on_both_devices

import warpfold as wf

EXTENSION = Path(__file__).parents[2] / "python/extension"

# Each of our structs, XLA's, and the members that are used as ours=theirs.
LAYOUTS = """
metadata Metadata of_handler=api_version traits=traits
version Api_Version major=major_version minor=minor_version
extension Metadata_Extension kind=extension_base.type answer=metadata
buffer Buffer data=data rank=rank extents=dims
text ByteSpan data=ptr size=len
buffer_list Args count=size buffers=args
buffer_list Rets count=size buffers=rets
attribute_list Attrs count=size kinds=types values=attrs
new_error Error_Create_Args message=message code=errc
destroyed_error Error_Destroy_Args which=error
new_memory DeviceMemory_Allocate_Args of=ctx bytes=size alignment=alignment data=data
freed_memory DeviceMemory_Free_Args of=ctx bytes=size data=data
question<void*> Stream_Get_Args of=ctx answer=stream
question<int> DeviceOrdinal_Get_Args of=ctx answer=device_ordinal
functions Api make_error=XLA_FFI_Error_Create destroy_error=XLA_FFI_Error_Destroy
functions Api allocate=XLA_FFI_DeviceMemory_Allocate free=XLA_FFI_DeviceMemory_Free
functions Api stream=XLA_FFI_Stream_Get device=XLA_FFI_DeviceOrdinal_Get
call_frame CallFrame api=api of=ctx stage=stage arguments=args results=rets attributes=attrs
"""
CONSTANTS = {
    "major_version": "API_MAJOR",
    "metadata_extension": "Extension_Metadata",
    "string_attribute": "AttrType_STRING",
    "stage::initialize": "ExecutionStage_INITIALIZE",
    "error_code::invalid_argument": "Error_Code_INVALID_ARGUMENT",
    "error_code::resource_exhausted": "Error_Code_RESOURCE_EXHAUSTED",
    "error_code::internal": "Error_Code_INTERNAL",
}


def test_our_declarations_are_those_of_jaxs_header():
    claims = [f"int({ours}) == XLA_FFI_{theirs}" for ours, theirs in CONSTANTS.items()]
    for ours, theirs, *members in map(str.split, LAYOUTS.strip().splitlines()):
        for mine, its in (member.split("=") for member in members):
            claims.append(f"offsetof({ours}, {mine}) == offsetof(XLA_FFI_{theirs}, {its})")
    source = '#include "xla/ffi.hpp"\n#include "xla/ffi/api/c_api.h"\n'
    source += "using namespace warpfold::python::xla;\n"
    source += "".join(f"static_assert({claim});\n" for claim in claims)
    options = ["-std=c++17", "-fsyntax-only", f"-I{EXTENSION}", f"-I{jax.ffi.include_dir()}"]
    compiler = [os.environ.get("CXX", "g++"), "-x", "c++", *options, "-"]
    assert subprocess.run(compiler, input=source, text=True, check=False).returncode == 0


@on_both_devices
def test_subnormal_numbers_are_kept(device):
    """XLA's threads flush them."""
    x = np.full(1 << 19, 1e-45, np.float32)
    assert_same_bits(np.asarray(jax.jit(wf.cumsum)(Library("jax", device).put(x))), wf.cumsum(x))
    assert wf.cumsum(x)[-1] > 0


def test_a_compiled_call_needs_no_gil():
    def steps(x):
        # The product is work enough for JAX to hand the program to another thread.
        return jax.lax.fori_loop(0, 3, lambda _, y: wf.softmax(y @ y), x)

    x, compiled = jnp.ones((256, 256)), jax.jit(steps)
    compiled(x).block_until_ready()
    sleep_with_the_gil, interval = ctypes.PyDLL(None).usleep, sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        result = compiled(x)
        assert any(sleep_with_the_gil(10_000) == 0 and result.is_ready() for _ in range(3000))
    finally:
        sys.setswitchinterval(interval)


def test_64_bits_where_jax_has_them():
    x = np.random.default_rng(0).normal(size=100)
    with jax.enable_x64(True):
        assert_same_bits(np.asarray(jax.jit(wf.cumsum)(x)), wf.cumsum(x))
        assert_same_bits(np.asarray(jax.jit(wf.argmax)(x)), wf.argmax(x))


def test_a_compiled_program_runs_in_another_process():
    x = Library("jax").put(np.ones(3, np.float32))
    compiled = jax.jit(partial(wf.cumsum, offsets=[0, 1, 3])).lower(x).compile()
    script = """
import pickle, sys, jax, numpy, warpfold.jax
from jax.experimental.serialize_executable import deserialize_and_load
cpus = jax.devices("cpu")[:1]
print(deserialize_and_load(*pickle.load(sys.stdin.buffer), "cpu", cpus)(numpy.ones(3, "f4")))
"""
    saved, only_cpu = pickle.dumps(serialize(compiled)), os.environ | {"JAX_PLATFORMS": "cpu"}
    printed = subprocess.check_output([sys.executable, "-c", script], input=saved, env=only_cpu)
    assert printed == b"[1. 1. 2.]\n"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (partial(wf.cumsum, axis=2), ValueError, "axis 2 is out of bounds"),
        (partial(wf.sum, axis=0, offsets=[0, 1]), ValueError, "offsets must go from 0 to the len"),
        (lambda x: wf.sum(x, 0, offsets=x[0]), TypeError, "offsets has dtype float32"),
        (lambda x: wf.rms_norm(x, x[:, 0]), ValueError, "weight has shape"),
        (lambda x: wf.softmax(x.astype(complex)), TypeError, "must be real"),
        (partial(wf.sample, uniform=0.5, top_k=0), ValueError, "top_k is 0, and must be at"),
        (partial(wf.sample, uniform=1.5), ValueError, "uniform is 1.5, and must be at least 0"),
        (lambda x: wf.cumsum(x, out=x.ravel()), TypeError, "out cannot be given"),
        (lambda x: wf.Carry().cumsum(x), TypeError, "JAX cannot trace it"),
    ],
)
def test_bad_input_is_refused_while_it_is_traced(call, error, message):
    for transformed in (call, jax.grad(lambda x: call(x).sum())):
        with pytest.raises(error, match=message):
            jax.eval_shape(transformed, jax.ShapeDtypeStruct((2, 3), np.float32))


def test_bad_offsets_on_the_cpu():
    x, offsets = map(Library("jax").put, (np.ones(6, np.float32), np.array([0, 4, 3, 6], np.int32)))
    with pytest.raises(ValueError, match="offsets must go from 0 to the length, 6"):
        wf.cumsum(x, offsets=offsets)
    with pytest.raises((ValueError, jax.errors.JaxRuntimeError), match=r"offsets\[2\] is less"):
        jax.jit(wf.cumsum)(x, offsets=offsets).block_until_ready()


@pytest.mark.gpu
def test_bad_offsets_on_a_gpu_fail_the_next_call_alone():
    x = jnp.ones(6)
    wf.cumsum(x, offsets=jnp.array([0, 4, 3, 6])).block_until_ready()
    with pytest.raises((ValueError, jax.errors.JaxRuntimeError), match=r"earlier call, offsets\[2"):
        wf.sum(x).block_until_ready()
    assert wf.sum(x) == 6


def test_an_expression_on_the_cpu_is_refused_before_it_runs():
    with pytest.raises(ValueError, match="x is on the CPU"):
        jax.jit(partial(wf.scan, op="a + b")).lower(Library("jax").put(np.ones(4, np.float32)))


@pytest.mark.gpu
def test_an_expression_on_a_gpu():
    call = partial(wf.scan, op="isnan(b) ? a : b", initial=7.0)
    x = jnp.array([np.nan, 1, np.nan, 3])
    assert call(x).tolist() == jax.jit(call)(x).tolist() == [7, 1, 1, 3]


@pytest.mark.gpu
def test_scratch_is_xlas_and_many_calls_share_it():
    x = np.random.default_rng(0).integers(0, 9, (1 << 25) + 3, np.int32)

    def steps(y):
        return jax.lax.fori_loop(0, 20, lambda _, z: wf.cumsum(z) % 9, y)

    expected = x
    for _ in range(20):
        expected = wf.cumsum(expected, dtype="int32") % 9
    on_gpu, compiled = jnp.asarray(x), jax.jit(steps)
    assert_same_bits(np.asarray(compiled(on_gpu)), expected)
    before = on_gpu.device.memory_stats()
    assert compiled(on_gpu)[-1] == expected[-1]
    after = on_gpu.device.memory_stats()
    assert after["num_allocs"] >= before["num_allocs"] + 20
    assert after["bytes_in_use"] < before["bytes_in_use"] + x.nbytes + (1 << 20)


def test_a_carry_that_fails_waits_for_the_kernel_that_it_has_queued():
    """Or XLA could give that kernel's buffers to other arrays."""
    x, carry = jnp.ones(4), wf.Carry()
    with (
        mock.patch("warpfold._sharding.shard.Shard.finish", side_effect=MemoryError),
        mock.patch("warpfold._adapters.jax.lent.wait_for") as wait_for,
        pytest.raises(MemoryError),
    ):
        carry.cumsum(x)
    wait_for.assert_called_once_with(x.device)
    assert carry.cumsum(x).tolist() == [1, 2, 3, 4]


def results(x):
    carry = wf.Carry()
    return [
        wf.cumsum(x, 1),
        wf.sum(x),
        *wf.linear_recurrence(x, x, return_final=True),
        *wf.rms_norm(x, residual=x),
        carry.cumsum(x, 1),
        carry.cumsum(x, 1),
        *wf.Carry().linear_recurrence(x, x, return_final=True),
    ]


@pytest.fixture(params=["jax_debug_nans", "jax_debug_infs"])
def debugging(request):
    jax.config.update(request.param, True)
    yield
    jax.config.update(request.param, False)


def copy_as_from_a_gpu(monkeypatch) -> None:
    """JAX keeps the host's copy of a GPU's array once it has read it. On the CPU it has a view."""
    to_host, asarray = ArrayImpl._single_device_array_to_np_array_did_copy, np.asarray

    def through_the_copy(x, *others, **options):
        return asarray(x._value if isinstance(x, ArrayImpl) else x, *others, **options)

    monkeypatch.setattr(
        ArrayImpl,
        "_single_device_array_to_np_array_did_copy",
        lambda x: (to_host(x)[0].copy(), True),
    )
    monkeypatch.setattr(np, "asarray", through_the_copy)


@on_both_devices
@pytest.mark.parametrize("dtype", ["float32", bfloat16], ids=str)
def test_results_are_right_while_jax_checks_every_array(debugging, monkeypatch, device, dtype):
    if device == "cpu":
        copy_as_from_a_gpu(monkeypatch)
    library, x = Library("jax", device), np.ones((2, 3), dtype)
    for _ in range(2):  # JAX dispatches a repeated call in another way
        for found, expected in zip(results(library.put(x)), results(x), strict=True):
            assert_same_bits(library.get(found), expected)
