"""The PyTorch operators: gradients, registration, autocast and the modules."""

from collections.abc import Callable
from functools import partial

import pytest
import torch
from libraries import on_both_devices
from torch.autograd import gradcheck, gradgradcheck
from torch.nn import functional

import warpfold as wf
import warpfold.torch

OFFSETS = [0, 2, 2, 3, 5]


def leaves(device: str, *shapes: tuple[int, ...], dtype=torch.float64) -> list[torch.Tensor]:
    random = torch.Generator().manual_seed(0)
    return [
        torch.randn(shape, dtype=dtype, generator=random).to(device).requires_grad_()
        for shape in shapes
    ]


def check_gradient(call: Callable[..., object], inputs: list[torch.Tensor]) -> None:
    assert gradcheck(call, inputs, fast_mode=inputs[0].is_cuda)


@on_both_devices
@pytest.mark.parametrize("scan", [wf.cumsum, wf.cumprod, wf.logcumsumexp, wf.cummax, wf.cummin])
@pytest.mark.parametrize("offsets", [None, OFFSETS], ids=["whole", "packed"])
@pytest.mark.parametrize("reverse", [False, True])
def test_gradients_of_scans(device, scan, offsets, reverse):
    for exclusive in (False, True):
        call = partial(scan, dim=0, exclusive=exclusive, reverse=reverse, offsets=offsets)
        check_gradient(lambda x, call=call: call(x).clamp(-99, 99), leaves(device, (5, 2)))


@pytest.mark.parametrize("scan", [wf.cumsum, wf.cumprod, wf.logcumsumexp, wf.cummax])
@pytest.mark.parametrize(
    "segments", [{"flags": [0, 0, 1, 1, 0]}, {"keys": [7, 7, 1, 7, 7]}], ids=str
)
@pytest.mark.parametrize("reverse", [False, True])
def test_gradients_by_flags_and_keys(scan, segments, reverse):
    check_gradient(partial(scan, reverse=reverse, **segments), leaves("cpu", (5,)))


@on_both_devices
@pytest.mark.parametrize("reduce", [wf.sum, wf.prod, wf.logsumexp, wf.max, wf.min])
def test_gradients_of_reductions(device, reduce):
    for options in ({}, {"axis": (0, 2), "keepdims": True}, {"axis": 1, "offsets": OFFSETS}):
        call = partial(reduce, **options)
        check_gradient(lambda x, call=call: call(x).clamp(-99, 99), leaves(device, (2, 5, 2)))


@on_both_devices
@pytest.mark.parametrize("statistic", [wf.mean, partial(wf.var, correction=1)])
def test_gradients_of_statistics(device, statistic):
    for options in ({}, {"axis": (0, 2), "keepdims": True}, {"axis": 1}):
        check_gradient(partial(statistic, **options), leaves(device, (2, 5, 2)))
    assert gradgradcheck(statistic, leaves(device, (5,)))


@pytest.mark.parametrize(
    "call", [wf.cumsum, wf.cumprod, wf.prod, lambda x: wf.linear_recurrence(x, x)]
)
def test_complex_and_second_derivatives(call):
    check_gradient(call, leaves("cpu", (5,), dtype=torch.complex128))
    assert gradgradcheck(call, leaves("cpu", (5,)))


@pytest.mark.parametrize(
    "call", [wf.cumprod, wf.prod, lambda x, axis: wf.linear_recurrence(x, x, axis)]
)
def test_gradients_of_more_axes_than_the_extension_takes(call):
    check_gradient(lambda x: call(x, 1), leaves("cpu", (2, 3, 1, 1, 1, 1, 1, 1, 2)))


@on_both_devices
def test_the_gradient_of_a_wider_softmax_is_rounded_once(device):
    x, incoming = leaves(device, (3, 50), (3, 50), dtype=torch.bfloat16)
    (found,) = torch.autograd.grad(wf.softmax(x, dtype=torch.float32), x, incoming.float())
    (expected,) = torch.autograd.grad(wf.softmax(x.float()), x, incoming.float())
    assert found.dtype == torch.bfloat16
    assert torch.equal(found, expected)


def test_the_gradient_of_a_variance_beside_a_large_mean():
    x = (leaves("cpu", (1000,))[0].detach() + 1e6).float().requires_grad_()
    (expected,) = torch.autograd.grad(x.double().var(correction=0), x)
    torch.testing.assert_close(torch.autograd.grad(wf.var(x), x)[0], expected, rtol=1e-5, atol=1e-9)


def test_gradients_at_zeros_and_masked_items():
    x = torch.tensor([2, 0, 3, 0, 5], dtype=torch.float64, requires_grad=True)
    check_gradient(wf.cumprod, [x])
    x = torch.tensor([-torch.inf, 0, -torch.inf, 0], requires_grad=True)
    wf.logcumsumexp(x)[1:].sum().backward()
    assert x.grad.tolist() == [0, 2.5, 0, 0.5]


@on_both_devices
@pytest.mark.parametrize("offsets", [None, OFFSETS], ids=["whole", "packed"])
@pytest.mark.parametrize("reverse", [False, True])
def test_gradients_of_the_recurrence(device, offsets, reverse):
    def call(a, b, initial=None):
        options = {"initial": initial, "offsets": offsets, "reverse": reverse}
        return wf.linear_recurrence(a, b, 0, return_final=True, **options)

    check_gradient(call, leaves(device, (5, 2), (5, 2), (4, 2) if offsets else (2,)))
    check_gradient(call, leaves(device, (2,), (5, 2)))
    check_gradient(call, leaves(device, (5, 1), (5, 2), ()))


ROW_CALLS = {
    "rms_norm": (wf.rms_norm, [(2, 3, 5), (5,)]),
    "residual": (lambda x, r, w: wf.rms_norm(x, w, residual=r), [(3, 5), (3, 5), (5,)]),
    "layer_norm": (wf.layer_norm, [(3, 5), (5,), (5,)]),
    "only_bias": (lambda x, bias: wf.layer_norm(x, bias=bias), [(3, 5), (5,)]),
    "rms_norm with an offset": (partial(wf.rms_norm, weight_offset=1), [(3, 5), (5,)]),
    "rms_norm with an offset and a residual": (
        lambda x, weight, r: wf.rms_norm(x, weight, weight_offset=-2, residual=r),
        [(3, 5), (5,), (3, 5)],
    ),
    "softmax": (partial(wf.softmax, dim=0), [(3, 5)]),
    "log_softmax": (wf.log_softmax, [(3, 5)]),
}


@on_both_devices
@pytest.mark.parametrize("name", ROW_CALLS)
def test_gradients_of_rows(device, name):
    call, shapes = ROW_CALLS[name]
    check_gradient(call, leaves(device, *shapes))


@on_both_devices
def test_a_broadcast_gradient_is_as_a_dense_one(device):
    inputs = leaves(device, (300, 96), (96,), dtype=torch.float32)
    y = wf.rms_norm(*inputs)
    dense = torch.autograd.grad(y, inputs, torch.ones_like(y), retain_graph=True)
    assert all(map(torch.equal, torch.autograd.grad(y.sum(), inputs), dense))


@pytest.mark.parametrize("call", [wf.cumsum, wf.cumprod, wf.softmax, wf.rms_norm])
def test_gradients_that_only_the_dispatcher_can_read(call):
    (x,) = leaves("cpu", (3,))
    assert torch.autograd.grad(call(x).sgn().sum(), x)[0].tolist() == [0, 0, 0]  # with no memory
    rows = [torch.autograd.grad(call(x), x, row)[0] for row in torch.eye(3, dtype=x.dtype)]
    batched = torch.autograd.grad(call(x), x, torch.eye(3, dtype=x.dtype), is_grads_batched=True)
    assert torch.equal(batched[0], torch.stack(rows))


@on_both_devices
@pytest.mark.parametrize("call", [wf.logsumexp, wf.logcumsumexp, wf.softmax, wf.log_softmax])
def test_gradients_have_no_exp_of_pytorchs_and_the_bits_of_the_cpu(device, call):
    def gradient(x):
        result = call(x.requires_grad_(), 0)
        return torch.autograd.grad(result, x, result.detach())[0].cpu()

    x = 9 * torch.randn(300, 7, generator=torch.Generator().manual_seed(0))
    with torch.autograd.profiler.profile() as profile:
        found = gradient(x.to(device, copy=True))
    assert "aten::exp" not in {event.name for event in profile.function_events}
    assert torch.equal(found, gradient(x))


def operator_arguments(device: str) -> dict[str, tuple[object, ...]]:
    x, other, weight, state = leaves(device, (5, 4), (4, 5), (4,), (4, 4), dtype=torch.float32)
    other = other.detach().T.requires_grad_()
    offsets, plain = torch.tensor(OFFSETS, device=device), x.detach()
    return {
        "cumsum": (other, 0, True, True, torch.float64, "accurate", offsets),
        "cumprod": (x, -1),
        "logcumsumexp": (x, 0),
        "cummax": (x, 0),
        "cumargmin": (x, 0),
        "sum": (x, 0, None, None, offsets),
        "prod": (x, 1),
        "mean": (other, 0, torch.float64),
        "var": (x, 1, torch.float32, 1.0),
        "linear_recurrence": (x, other, 0, state, False, offsets),
        "linear_recurrence_backward": (plain, plain[:1], 0, plain),
        "rms_norm": (other, weight, 1e-6),
        "add_rms_norm": (x, other, weight, 1e-6),
        "layer_norm": (x, weight, weight, 1e-5),
        "softmax": (x,),
        "log_softmax": (other, None, 0),
        "softmax_backward": (plain, plain, 0),
        "cumprod_backward": (other, plain, 0, False, offsets),
        "sum_backward": (state, 0, 5, torch.float32, offsets),
        "exp": (other,),
        "rms_norm_backward": (plain, plain, plain, plain[0], 1e-6, True),
        "layer_norm_backward": (plain, plain, None, plain[0], 1e-5, False, True),
    }


@on_both_devices
@pytest.mark.parametrize("name", operator_arguments("cpu"))
def test_opcheck(device, name):
    operator = getattr(torch.ops.warpfold, name).default
    assert set(torch.library.opcheck(operator, operator_arguments(device)[name]).values()) == {
        "SUCCESS"
    }


def test_out_records_no_gradient():
    (x,) = leaves("cpu", (5,))
    with pytest.raises(ValueError, match="out is given, but an input requires a gradient"):
        wf.cumsum(x, out=torch.empty_like(x))


def test_an_operator_that_no_tangent_reaches_runs_in_forward_mode():
    x = torch.ones(4)
    _, tangent = torch.func.jvp(lambda y: y * torch.ops.warpfold.cumsum(x, 0), (x + 1,), (x,))
    assert tangent.tolist() == [1, 2, 3, 4]


def test_autograd_sees_that_out_was_written():
    (x,) = leaves("cpu", (5,))
    factor = torch.ones_like(x)
    y = (x * factor).sum()
    wf.cumsum(factor, out=factor)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()


def test_lazy_views_meta_tensors_and_inference_mode():
    z = torch.tensor([1 + 2j, 3 + 4j])
    assert wf.cumsum(z.conj()).tolist() == [1 - 2j, 4 - 6j]
    assert wf.cumsum(z.conj().imag).tolist() == [-2, -6]
    assert wf.sum(torch.ones(3, 4, device="meta"), 0).shape == (4,)
    with torch.inference_mode():
        assert wf.cumsum(torch.ones(2), out=torch.empty(2)).tolist() == [1, 2]


def test_tensors_with_no_memory_no_axes_or_many():
    assert wf.cumsum(torch.ones(2, 3, device="meta"), 1).is_meta
    assert wf.cumsum(torch.tensor(3.0), 0).tolist() == [3]
    assert wf.cumsum(torch.ones(2, *[1] * 8), 0).flatten().tolist() == [1, 2]


def test_a_torch_without_dlpacks_c_functions(monkeypatch):
    monkeypatch.setattr("warpfold._adapters.pytorch.tensors._EXPORTS_ITSELF", False)
    x = torch.arange(7.0, requires_grad=True)
    assert wf.cumsum(x[1::2]).tolist() == [1, 4, 9]


@on_both_devices
@pytest.mark.filterwarnings("ignore:Mismatch dtype")
def test_autocast_gives_pytorchs_dtypes(device):
    x, matrix, weight = leaves(device, (6, 8), (8, 8), (8,), dtype=torch.float32)
    pairs = [
        (partial(wf.cumsum, dim=1), partial(torch.cumsum, dim=1)),
        (wf.softmax, partial(torch.softmax, dim=-1)),
        (lambda h: wf.layer_norm(h, weight), lambda h: functional.layer_norm(h, (8,), weight)),
        (lambda h: wf.rms_norm(h, weight), lambda h: functional.rms_norm(h, (8,), weight)),
    ]
    for pair in pairs:
        with torch.autocast(device, torch.bfloat16):
            ours, theirs = (call(x @ matrix) for call in pair)
        torch.testing.assert_close(ours, theirs, rtol=0.02, atol=0.02)
        gradients = [
            torch.autograd.grad(y[:, 3].sum(), x, retain_graph=True) for y in (ours, theirs)
        ]
        torch.testing.assert_close(*gradients, rtol=0.05, atol=0.05)


@on_both_devices
@pytest.mark.parametrize("name", ["RMSNorm", "LayerNorm"])
@pytest.mark.parametrize("options", [{}, {"eps": 0.5, "elementwise_affine": False}], ids=str)
@pytest.mark.parametrize("shape", [(8,), (3, 8)], ids=str)
def test_modules_stand_in_for_torch_nn(device, name, options, shape):
    theirs, ours = (
        getattr(where, name)(shape, device=device, **options)
        for where in (torch.nn, warpfold.torch)
    )
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter)
    ours.load_state_dict(theirs.state_dict())
    (x,) = leaves(device, (4, 3, 8), dtype=torch.float32)
    results = []
    for module in (ours, theirs):
        y = module(x)
        results.append([y, *torch.autograd.grad(y.sin().sum(), [x, *module.parameters()])])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-5)


@on_both_devices
def test_the_module_with_a_weight_offset_is_gemmas_norm(device):
    norm = warpfold.torch.RMSNorm(8, 1e-6, device=device, weight_offset=1)
    assert norm.weight.tolist() == [0] * 8
    assert list(norm.state_dict()) == ["weight"]
    assert repr(norm).endswith("weight_offset=1.0)")
    x, weight = leaves(device, (4, 8), (8,), dtype=torch.float32)
    norm.load_state_dict({"weight": weight})
    ours, theirs = norm(x), functional.rms_norm(x, (8,), 1 + weight, 1e-6)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        torch.autograd.grad(ours, (x, norm.weight), x), torch.autograd.grad(theirs, (x, weight), x)
    )
    with pytest.raises(ValueError, match="elementwise_affine is False"):
        warpfold.torch.RMSNorm(8, elementwise_affine=False, weight_offset=1)


def test_rms_norm_has_pytorchs_default_epsilon():
    x = torch.full((1, 4), 1e-3, dtype=torch.bfloat16)
    ours, theirs = (where.RMSNorm(4, dtype=x.dtype)(x) for where in (warpfold.torch, torch.nn))
    torch.testing.assert_close(ours, theirs)
