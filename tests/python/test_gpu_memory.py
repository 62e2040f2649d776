"""Whose memory a call on a GPU uses, and what it keeps."""

import gc
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import warpfold as wf

pytestmark = pytest.mark.gpu

MIB = 1 << 20


def bytes_outside_the_libraries() -> int:
    """Of this process, if it has the GPU to itself."""
    import cupy

    gc.collect()
    torch.cuda.synchronize()
    free, total = torch.cuda.mem_get_info()
    return (
        total - free - torch.cuda.memory_reserved() - cupy.get_default_memory_pool().total_bytes()
    )


def require_little_more_outside(before: int) -> None:
    growth = bytes_outside_the_libraries() - before
    print(f"{growth / MIB} MiB more lie outside the libraries' allocators")
    assert growth <= 8 * MIB


def a_cache_that_holds_the_whole_card():
    x = torch.ones(1 << 24, device="cuda")
    hoard, size = [], 1 << 36
    while size >= 2 * MIB:
        try:
            hoard.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
        except torch.cuda.OutOfMemoryError:
            size //= 2
    del hoard
    assert torch.cuda.mem_get_info()[0] < 64 * MIB
    assert wf.sum(x).item() == len(x)
    assert wf.cumsum(x)[-1].item() == len(x)


def short_lived_streams():
    import cupy

    x = cupy.ones(1 << 24, np.int64)
    wf.sum(x[:1])  # for the kernel's code
    before = bytes_outside_the_libraries()
    for _ in range(256):
        with cupy.cuda.Stream(non_blocking=True):
            assert wf.sum(x).item() == x.size
    require_little_more_outside(before)
    assert cupy.get_default_memory_pool().used_bytes() == x.nbytes


def short_lived_threads_with_their_own_streams():
    import cupy

    def call():
        with cupy.cuda.Stream.ptds:
            return wf.sum(x).item()

    x = cupy.ones(1 << 24, np.int64)
    wf.sum(x[:1])
    before = bytes_outside_the_libraries()
    for _ in range(100):
        with ThreadPoolExecutor(1) as thread:
            assert thread.submit(call).result() == x.size
    require_little_more_outside(before)


def a_graph_of_200_backward_passes():
    x = torch.randn(16384, 4096, dtype=torch.bfloat16, device="cuda")
    weight = torch.ones(4096, dtype=torch.bfloat16, device="cuda")

    def backward():
        return torch.ops.warpfold.rms_norm_backward(x, x, None, weight, 1e-6, True)

    import warpfold.torch  # noqa: F401

    expected = backward()[1]
    with torch.cuda.graph(torch.cuda.CUDAGraph()):  # PyTorch makes its pool of streams
        weight.mul_(1)
    torch.cuda.empty_cache()
    before, reserved = bytes_outside_the_libraries(), torch.cuda.memory_reserved()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for _ in range(200):
            found = backward()[1]
    for _ in range(2):
        graph.replay()
    assert torch.equal(found, expected)
    assert torch.cuda.memory_reserved() - reserved <= x.nbytes + 64 * MIB
    require_little_more_outside(before)
    del graph, found
    torch.cuda.empty_cache()
    assert torch.cuda.memory_reserved() <= reserved


def a_graph_of_cupys_gives_its_scratch_back():
    import cupy

    x = cupy.ones(1 << 25, np.int64)
    out, pool = cupy.empty_like(x), cupy.get_default_memory_pool()
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        for _ in range(50):
            wf.cumsum(x, out=out)
        graph = stream.end_capture()
        assert 0 < pool.used_bytes() - 2 * x.nbytes < MIB
        graph.launch()
        assert out[-1].item() == x.size
    del graph
    for _ in range(100):  # CUDA ends a graph on a thread of its own
        if pool.used_bytes() != 2 * x.nbytes:
            time.sleep(0.05)
    assert pool.used_bytes() == 2 * x.nbytes


def a_green_context():
    import cupy
    from cuda.bindings import driver

    def checked(result):
        assert result[0] == driver.CUresult.CUDA_SUCCESS
        return result[1]

    x = torch.randn(32, 128256, device="cuda")
    expected = [wf.softmax(x), wf.cumsum(x)]
    found, ones = [torch.empty_like(x) for _ in expected], cupy.ones(1 << 20)
    torch.cuda.synchronize()
    all_of_them = checked(
        driver.cuDeviceGetDevResource(0, driver.CUdevResourceType.CU_DEV_RESOURCE_TYPE_SM)
    )
    few = checked(driver.cuDevSmResourceSplitByCount(1, all_of_them, 0, 8))
    green = checked(
        driver.cuGreenCtxCreate(
            checked(driver.cuDevResourceGenerateDesc(few, 1)),
            0,
            driver.CUgreenCtxCreate_flags.CU_GREEN_CTX_DEFAULT_STREAM,
        )
    )
    context = checked(driver.cuCtxFromGreenCtx(green))

    def first_calls_of_a_thread():
        driver.cuCtxSetCurrent(context)
        wf.softmax(x, out=found[0])
        wf.cumsum(x, out=found[1].view(-1))
        total = wf.sum(ones)
        assert int(checked(driver.cuCtxGetCurrent())) == int(context)
        driver.cuCtxSynchronize()
        assert total.item() == ones.size  # last, since CuPy's own calls leave the context

    with ThreadPoolExecutor(1) as thread:
        thread.submit(first_calls_of_a_thread).result()
    assert all(torch.equal(a.view(-1), b.view(-1)) for a, b in zip(found, expected, strict=True))


@pytest.mark.alone
@pytest.mark.parametrize(
    "scenario",
    [
        a_cache_that_holds_the_whole_card,
        short_lived_streams,
        short_lived_threads_with_their_own_streams,
        a_graph_of_200_backward_passes,
        a_graph_of_cupys_gives_its_scratch_back,
        a_green_context,
    ],
)
def test_in_a_new_process(scenario):
    subprocess.run([sys.executable, __file__, scenario.__name__], check=True)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
