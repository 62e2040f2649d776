"""A call that is made often goes past Python, and must then do just what the long way does."""

import gc
import threading
import weakref
from functools import partial

import pytest
import torch
from libraries import on_both_devices
from torch.autograd import gradgradcheck
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint

import warpfold as wf
import warpfold.torch
from warpfold import _core

OFTEN = 10
MATRIX, VECTOR = (3, 8), (8,)

# By name: a call, the shapes of its arrays, and whether it has a short cut with gradients too.
CALLS = {
    "sum": (partial(wf.sum, axis=1), [MATRIX], True),
    "sum of all": (wf.sum, [MATRIX], True),
    "wide mean": (partial(wf.mean, dim=(0, 1), keepdim=True, dtype=torch.float64), [MATRIX], True),
    "cumsum": (partial(wf.cumsum, axis=0, reverse=True, accumulate="accurate"), [MATRIX], True),
    "transposed": (lambda x: wf.cumsum(x.T, 1), [MATRIX], True),
    "flat cumprod": (wf.cumprod, [MATRIX], False),
    "var": (partial(wf.var, axis=1, correction=1), [MATRIX], True),
    "logsumexp of all": (wf.logsumexp, [MATRIX], True),
    "softmax": (wf.softmax, [MATRIX], True),
    "rms_norm": (wf.rms_norm, [MATRIX, VECTOR], True),
    "residual": (lambda x, r, w: wf.rms_norm(x, w, residual=r), [MATRIX, MATRIX, VECTOR], True),
    "layer_norm": (lambda x, bias: wf.layer_norm(x, bias=bias), [MATRIX, VECTOR], True),
    "recurrence": (partial(wf.linear_recurrence, return_final=True), [MATRIX, MATRIX], True),
    "shared gates": (wf.linear_recurrence, [VECTOR, MATRIX], False),
    "one tensor twice": (lambda x: wf.linear_recurrence(x, x), [MATRIX], False),
}


@pytest.fixture(autouse=True)
def long_ways(monkeypatch):
    """Has an item for each call of the extension that Python has made."""
    _core.forget_short_cuts()
    calls = []
    for name in ("fold", "recurrence", "apply", "reduce_and_keep"):
        call = getattr(_core, name)
        monkeypatch.setattr(_core, name, lambda *it, call=call: (calls.append(call), call(*it)))
    return calls


def learn(call, *arguments, **options):
    for _ in range(OFTEN):
        call(*arguments, **options)


def outcome(call, inputs):
    results = tree_leaves(call(*inputs))
    if not results[0].requires_grad:
        return results
    return [*results, *torch.autograd.grad(results, inputs, [y.detach() + 1 for y in results])]


@on_both_devices
@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_it_gives_the_long_ways_bits_for_new_tensors(device, name, requires_grad, long_ways):
    call, shapes, is_short_with_gradients = CALLS[name]
    torch.manual_seed(0)
    old, new = [
        [torch.randn(shape, device=device, requires_grad=requires_grad) for shape in shapes]
        for _ in range(2)
    ]
    expected = outcome(call, new)
    learn(outcome, call, old)
    long_ways.clear()
    found = outcome(call, new)
    torch.testing.assert_close(found, expected, rtol=0, atol=0, check_stride=True)
    assert not long_ways
    if requires_grad and is_short_with_gradients:
        assert "warpfold" in found[0].grad_fn.name()


def test_other_arguments_are_not_taken_for_the_known_ones():
    x = torch.arange(4.0).view(2, 2)
    learn(wf.cumsum, x, 1)
    assert wf.cumsum(x, 0).tolist() == [[0, 1], [2, 4]]
    assert wf.cumsum(x.T, 1).tolist() == [[0, 2], [1, 4]]
    assert wf.cumsum(x.int(), 1).dtype == torch.int64
    assert wf.cumsum(x._neg_view(), 1).tolist() == [[0, -1], [-2, -5]]
    assert wf.cumsum(x.to("meta"), 1).is_meta
    assert wf.cumsum(x.clone().requires_grad_(), 1).requires_grad
    assert torch.func.vmap(lambda _: wf.cumsum(x, 1))(x).shape == (2, 2, 2)
    with pytest.raises(TypeError, match="axis must be an integer"):
        wf.cumsum(x, True)
    with pytest.raises(TypeError, match="sparse or nested"):
        wf.cumsum(x.to_sparse(), 1)
    freed = torch.ones(5)[1:].view(2, 2)
    freed.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="x has no memory"):
        wf.cumsum(freed, 1)
    z = torch.tensor([1j, 2j])
    learn(wf.cumsum, z)
    assert wf.cumsum(z.conj()).tolist() == [-1j, -3j]
    short = x.bfloat16()
    learn(wf.prod, short)
    with torch.autocast("cpu"):
        assert wf.prod(short).dtype == torch.prod(short).dtype == torch.float32


def test_a_call_that_copies_or_converts_keeps_doing_so():
    x = torch.arange(6.0).view(2, 3)
    for call in (
        lambda x: wf.cumsum(x.T),
        lambda x: wf.rms_norm(x.int(), [1.0, 2.0, 3.0]),
        lambda x: wf.softmax(x.double(), dtype=torch.float32),
        lambda x: wf.sum(x, 1, offsets=[0, 1, 3]),
    ):
        expected = call(x + 5)
        learn(call, x)
        assert torch.equal(call(x + 5), expected)


def test_offsets_are_still_checked():
    x = torch.ones(4)
    learn(wf.sum, x, offsets=torch.tensor([0, 1, 4]))
    assert wf.sum(x, offsets=torch.tensor([0, 3, 4])).tolist() == [3, 1]
    with pytest.raises(ValueError, match="offsets"):
        wf.sum(x, offsets=torch.tensor([0, 5, 4]))


@on_both_devices
def test_out_is_written_and_checked(device, long_ways):
    x, out, both = (
        torch.ones(4, device=device),
        torch.ones(4, device=device),
        torch.ones(5).to(device),
    )
    learn(wf.cumsum, x, out=out)
    learn(wf.cumsum, out, out=out)
    long_ways.clear()
    other, version = x * 2, out._version
    assert wf.cumsum(other, out=out) is out
    assert out.tolist() == [2, 4, 6, 8]
    assert out._version > version
    assert wf.cumsum(other, out=other).tolist() == [2, 4, 6, 8]
    assert not long_ways
    with pytest.raises(ValueError, match="overlap"):
        wf.cumsum(both[:4], out=both[1:])
    with pytest.raises(ValueError, match="out requires a gradient"):
        wf.cumsum(x, out=other.requires_grad_())
    with torch.inference_mode():
        frozen = x.clone()
    with pytest.raises(ValueError, match="out is an inference tensor"):
        wf.cumsum(x, out=frozen)


def test_autograd_treats_it_as_any_operator():
    x, weight = [
        torch.randn(it, dtype=torch.float64, requires_grad=True) for it in (MATRIX, VECTOR)
    ]
    expected = outcome(wf.rms_norm, [x, weight])
    for _ in range(OFTEN):  # one of these learns between the forward pass and its repeat
        found = outcome(partial(checkpoint, wf.rms_norm, use_reentrant=False), [x, weight])
        torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert gradgradcheck(wf.rms_norm, (x, weight), fast_mode=True)
    with torch.no_grad():
        assert not wf.rms_norm(x, weight).requires_grad
    learn(wf.softmax, x)
    y = wf.softmax(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.mul_(2).sum().backward()


def test_it_keeps_no_tensor_alive():
    x = torch.ones(MATRIX, requires_grad=True)
    results = [wf.softmax(x) for _ in range(OFTEN)]
    references = [weakref.ref(it) for it in (x, *results)]
    del x, results
    gc.collect()
    assert all(reference() is None for reference in references)


def test_threads_may_fill_and_empty_the_table_at_once():
    wrong = []

    def work(first):
        x = torch.ones(3)
        for length in range(first, 4600, 2):  # more lengths than the table holds
            line = x[:1].expand(length)
            wrong.extend([length] * (wf.sum(line).item() != length or wf.sum(x).item() != 3))

    threads = [threading.Thread(target=work, args=(first,)) for first in (1, 2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert wrong == []


@pytest.mark.gpu
def test_it_follows_the_current_stream_into_a_graph():
    x, norm = torch.randn(MATRIX, device="cuda"), warpfold.torch.RMSNorm(8, device="cuda")
    learn(lambda: wf.sum(norm(x), 0))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        total = wf.sum(norm(x), 0)
    x.add_(1)
    graph.replay()
    assert torch.equal(total, wf.sum(norm(x), 0))
