"""Every call under torch.func, in forward mode, and differentiated twice."""

from functools import partial

import pytest
import torch
from libraries import on_both_devices
from torch import func
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import warpfold as wf
import warpfold.torch

OFFSETS = [0, 2, 2, 3]
MATRIX, VECTOR = (2, 3), (3,)

# By name: a call and the shapes of its arrays.
CALLS = {
    "cumsum": (partial(wf.cumsum, axis=1, exclusive=True), [MATRIX]),
    "cumprod": (partial(wf.cumprod, axis=-1, reverse=True, offsets=OFFSETS), [MATRIX]),
    "exclusive cumprod": (partial(wf.cumprod, axis=1, exclusive=True), [MATRIX]),
    "cumprod by keys": (partial(wf.cumprod, keys=[4, 4, 1]), [VECTOR]),
    "cummax": (partial(wf.cummax, axis=1, offsets=OFFSETS), [MATRIX]),
    "cummin by flags": (partial(wf.cummin, flags=[0, 0, 1], reverse=True), [VECTOR]),
    "logcumsumexp": (partial(wf.logcumsumexp, axis=1), [MATRIX]),
    "sum": (partial(wf.sum, axis=1, offsets=OFFSETS), [MATRIX]),
    "sum of two axes": (partial(wf.sum, dim=(0, 2), keepdim=True), [(2, 2, 2)]),
    "cumprod of all": (wf.cumprod, [MATRIX]),
    "var of two axes": (partial(wf.var, axis=(0, 2)), [(2, 2, 2)]),
    "prod": (wf.prod, [MATRIX]),
    "max": (partial(wf.max, axis=0), [MATRIX]),
    "logsumexp": (partial(wf.logsumexp, axis=1), [MATRIX]),
    "mean": (partial(wf.mean, axis=0), [MATRIX]),
    "var": (partial(wf.var, axis=1, correction=1), [MATRIX]),
    "flat logcumsumexp": (wf.logcumsumexp, [MATRIX]),
    "softmax": (partial(wf.softmax, axis=0), [MATRIX]),
    "log_softmax": (wf.log_softmax, [MATRIX]),
    "token_logprobs": (
        lambda x, t: wf.token_logprobs(x, [2, 0], 1 + t * t, return_entropy=True),
        [MATRIX, (2,)],
    ),
    "capped losses": (
        partial(wf.cross_entropy, targets=[1, -100], z_loss=0.1, softcap=2.0, reduction="none"),
        [MATRIX],
    ),
    "cross_entropy": (partial(wf.cross_entropy, targets=[1, 0], label_smoothing=0.2), [MATRIX]),
    "rms_norm": (partial(wf.rms_norm, weight_offset=1), [MATRIX, VECTOR]),
    "plain rms_norm": (wf.rms_norm, [VECTOR]),
    "residual": (lambda x, r, w: wf.rms_norm(x, w, residual=r), [MATRIX, MATRIX, VECTOR]),
    "layer_norm": (wf.layer_norm, [MATRIX, VECTOR, VECTOR]),
    "only a bias": (lambda x, bias: wf.layer_norm(x, bias=bias), [MATRIX, VECTOR]),
    "recurrence": (wf.linear_recurrence, [VECTOR, MATRIX]),
    "packed recurrence": (
        lambda a, b, h: wf.linear_recurrence(a, b, initial=h, offsets=OFFSETS, return_final=True),
        [VECTOR, VECTOR, VECTOR],
    ),
}
ONE_BY_ONE = ("cumprod by keys", "cummin by flags", "cross_entropy")
every_call = pytest.mark.parametrize("name", CALLS)


def arrays(shapes, dtype=torch.float64, device="cpu", seed=0):
    random = torch.Generator().manual_seed(seed)
    return [torch.randn(shape, generator=random, dtype=dtype).to(device) for shape in shapes]


def loss_of(call):
    return lambda *inputs: sum(wf.sum(y * y * y) for y in tree_leaves(call(*inputs)))


class Calls(TorchDispatchMode):
    """Counts the calls of warpfold's operators that reach a backend."""

    count = 0

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        self.count += operator.namespace == "warpfold"
        return operator(*arguments, **(options or {}))


@every_call
def test_first_and_second_derivatives_match_differences(name):
    call, shapes = CALLS[name]
    inputs = [x.requires_grad_() for x in arrays(shapes)]
    assert gradcheck(call, inputs, check_forward_ad=True, fast_mode=True)
    assert gradgradcheck(call, inputs, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("name", ["cumsum", "cumprod", "prod", "recurrence"])
def test_tangents_of_complex_items(name):
    call, shapes = CALLS[name]
    inputs = [x.requires_grad_() for x in arrays(shapes, torch.complex128)]
    assert gradcheck(call, inputs, check_forward_ad=True, check_backward_ad=False)


@every_call
def test_every_nesting_of_the_two_modes_gives_one_hessian(name):
    call, shapes = CALLS[name]
    inputs, loss = arrays(shapes), loss_of(call)
    expected = torch.autograd.functional.hessian(loss, tuple(inputs))
    all_of = {"argnums": tuple(range(len(inputs)))}
    for outer in (func.jacfwd, func.jacrev):
        for inner in (func.jacfwd, func.jacrev):
            torch.testing.assert_close(outer(inner(loss, **all_of), **all_of)(*inputs), expected)


@on_both_devices
@every_call
def test_vmap_gives_each_member_the_bits_of_its_own_call_and_gradient(device, name):
    call, shapes = CALLS[name]

    def with_gradients(*inputs):
        results, pull_back = func.vjp(call, *inputs)
        return results, pull_back(results)

    everything = range(len(shapes))
    for dtype in (torch.float32, torch.bfloat16) if device == "cpu" else (torch.float32,):
        batches = arrays([(*shape, 4) for shape in shapes], dtype, device)
        for mapped in {tuple(everything), *[(k,) for k in everything]}:
            inputs = [x if k in mapped else x[..., 0] for k, x in enumerate(batches)]
            axes = tuple([-1 if k in mapped else None for k in everything])
            found = tree_leaves(func.vmap(with_gradients, axes)(*inputs))
            for at in range(4):
                own = [x[..., at] if k in mapped else x for k, x in enumerate(inputs)]
                expected = tree_leaves(with_gradients(*own))
                torch.testing.assert_close([y[at] for y in found], expected, rtol=0, atol=0)


@pytest.mark.parametrize("name", [name for name in CALLS if name not in ONE_BY_ONE])
def test_a_larger_batch_takes_no_more_calls(name):
    call, shapes = CALLS[name]
    counts = []
    for size in (2, 5):
        with Calls() as calls:
            gradients = func.grad(loss_of(call), tuple(range(len(shapes))))
            func.vmap(gradients)(*arrays([(size, *shape) for shape in shapes]))
        counts.append(calls.count)
    assert counts[0] == counts[1] > 0


def test_vmap_of_offsets_indices_many_axes_and_nothing():
    x, offsets = torch.arange(6.0).view(2, 3), torch.tensor([[0, 1, 3], [0, 3, 3]])
    sums = func.vmap(lambda line, own: wf.sum(line, 0, offsets=own))
    assert sums(x, offsets).tolist() == [[0, 3], [12, 0]]
    assert sums(x[:0], offsets[:0]).shape == (0, 2)
    with pytest.raises(ValueError, match="offsets must go from 0 to the length, 3"):
        sums(x, offsets - 1)
    assert func.vmap(wf.argmax, 1)(x).tolist() == [1, 1, 1]
    deep = x.view(2, *[1] * 7, 3)
    assert torch.equal(func.vmap(wf.softmax)(deep), wf.softmax(deep))
    with pytest.raises(ValueError, match="axis 1 is out of bounds for an array of dimension 1"):
        func.vmap(partial(wf.cumsum, axis=1))(x)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
def test_torch_jit_traces_every_call():
    def selections(x):
        return *wf.partition(x, x > 0), wf.sum(x, 1, index=(x[0] > 0).long(), bins=x.shape[0])

    for call, shapes in [*CALLS.values(), (selections, [MATRIX])]:
        traced = torch.jit.trace(lambda *inputs, call=call: call(*inputs), tuple(arrays(shapes)))
        others = arrays(shapes, seed=1)
        torch.testing.assert_close(traced(*others), call(*others), rtol=0, atol=0)
    with pytest.raises(ValueError, match="give it a capacity"):  # the count would be a constant
        torch.jit.trace(lambda x: wf.unique(x), torch.ones(2))


def test_a_selection_needs_a_capacity_where_its_count_is_mapped():
    x = torch.tensor([[1.0, -2.0], [3.0, 4.0]])
    gradient = func.grad(lambda line: wf.select(line, line > 0).sum())
    assert gradient(x[0]).tolist() == [1, 0]
    for call in (wf.unique, gradient):
        with pytest.raises(ValueError, match="give it a capacity"):
            func.vmap(call)(x)
    assert func.vmap(partial(wf.unique, capacity=2))(x)[0].tolist() == x.tolist()


def test_an_exported_module_and_the_bare_operators_have_tangents():
    x, tangent = arrays([MATRIX, MATRIX], torch.float32)
    exported = torch.export.export(warpfold.torch.RMSNorm(3), (x,)).module()
    pairs = [(exported, torch.nn.RMSNorm(3)), (torch.ops.warpfold.softmax, torch.nn.Softmax(-1))]
    for pair in pairs:
        torch.testing.assert_close(*[func.jvp(call, (x,), (tangent,)) for call in pair])


def test_a_tangent_has_its_results_dtype():
    x, tangent = arrays([MATRIX, MATRIX], torch.bfloat16)
    for call in (wf.cumsum, wf.cumprod, wf.logsumexp, wf.mean, wf.var, wf.softmax, wf.log_softmax):
        found = func.jvp(partial(call, axis=1, dtype=torch.float32), (x,), (tangent,))
        expected = func.jvp(partial(call, axis=1), (x.float(),), (tangent.float(),))
        torch.testing.assert_close(found, expected)
    with forward_ad.dual_level():
        assert forward_ad.unpack_dual(wf.argmax(forward_ad.make_dual(x, x))).tangent is None


def test_a_gradient_penalty_under_hooks_for_saved_tensors():
    x, weight = [each.requires_grad_() for each in arrays([MATRIX, VECTOR])]
    found = []
    for norm in (wf.layer_norm, lambda x, weight: functional.layer_norm(x, VECTOR, weight)):
        with torch.autograd.graph.save_on_cpu():
            (gradient,) = torch.autograd.grad(norm(x, weight).sin().sum(), x, create_graph=True)
            found.append(torch.autograd.grad(gradient.square().sum(), (x, weight)))
    torch.testing.assert_close(*found)


def test_an_operator_with_no_derivative_says_so():
    x = torch.ones(4, device="meta")
    with pytest.raises(NotImplementedError, match="warpfold::scan has no derivative"):
        func.jvp(partial(wf.scan, op="a + b"), (x,), (x,))
    with pytest.raises(NotImplementedError, match="warpfold::reduce has no derivative"):
        func.grad(partial(wf.reduce, op="a + b"))(x)
