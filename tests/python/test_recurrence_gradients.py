"""The recurrence's gradients: their accuracy, their range and their bits."""

import math
from itertools import pairwise

import pytest
import torch

import warpfold as wf

on_both_devices = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
)
SHAPE, OFFSETS = (3, 70, 20), [0, 0, 33, 34, 70]
GATE_SHAPES = [SHAPE, (20,), (3, 70, 1), (70, 20), (3, 1, 1), ()]
DTYPES = [
    (torch.float32, torch.float32, torch.float32),
    (torch.bfloat16, torch.bfloat16, torch.float32),
    (torch.float32, torch.float16, torch.float32),
    (torch.float64, torch.float64, torch.float64),
    (torch.complex64, torch.complex64, torch.complex64),
    (torch.complex128, torch.complex128, torch.complex128),
]

# A GPU would have to compile several kernels for each.
on_devices_with_dtypes = pytest.mark.parametrize(
    ("device", "dtypes"),
    [
        *(("cpu", dtypes) for dtypes in DTYPES),
        *(pytest.param("cuda", DTYPES[which], marks=pytest.mark.gpu) for which in (0, 1, 4)),
    ],
    ids=str,
)


def by_loop(a, b, initial, offsets, reverse):
    """Along axis 1."""
    a, states, finals = a.expand(b.shape), [None] * b.shape[1], []
    for begin, end in pairwise(offsets or [0, b.shape[1]]):
        h = initial.expand(b[:, 0].shape)
        for step in range(begin, end)[:: -1 if reverse else 1]:
            states[step] = h = a[:, step] * h + b[:, step]
        finals.append(h)
    return torch.stack(states, 1), torch.stack(finals, 1) if offsets else finals[0]


def by_warpfold(a, b, initial, offsets, reverse):
    options = {"initial": initial, "offsets": offsets, "reverse": reverse}
    return wf.linear_recurrence(a, b, 1, return_final=True, **options)


def gradients(call, arrays, offsets=None, reverse=False):
    """`arrays` has a, b and the initial state, and then the gradients of the two results."""
    leaves = [x.detach().requires_grad_() for x in arrays[:3]]
    return torch.autograd.grad(call(*leaves, offsets, reverse), leaves, arrays[3:])


def random_arrays(dtypes, gate_shape, offsets=None, shape=SHAPE):
    """Some gates are zero. All lines and sequences share the initial states."""
    gate, item, state = dtypes
    torch.manual_seed(len(gate_shape))
    a = torch.randn(gate_shape, dtype=state).sgn() * torch.rand(gate_shape).sqrt()
    a = a.where(torch.rand(gate_shape) < 0.95, 0).to(gate)
    final = (shape[0], len(offsets) - 1, shape[2]) if offsets else shape[::2]
    b, of_states = torch.randn(2, *shape, dtype=item)
    return [a, b, torch.randn(shape[2], dtype=state), of_states, torch.randn(final, dtype=state)]


@on_devices_with_dtypes
def test_they_are_those_of_a_wide_loop(device, dtypes):
    wide = torch.complex128 if dtypes[2].is_complex else torch.float64
    for index, gate_shape in enumerate(GATE_SHAPES):
        options = OFFSETS if index % 2 else None, index % 3 == 0
        arrays = random_arrays(dtypes, gate_shape, options[0])
        found = gradients(by_warpfold, [x.to(device) for x in arrays], *options)
        expected = gradients(by_loop, [x.to(wide) for x in arrays], *options)
        for ours, exact, x in zip(found, expected, arrays, strict=False):
            assert (ours.dtype, ours.shape) == (x.dtype, x.shape)
            tolerance = max(4 * torch.finfo(dtypes[1]).eps, 100 * torch.finfo(dtypes[2]).eps)
            assert (ours.cpu() - exact).norm() <= tolerance * exact.norm()


@on_devices_with_dtypes
def test_their_bits_are_the_same_on_any_device_in_any_layout(device, dtypes):
    shape = (2, 4500, 12) if device == "cuda" else (2, 300, 12)
    for gate_shape in (shape, shape[2:], (*shape[:2], 1)):
        arrays = random_arrays(dtypes, gate_shape, shape=shape)
        expected = gradients(by_warpfold, arrays)
        moved = [x.to(device) for x in arrays]
        for laid_out in (moved, [x.mT.contiguous().mT if x.ndim > 1 else x for x in moved]):
            for ours, theirs in zip(gradients(by_warpfold, laid_out), expected, strict=True):
                assert torch.equal(ours.cpu(), theirs)


@on_both_devices
def test_a_gates_gradient_has_the_range_of_its_own_dtype(device):
    gate = torch.tensor(0.999, device=device, requires_grad=True)
    ones = torch.ones(1000, dtype=torch.float16, device=device)
    (found,) = torch.autograd.grad(wf.linear_recurrence(gate, ones), gate, ones)
    exact = sum((1000 - power) * power * gate.item() ** (power - 1) for power in range(1000))
    assert found.item() == pytest.approx(exact, rel=1e-3)


@on_both_devices
def test_a_gradient_outlasts_products_of_gates_that_leave_the_range(device):
    a = torch.tensor([2.0] * 200 + [0.5] * 200, device=device, requires_grad=True)
    initial = torch.tensor(2.0**-100, device=device, requires_grad=True)
    h = wf.linear_recurrence(a, torch.zeros_like(a), initial=initial)
    of_a, of_initial = torch.autograd.grad(h[-1] * 2.0**100, (a, initial))
    assert torch.equal(of_a, 1 / a)
    assert of_initial.item() == 2.0**100


@on_both_devices
def test_a_state_that_the_loss_does_not_use_may_be_anything(device):
    a = torch.tensor([0.5, 0.5, 0.5, 0, 0.5], device=device, requires_grad=True)
    b = torch.tensor([1, math.inf, 1, 2, 3], device=device)
    (found,) = torch.autograd.grad(wf.linear_recurrence(a, b)[0], a)
    assert found.tolist() == [0] * 5
