"""wf.select, wf.partition and wf.unique against NumPy's indexing."""

import jax
import numpy as np
import pytest
import torch
from hypothesis import given, strategies
from libraries import (
    NUMPY,
    TORCH_GPU,
    assert_same_bits,
    bfloat16,
    generators,
    in_every_library,
    layouts,
    on_both_backends,
    on_both_devices,
    random_items,
)

import warpfold as wf
from warpfold import _dtypes

DTYPES = [bfloat16 if name == "bfloat16" else np.dtype(name) for name in _dtypes.BY_NAME]


def padded(items: np.ndarray, capacity: int) -> np.ndarray:
    return np.concatenate([items, np.zeros(capacity, items.dtype)])[:capacity]


def first_of_each_run(x: np.ndarray) -> np.ndarray:
    return x[np.concatenate([[True], x[1:] != x[:-1]])[: x.size]]


def check_all(library, x: np.ndarray, mask: np.ndarray, capacity: int, layout: str) -> None:
    given_x, given_mask = library.lay_out(x, layout), library.lay_out(mask, layout)
    for call, expected in (
        (lambda **it: wf.select(given_x, given_mask, **it), x[mask]),
        (lambda **it: wf.unique(given_x, **it), first_of_each_run(x.ravel())),
    ):
        assert_same_bits(library.get(call()), expected)
        items, count = map(library.get, call(capacity=capacity))
        assert_same_bits(items, padded(expected, capacity))
        assert count == expected.size
    items, count = map(library.get, wf.partition(given_x, given_mask))
    assert_same_bits(items, np.concatenate([x[mask], x[~mask]]))
    assert count == mask.sum()


def in_runs(random: np.random.Generator, mask: np.ndarray, dtype) -> np.ndarray:
    """An item changes only where the mask is true."""
    return random_items(random, (mask.size + 1,), dtype)[mask.cumsum()].reshape(mask.shape)


# On a GPU each size has kernels of its own, and the tests below have the other sizes.
@pytest.mark.parametrize(
    ("library", "dtype"),
    [(NUMPY, dtype) for dtype in DTYPES]
    + [pytest.param(TORCH_GPU, name, marks=pytest.mark.gpu) for name in ("int8", "complex128")],
    ids=lambda it: str(getattr(it, "name", it)),
)
def test_every_dtype(library, dtype):
    random = np.random.default_rng(0)
    mask = random.random(70001) < np.linspace(-0.1, 1.1, 70001)
    check_all(library, in_runs(random, mask, dtype), mask, 20001, "shifted")


@on_both_backends
@given(
    generators,
    strategies.sampled_from([(0,), (1,), (3, 0, 2), (33,), (7, 300), (4097,), (2, 150_001)]),
    strategies.sampled_from([0, 0.01, 0.5, 0.99, 1]),
    layouts,
)
def test_any_shape_share_and_capacity(library, random, shape, share, layout):
    mask = random.random(shape) < share
    capacity = int(random.integers(0, mask.size + 9))
    check_all(library, in_runs(random, mask, "float32"), mask, capacity, layout)


@in_every_library
@pytest.mark.parametrize("share", [0, 0.5])
def test_every_library(library, share):
    random = np.random.default_rng(1)
    mask = random.random((5, 2000)) < share
    check_all(library, in_runs(random, mask, "int16"), mask, 6000, "dense")


@on_both_backends
@pytest.mark.parametrize("dtype", ["float16", bfloat16, "float32", "float64"], ids=str)
def test_unique_compares_numbers_and_not_bits(library, dtype):
    x = np.array([-0.0, 0.0, np.nan, np.nan, 1, 1], dtype)
    assert_same_bits(library.get(wf.unique(library.put(x))), x[[0, 2, 3, 4]])


@on_both_backends
def test_any_byte_but_zero_in_a_mask_is_true(library):
    x, flags = np.arange(3000, dtype="int16"), np.arange(3000).astype("uint8")
    mask = library.put(flags).view(library.put(np.array([True])).dtype)
    items, count = map(library.get, wf.partition(library.put(x), mask))
    assert_same_bits(items, np.concatenate([x[flags != 0], x[flags == 0]]))
    assert_same_bits(library.get(wf.select(library.put(x), mask)), items[:count])


def test_lists_and_arrays_with_no_axes():
    assert wf.select([4, 5, 6], [True, False, True]).tolist() == [4, 6]
    assert wf.select(np.array(7), np.array(True), capacity=np.int64(2))[0].tolist() == [7, 0]


@pytest.mark.parametrize(
    ("mask", "capacity", "error", "message"),
    [
        (np.ones((2, 2), int), None, TypeError, "mask has dtype int64, and must have bool"),
        (np.ones(2, bool), None, ValueError, r"mask has shape \(2,\), but x has shape \(2, 2\)"),
        (torch.ones(2, 2, dtype=bool), None, TypeError, "mask is a PyTorch tensor"),
        (np.ones((2, 2), bool), -1, ValueError, "capacity is -1"),
        (np.ones((2, 2), bool), 2.0, TypeError, "capacity must be an integer, not float"),
    ],
)
def test_bad_input(mask, capacity, error, message):
    with pytest.raises(error, match=message):
        wf.select(np.ones((2, 2)), mask, capacity=capacity)


@on_both_devices
@pytest.mark.parametrize(
    "call",
    [
        lambda x: wf.select(x, x > 0),
        lambda x: wf.select(x, x > 9),
        lambda x: wf.select(x, x > 0, capacity=2)[0],
        lambda x: wf.select(x, x > 0, capacity=9)[0],
        lambda x: wf.partition(x, x > 0)[0],
        lambda x: wf.unique(x.repeat_interleave(2)),
    ],
)
def test_derivatives_in_pytorch(device, call):
    x = torch.tensor([[1, -2, 3], [4, -5, -6]], dtype=torch.float64, device=device)
    assert torch.autograd.gradcheck(call, x.requires_grad_(), check_forward_ad=True)


def test_pytorch_traces_it_with_and_without_a_capacity():
    def both(x):
        items, count = wf.select(x, x > 0, capacity=x.shape[0])
        return items.sum() * count + wf.select(x, x < 0).sum()

    compiled = torch.compile(both, backend="aot_eager", fullgraph=True, dynamic=True)
    for values in ([1.0, -2.0, 3.0], [-1.0, -2.0, 5.0, -4.0]):
        x = torch.tensor(values, requires_grad=True)
        (gradient,) = torch.autograd.grad(compiled(x), x)
        assert torch.equal(gradient, torch.where(x > 0, (x > 0).sum(), 1.0))


def test_jax_needs_a_capacity_only_under_jit():
    x = jax.numpy.array([1.0, -2.0, 3.0])
    assert jax.grad(lambda x: wf.select(x, x > 0).sum())(x).tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match="give it a capacity"):
        jax.jit(lambda x: wf.select(x, x > 0))(x)


@pytest.mark.gpu
def test_a_graph_needs_a_capacity_and_follows_the_mask():
    x = torch.arange(100_000, device="cuda")
    mask = x % 2 == 0
    wf.select(x, mask, capacity=60_000)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        with pytest.raises(ValueError, match="give it a capacity"):
            wf.select(x, mask)
        items, count = wf.select(x, mask, capacity=60_000)
        parted, _ = wf.partition(x, mask)
    for step in (3, 7):
        mask.copy_(x % step == 0)
        graph.replay()
        assert torch.equal(items[:count], x[mask])
        assert not items[count:].any()
        assert torch.equal(parted, torch.cat([x[mask], x[~mask]]))
