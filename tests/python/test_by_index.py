"""`bucket`, and reductions by index: each bin has the bits of the plain reduction of its items."""

from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given, strategies
from libraries import (
    TORCH_GPU,
    assert_same_bits,
    bfloat16,
    generators,
    in_every_library,
    layouts,
    on_both_backends,
    on_both_devices,
    random_items,
    random_offsets,
    shapes_and_axes,
)
from torch.nn import functional

import warpfold as wf
import warpfold.torch

REDUCTIONS = (wf.sum, wf.mean, wf.prod, wf.max, wf.min, wf.logsumexp, wf.argmax, wf.argmin)
INDEX = [2, 0, 2, 4, 0, 2]


def random_index(random: np.random.Generator, length: int, bins: int) -> np.ndarray:
    """Uniform, or with bin k as likely as 1 / k."""
    uniform = random.random(length)
    index = uniform * bins if random.random() < 0.5 else (bins + 1) ** uniform - 1
    dtypes = ["int32", "int64", *["uint8", "int16"] * (bins <= 256)]
    return index.astype(random.choice(dtypes)).clip(0, bins - 1)


def bin_by_bin(call, x: np.ndarray, axis: int, index: np.ndarray, bins: int) -> np.ndarray:
    results = []
    for positions in [np.flatnonzero(index == k) for k in range(bins)]:
        items = x.take(positions, axis)
        whole = {"keepdims": True} if call is wf.mean else {"offsets": [0, len(positions)]}
        result = call(items, axis, **whole)
        is_place = call in (wf.argmax, wf.argmin)
        results.append(np.append(positions, -1)[result] if is_place else result)
    return np.concatenate(results, axis)


def gradient_of(call, table, incoming):
    table = table.detach().requires_grad_()
    return torch.autograd.grad(call(table), table, incoming)[0]


def check_bits(library, call, x, axis, random, layout="dense"):
    bins = int(random.choice([1, 3, 40, 300]))
    index = random_index(random, x.shape[axis], bins)
    expected = bin_by_bin(call, x, axis, index, bins)
    items, index = library.lay_out(x, layout), library.put(index)
    order, offsets = wf.bucket(index, bins)
    for by in ({"index": index, "bins": bins}, {"order": order, "offsets": offsets}):
        found = library.get(call(items, axis, **by))
        assert_same_bits(
            found, expected.astype(found.dtype if library.name == "jax" else expected.dtype)
        )


@in_every_library
@pytest.mark.parametrize(("length", "bins"), [(0, 0), (0, 2), (1000, 256), (200_001, 70_000)])
def test_bucket_is_a_stable_sort(library, length, bins):
    index = random_index(np.random.default_rng(0), length, max(bins, 1)).astype("int32")
    order, offsets = map(library.get, wf.bucket(library.lay_out(index, "spaced"), bins))
    assert_same_bits(order, index.argsort(kind="stable").astype("int32"))
    assert_same_bits(offsets, np.sort(index).searchsorted(range(bins + 1)).astype("int32"))


@on_both_backends
@given(shapes_and_axes(), layouts, strategies.sampled_from([wf.sum, wf.argmax]), generators)
def test_any_shape_and_layout(library, shape_and_axis, layout, call, random):
    shape, axis = shape_and_axis
    check_bits(library, call, random_items(random, shape, "float32"), axis, random, layout)


@in_every_library
@pytest.mark.parametrize("call", REDUCTIONS)
def test_each_reduction(library, call):
    random = np.random.default_rng(1)
    for shape in ((700,), (700, 8)):
        check_bits(library, call, random_items(random, shape, "float32"), 0, random)


@on_both_backends
@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16", bfloat16, "complex128"])
def test_each_size_of_item(library, dtype):
    random = np.random.default_rng(2)
    for shape in ((9000,), (3000, 16), (3000, 12), (3000, 5)):
        check_bits(library, wf.sum, random_items(random, shape, dtype), 0, random)


@pytest.mark.gpu
def test_an_operator_of_the_callers():
    x, index = TORCH_GPU.put(np.array([[1, 2], [4, 8], [16, 32]])), [2, 0, 2]
    found = wf.reduce(x, "a ^ b", 0, initial=1, index=index, bins=3)
    assert found.tolist() == [[5, 9], [1, 1], [16, 35]]


def test_an_order_may_repeat_items_and_leave_some_out():
    x, out = np.arange(8.0).reshape(4, 2), np.empty((2, 2))
    assert wf.sum(x, 0, order=[3, 3, 0, 1, 3], offsets=[0, 3, 5], out=out) is out
    assert out.tolist() == [[12, 15], [8, 10]]
    assert wf.mean([1, 2, 6], offsets=[0, 2, 3]).tolist() == [1.5, 6]


def test_more_axes_than_the_extension_takes():
    x = np.arange(12.0).reshape(2, *[1] * 7, 6)
    assert wf.max(x, -1, index=INDEX, bins=5).reshape(2, 5)[:, 2].tolist() == [5, 11]


@pytest.mark.parametrize(
    ("options", "error", "phrase"),
    [
        ({"index": [0, 2, -1], "bins": 2}, ValueError, r"index\[1\] is negative, or not less"),
        ({"index": [0, 0, 0], "bins": 0}, ValueError, r"index\[0\]"),
        ({"index": [0, 1], "bins": 2}, ValueError, "index has 2 items, but the axis has 3"),
        ({"index": np.zeros(3), "bins": 2}, TypeError, "index has dtype float64"),
        ({"index": [[0, 0, 0]], "bins": 2}, ValueError, "must be 1-D"),
        ({"index": [0, 0, 0]}, TypeError, "index and bins go together"),
        ({"index": [0, 0, 0], "bins": 1.0}, TypeError, "bins must be an integer"),
        ({"index": [0, 0, 0], "bins": -1}, ValueError, "bins is -1"),
        ({"index": [0, 0, 0], "bins": 1, "offsets": [0, 3]}, TypeError, "takes the place of"),
        ({"order": [0, 1, 2]}, TypeError, "order needs offsets"),
        ({"order": [0, 3], "offsets": [0, 2]}, ValueError, r"order\[1\] is negative, or not less"),
        ({"order": [0, 1], "offsets": np.array([0, 3])}, ValueError, r"offsets\[1\]"),
    ],
)
def test_bad_input_is_named(options, error, phrase):
    with pytest.raises(error, match=phrase):
        wf.sum(np.ones((3, 2)), 0, **options)


@pytest.mark.gpu
def test_a_gpu_names_a_bad_index_by_the_next_call():
    x, index = torch.ones(20000, 4, device="cuda"), torch.zeros(20000, device="cuda").long()
    index[[12345, 19000]] = 1 << 32

    def sum_and_go_on():
        wf.sum(x, 0, index=index, bins=300)
        torch.cuda.synchronize()
        wf.sum(x)

    with pytest.raises(ValueError, match=r"index\[12345\] is negative"):
        sum_and_go_on()


@pytest.mark.gpu
def test_a_graph_follows_the_index():
    x = torch.ones(20000, 4, device="cuda")
    positions = torch.arange(len(x), device="cuda")
    index = positions % 300
    wf.sum(x, 0, index=index, bins=300)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        sums = wf.sum(x, 0, index=index, bins=300)
    for used in (2, 299):
        index.copy_(positions % used)
        graph.replay()
        assert torch.equal(sums, x.new_zeros(300, 4).index_add(0, index, x))


@on_both_devices
@pytest.mark.parametrize("call", REDUCTIONS[:6])
def test_derivatives(device, call):
    x = torch.randn(2, 6, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    x = x.to(device).requires_grad_()
    filled = [0, 1, 0, 2, 1, 0]
    for by in ({"index": filled, "bins": 3}, {"order": [5, 0, 2, 0, 1], "offsets": [0, 3, 5]}):
        reduce = partial(call, axis=1, **by)
        assert torch.autograd.gradcheck(reduce, x, check_forward_ad=True, fast_mode=True)
        assert torch.autograd.gradgradcheck(reduce, x, fast_mode=True)
    (gradient,) = torch.autograd.grad(call(x, 1, index=INDEX, bins=5), x, x.new_ones(2, 5))
    assert gradient.isfinite().all()


@on_both_devices
@pytest.mark.parametrize("call", [wf.sum, wf.mean, wf.max])
def test_a_bin_has_the_gradient_of_the_plain_call(device, call):
    random = torch.Generator().manual_seed(0)
    x = torch.randint(4, (300, 8), generator=random).float().to(device)  # with many ties
    index = torch.randint(5, (300,), generator=random, dtype=torch.uint8).to(device)
    incoming = torch.randn(6, 8, generator=random).to(device)
    order, offsets = wf.bucket(index, 6)
    for by in ({"index": index, "bins": 6}, {"order": order, "offsets": offsets}):
        found = gradient_of(partial(call, axis=0, **by), x, incoming)
        for k in range(5):
            plain = gradient_of(partial(call, axis=0), x[index == k].cpu(), incoming[k].cpu())
            assert torch.equal(found[index == k].cpu(), plain)


@pytest.mark.gpu
def test_the_gradient_of_a_bad_index_leaves_the_gpu_usable():
    x, index = torch.ones(3, 4, device="cuda"), torch.tensor([0, 1 << 40, 1], device="cuda")

    def differentiate_and_go_on():
        gradient_of(partial(wf.sum, axis=0, index=index, bins=2), x, x[:2])
        torch.cuda.synchronize()
        wf.sum(x)

    with pytest.raises(ValueError, match=r"index\[1\] is negative"):
        differentiate_and_go_on()
    assert x.sum().item() == 12


@in_every_library
@pytest.mark.parametrize("call", [wf.softmax, wf.log_softmax])
def test_a_segment_has_the_softmax_that_it_has_as_a_row(library, call):
    random = np.random.default_rng(3)
    for shape, axis, dtype in [
        ((9000,), 0, "float32"),
        ((60, 8), 0, bfloat16),
        ((3, 200), 1, "f4"),
    ]:
        x, offsets = random_items(random, shape, dtype) * 9, random_offsets(random, shape[axis])
        x = x.astype(dtype)
        x.flat[[5, 17]] = -np.inf, np.inf
        rows = [row for row in np.split(x, offsets[1:-1], axis) if row.size]
        found = call(library.put(x), axis, offsets=library.put(offsets))
        assert_same_bits(library.get(found), np.concatenate([call(it, axis) for it in rows], axis))


@on_both_devices
@pytest.mark.parametrize("call", [wf.softmax, wf.log_softmax])
def test_a_softmax_with_no_segments_for_its_items_is_refused(device, call):
    with pytest.raises(ValueError, match="offsets must go from 0 to the length, 3"):
        call(torch.ones(3, device=device), offsets=torch.tensor([0], device=device))


@on_both_devices
@pytest.mark.parametrize("call", [wf.softmax, wf.log_softmax])
def test_derivatives_of_a_softmax_by_offsets(device, call):
    x = torch.randn(6, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    x, call = x.to(device).requires_grad_(), partial(call, axis=0, offsets=[0, 2, 2, 6])
    assert torch.autograd.gradcheck(call, x, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(call, x, fast_mode=True)


# By the name in the report. Each adds the rows of x into a table of zeros.
SCATTERS = {
    "index_add": lambda table, index, x: table.index_add(0, index, x),
    "index_add_": lambda table, index, x: table.clone().index_add_(0, index, x),
    "scatter_add": lambda table, index, x: table.scatter_add(0, index[:, None].expand_as(x), x),
    "bincount": lambda table, index, x: torch.stack(
        [index.bincount(column, len(table)) for column in x.T], 1
    ),
    "index_select_backward": lambda table, index, x: gradient_of(
        lambda it: it.index_select(0, index), table, x
    ),
    "embedding_dense_backward": lambda table, index, x: gradient_of(
        partial(functional.embedding, index), table, x
    ),
}


@on_both_devices
@pytest.mark.parametrize("bins", [7, 20000])
@pytest.mark.parametrize("name", SCATTERS)
def test_the_switch_gives_our_bits(device, name, bins):
    random = torch.Generator().manual_seed(0)
    x = torch.randn(500, 4, generator=random).to(device)
    index = torch.randint(7, (500,), generator=random).to(device) * (bins // 7)
    with warpfold.torch.enabled() as calls:
        found = SCATTERS[name](x.new_zeros(bins, 4), index, x)
    assert calls.routed[name] > 0
    assert torch.equal(found, wf.sum(x, 0, index=index, bins=bins))


@on_both_devices
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.complex64])
@pytest.mark.parametrize("alpha", [1, 0, -2.0])
@pytest.mark.parametrize("add", [torch.Tensor.index_add, torch.Tensor.index_add_])
def test_the_switch_leaves_an_empty_bins_zero_as_it_is(device, dtype, alpha, add):
    zero = complex(-0.0, -0.0) if dtype.is_complex else -0.0
    table = torch.tensor([zero, 0, 5], dtype=dtype, device=device)
    before, index = table.clone(), torch.tensor([2, 2], device=device)
    with warpfold.torch.enabled() as calls:
        found = add(table, 0, index, table.new_ones(2), alpha=alpha)
    assert calls.routed == {add.__name__: 1}
    assert torch.equal(found[:2].view(torch.uint8), before[:2].view(torch.uint8))
    assert found[2] == 5 + 2 * alpha


def test_the_switch_keeps_pytorchs_conventions():
    x, index = torch.arange(12.0).reshape(2, 6), torch.tensor(INDEX)
    mixed = torch.stack([index, index.flip(0)])

    def results():
        table = torch.ones(2, 200, requires_grad=True)
        added = (table * 2).index_add_(1, index.int(), x, alpha=3)
        return [
            added,
            *torch.autograd.grad(added, table, added),
            torch.ones(2, 5).scatter_add_(-1, index.expand(2, 6), x),
            torch.ones(2, 5).scatter_add(1, mixed, x),
            index.bincount(x[0].half(), 9),
            torch.ones(2, 5).index_add(1, index, x, alpha=True),
        ]

    with warpfold.torch.enabled() as calls:
        found = results()
    torch.testing.assert_close(found, results(), rtol=0, atol=0)
    assert [calls.routed.get(name, 0) for name in ("scatter_add_", "scatter_add")] == [1, 0]


@on_both_devices
def test_repeated_traced_and_batched_calls(device):
    x, index = torch.arange(12.0, device=device).reshape(6, 2), torch.tensor(INDEX, device=device)

    def sums(x, index):
        return wf.sum(x, 0, index=index, bins=5)

    for turn in range(12):  # a call that is made often takes a short cut
        turned = index.roll(turn)
        assert torch.equal(sums(x, turned), x.new_zeros(5, 2).index_add(0, turned, x))
        assert torch.equal(wf.bucket(turned, 5)[0], turned.argsort(stable=True))
    compiled = torch.compile(sums, fullgraph=True, backend="aot_eager", dynamic=True)
    assert torch.equal(compiled(x, index), sums(x, index))
    assert torch.equal(torch.vmap(sums, (1, None), 1)(x, index), sums(x, index))


def test_the_switch_leaves_a_bad_index_to_pytorch():
    with warpfold.torch.enabled(), pytest.raises((IndexError, RuntimeError), match="out of"):
        torch.zeros(2, 2).index_add(0, torch.tensor([2]), torch.ones(1, 2))


def test_the_switch_leaves_an_alpha_that_overflows_to_pytorch():
    with warpfold.torch.enabled(), pytest.raises(RuntimeError, match="overflow"):
        torch.zeros(99).index_add_(0, torch.tensor([2, 2]), torch.ones(2), alpha=1e300)
