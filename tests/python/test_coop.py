"""What Numba makes of the collectives, with no GPU."""

import itertools
import operator
import pickle
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from numba_kernels import H100, compiled, coop, cuda, linked_ptx, types

from warpfold import _nvrtc
from warpfold._languages.numba import _link, _scratch
from warpfold._languages.numba._launch import cooperative_twin

FLOATS = types.float32[::1]
THIS_MODULE = sys.modules[__name__]


def count(instruction, ptx):
    return len(re.findall(rf"^\s*{instruction}\b", ptx, re.MULTILINE))


def storing(function, **options):
    """A kernel that stores what the function makes of a thread's item."""
    function = cuda.jit(device=True)(function)

    def kernel(x):
        x[cuda.threadIdx.x] = function(x[cuda.threadIdx.x])

    return cuda.jit(kernel, **options)


def compose(earlier, later):
    return earlier[0] * later[0], earlier[1] * later[0] + later[1]


difference = cuda.jit(lambda a, b: a - b, device=True)
fold_with = cuda.jit(lambda group, x, op: group.reduce(x, op), device=True)


@pytest.mark.parametrize(
    ("function", "dtype", "shuffles", "reduxes"),
    [
        (lambda x: coop.warp.sum(x), types.float32, 5, 0),
        (lambda x: coop.warp.sum(x), types.bfloat16, 5, 0),
        (lambda x: coop.warp.reduce(x, max), types.uint8, 0, 1),
        (lambda x: coop.warp.sum(x > 0), types.int16, 0, 1),
        (lambda x: coop.warp(4).sum(coop.fltflt(x) * x), types.float32, 4, 0),
        (lambda x: coop.warp(4).reduce_scatter((x, x * x, x + x, -x)), types.float32, 3, 0),
        (lambda x: coop.warp(8).reduce(x, lambda a, b: a * b + 1), types.float64, 6, 0),
        (lambda x: coop.warp(2).reduce((x, -x), op=compose)[1], types.float32, 2, 0),
        (lambda x: coop.warp(2).reduce((x, -x), THIS_MODULE.compose)[1], types.float32, 2, 0),
        (lambda x: fold_with(coop.warp(16), x, difference), types.float32, 4, 0),
    ],
)
def test_a_collective_leaves_only_its_shuffles(function, dtype, shuffles, reduxes):
    ptx = linked_ptx(storing(function), dtype[::1])
    assert [count(name, ptx) for name in ("call", "shfl", "redux")] == [0, shuffles, reduxes]


def test_structs_from_several_device_functions_leave_no_call():
    device = cuda.jit(device=True)
    pair = device(lambda x: coop.fltflt(x))
    each = device(lambda x: coop.warp.reduce_each((x, -x)))
    scan = device(lambda two: coop.warp.inclusive_scan(two, max))
    fold = device(lambda two: coop.warp.reduce(two, compose))
    again = device(lambda two: coop.warp(4).reduce(two, compose))
    kernel = storing(lambda x: again(fold(scan(each(pair(x)))))[1].hi)
    assert count("call", linked_ptx(kernel, FLOATS)) == 0


def test_one_function_folds_a_bool_and_a_batch_of_them():
    def either(a, b):
        return a or b

    kernel = storing(
        lambda x: coop.warp.reduce(x > 0, either) + coop.warp.reduce_each((x > 1, x > 2), either)[1]
    )
    assert count("call", linked_ptx(kernel, FLOATS)) == 0


def test_a_barrier_between_two_branches_on_one_test_is_not_copied():
    @cuda.jit(device=True)
    def middle():
        coop.block(64).sync()

    @cuda.jit
    def kernel(x):
        i = cuda.threadIdx.x
        item = x[i] if i < x.size else 0
        middle()
        if i < x.size:
            x[i ^ 1] = item

    ptx = linked_ptx(kernel, FLOATS)
    assert (count("bar", ptx), count("call", ptx)) == (1, 0)


def test_a_grid_kernel_gets_its_scratch_only_from_the_launcher():
    kernel = storing(lambda x: coop.grid.sum(x))
    assert "__assertfail" in linked_ptx(kernel, FLOATS)
    ptx = linked_ptx(cooperative_twin(kernel), types.uint64, types.Tuple([FLOATS]))
    assert (count("call", ptx), count("atom", ptx)) == (0, 1)


def test_a_grid_kernel_links_without_its_launcher():
    """A kernel with a signature is linked so at once. NVVM 13.0 fails at it, if told that the
    handle is global."""
    kernel = storing(lambda x: coop.grid.sum(x))
    assert compiled(kernel, FLOATS).library.get_cubin(H100).code.startswith(b"\x7fELF")


@pytest.fixture
def context(monkeypatch):
    """Numba's own allocator and arrays, on a driver that only hands out addresses."""
    addresses, numbas = itertools.count(1 << 20, 1 << 20), cuda.cudadrv.driver
    driver = mock.Mock(cuMemAlloc=lambda _: numbas.binding.CUdeviceptr(next(addresses)))
    driver.cuStreamGetId.return_value = 1
    monkeypatch.setattr(numbas, "driver", driver)
    monkeypatch.setattr(_scratch, "driver", driver)
    allocator = numbas.NumbaCUDAMemoryManager(context=driver)
    allocator.deallocations = mock.Mock()

    def to_device(zeros, _stream):
        memory = allocator.memalloc(zeros.size)
        return cuda.devicearray.DeviceNDArray(zeros.shape, (1,), zeros.dtype, gpu_data=memory)

    monkeypatch.setattr(cuda, "to_device", to_device)
    _scratch._zeros.cache_clear()
    yield SimpleNamespace(driver=driver, reset=allocator.reset)
    _scratch._zeros.cache_clear()
    allocator.reset()


def scratch_address():
    return _scratch.scratch_for(0, 0, 3, 64)[0]


def test_scratch_is_kept_until_a_reset_frees_it(context):
    first = scratch_address()
    assert scratch_address() == first
    context.reset()
    assert first != scratch_address() == scratch_address()


def test_two_streams_with_one_handle_do_not_share_scratch(context):
    first = scratch_address()
    context.driver.cuStreamGetId.return_value = 2
    assert scratch_address() != first


def test_the_bridge_is_compiled_once_for_all_processes(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPFOLD_CACHE_DIR", str(tmp_path))
    sources, compile_source = [], _nvrtc.Nvrtc.compile
    monkeypatch.setattr(
        _nvrtc.Nvrtc, "compile", lambda *given: sources.append(given[1]) or compile_source(*given)
    )
    for _ in range(2):
        _link._code.cache_clear()  # all that a process remembers
        twin = cooperative_twin(cuda.jit(lambda: coop.grid.sync()))
        compiled(twin, types.uint64, types.Tuple([]))
        assert len(sources) == 2


@pytest.mark.parametrize(
    "options",
    [{"lto": False}, {"debug": True, "opt": False}, {"fastmath": True, "lineinfo": True}],
    ids=str,
)
def test_kernels_link_under_numbas_options(options):
    kernel = storing(lambda x: coop.warp(2).reduce((x, -x), op=compose)[1], **options)
    assert compiled(kernel, FLOATS).library.get_cubin(H100).code.startswith(b"\x7fELF")


def test_numba_can_cache_a_kernel():
    kernel = compiled(storing(lambda x: coop.warp.sum(x)), FLOATS)
    cubin = kernel.library.get_cubin(H100).code
    assert pickle.loads(pickle.dumps(kernel.library)).get_cubin(H100).code == cubin


@pytest.mark.parametrize(
    ("function", "result"),
    [
        (lambda x: coop.warp.sum(np.int8(x)), "int8"),
        (lambda x: coop.warp.exclusive_scan(x > 0), "int32"),
        (lambda x: coop.warp.reduce(x > 0, operator.and_), "bool"),
        (lambda x: coop.warp.sum((x, x)), "float32"),
        (lambda x: coop.warp.inclusive_scan((x, x)), "UniTuple(float32 x 2)"),
        (lambda x: coop.warp(2).reduce_scatter((x, x, x)), "UniTuple(float32 x 2)"),
        (lambda x: coop.fltflt(x) * 2 + x, "fltflt"),
        (lambda x: coop.fltflt(1) * 0.1, "dbldbl"),
        (lambda x: coop.fltflt(x) if x > 0 else 0, "fltflt"),
        (lambda x: coop.two_sum(x, x) == x, "bool"),
        (lambda x: float(coop.fltflt(x)), "float64"),
        (lambda x: int(coop.dbldbl(x)) if coop.fltflt(x) else 0, "int64"),
    ],
)
def test_result_types(function, result):
    assert str(cuda.compile(function, (types.float32,), cc=(9, 0), abi="numba")[1]) == result


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: coop.warp(7).sum(x), "width must be 1, 2, 4, 8, 16 or 32, not 7"),
        (lambda x: coop.warp(int(x)).sum(x), "known when the kernel is compiled"),
        (lambda x: coop.row(H100[0] - 1).sum(x), "a literal or a global int"),
        (lambda x: coop.row(48).sum(x), "or a multiple of 32, not 48"),
        (lambda x: coop.row(64, 96).sum(x), "not a whole number of rows"),
        (lambda x: coop.row.sum(x), "as in coop.row(128).sum"),
        (lambda x: coop.block(2048).sum(x), "from 1 to 1024 threads, not 2048"),
        (lambda x: coop.block(32, 64).sum(x), "only a row takes a second size"),
        (lambda x: coop.grid(2).sum(x), "takes no size"),
        (lambda x: coop.block.index(), "only a row has an index"),
        (lambda x: coop.warp.mean(x), "coop.warp has no mean"),
        (lambda x: coop.warp.sum(), "missing a required argument: 'x'"),
        (lambda x: coop.warp.sum(x * 1j), "fltflt or dbldbl, not complex128"),
        (lambda x: coop.warp.sum(cuda.local.array(2, np.float32)), "not an array"),
        (lambda x: coop.warp.sum(()), "the tuple is empty"),
        (lambda x: coop.warp.sum(x, valid=x), "valid must be an integer"),
        (lambda x: coop.warp.sum(x, "none"), "init must convert"),
        (lambda x: coop.warp.reduce_each(x), "a tuple of 1 to 32 numbers"),
        (lambda x: coop.warp.reduce_each((x, 1.0)), "mixes float32 and float64"),
        (lambda x: coop.warp.reduce(x, operator.xor), "bitwise operator needs integers"),
        (lambda x: coop.warp.reduce(x, 3), "must be a Python function of two values"),
        (lambda x: coop.warp.reduce(x, lambda a: a), "must take two values"),
        (lambda x: coop.warp.reduce(x, lambda a, b: (a, b)), "must return float32"),
        (lambda x: coop.warp.reduce(x, lambda a, b: a if b else None), "must return float32"),
        (lambda x: coop.warp.sum(x, x if x > 0 else None), "init must convert"),
        (lambda x: coop.warp.exclusive_scan(x, lambda a, b: a), "so give an init"),
        (lambda x: coop.warp.inclusive_scan(x, reverse=x > 0), "a constant True or False"),
        (lambda x: coop.warp(4).broadcast(x, 4), "source 4 is not a rank"),
        (lambda x: coop.fltflt(x, 0.1), "must both be float32"),
        (lambda x: coop.two_sum(x, 0.1), "two float32 or two float64"),
        (lambda x: coop.fma(x, x, x), "one of them a fltflt"),
    ],
)
def test_a_wrong_call_is_a_typing_error_in_plain_words(function, words):
    with pytest.raises(cuda.core.errors.TypingError, match=re.escape(words)):
        compiled(storing(function), FLOATS)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda _: coop.warp(7), ValueError, "not 7"),
        (lambda _: coop.warp.sum(1), TypeError, "only inside a function that cuda.jit compiles"),
        (lambda _: coop.fltflt(1), TypeError, "only inside"),
        (lambda kernel: coop.launch(kernel.py_func), TypeError, "made by cuda.jit"),
        (lambda kernel: coop.launch(kernel, (64, 32)), ValueError, "threads, not 2048"),
        (lambda kernel: coop.launch(kernel, 2.5), TypeError, "threads must be an integer"),
        (lambda kernel: coop.launch(kernel, blocks=0), ValueError, "positive integers"),
        (lambda kernel: coop.launch(kernel, shared_bytes=-1), ValueError, "negative"),
        (lambda kernel: coop.launch(kernel)(), TypeError, "takes 1 arguments, not 0"),
    ],
)
def test_a_wrong_call_on_the_host(call, error, words):
    with pytest.raises(error, match=words):
        call(storing(lambda x: x))


@pytest.mark.parametrize(
    ("setup", "words"),
    [
        ("import numpy; vars(numpy).pop('row_stack', None)", "pip install 'numpy<2.5'"),
        ("sys.modules['numba'] = None", "pip install 'warpfold[numba]'"),
        ("os.environ['NUMBA_ENABLE_CUDASIM'] = '1'", "unset NUMBA_ENABLE_CUDASIM"),
    ],
)
def test_an_unfit_numba_is_named_when_coop_is_imported(setup, words):
    before = "import os, sys, warpfold; assert 'numba' not in sys.modules"
    code = f"{before}; {setup}; import warpfold.coop"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert words in done.stderr.splitlines()[-1]


def test_the_manuals_kernels_compile():
    names = {}
    manual = (Path(__file__).parents[2] / "docs/numba.md").read_text()
    for snippet in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(snippet.partition("\n\n\nx = ")[0], names)
    for name in ("center", "smooth", "dot", "normalise"):
        assert count("shfl", linked_ptx(names[name], FLOATS)) > 0
