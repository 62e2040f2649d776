"""Every rank makes the whole tensor, and compares its shard's results with the single call's."""

import itertools
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from libraries import (
    Library,
    assert_monotone,
    assert_same_bits,
    bfloat16,
    random_items,
    random_weights,
)
from torch import distributed
from worlds import LOOPBACK, World

import warpfold as wf
import warpfold.distributed as wfd

ROOT = Path(__file__).parents[2]
SHAPES = [((5000,), 0), ((2, 700, 3), 1), ((3, 1100), -1), ((2,), 0), ((0, 2), 0), ((9, 0), 0)]


@pytest.fixture(
    scope="module",
    params=[
        *[pytest.param((size, "gloo", "cpu"), id=f"{size}-cpu") for size in (1, 2, 3, 5)],
        pytest.param((3, "gloo", "cuda"), id="3-cuda", marks=pytest.mark.gpu),
        pytest.param((1, "nccl", "cuda"), id="1-nccl", marks=pytest.mark.gpu),
    ],
)
def world(request, tmp_path_factory):
    started = World(tmp_path_factory.mktemp("world"), *request.param)
    yield started
    started.stop()


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    started = World(tmp_path_factory.mktemp("three"), 3)
    yield started
    started.stop()


class Split:
    """A case: some way to shard some shape. Every rank draws the same numbers."""

    def __init__(self, device: str, random, shape, axis: int, borders):
        self.library, self.random = Library("torch", device), random
        self.shape, self.axis = shape, axis
        rank = distributed.get_rank()
        self.begin, self.end = [0, *borders, shape[axis]][rank : rank + 2]

    def whole(self, dtype, shape=None):
        shape = self.shape if shape is None else shape
        return self.library.put(random_items(self.random, shape, dtype))

    def own(self, whole):
        return whole.detach().narrow(self.axis, self.begin, self.end - self.begin)

    def shares(self, dtype, shape):
        """A gradient from each rank for what they all hold: this rank's, and the sum of all."""
        shares = self.whole(dtype, (distributed.get_world_size(), *shape))
        return shares[distributed.get_rank()], wf.sum(shares, 0)

    def assert_same(self, found, expected):
        assert_same_bits(self.library.get(found), self.library.get(expected.resolve_conj()))

    def assert_is_own(self, found, whole):
        self.assert_same(found, self.own(whole))


def splits(device: str, shapes=SHAPES):
    """Even, uneven, and with the first or the last ranks empty."""
    random, others = np.random.default_rng(0), distributed.get_world_size() - 1
    for shape, axis in shapes:
        length = shape[axis]
        all_borders = {
            tuple(length * (rank + 1) // (others + 1) for rank in range(others)),
            tuple(sorted(random.integers(0, length + 1, others).tolist())),
            (0, *sorted(random.integers(0, length + 1, others).tolist()))[:others],
            tuple(min(256 << rank, length) if rank < 1 else length for rank in range(others)),
        }
        for borders in sorted(all_borders):
            alone = int(random.choice([1, 200, 1 << 23]))
            with mock.patch("warpfold._sharding.shard.ALONE_ITEMS", alone):
                yield Split(device, random, shape, axis, borders)


def check_cumsum(device: str, dtype, exclusive: bool, reverse: bool, types: dict) -> int:
    checked = 0
    for split in splits(device):
        x = split.whole(dtype)
        has_gradient = x.is_floating_point() or x.is_complex()
        own = split.own(x).requires_grad_(has_gradient)
        options = {"exclusive": exclusive, "reverse": reverse, **types}
        expected = wf.cumsum(x.requires_grad_(has_gradient), split.axis, **options)
        found = wfd.cumsum(own, split.axis, **options)
        split.assert_is_own(found, expected)
        if has_gradient:
            gradient = split.whole(dtype).to(expected.dtype)
            expected.backward(gradient)
            found.backward(split.own(gradient))
            split.assert_is_own(own.grad, x.grad)
        checked += 1
    return checked


def check_monotone(device: str) -> int:
    checked = 0
    for split in splits(device, SHAPES[:3]):
        x = random_weights(split.random, split.shape, "float32", split.axis)
        own = split.library.get(wfd.cumsum(split.own(split.library.put(x)), split.axis))
        shards = [own] * distributed.get_world_size()
        distributed.all_gather_object(shards, own)
        assert_monotone(x, np.concatenate(shards, split.axis), split.axis)
        checked += 1
    return checked


def test_cumsum_never_steps_down_across_ranks(world):
    assert world.passes(check_monotone)


@pytest.mark.parametrize(
    "case",
    [("float32", False, False, {}), (bfloat16, True, True, {"dtype": torch.float32})],
    ids=["inclusive", "exclusive"],
)
def test_cumsum_and_its_gradient_have_the_bits_of_the_single_call(world, case):
    assert world.passes(check_cumsum, *case)


@pytest.mark.parametrize(
    "case",
    [
        ("float16", False, True, {"accumulate": "float64"}),
        ("float64", False, False, {"accumulate": "accurate"}),
        ("complex64", True, False, {}),
        ("int8", False, True, {}),
    ],
    ids=lambda case: case[0],
)
def test_cumsum_of_other_types(three, case):
    assert three.passes(check_cumsum, *case)


def check_sum(device: str, dtype) -> int:
    checked = 0
    for split in splits(device):
        x = split.whole(dtype).requires_grad_()
        own = split.own(x).requires_grad_()
        keepdims = checked % 2 == 0
        expected = wf.sum(x, split.axis, keepdims=keepdims)
        found = wfd.sum(own, dim=split.axis, keepdims=keepdims)
        split.assert_same(found, expected)
        share, gradient = split.shares(dtype, expected.shape)
        expected.backward(gradient)
        found.backward(share)
        split.assert_is_own(own.grad, x.grad)
        checked += 1
    return checked


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_every_rank_gets_the_sum(world, dtype):
    assert world.passes(check_sum, dtype)


def check_recurrence(device: str, gate, item, reverse: bool, has_initial: bool) -> int:
    checked = 0
    for split in splits(device):
        a = 1 - split.whole(gate).abs() / 64 if gate != "complex64" else split.whole(gate) / 2
        a[split.whole("float32") > 3] = 0
        b = split.whole(item)
        axis = split.axis % b.ndim
        lines = b.shape[:axis] + b.shape[axis + 1 :]
        state = "complex64" if gate == "complex64" else "float32"
        whole = [a, b, split.whole(state, lines)][: 2 + has_initial]
        own = [split.own(a), split.own(b), *[each.clone() for each in whole[2:]]]
        for each in whole + own:
            each.requires_grad_()

        def call(module, arrays, axis=split.axis):
            initial = arrays[2] if has_initial else None
            options = {"initial": initial, "reverse": reverse, "return_final": True}
            return module.linear_recurrence(*arrays[:2], axis, **options)

        expected, found = call(wf, whole), call(wfd, own)
        with torch.no_grad():
            unrecorded = call(wfd, own)
        for states, final in (found, unrecorded):
            split.assert_is_own(states, expected[0])
            split.assert_same(final, expected[1])

        of_states, (share, of_final) = split.whole(item), split.shares(state, lines)
        torch.autograd.backward(expected, (of_states, of_final))
        torch.autograd.backward(found, (split.own(of_states), share))
        split.assert_is_own(own[1].grad, b.grad)
        # These are products, which PyTorch rounds in more than one way if they are complex.
        assert_same = torch.testing.assert_close if gate == "complex64" else split.assert_same
        assert_same(own[0].grad, split.own(a.grad))
        if has_initial:
            assert_same(wfd.sum(own[2].grad[None], 0), whole[2].grad + 0)  # 0 + -0 is 0
        checked += 1
    return checked


@pytest.mark.parametrize(("reverse", "has_initial"), [*itertools.product([False, True], repeat=2)])
def test_the_recurrence_and_its_gradients(world, reverse, has_initial):
    item = bfloat16 if reverse else "float32"
    assert world.passes(check_recurrence, item, item, reverse, has_initial)


@pytest.mark.parametrize("types", [("float32", "float16"), ("complex64", "complex64")], ids=str)
def test_the_recurrence_of_other_types(three, types):
    assert three.passes(check_recurrence, *types, False, True)


def check_conventions(device: str) -> int:
    (split, *_) = splits(device, [((301, 4, 3), 0)])
    x = split.whole("float32")
    own = split.own(x)
    split.assert_same(wfd.cumsum(own), wf.cumsum(x)[12 * split.begin : 12 * split.end])
    split.assert_same(wfd.sum(own), wf.sum(x))
    split.assert_same(wfd.sum(own, (2, 0)), wf.sum(x, (0, 2)))
    split.assert_same(wfd.cumsum(own.permute(2, 1, 0), 2).permute(2, 1, 0), wfd.cumsum(own, 0))

    many = (..., *[None] * 7)
    split.assert_is_own(wfd.cumsum(own[many], 0), wf.cumsum(x[many], 0))
    found = wfd.linear_recurrence(0.9, own[many], 0, initial=2)
    split.assert_is_own(found, wf.linear_recurrence(0.9, x[many], 0, initial=2))

    zeros = torch.full_like(x, -0.0)
    for exclusive in (False, True):
        found = wfd.cumsum(split.own(zeros), 0, exclusive=exclusive)
        split.assert_is_own(found, wf.cumsum(zeros, 0, exclusive=exclusive))

    # A gate that is broadcast along the axis gets each rank's share of its gradient.
    decay = torch.rand(3, generator=torch.Generator().manual_seed(0)).requires_grad_()
    (whole,) = torch.autograd.grad(wf.linear_recurrence(decay, x, 0).sum(), decay)
    (share,) = torch.autograd.grad(wfd.linear_recurrence(decay, own, 0).sum(), decay)
    torch.testing.assert_close(wfd.sum(share[None], 0), whole, rtol=1e-4, atol=1e-3)

    def second_derivative(module, items):
        items.requires_grad_()
        loss = module.cumsum(items, 0).square().sum()
        (gradient,) = torch.autograd.grad(loss, items, create_graph=True)
        return torch.autograd.grad(gradient, items, items)[0]

    split.assert_is_own(second_derivative(wfd, own), second_derivative(wf, x))
    return 1


def test_the_conventions_of_the_single_call_hold(three):
    assert three.passes(check_conventions)


def normalised(module, x, weights, initial):
    return (x / module.sum(x, 0, keepdims=True) * weights).square().sum()


def chained(module, x, weights, initial):
    """One call's final state scales each rank's own work, and starts the next call."""
    _, final = module.linear_recurrence(0.9, x, 0, initial=initial, return_final=True)
    return (module.linear_recurrence(x, weights, 0, initial=final, reverse=True) * final).sum()


def penalised(module, x, weights, initial):
    (gradient,) = torch.autograd.grad(normalised(module, x, weights, None), x, create_graph=True)
    return gradient.square().sum()


def check_losses_that_differ(device: str, loss) -> int:
    checked = 0
    for split in splits(device, [((23, 2), 0)]):
        x, weights = split.whole("float64").sigmoid(), split.whole("float64")
        initial = split.whole("float64", (2,))
        found = []
        for module, part in ((wf, torch.clone), (wfd, split.own)):
            inputs = part(x).requires_grad_(), initial.clone().requires_grad_()
            value = loss(module, inputs[0], part(weights), inputs[1])
            found.append(torch.autograd.grad(value, inputs, materialize_grads=True))
        (of_x, of_initial), (of_own, share) = found
        torch.testing.assert_close(of_own, split.own(of_x), rtol=1e-10, atol=1e-14)
        torch.testing.assert_close(wfd.sum(share[None], 0), of_initial)
        checked += 1
    return checked


@pytest.mark.parametrize("loss", [normalised, chained, penalised])
def test_gradients_are_those_of_the_sum_of_all_ranks_losses(world, loss):
    assert world.passes(check_losses_that_differ, loss)


def check_rounding_once(device: str) -> int:
    """In float16, 2048 + 1 + 2 is 2052 or 2050."""
    for types in ({"dtype": torch.float16}, {"dtype": torch.float16, "accumulate": "float64"}):
        x = torch.ones(2, requires_grad=True)
        total = wfd.sum(x, **types)
        total.backward(torch.full_like(total, (2048, 1, 2)[distributed.get_rank()]))
        assert x.grad.tolist() == [2051, 2051]
    x = torch.ones(2, dtype=torch.float64, requires_grad=True)
    (wfd.sum(x, accumulate="accurate") * (1e30, 1, -1e30)[distributed.get_rank()]).backward()
    assert x.grad.tolist() == [1, 1]
    return 1


def test_the_ranks_gradients_are_added_in_the_accumulator(three):
    assert three.passes(check_rounding_once)


def check_initial_states(device: str) -> int:
    x, last = torch.ones(4, 3, device=device), distributed.get_world_size() - 1
    is_last = distributed.get_rank() == last
    state = torch.tensor([1, torch.nan, 2], device=device)
    other = torch.tensor([1, torch.nan, 2.000001], device=device)
    pairs = [(state, other), (1, 2), (1, state), ([1, 2, 3], [1, 2, 4])] if last else []
    for (usual, on_last), records in itertools.product(pairs, (False, True)):
        with pytest.raises(ValueError, match=f"disagree on initial: rank 0 .* rank {last} another"):
            wfd.linear_recurrence(
                0.5, x.requires_grad_(records), 0, initial=on_last if is_last else usual
            )
    for usual, on_last in [(state, state), (2, 2.0), (2, torch.full_like(state, 2))]:
        states = wfd.linear_recurrence(0.5, x, 0, initial=on_last if is_last else usual)
        assert states[:, 2].tolist() == [2] * 4
    return 1


def test_the_ranks_must_pass_the_same_initial_state(world):
    assert world.passes(check_initial_states)


def check_a_gradient_penalty(device: str) -> int:
    for is_weighted in (False, True):
        a = torch.full((distributed.get_rank(),), 0.5, device=device, requires_grad=True)
        states = wfd.linear_recurrence(a, torch.ones_like(a))
        loss = (states * a if is_weighted else states).sum()
        (gradient,) = torch.autograd.grad(loss, a, create_graph=True)
        with pytest.raises(NotImplementedError, match="first derivatives only"):
            torch.autograd.grad(gradient.square().sum() + a.sum(), a)
    return 1


def test_a_second_derivative_of_the_recurrence_is_an_error(three):
    assert three.passes(check_a_gradient_penalty)


def in_a_subgroup() -> list[float] | str:
    group = distributed.new_group([0, 2])
    try:
        return wfd.cumsum(torch.ones(2), group=group).tolist()
    except ValueError as error:
        return str(error)


def test_a_group_may_be_some_of_the_ranks(three):
    assert three.run(in_a_subgroup) == [[1, 2], "this process is not in the group", [3, 4]]


def compiled() -> list[float]:
    x = torch.ones(2, requires_grad=True)
    torch.compile(lambda x: wfd.cumsum(2 * x) + 1, backend="eager")(x).sum().backward()
    return x.grad.tolist()


def test_a_call_may_be_inside_a_compiled_function(tmp_path):
    alone = World(tmp_path, 1)
    assert alone.run(compiled) == [[4, 2]]
    alone.stop()


def test_the_example_trains_under_torchrun():
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    ranks = ["--local-addr", "127.0.0.1", "--nproc-per-node", "2"]
    example = [str(ROOT / "examples/python/sequence_parallel.py"), "--device", "cpu"]
    printed = subprocess.check_output(
        [*torchrun, *ranks, *example], text=True, env=os.environ | LOOPBACK, timeout=600
    )
    assert printed.endswith("ok\n")
