"""What only a GPU has: streams, graphs, and operators written in C++."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracle
import pytest
import torch
from libraries import CUPY, TORCH_GPU, assert_same_bits, bfloat16, random_items

import warpfold as wf

pytestmark = pytest.mark.gpu

LENGTH = 1 << 20
BUSY_CYCLES = 50_000_000


def counting(step: int) -> torch.Tensor:
    return step * torch.arange(1, LENGTH + 1, device="cuda")


def test_work_is_queued_on_pytorchs_current_stream():
    x = torch.zeros(LENGTH, dtype=torch.int64, device="cuda")
    wf.cumsum(x.fill_(0))
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
        before = torch.cuda.memory_allocated()
        found = wf.cumsum(x.fill_(1))
        assert torch.cuda.memory_allocated() - before >= found.nbytes
        assert torch.equal(found, counting(1))


def test_work_is_queued_on_cupys_current_stream():
    import cupy

    x = cupy.zeros(LENGTH, np.int64)
    x.fill(2)
    wf.cumsum(x)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(BUSY_CYCLES)
        x.fill(1)
        before = cupy.get_default_memory_pool().used_bytes()
        found = wf.cumsum(x)
        assert cupy.get_default_memory_pool().used_bytes() - before >= found.nbytes
        assert_same_bits(found.get(), np.arange(1, LENGTH + 1))


@pytest.mark.parametrize("share_a_stream", [False, True])
def test_threads(share_a_stream):
    def is_right(step: int) -> bool:
        with torch.cuda.stream(None if share_a_stream else torch.cuda.Stream()):
            x = torch.full((LENGTH,), step, device="cuda")
            results = [
                wf.cumsum(x[: LENGTH >> shift]) for shift in range(8, -1, -1) for _ in range(4)
            ]
            return all(torch.equal(y, counting(step)[: len(y)]) for y in results)

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(is_right, range(1, 9)))


def test_a_thread_that_has_made_no_cuda_call():
    x = torch.ones(LENGTH, dtype=torch.int64, device="cuda")
    with ThreadPoolExecutor(1) as thread:
        thread.submit(wf.cumsum, x, out=x).result()
    assert torch.equal(x, counting(1))


def test_graphs_replay_with_new_input_and_at_the_same_time():
    offsets = torch.tensor([0, 5, LENGTH], device="cuda")

    def calls(x: torch.Tensor) -> list[torch.Tensor]:
        rows = x.view(8, -1)
        return [
            wf.scan(x, "a + b + 0 /* first used in a capture */", initial=1),
            wf.cumsum(x, offsets=offsets),
            wf.linear_recurrence(0.5, rows, initial=2),
            wf.rms_norm(rows),
        ]

    graphs = []
    for _ in range(2):
        x, graph = torch.zeros(LENGTH, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            graphs.append((graph, torch.cuda.Stream(), x, calls(x)))
    wf.cumsum(torch.ones(16 * LENGTH, device="cuda"))
    for _ in range(3):
        for graph, stream, x, _ in graphs:
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                x.normal_()
                graph.replay()
        torch.cuda.synchronize()
        for _, _, x, results in graphs:
            assert all(map(torch.equal, results, calls(x)))


def test_a_graph_of_cupys():
    import cupy

    x, out = cupy.ones(LENGTH, np.int64), cupy.zeros(LENGTH, np.int64)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        wf.cumsum(x, out=out)
        graph = stream.end_capture()
        assert not out.get().any()
        graph.launch()
        assert_same_bits(out.get(), np.arange(1, LENGTH + 1))


def test_more_items_than_32_bits_count():
    x = torch.ones((1 << 32) + 1, dtype=torch.uint8, device="cuda")
    assert wf.sum(x, dtype=torch.int64).item() == len(x)
    assert wf.cumsum(x, dtype=torch.uint8, out=x)[-3:].tolist() == [255, 0, 1]


@pytest.mark.parametrize("shape", [(70001,), (3000, 5)], ids=str)
@pytest.mark.parametrize("reverse", [False, True])
def test_an_expression_need_not_commute_or_even_associate(shape, reverse):
    """So the result shows the whole order."""

    def join(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return 3 * a + b

    x = random_items(np.random.default_rng(0), shape, np.int64)
    op = "3ULL * a + b"
    found = wf.scan(CUPY.put(x), op, 0, reverse=reverse)
    assert_same_bits(CUPY.get(found), oracle.scan(join, x, 0, None, reverse))
    found = wf.reduce(TORCH_GPU.put(x), op, 0, initial=5)
    assert_same_bits(TORCH_GPU.get(found), 15 + oracle.reduce(join, x, 0))


def test_an_expression_over_segments():
    x = torch.tensor([1, 2, 4, 8, 16], dtype=torch.float16, device="cuda")
    options = {"offsets": [0, 2, 2, 5], "initial": 3}
    assert wf.scan(x, "max(a, b)", exclusive=True, **options).tolist() == [3, 3, 3, 4, 8]
    assert wf.reduce(x, "a + b", **options).tolist() == [6, 3, 31]
    traced = torch.compile(
        lambda x: wf.reduce(x, "a + b", **options), fullgraph=True, backend="eager"
    )
    assert traced(x).tolist() == [6, 3, 31]


@pytest.mark.parametrize("dtype", [bfloat16, np.float64], ids=["bfloat16", "float64"])
@pytest.mark.parametrize(
    "name", ["sum", "prod", "argmin", "logsumexp", "cumsum", "cummax", "cumargmax", "logcumsumexp"]
)
def test_segments_in_tiles_have_the_bits_of_the_cpu(name, dtype):
    random = np.random.default_rng(0)
    lines = [
        ((200_001,), 0, 20),
        ((11, 50_001), 1, 70),
        ((60_001, 3), 0, 40),
        ((2, 40_000, 12), 1, 5),
    ]
    for shape, axis, mean in lines:
        x = random_items(random, shape, dtype)
        ends = (random.random(shape[axis] // mean) ** -0.9).cumsum()
        offsets = [0, *(ends[:-1] * (shape[axis] / ends[-1])).astype(int).tolist(), shape[axis]]
        for options in [{}, {"reverse": True}] if "cum" in name else [{}]:
            found = getattr(wf, name)(TORCH_GPU.put(x), axis, offsets=offsets, **options)
            expected = getattr(wf, name)(x, axis, offsets=offsets, **options)
            assert_same_bits(TORCH_GPU.get(found), expected)


def test_an_expression_that_does_not_compile_writes_nothing():
    x = torch.ones(LENGTH, dtype=torch.int64, device="cuda")
    with pytest.raises(wf.CompileError, match='identifier "c" is undefined'):
        wf.scan(x, "a + c", out=x)
    assert torch.equal(wf.cumsum(x), counting(1))


@pytest.mark.parametrize("rest", [(), (2,)], ids=str)
@pytest.mark.parametrize(
    ("offsets", "message"),
    [
        ([-5, 70_000, 3, 1 << 40], r"offsets\[0\] is negative or past the length"),
        ([0, 4, 3, 100_000], r"offsets\[2\] is less than the one before it"),
        ([1, 4, 100_000], r"offsets\[0\] is not 0"),
        ([0, 4, 99_999], r"offsets\[2\] is the last, and is not the length"),
    ],
)
def test_wrong_offsets_write_nothing_out_of_bounds_and_fail_the_next_call(rest, offsets, message):
    x = torch.ones(100_000, *rest, device="cuda")
    guarded = torch.zeros(3, *x.shape, device="cuda")
    wf.cumsum(x, 0, offsets=torch.tensor(offsets, device="cuda"), out=guarded[1])
    assert not guarded[::2].any()
    with pytest.raises(ValueError, match="in an earlier call, " + message):
        wf.cumsum(x, 0)
    assert wf.cumsum(x, 0).max().item() == len(x)


def test_wrong_offsets_in_a_graph_are_reported():
    x, offsets = torch.ones(6, device="cuda"), torch.tensor([0, 3, 4, 6], device="cuda")
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        wf.sum(x, offsets=offsets)
    offsets[1] = 5
    graph.replay()
    torch.cuda.synchronize()
    with pytest.raises(ValueError, match=r"offsets\[2\] is less"):
        wf.sum(x)
