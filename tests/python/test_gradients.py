"""The gradients of scans and reductions: their values, their range and their bits."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import pytest
import torch
from libraries import on_both_devices
from torch import Tensor

import warpfold as wf
from warpfold import _core

SCANS = {
    wf.cumprod: lambda x: x.cumprod(-1),
    wf.logcumsumexp: lambda x: x.exp().cumsum(-1).log(),
    wf.cummax: lambda x: x.gather(-1, wf.cumargmax(x.detach(), -1)),
    wf.cummin: lambda x: x.gather(-1, wf.cumargmin(x.detach(), -1)),
}
REDUCTIONS = {
    wf.sum: lambda x: x.sum(-1),
    wf.prod: lambda x: x.prod(-1),
    wf.logsumexp: lambda x: x.logsumexp(-1),
    wf.max: lambda x: x.max(-1).values,
    wf.min: lambda x: x.min(-1).values,
}
STATISTICS = {wf.mean: lambda x: x.mean(-1), wf.var: lambda x: x.var(-1, correction=0)}
WIDE = SCANS | REDUCTIONS | STATISTICS
"""Each along the last axis, by PyTorch's autograd."""


def each_of(*groups):
    calls = [call for group in groups for call in group]
    return pytest.mark.parametrize("call", calls, ids=lambda call: call.__name__)


def normal(shape, seed: int = 0, dtype=torch.float32) -> Tensor:
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(seed))


def items_for(call, shape, dtype=torch.float32) -> Tensor:
    """Extremes get ties, and products stay in range."""
    x = normal(shape, dtype=dtype if dtype.is_complex else torch.float32)
    if call in (wf.prod, wf.cumprod):
        return (x.sgn() * (1 + x.abs().flip(-1) / 500 - 0.0016)).to(dtype)
    return (x if call in (wf.logsumexp, wf.logcumsumexp) else (4 * x).round()).to(dtype)


def gradient(call: Callable[[Tensor], Tensor], x: Tensor, incoming=None) -> Tensor:
    """On the CPU. By default the incoming gradient is all ones."""
    x, results = x.detach().requires_grad_(), []
    sources = _core.rehearse(lambda: results.append(call(x))) if x.is_cuda else []
    # A forward kernel that keeps nothing for the gradient need not be compiled.
    result = results[0] if results and "keeping" not in "".join(sources) else call(x)
    incoming = torch.ones_like(result) if incoming is None else incoming.to(result)
    return torch.autograd.grad(result, x, incoming.reshape(result.shape))[0].cpu()


def incoming_for(call, x: Tensor) -> Tensor:
    return normal(x.shape if call in SCANS else x.shape[:-1], 1, x.dtype)


def assert_same_bits(found: Tensor, expected: Tensor) -> None:
    assert found.dtype == expected.dtype
    assert torch.equal(
        *[
            it.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8)
            for it in (found, expected)
        ]
    )


def one_nan(x: Tensor) -> Tensor:
    return x.where(x == x, math.nan)


def on_the_cpu(options: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: x.cpu() for name, x in options.items()}


def assert_near(found: Tensor, exact: Tensor, ulps: float) -> None:
    allowed = ulps * torch.finfo(found.dtype).eps * float(exact.abs().max())
    torch.testing.assert_close(found.to(exact.dtype), exact, rtol=0, atol=allowed)


def layouts_of(x: Tensor) -> list[Tensor]:
    """Dense, transposed, and unaligned with gaps."""
    spaced = x.new_zeros((*x.shape[:-1], 2 * x.shape[-1] + 1))[..., 1::2].copy_(x)
    return [x, x.mT.contiguous().mT, spaced]


@on_both_devices
@each_of(WIDE)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64], ids=str)
def test_values_and_bits_in_any_layout_and_batch(device, call, dtype):
    for shape in ((1, 1), (40, 3), (24, 40), (16, 304), (3, 20_001)):
        x, last = items_for(call, shape, dtype), partial(call, axis=-1)
        incoming = incoming_for(call, x)
        expected = gradient(last, x, incoming)
        exact = gradient(WIDE[call], x.double(), incoming)
        assert_near(expected, exact, 0.51 if dtype is torch.bfloat16 else 8 + shape[1] ** 0.5)
        for laid_out in layouts_of(x.to(device)):
            assert_same_bits(gradient(last, laid_out, incoming), expected)
        assert_same_bits(gradient(last, x[-1].to(device), incoming[-1]), expected[-1])


@on_both_devices
@each_of((wf.prod, wf.cumprod))
def test_complex_products(device, call):
    x = items_for(call, (5, 1100), torch.complex64)
    x[1, 7] = x[2, 7] = x[2, 90] = 0
    incoming, last = incoming_for(call, x), partial(call, axis=-1)
    expected = gradient(last, x, incoming)
    assert_near(expected, gradient(WIDE[call], x.cdouble(), incoming), 100)
    for laid_out in layouts_of(x.to(device)):
        assert_same_bits(gradient(last, laid_out, incoming), expected)


@on_both_devices
@each_of(SCANS, REDUCTIONS)
@pytest.mark.parametrize("lines", [1, 8])
def test_a_segment_has_the_bits_of_its_own_call(device, call, lines):
    offsets = [0, 0, 1, 4, 4, 21, 60, 700, 9000, 9002, 9008, 9008]
    x = items_for(call, (lines, offsets[-1]))
    incoming = normal(x.shape if call in SCANS else (lines, len(offsets) - 1), 1)
    for options in ({}, {"reverse": True, "exclusive": True}) if call in SCANS else ({},):
        own, parts = partial(call, axis=-1, **options), []
        for number, (begin, end) in enumerate(pairwise(offsets)):
            of_part = incoming[:, begin:end] if call in SCANS else incoming[:, number]
            parts += [gradient(own, x[:, begin:end], of_part)] if end > begin else []
        for laid_out in layouts_of(x.to(device)):
            found = gradient(partial(own, offsets=offsets), laid_out, incoming)
            assert_same_bits(found, torch.cat(parts, 1))


@on_both_devices
@each_of(SCANS)
@pytest.mark.parametrize("options", [{}, {"reverse": True}, {"exclusive": True}], ids=str)
def test_flags_and_keys(device, call, options):
    offsets = torch.tensor([0, 1, 16, 33, 34, 5000, 5007, 9100])
    keys = torch.repeat_interleave(offsets.diff()).to(device)
    x, incoming = items_for(call, (9100,)), normal(9100, 1)
    exact = gradient(partial(call, offsets=offsets, **options), x.double(), incoming)
    expected = gradient(partial(call, keys=keys.cpu(), **options), x, incoming)
    assert_near(expected, exact, 50)
    for marks in ({"keys": keys.short()}, {"flags": keys != keys.roll(1)}):
        assert_same_bits(
            gradient(partial(call, **marks, **options), x.to(device), incoming), expected
        )


@on_both_devices
@each_of(WIDE)
def test_several_axes_are_as_one(device, call):
    x = items_for(call, (3, 20, 50, 8))
    channels_last = x.to(device).permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)
    for axes in (None,) if call in SCANS else (None, (1, 3), (1, 2, 3)):
        order = [0, 2, 1, 3] if axes == (1, 3) else [0, 1, 2, 3]
        lines = x.permute(order).flatten(0 if axes is None else 4 - len(axes))
        incoming = incoming_for(call, lines)
        expected = gradient(partial(call, axis=-1), lines, incoming)
        found = gradient(partial(call, axis=axes), channels_last, incoming)
        assert_same_bits(found.permute(order).reshape(lines.shape), expected)


@on_both_devices
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_scans_gradient_may_lie_otherwise_than_its_input(device, axis):
    x, incoming = normal((600, 20, 9)), normal((600, 20, 9), 1)
    call, channels_last = partial(wf.logcumsumexp, axis=axis), x.to(device).mT.contiguous().mT
    assert_same_bits(gradient(call, channels_last, incoming), gradient(call, x, incoming))


@on_both_devices
@each_of((wf.prod, wf.logsumexp, wf.max, wf.min, wf.var))
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64], ids=str)
def test_summaries_that_the_forward_call_keeps_change_no_bit(device, call, dtype):
    x, huge = items_for(call, (12, 4100), dtype), torch.finfo(dtype).max
    x[0], x[1], x[2], x[3] = -x[0].abs(), x[1].abs(), -0.0, -math.inf
    x[0, 9], x[0, 3000], x[1, 9], x[1, 11] = -0.0, 0.0, 0.0, -0.0
    x[4, 70], x[5, 70], x[6, 5], x[6, 4099] = math.nan, -math.inf, 0.0, math.inf
    x[7, ::2], x[7, 1::2], x[8] = huge, -huge, x[8] * torch.finfo(dtype).tiny
    segments = {"offsets": torch.tensor([0, 0, 10, 12, 75, 4100], device=device)}
    for options in ({},) if call is wf.var else ({}, segments):
        last = partial(call, axis=-1, **options)
        expected, pull_back = torch.func.vjp(partial(call, axis=-1, **on_the_cpu(options)), x)
        incoming = normal(expected.shape, 1, dtype)
        for laid_out in layouts_of(x.to(device))[:2]:
            result = last(laid_out.requires_grad_())
            assert_same_bits(one_nan(result.detach().cpu()), one_nan(expected))
            found = gradient(last, laid_out, incoming)
            assert_same_bits(one_nan(found), one_nan(*pull_back(incoming)))


@each_of((wf.prod, wf.logsumexp, wf.max, wf.var))
@pytest.mark.parametrize(("length", "reductions"), [(64, 0), (2, 1)])
def test_only_short_sequences_are_reduced_again(call, length, reductions):
    x = normal((40, length)).requires_grad_()
    result = call(x, 1)
    sources = _core.rehearse(partial(result.backward, torch.ones_like(result)))
    assert sum("summaries.hpp" in source for source in sources) == reductions


@on_both_devices
@each_of(SCANS)
def test_a_column_has_the_same_bits_among_very_many(device, call):
    x, incoming = items_for(call, (700, 8), torch.bfloat16), normal((700, 8), 1)
    copies, down = 8000 if device == "cuda" else 2, partial(call, axis=0)
    found = gradient(down, x.to(device).repeat(1, copies), incoming.to(device).repeat(1, copies))
    assert_same_bits(found[:, -8:], gradient(down, x, incoming))


@each_of(WIDE)
def test_the_number_of_threads_changes_no_bit(call):
    x, threads = items_for(call, (2, 140_000)), wf.get_num_threads()
    try:
        found = []
        for count in (1, 3):
            wf.set_num_threads(count)
            found.append(gradient(partial(call, axis=1), x, incoming_for(call, x)))
    finally:
        wf.set_num_threads(threads)
    assert_same_bits(*found)


@on_both_devices
@each_of((wf.max, wf.logsumexp))
def test_sequences_too_short_for_all_their_summaries_at_once(device, call):
    x = items_for(call, (70_001, 2), torch.bfloat16)
    incoming = incoming_for(call, x)
    expected = gradient(partial(call, axis=1), x, incoming)
    assert_near(expected, gradient(WIDE[call], x.double(), incoming), 0.51)
    assert_same_bits(gradient(partial(call, axis=1), x.to(device), incoming), expected)
    pairs = partial(call, offsets=torch.arange(0, x.numel() + 1, 2, device=device))
    assert_same_bits(gradient(pairs, x.flatten().to(device), incoming), expected.flatten())


@on_both_devices
@pytest.mark.parametrize("size", [-1e9, -3e38, 1e4, 3e38, math.inf])
def test_a_log_sums_gradients_add_up_to_one(device, size):
    x = torch.full((1024,), size, device=device)
    assert gradient(wf.logsumexp, x).tolist() == [1 / 1024] * 1024
    last = torch.eye(1024)[-1]
    assert gradient(wf.logcumsumexp, x, last).tolist() == [1 / 1024] * 1024
    for call in (wf.logsumexp, wf.logcumsumexp):
        assert_near(torch.func.jvp(call, (x,), (torch.ones_like(x),))[1].cpu().min(), last.max(), 2)


@on_both_devices
def test_masked_items_of_a_log_sum_get_nothing(device):
    x = torch.tensor([[-math.inf, -1e9, 3, 3], [-math.inf] * 4], device=device)
    assert gradient(partial(wf.logsumexp, axis=1), x).tolist() == [[0, 0, 0.5, 0.5], [0] * 4]
    assert gradient(partial(wf.logcumsumexp, axis=1), x).tolist() == [[0, 1, 1.5, 0.5], [0] * 4]


@on_both_devices
def test_a_products_gradient_is_out_of_range_only_where_the_exact_one_is(device):
    def of(call, items, incoming=None):
        return gradient(call, torch.tensor(items, device=device), incoming).tolist()

    big, inf = 2.0**100, math.inf
    assert not gradient(wf.prod, torch.full((3, 3), 1e13, device=device).tril()).any()
    assert of(wf.prod, [big, big, 0, 1 / big, -2]) == [0, 0, -2 * big, 0, 0]
    assert of(wf.prod, [big, big, big, 1 / big], torch.tensor(1 / big)) == [1, 1, 1, inf]
    assert of(wf.prod, [2, -inf, 3]) == [-inf, 6, -inf]
    assert of(wf.prod, [2, math.nan, 3])[1] == 6
    items, last = [big] * 20 + [1 / big] * 20, torch.eye(40)[-1]
    assert of(wf.cumprod, items, last) == of(wf.prod, items) == [1 / x for x in items]
    assert of(wf.cumprod, [2, 3, inf, 5], torch.tensor([1, 1, 0, 0])) == [4, 2, 0, 0]


@on_both_devices
def test_ties_zeros_and_nans_of_extremes(device):
    x = torch.tensor([-math.inf, -0.0, 0.0, 1, 1, math.nan, -math.nan], device=device)
    assert gradient(wf.cummax, x).tolist() == [1, 2, 0, 2, 0, 2, 0]
    assert gradient(partial(wf.cummax, reverse=True), x[:5]).tolist() == [0, 0, 0, 4, 1]
    assert gradient(partial(wf.cummin, reverse=True), x).tolist() == [0, 0, 0, 0, 0, 6, 1]
    assert gradient(wf.min, x).tolist() == [0, 0, 0, 0, 0, 1, 0]
    assert gradient(wf.max, x[:3], torch.tensor(math.inf)).tolist() == [0, math.inf, 0]


@on_both_devices
def test_the_gradient_of_a_variance_that_overflows(device):
    x = torch.tensor([2.0**127, -(2.0**127)] * 2, device=device)
    assert gradient(wf.var, x).tolist() == (x / 2).tolist()


@on_both_devices
@each_of(SCANS, (wf.prod, wf.logsumexp))
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_huge_incoming_gradients_overflow_only_where_the_exact_one_does(device, call, dtype):
    """A gradient is linear in them, so that of a scaled copy shows where that is."""
    scale, last = 2.0 ** (127 if dtype is torch.float32 else 1023), partial(call, axis=-1)
    for shape in ((60, 7), (4, 300), (2, 9001)):
        x = items_for(call, shape, dtype).to(device)
        incoming = incoming_for(call, x).clamp(-1.9, 1.9)
        expected = gradient(last, x, incoming) * scale
        assert expected.isfinite().any()
        assert_same_bits(gradient(last, x, incoming * scale), expected)


@on_both_devices
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_a_variance_with_less_than_one_degree_of_freedom(device, dtype):
    x, huge = torch.tensor([1, 1.25], dtype=dtype, device=device), torch.finfo(dtype).max
    found = gradient(partial(wf.var, correction=1.5), x, torch.tensor(huge, dtype=dtype))
    assert found.tolist() == [-huge / 2, huge / 2]
    assert gradient(partial(wf.var, correction=2 - 2**-40), x).tolist() == [-(2**38), 2**38]


@on_both_devices
@pytest.mark.parametrize("length", [5, 9001])
def test_a_later_nan_reaches_a_running_log_sums_items_only_with_a_gradient(device, length):
    x, incoming = torch.zeros(length), torch.zeros(length)
    x[:3], x[-2], incoming[:3] = torch.tensor([-math.inf, -1e9, 0]), math.nan, 1
    assert gradient(wf.logcumsumexp, x.to(device), incoming).tolist() == [0, 1, 1] + [0] * (
        length - 3
    )
    incoming[-1] = 1
    found = gradient(wf.logcumsumexp, x.to(device), incoming)
    assert found[0] == 0
    assert found[1:].isnan().all()


@on_both_devices
@each_of(WIDE)
def test_a_wider_result_or_accumulator_is_rounded_once(device, call):
    x = items_for(call, (4, 300), torch.float16).to(device)
    incoming = normal(x.shape if call in SCANS else 4, 1) / 16
    wider = gradient(partial(call, axis=1, dtype=torch.float32), x, incoming)
    assert_same_bits(wider, gradient(partial(call, axis=1), x.float(), incoming).half())
    if call in (wf.prod, wf.cumprod, wf.logsumexp, wf.logcumsumexp):
        accurate = gradient(partial(call, axis=1, accumulate="accurate"), x.float(), incoming)
        assert_same_bits(accurate, gradient(partial(call, axis=1), x.double(), incoming).float())


@each_of(SCANS, (wf.cumsum,))
def test_a_narrower_result_does_not_round_the_gradient(call):
    x, incoming = items_for(call, (300,)), normal(300, 1).bfloat16()
    found = gradient(partial(call, dtype=torch.bfloat16), x, incoming)
    assert_same_bits(found, gradient(call, x, incoming))


@pytest.mark.parametrize(
    "options",
    [{"dtype": torch.complex64}, {"dtype": torch.float64, "accumulate": "accurate"}],
    ids=str,
)
def test_a_running_sum_of_another_kind_than_its_items(options):
    found = gradient(partial(wf.cumsum, **options), torch.ones(3, dtype=torch.float16))
    assert_same_bits(found, torch.tensor([3, 2, 1], dtype=torch.float16))


@each_of(WIDE)
def test_second_derivatives(call):
    x = normal((2, 5), dtype=torch.float64).requires_grad_()
    options = {} if call in STATISTICS else {"offsets": [0, 2, 5]}
    for each in (partial(call, axis=1, **options), partial(call, axis=None)):
        assert torch.autograd.gradgradcheck(each, [x], fast_mode=True, check_fwd_over_rev=True)


@on_both_devices
def test_spreading_by_index(device):
    each = torch.tensor([[1.0, 2], [3, 4]], device=device, requires_grad=True)
    index = torch.tensor([1, -1, 0, 1, 2], device=device)
    spread = partial(torch.ops.warpfold.sum_backward, each, 0, 5, torch.float32, None, index)
    assert spread().tolist() == [[3, 4], [0, 0], [1, 2], [3, 4], [0, 0]]
    placed = spread(torch.tensor([[2, 2], [3, 0]], device=device))
    assert placed.tolist() == [[0, 4], [0, 0], [1, 2], [3, 0], [0, 0]]
    assert torch.autograd.grad(placed.sum() + spread().sum(), each)[0].tolist() == [[2, 2], [3, 3]]


@on_both_devices
@each_of(SCANS, [wf.sum, wf.prod, wf.logsumexp], STATISTICS)
def test_an_empty_tensor_has_an_empty_gradient(call, device):
    """PyTorch gives it no address."""
    for shape in (0, 2), (2, 0):
        x = torch.empty(shape, device=device)
        assert gradient(partial(call, axis=1), x).shape == shape
    assert torch.ones(1, device=device).item() == 1  # which a kernel's fault would prevent
