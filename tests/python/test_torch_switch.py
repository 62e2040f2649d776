"""The one-line switch: what it routes, when it is on, and what it leaves alone."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from libraries import on_both_devices
from torch import func
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import warpfold as wf
import warpfold.torch
from warpfold.torch import disable, enable, enabled, is_enabled

# By the name in the report: PyTorch's spelling, and ours.
CALLS = {
    "sum": (lambda x: x.sum(1), lambda x: wf.sum(x, 1)),
    "mean": (lambda x: torch.mean(x, (0, 1), True), lambda x: wf.mean(x, keepdim=True)),
    "var": (lambda x: x.var(1), lambda x: wf.var(x, 1, 1, dtype=torch.float64).float()),
    "cumsum": (lambda x: torch.cumsum(x, 1), lambda x: wf.cumsum(x, 1)),
    "logsumexp": (lambda x: x.logsumexp(-1), lambda x: wf.logsumexp(x, -1)),
    "softmax": (torch.nn.Softmax(-1), wf.softmax),
    "log_softmax": (lambda x: functional.log_softmax(x, 1), wf.log_softmax),
    "layer_norm": (lambda x: functional.layer_norm(x, x.shape[1:]), wf.layer_norm),
    "rms_norm": (lambda x: functional.rms_norm(x, x.shape[1:], eps=1e-6), wf.rms_norm),
}
# Our tree adds the last two items first, and a sum from the left loses both.
TELLING = torch.tensor([2.0**53, 0, 1, 1], dtype=torch.float64)


@pytest.fixture(autouse=True)
def _left_off():
    yield
    disable()


def is_routed() -> bool:
    return TELLING.cumsum(0)[-1].item() == 2.0**53 + 2


def in_new_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def leaf(device="cpu", shape=(5, 300)):
    random = torch.Generator().manual_seed(0)
    return torch.randn(shape, generator=random).to(device).requires_grad_()


def with_gradient(call, x):
    y = call(x)
    return y, torch.autograd.grad(y, x, y.detach().sin())[0]


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


@on_both_devices
@pytest.mark.parametrize("name", CALLS)
def test_a_call_and_its_gradient_have_our_bits(device, name):
    (theirs, ours), x = CALLS[name], leaf(device)
    expected = with_gradient(ours, x)
    with enabled() as calls:
        for _ in range(10):  # the last by a short cut
            assert_same(with_gradient(theirs, x), expected)
        with torch.inference_mode():
            assert_same(theirs(x.detach()), expected[0].detach())
    assert (calls.routed, calls.passed) == ({name: 11}, {})


@on_both_devices
@pytest.mark.parametrize(
    ("call", "size"), [("var", 1e19), ("std", 1e19), ("std", 3e38), ("std", 1e-30)]
)
def test_a_float32_spread_has_the_range_of_pytorchs_on_the_cpu(device, call, size):
    x = torch.tensor([size, size, -size, 0] * 64, dtype=torch.float32)
    exact, both = x.double().requires_grad_(), getattr(torch, f"{call}_mean")
    expected = both(exact)
    expected += torch.autograd.grad(expected[0], exact)
    with enabled() as calls:
        found = both(x := x.to(device).requires_grad_())
        found += torch.autograd.grad(found[0], x)
    assert calls.routed == {f"{call}_mean": 1}
    for ours, theirs in zip(found, expected, strict=True):
        torch.testing.assert_close(ours.cpu(), theirs.float(), rtol=1e-6, atol=0)


@on_both_devices
def test_autograds_own_sums_and_repeats_are_routed(device):
    x, bias = leaf(device), leaf(device, (300,))
    with enabled() as calls:
        y = checkpoint(lambda: (x + bias).softmax(1), use_reentrant=False, early_stop=False)
        of_x, of_bias = torch.autograd.grad(y, (x, bias), x)
    assert calls.routed == {"softmax": 2, "sum": 1}
    assert_same(of_bias, wf.sum(of_x, 0))


def test_it_nests_and_is_undone():
    assert not is_routed()
    with pytest.raises(ZeroDivisionError), enabled():
        _ = 1 / 0
    assert not is_routed()
    enable()
    enable()
    assert is_routed()
    with enabled(False):
        assert not is_routed()
        with enabled():
            disable()
            assert is_routed()
        assert not is_enabled()
    assert not is_routed()
    with enabled():
        enable()
    assert is_routed()
    with pytest.raises(TypeError, match="on must be True or False"), enabled("cuda"):
        pass


def test_a_block_is_its_threads_own_and_enable_reaches_later_threads():
    with enabled():
        assert not in_new_thread(is_routed)
    enable()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(is_routed).result()
        assert pool.submit(sys.getprofile).result() is None
        disable()
        assert not pool.submit(is_routed).result()
        assert not in_new_thread(is_routed)
        enable()
        assert pool.submit(is_routed).result()
    in_new_thread(disable)
    assert not is_routed()
    assert threading.getprofile() is None


def test_threads_may_switch_while_others_work():
    def work(on):
        for _ in range(300):
            with enabled(on):
                assert is_routed() == on

    with enabled(False) as calls, ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(work, on) for on in (True, False, True, False)]
        for _ in range(300):
            enable()
            disable()
        for job in jobs:
            job.result()
    assert calls.routed == {"cumsum": 600}


def test_the_report_says_why_a_call_went_to_pytorch():
    x = torch.ones(2, 3)
    with enabled() as calls:
        assert x.to_sparse().sum().item() == 6
        assert x[:0].sum().item() == 0
        assert (x * 1j).var().item() == 0
        assert x.nansum().item() == 6
        with pytest.raises(IndexError, match="Dimension out of range"):
            x.cumsum(2)
        x.sum()
    x.sum()
    assert calls.routed == {"sum": 1}
    assert calls.passed == {
        ("sum", "a tensor is sparse, nested or named"): 1,
        ("sum", "it has no axes or no items"): 1,
        ("var", "its dtype is torch.complex64"): 1,
        ("nansum", "it is not covered"): 1,
        ("cumsum", "its arguments are wrong"): 1,
    }
    assert str(calls).splitlines()[:2] == ["operator  calls  ran in", "sum           1  warpfold"]
    assert warpfold.torch.report().passed.keys() >= calls.passed.keys()


def test_an_out_may_lie_in_the_input_however_often_it_comes():
    with enabled():
        for _ in range(10):
            x = torch.ones(2, 3)
            assert torch.mean(x * 2, 0, out=x[0]).tolist() == [2, 2, 2]
            assert torch.sum(x, 0, out=x[0]).tolist() == [3, 3, 3]


def test_pytorchs_conventions_hold():
    def calls():
        ties, halves = torch.tensor([1.0, 3, 3, 0, 3], requires_grad=True), torch.full((2, 3), 0.5)
        level = torch.ones(3, requires_grad=True)
        values, indices = ties.cummax(0)
        return [
            (values, indices, torch.autograd.grad(values, ties, ties)),
            torch.autograd.grad(level.std(), level),
            torch.ones(300, dtype=torch.uint8).sum(),
            halves.sum(dtype=torch.int32),
            torch.tensor([1 + 2.0**-9] * 64).sum(dtype=torch.bfloat16),
            halves.sum([]),
            torch.sum(halves, 1, out=torch.empty(2)),
            torch.sum(halves, 1, out=torch.empty(0)),
            halves.clone().cumsum_(1),
        ]

    expected = calls()
    with enabled():
        assert_same(calls(), expected)


@on_both_devices
def test_autocast_gives_pytorchs_dtypes(device):
    x = leaf(device).bfloat16()
    calls = [torch.prod, *[theirs for theirs, _ in CALLS.values()]]
    with torch.autocast(device, torch.bfloat16):
        expected = [call(x).dtype for call in calls]
        with enabled() as report:
            assert [call(x).dtype for call in calls] == expected
    assert report.routed == dict.fromkeys(["prod", *CALLS], 1)


def test_transforms_subclasses_and_control_flow_work_with_it_on():
    class Tagged(torch.Tensor):
        pass

    def calls():
        x = leaf(shape=(3, 4)).detach()
        jagged = torch.nested.nested_tensor([x, x[:1]], layout=torch.jagged)
        assert type(x.as_subclass(Tagged).softmax(1)) is Tagged
        return [
            func.vmap(func.hessian(lambda row: row.softmax(0).cumsum(0).var()))(x),
            func.functionalize(lambda y: y.clone().cumsum_(0))(x),
            jagged.softmax(-1).sum(-1).values(),
            torch.jit.trace(lambda y: y.mean(0), x)(x),
        ]

    expected = calls()
    with enabled():
        torch.testing.assert_close(calls(), expected)


def model(x):
    y = functional.layer_norm(x, x.shape[1:]).softmax(-1).cumsum(1)
    return y + x.var(1, keepdim=True)


@on_both_devices
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_compiled_function_follows_the_switch(device, dynamic):
    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    x = leaf(device)
    pytorchs = compiled(x)
    with enabled():
        ours = with_gradient(model, x)
        assert_same(with_gradient(compiled, x), ours)
    assert_same(compiled(x), pytorchs)
    assert not torch.equal(ours[0], pytorchs)


def test_eager_code_between_compiled_graphs_is_routed_and_not_compiled():
    @torch.compiler.disable(recursive=False)
    def eager(x):
        return x.cumsum(0)

    graphs = []
    compiled = torch.compile(
        lambda x: eager(x * 2) / 2, backend=lambda graph, _: graphs.append(graph) or graph
    )
    with enabled():
        for _ in range(10):
            assert compiled(TELLING)[-1] == 2.0**53 + 2
    assert len(graphs) == 2


def test_compiled_control_flow_is_routed():
    def call(x):
        return torch.cond(x[1] == 0, lambda: x.cumsum(0), lambda: x + 1)

    with enabled():
        compiled = torch.compile(call, fullgraph=True, backend="aot_eager")
        assert compiled(TELLING)[-1] == 2.0**53 + 2


@pytest.mark.gpu
def test_inductor_keeps_our_kernels_and_its_cache_keeps_the_two_apart(tmp_path):
    script = """
import torch, warpfold as wf, warpfold.torch
x = torch.randn(8, 3000, device="cuda")
for on in (False, True, False):
    torch.compiler.reset()
    with warpfold.torch.enabled(on):
        print(torch.equal(torch.compile(lambda x: (x + 1).sum(1))(x), wf.sum(x + 1, 1)))
"""
    environment = os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, env=environment)
    assert printed.split() == ["False", "True", "False"]


def test_the_compilers_cache_key_follows_the_switch():
    from torch._inductor.codecache import FxGraphCachePickler, FxGraphHashDetails

    graph = torch.fx.symbolic_trace(lambda x: x.sum())
    keys = []
    for on in (False, True, False):
        with enabled(on):
            keys.append(FxGraphCachePickler(graph).get_hash(FxGraphHashDetails(graph, [], {}, [])))
    assert keys[0] == keys[2] != keys[1]


def test_a_batch_of_gradients_goes_to_pytorch():
    bias = torch.zeros(2, requires_grad=True)
    with enabled():
        y = torch.ones(3, 2) + bias
        (gradients,) = torch.autograd.grad(y, bias, torch.ones(4, 3, 2), is_grads_batched=True)
    assert torch.equal(gradients, torch.full((4, 2), 3.0))


@pytest.mark.parametrize("name", CALLS)
def test_no_result_is_a_view_before_or_after_the_call_is_learned(name):
    x = torch.ones(2, 3, 5, requires_grad=True)
    with enabled():
        assert not any(CALLS[name][0](x)._is_view() for _ in range(12))


def test_out_comes_back_even_if_it_is_a_view():
    x, out = torch.ones(2, 3), torch.zeros(2, 3)[0]
    with enabled() as calls:
        assert torch.sum(x, 0, out=out) is out
        assert not any(each._is_view() for each in torch.var_mean(x, 0))
    assert calls.routed["sum"] == 1


def test_a_mean_rounds_only_its_result():
    with enabled() as calls:
        assert torch.tensor([1e5, -1e5, 3]).mean(dtype=torch.half) == 1
    assert calls.routed["mean"] == 1


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_trace_has_pytorchs_operators_and_so_takes_any_rank():
    x = torch.ones(2, 4)
    with enabled():
        for _ in range(12):
            x.sum()
        traced = torch.jit.trace(lambda x: x.sum(), x)
        assert traced(torch.ones(3, 2, 2)) == 12
