"""token_logprobs and cross_entropy. The tests of transformations list them with the other calls."""

import math
import tracemalloc
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as some
from libraries import (
    Library,
    assert_same_bits,
    bfloat16,
    generators,
    in_every_library,
    layouts,
    on_both_backends,
    on_both_devices,
)
from torch.nn import functional

import warpfold as wf
import warpfold.torch

shapes = some.tuples(
    some.sampled_from([1, 3, 17]), some.sampled_from([1, 5, 32, 127, 1024, 8200, 50257])
)


def random_rows(random, shape, item):
    """Logits of several sizes with some masked, and targets with some ignored."""
    middle, spread = random.choice([0, 30, -2e4]), random.choice([0.01, 3, 100])
    logits = middle + spread * random.normal(size=shape)
    targets = random.integers(0, shape[-1], shape[:-1])
    is_masked = random.random(shape) < random.choice([0, 0.3, 0.99])
    np.put_along_axis(is_masked, targets[..., None], False, -1)
    logits[is_masked] = -np.inf
    return logits.astype(item), np.where(random.random(shape[:-1]) < 0.2, -100, targets)


def widened(x: np.ndarray) -> np.ndarray:
    return x if x.itemsize > 2 else x.astype(np.float32)


def by_definition(logits, targets, temperature=1.0, softcap=None):
    """Each row's log-probability, entropy and log-sum, and the mean of its log-probabilities."""
    changed = (logits if softcap is None else softcap * (logits / softcap).tanh()) / temperature
    logs = changed.log_softmax(-1)
    chosen = logs.gather(-1, targets.clamp(min=0)[..., None])[..., 0]
    entropy = -(logs.exp() * logs.clamp(min=-1e4)).sum(-1)
    figures = chosen, entropy, changed.logsumexp(-1), logs.mean(-1)
    return [each.where(targets != -100, 0) for each in figures]


@on_both_backends
@pytest.mark.parametrize("item", ["float32", bfloat16, "float16", "float64"], ids=str)
@given(generators, shapes, layouts, some.booleans())
def test_it_has_the_bits_of_log_softmax(library, item, random, shape, layout, is_scaled):
    logits, targets = random_rows(random, shape, item)
    wide = widened(logits)
    temperature = random.choice([0, 1e-4, 0.6, 1, 30], shape[0]).astype(wide.dtype)
    scale = 1 / np.where(temperature == 0, 1, temperature)[:, None] if is_scaled else 1
    logs = wf.log_softmax(wide * scale)
    expected = np.where(targets == -100, 0, logs[np.arange(shape[0]), targets.clip(0)])

    arrays = library.lay_out(logits, layout), library.put(targets)
    found = wf.token_logprobs(*arrays, library.put(temperature) if is_scaled else 1.0)
    assert_same_bits(library.get(found), expected)


@on_both_devices
@pytest.mark.parametrize(
    ("item", "temperature", "softcap"),
    [
        (bfloat16, 1.0, None),
        (bfloat16, 0.7, 20.0),
        ("float16", 0.7, None),
        ("float32", 1.0, 20.0),
        ("float64", 0.7, None),
    ],
    ids=str,
)
@given(generators, shapes)
def test_the_entropy_and_the_gradient(device, item, temperature, softcap, random, shape):
    logits, targets = random_rows(random, shape, item)
    incoming = [torch.tensor(random.normal(size=shape[0]).astype(np.float32)) for _ in range(2)]

    def results(place):
        x, wanted = map(Library("torch", place).put, (logits, targets))
        found = wf.token_logprobs(x.requires_grad_(), wanted, temperature, softcap, -100, True)
        of_x = torch.autograd.grad(found, x, [each.to(found[0]) for each in incoming])[0]
        return [each.detach().cpu() for each in (*found, of_x)]

    found = results(device)
    if device != "cpu":
        torch.testing.assert_close(found, results("cpu"), rtol=0, atol=0)
    x = torch.tensor(logits.astype(np.float64), requires_grad=True)
    exact = by_definition(x, torch.tensor(targets), temperature, softcap)[:2]
    exact += torch.autograd.grad(exact, x, [each.double() for each in incoming])
    # A changed logit is rounded, and its error is the result's.
    changes = temperature != 1 or softcap is not None
    size = 1 + changes * (softcap or np.abs(widened(logits)[np.isfinite(widened(logits))]).max())
    for ours, theirs in zip(found, exact, strict=True):
        near = 32 * torch.finfo(found[0].dtype).eps * float(size)
        rounding = torch.finfo(ours.dtype).eps
        torch.testing.assert_close(ours.double(), theirs.detach(), rtol=rounding + near, atol=near)


@on_both_devices
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    "options",
    [{}, {"label_smoothing": 0.1, "ignore_index": 3}, {"z_loss": 0.01, "softcap": 4.0}],
    ids=["plain", "smoothed", "capped"],
)
def test_cross_entropy_is_pytorchs(device, reduction, options):
    torch.manual_seed(0)
    x = (3 * torch.randn(4, 7, 333, device=device)).requires_grad_()
    targets = torch.randint(333, (4, 7), device=device)
    targets[:, 2] = options.get("ignore_index", -100)
    found = wf.cross_entropy(x[:, :-1], targets[:, 1:], reduction=reduction, **options)

    logits, wanted = x[:, :-1].double(), targets[:, 1:]
    if "z_loss" in options:
        chosen, _, log_sum, _ = by_definition(logits, wanted, softcap=options["softcap"])
        losses = options["z_loss"] * log_sum**2 - chosen
        expected = {"none": losses, "sum": losses.sum(), "mean": losses.sum() / 20}[reduction]
    else:
        expected = functional.cross_entropy(logits.mT, wanted, reduction=reduction, **options)
    incoming = torch.rand_like(found)
    both = [[y.float(), *torch.autograd.grad(y, x, incoming.to(y))] for y in (found, expected)]
    torch.testing.assert_close(*both, rtol=1e-5, atol=1e-7)


@in_every_library
def test_every_library_gets_the_same_bits(library):
    random = np.random.default_rng(0)
    logits, targets = random.normal(size=(3, 700, 45)).astype(np.float16), np.arange(2100) % 45
    targets = np.where(targets == 7, -100, targets).reshape(3, 700).astype(np.int32)
    temperature = np.array([[0.5], [1], [2]], np.float32)
    arrays = [library.put(each) for each in (logits, targets, temperature)]
    expected = wf.token_logprobs(logits, targets, temperature, return_entropy=True)
    for ours, theirs in zip(wf.token_logprobs(*arrays, return_entropy=True), expected, strict=True):
        assert_same_bits(library.get(ours), theirs)
    total = wf.sum(0 - wf.token_logprobs(logits, targets))
    assert_same_bits(library.get(wf.cross_entropy(*arrays[:2], reduction="sum")), total)
    mean = total / np.float32((targets != -100).sum())
    assert_same_bits(library.get(wf.cross_entropy(*arrays[:2])), mean)


@on_both_backends
def test_one_row_no_rows_and_only_ignored_rows(library):
    def rows(count):
        return library.put(np.full((count, 4), np.nan, "f4")), library.put(np.full(count, -100))

    one = wf.token_logprobs(library.put(np.zeros(4, np.float32)), 3)
    assert library.get(one) == pytest.approx(-math.log(4))
    for count in (0, 2):
        assert library.get(wf.token_logprobs(*rows(count))).tolist() == [0] * count
        assert library.get(wf.cross_entropy(*rows(count), reduction="sum")) == 0
        assert np.isnan(library.get(wf.cross_entropy(*rows(count))))


def test_a_cap_keeps_the_digits_of_small_and_large_logits():
    for dtype in (np.float32, np.float64):
        logits = np.geomspace(1e-20, 1e4, 4000).astype(dtype) * np.resize([1, -1], 4000).astype(
            dtype
        )
        x = torch.tensor(logits)[:, None]
        _, _, kept = torch.ops.warpfold.token_logprobs(x, torch.zeros(4000).int(), softcap=32.0)
        exact = 32 * np.tanh(logits.astype(np.longdouble) / 32)
        assert np.abs(kept[:, 0].numpy() / exact - 1).max() < 4 * np.finfo(dtype).eps


@on_both_devices
@pytest.mark.parametrize("call", [wf.token_logprobs, wf.cross_entropy])
def test_the_backward_pass_in_place(device, call):
    source = torch.randn(5, 9, 1001, device=device, dtype=torch.bfloat16, requires_grad=True)
    targets = torch.randint(1001, (5, 9), device=device)
    expected = torch.autograd.grad(call(source, targets).sum(), source)[0]
    for _ in range(10):  # the last by a short cut
        logits = source * 1
        loss = call(logits, targets, inplace_backward=True).sum()
        (found,) = torch.autograd.grad(loss, logits, retain_graph=True)
        assert found.data_ptr() == logits.data_ptr()
        assert torch.equal(found, expected)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    logits = source * 1
    loss = call(logits, targets, inplace_backward=True).sum()
    assert torch.equal(torch.autograd.grad(loss, logits, create_graph=True)[0], expected)
    assert torch.equal(logits, source)


def test_a_slice_is_not_copied():
    logits, tokens = np.zeros((4, 9, 50257), np.float16), np.zeros((4, 9), np.int64)
    tracemalloc.start()
    wf.token_logprobs(logits[:, :-1], tokens[:, 1:], 0.5, return_entropy=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < logits[0, 0].nbytes / 4


@pytest.mark.gpu
@pytest.mark.parametrize("in_place", [False, True])
def test_memory_is_the_gradient_and_a_few_values_a_row(in_place):
    logits = torch.randn(1024, 32000, device="cuda", dtype=torch.bfloat16, requires_grad=True)
    targets = torch.randint(32000, (1024,), device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    torch.autograd.grad(wf.cross_entropy(logits, targets, inplace_backward=in_place), logits)
    rounding_of_a_block = 0 if in_place else 2 << 20
    allowed = (0 if in_place else logits.nbytes) + rounding_of_a_block + 64 * 1024
    assert torch.cuda.max_memory_allocated() - before <= allowed


@pytest.mark.gpu
def test_more_than_2_to_the_32_logits_in_a_graph():
    row = torch.randn(262147, device="cuda", dtype=torch.bfloat16)
    if torch.cuda.mem_get_info()[0] < 10 << 30:
        pytest.skip("the GPU has too little memory")
    logits, targets = row.repeat(16400, 1), torch.full((16400,), 262146, device="cuda")
    expected = wf.token_logprobs(row.requires_grad_(), targets[0])
    expected.backward()
    wf.cross_entropy(logits[:1], targets[:1])  # which compiles its kernels
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        loss = wf.cross_entropy(logits, targets)
    graph.replay()
    found = wf.token_logprobs(logits.requires_grad_(), targets, inplace_backward=True)
    assert (found == expected).all()
    assert loss.item() == pytest.approx(-expected.item())
    (gradient,) = torch.autograd.grad(found.sum(), logits)
    assert (gradient[[0, 8200, -1]] == row.grad).all()


@on_both_devices
def test_it_compiles_into_one_graph(device):
    def loss(x, targets, temperature):
        logprobs, entropy = wf.token_logprobs(x[:, :-1], targets[:, 1:], temperature, None, 0, True)
        smoothed = wf.cross_entropy(x * 2, targets, label_smoothing=0.1, inplace_backward=True)
        return wf.sum(logprobs * entropy) + smoothed

    torch.compiler.reset()
    compiled = torch.compile(loss, fullgraph=True, dynamic=True, backend="aot_eager")
    x = torch.randn(2, 5, 11, device=device, requires_grad=True)
    others = torch.randint(11, (2, 5), device=device), torch.rand(2, 1, device=device) + 0.5
    both = [(y := call(x, *others), torch.autograd.grad(y, x)) for call in (compiled, loss)]
    torch.testing.assert_close(*both, rtol=0, atol=0)


@on_both_devices
def test_the_switch_routes_cross_entropy_and_keeps_pytorchs_ways(device):
    x = torch.randn(2, 6, 301, device=device, dtype=torch.bfloat16, requires_grad=True)
    targets = torch.randint(301, (2, 6), device=device)
    expected = wf.cross_entropy(x, targets, 5, 0.1)
    loss = torch.nn.CrossEntropyLoss(ignore_index=5, label_smoothing=0.1)
    with torch.autocast(device):
        autocast_dtype = loss(x.mT, targets).dtype
    with warpfold.torch.enabled() as calls:
        found = loss(x.flatten(0, 1), targets.flatten())
        assert torch.equal(found, expected.bfloat16())
        assert torch.equal(*[torch.autograd.grad(y, x)[0] for y in (found, expected)])
        assert torch.equal(loss(x.mT, targets), found)
        assert loss(x.mT * math.nan, targets).isnan(), "a loss scaler needs no error"
        assert calls.routed["cross_entropy_loss"] == 3
        with torch.autocast(device):
            assert loss(x.mT, targets).dtype is autocast_dtype
        if device == "cpu":
            logits = x[0].detach().float()
            decayed = functional.cross_entropy(logits, targets[0], label_smoothing=1e-50)
            assert torch.equal(decayed, wf.cross_entropy(logits, targets[0]))
            for _ in range(10):
                loss(logits, targets[0])
            with pytest.raises(IndexError, match="out of bounds"):
                loss(logits, targets[0] + 301)


@on_both_backends
def test_bad_values_are_reported_by_name_and_row(library):
    def check(words, logit=0.0, target=0, temperature=1.0):
        arrays = np.zeros((2, 3, 50), bfloat16), np.zeros((2, 3), int), np.ones((2, 3), "f4")
        for array, value in zip(arrays, (logit, target, temperature), strict=True):
            array[1, 1:] = value
        library.get(wf.token_logprobs(*map(library.put, arrays)))
        wf.sum(library.put(np.ones(1)))  # which reports a GPU's fault
        pytest.fail(f"no error that {words}")

    for words, bad in [
        ("targets: row 4 is outside the vocabulary", {"target": 50}),
        ("targets: row 4 is outside the vocabulary", {"target": -1}),
        ("temperature: row 4 is negative or not finite", {"temperature": -0.5}),
        (r"logits: row 4 has a NaN or \+inf", {"logit": math.nan}),
        ("logits: row 4 has no token", {"logit": -math.inf}),
    ]:
        with pytest.raises(ValueError, match=words):
            check(words, **bad)


LOGITS = np.zeros((2, 3), np.float32)
score, loss = partial(wf.token_logprobs, LOGITS), partial(wf.cross_entropy, LOGITS, [0, 1])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (partial(score, [0]), ValueError, r"targets has shape \(1,\), and must have \(2,\)"),
        (partial(score, np.zeros(2)), TypeError, "targets has dtype float64"),
        (partial(score, torch.zeros(2).long()), TypeError, "must be a NumPy array, as logits is"),
        (partial(score, [0, 1], -1), ValueError, "temperature is -1.0, and must be finite"),
        (partial(score, [0, 1], 1e-60), ValueError, "temperature is 1e-60, which is outside"),
        (partial(score, [0, 1], [1, 1, 1]), ValueError, "temperature has shape"),
        (partial(score, [0, 1], "hot"), TypeError, "temperature"),
        (partial(wf.token_logprobs, LOGITS[0], 1.5), TypeError, "targets is a float"),
        (partial(wf.token_logprobs, LOGITS[:, :0], [0, 0]), ValueError, "have no items"),
        (partial(wf.token_logprobs, 1.0, 0), ValueError, "logits has no axis"),
        (partial(wf.token_logprobs, LOGITS * 1j, [0, 1]), TypeError, "must be real"),
        (partial(loss, softcap=0), ValueError, "softcap is 0"),
        (partial(loss, z_loss=math.nan), ValueError, "z_loss is nan"),
        (partial(loss, label_smoothing=1.5), ValueError, "must be from 0 to 1"),
        (partial(loss, ignore_index=0.5), TypeError, "ignore_index must be an integer"),
        (partial(loss, ignore_index=1 << 70), ValueError, "must fit in 64 bits"),
        (partial(loss, reduction="avg"), ValueError, "reduction is 'avg'"),
    ],
)
def test_a_bad_argument_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
