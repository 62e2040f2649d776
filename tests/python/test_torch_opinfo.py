"""PyTorch's own samples for the routed operators, with the switch on beside the switch off."""

import re
from functools import cache, partial

import pytest
import torch
from libraries import on_both_devices
from torch.utils._pytree import tree_leaves, tree_map_only

import warpfold.torch

pytest.importorskip("expecttest", reason="PyTorch's samples import it")

# PyTorch's names for its tests, some with a variant.
NAMES = (
    *("sum", "prod", "mean", "logsumexp", "sum_to_size"),
    *("var", "var.unbiased", "std", "std.unbiased"),
    *("var_mean", "var_mean.unbiased", "std_mean", "std_mean.unbiased"),
    *("cumsum", "cumprod", "cummax", "cummin", "logcumsumexp"),
    *("softmax", "softmax.with_dtype", "log_softmax", "log_softmax.with_dtype"),
    *("_softmax_backward_data", "nn.functional.softmin", "nn.functional.cross_entropy"),
    *("nn.functional.layer_norm", "nn.functional.rms_norm"),
    *("index_add", "index_select", "nn.functional.embedding"),
)
DTYPES = {
    "cpu": (torch.float32, torch.float64, torch.bfloat16, torch.complex64, torch.uint8, torch.bool),
    "cuda": (torch.float32, torch.bfloat16),
}
TOLERANCES = {torch.bfloat16: 1e-2, torch.float16: 1e-3, torch.float32: 4e-6, torch.complex64: 4e-6}


@cache
def infos():
    from torch.testing._internal.common_methods_invocations import op_db

    return {f"{it.name}.{it.variant_test_name}".rstrip("."): it for it in op_db}


def outcome(info, sample):
    """The results, and then the gradients for seeded gradients of those."""
    results = tree_leaves(info(sample.input, *sample.args, **sample.kwargs))
    arguments = tree_leaves((sample.input, sample.args, sample.kwargs))
    inputs = [x for x in arguments if isinstance(x, torch.Tensor) and x.requires_grad]
    outputs = [y for y in results if y.requires_grad]
    if not outputs:
        return results
    random = torch.Generator().manual_seed(0)
    incoming = [torch.randint(-8, 8, y.shape, generator=random).to(y) / 4 for y in outputs]
    return [*results, *torch.autograd.grad(outputs, inputs, incoming, materialize_grads=True)]


def in_float64(sample):
    def widened(x):
        if not (x.is_floating_point() or x.is_complex()):
            return x
        wide = x.detach().to(torch.promote_types(x.dtype, torch.float64))
        return wide.requires_grad_(x.requires_grad)

    wide = partial(tree_map_only, torch.Tensor, widened)
    arguments = [
        torch.float64 if it is sample.input.dtype else it for it in wide(list(sample.args))
    ]
    return type(sample)(wide(sample.input), args=tuple(arguments), kwargs=wide(sample.kwargs))


def largest(x):
    return max(x[x.isfinite()].abs().tolist(), default=0)


def check(info, sample, dtype):
    """Our results are near those for float64, or at worst twice as far off as PyTorch's."""
    pytorchs = outcome(info, sample)
    with warpfold.torch.enabled() as calls:
        found = outcome(info, sample)
    assert [(y.dtype, y.shape) for y in found] == [(y.dtype, y.shape) for y in pytorchs]
    is_rounded = dtype in TOLERANCES and calls.routed
    references = outcome(info, in_float64(sample)) if is_rounded else pytorchs
    for ours, theirs, reference in zip(found, pytorchs, references, strict=True):
        if not (ours.is_floating_point() or ours.is_complex()):
            assert torch.equal(ours, theirs), sample
            continue
        tolerance = max(TOLERANCES.get(each, 1e-11) for each in (dtype, ours.dtype))
        expected = reference.to(ours.dtype)  # which overflows where ours must
        allowed = max(tolerance * max(largest(expected), 1), 2 * largest(theirs - reference))
        torch.testing.assert_close(
            ours, expected, rtol=0, atol=allowed, equal_nan=True, msg=lambda it: f"{sample}\n{it}"
        )
    return sum(calls.routed.values())


@on_both_devices
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", NAMES)
def test_samples_forward_and_backward(device, name):
    info, routed = infos()[name], 0
    # As in PyTorch's own tests. For a bare "cuda", it makes a sample that it refuses itself.
    place = "cuda:0" if device == "cuda" else device
    for dtype in DTYPES[device]:
        if dtype not in info.supported_dtypes(device):
            continue
        torch.manual_seed(0)
        has_gradient = dtype in info.supported_backward_dtypes(device) and info.supports_autograd
        for sample in info.sample_inputs(place, dtype, requires_grad=has_gradient):
            routed += check(info, sample, dtype)
    assert routed > 0


@on_both_devices
def test_bad_input_gets_pytorchs_errors(device):
    infos_with_errors = [infos()[name] for name in NAMES if infos()[name].error_inputs_func]
    cases = [(info, case) for info in infos_with_errors for case in info.error_inputs(device)]
    assert cases
    for info, case in cases:
        sample = case.sample_input
        with warpfold.torch.enabled(), pytest.raises(case.error_type) as raised:
            info(sample.input, *sample.args, **sample.kwargs)
        assert re.search(case.error_regex, str(raised.value))
