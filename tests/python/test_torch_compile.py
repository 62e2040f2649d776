"""Every call traces into one graph."""

import subprocess
import sys

import pytest
import torch
from libraries import on_both_devices

import warpfold as wf
import warpfold.torch

NORM = warpfold.torch.RMSNorm(3)


def model(x, weight, offsets, norm):
    y, total = wf.rms_norm(x, weight, residual=x.sin())
    h, final = wf.linear_recurrence(
        wf.softmax(y), total, 0, initial=1.0, offsets=offsets, return_final=True
    )
    y = wf.cumsum(norm(h), dim=0, exclusive=True, accumulate="accurate") + wf.cumprod(h.cos(), 1)
    y = wf.logcumsumexp(wf.log_softmax(y), 1, reverse=True, dtype=torch.float32)
    y = wf.rms_norm(y, weight, weight_offset=1) + wf.mean(y, 0) + wf.var(y, 1, keepdim=True)
    return wf.sum(y) + wf.sum(wf.linear_recurrence(0.5, final), (0, 1)) + wf.argmax(y, 1)[0]


@pytest.mark.gpu
def test_inductor_mixes_our_kernels_with_its_own():
    def call(x):
        return wf.rms_norm(wf.cumsum(x.T, 0) + 1)

    x = torch.randn(6, 8, device="cuda", requires_grad=True)
    results = [each(x) for each in (torch.compile(call, fullgraph=True), call)]
    gradients = [torch.autograd.grad(y, x, y.detach() + 1)[0] for y in results]
    assert torch.equal(*results)
    assert torch.equal(*gradients)


@on_both_devices
@pytest.mark.parametrize("dynamic", [False, True])
def test_one_graph_forward_and_backward(device, dynamic):
    torch.compiler.reset()
    torch.manual_seed(0)
    compiled = torch.compile(model, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    norm = warpfold.torch.LayerNorm(8, device=device)
    for rows in (6, 9) if dynamic else (6,):
        inputs = [torch.randn(shape, device=device, requires_grad=True) for shape in ((rows, 8), 8)]
        offsets = torch.tensor([0, 2, rows], device=device)
        losses = [call(*inputs, offsets, norm) for call in (compiled, model)]
        results = [[loss, *torch.autograd.grad(loss, inputs)] for loss in losses]
        torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)


def test_a_list_of_offsets_may_hold_a_dynamic_size():
    def call(x):
        return wf.cumsum(x, offsets=[0, 2, x.shape[0]])

    torch.compiler.reset()
    compiled = torch.compile(call, fullgraph=True, dynamic=True, backend="aot_eager")
    assert compiled(torch.ones(4)).tolist() == [1, 2, 1, 2]
    with torch.compiler.set_stance("fail_on_recompile"):
        assert compiled(torch.ones(5)).tolist() == [1, 2, 1, 2, 3]


def test_other_kinds_of_call_cause_no_recompilation():
    torch.compiler.reset()
    compiled = torch.compile(wf.cumsum, fullgraph=True, backend="eager")
    compiled(torch.ones(3))
    wf.cumsum([1.0])
    with torch.compiler.set_stance("fail_on_recompile"):
        assert compiled(torch.ones(3)).tolist() == [1, 2, 3]


def test_a_first_call_may_be_a_compiled_one():
    script = """
import torch, warpfold as wf
def call(x, out):
    return wf.cumsum(x, out=out, offsets=[0, 1, 3]) + wf.sum(x.int(), dtype="int32")
out = torch.empty(3)
compiled = torch.compile(call, fullgraph=True, backend="eager")
print(compiled(torch.ones(3), out).tolist(), out.tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed == "[4.0, 4.0, 5.0] [1.0, 1.0, 2.0]\n"


@pytest.mark.parametrize(
    "call",
    [
        lambda x: wf.sum(x, 0) + wf.mean(x) + wf.var(x, 0, keepdim=True) + wf.logsumexp(x, 0),
        lambda x: wf.max(x, 0) + wf.argmin(x, 0) + wf.prod(x, (0, 1)),
        lambda x: wf.cumsum(x, 0) + wf.cumprod(x, 0) + wf.cummax(x).view(-1, 3),
        lambda x: wf.softmax(x, 0) + wf.layer_norm(x, x.new_ones(3)) + wf.log_softmax(x),
        lambda x: wf.rms_norm(x, residual=x)[0] + wf.linear_recurrence(0.5, x, 0, initial=1.0),
        lambda x: NORM(x) + x.softmax(0) + x.sum(0) + x.cumsum(0),
    ],
    ids=["sums", "extremes", "scans", "rows", "recurrence", "switch"],
)
def test_sizes_may_depend_on_data(call):
    def masked(x):
        return call(x[x[:, 0] > 0])

    torch.compiler.reset()
    compiled = torch.compile(masked, fullgraph=True, backend="aot_eager")
    for kept in (3, 1):
        x = torch.rand(4, 3, generator=torch.Generator().manual_seed(kept)) + 1
        x[kept:] *= -1
        x.requires_grad_()
        with warpfold.torch.enabled():
            results = [each(x) for each in (compiled, masked)]
            gradients = [torch.autograd.grad(y, x, y.detach()) for y in results]
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*gradients)


def test_the_number_of_bins_may_change_or_depend_on_data():
    def messages(nodes, sources, targets):
        order, offsets = wf.bucket(targets, nodes.shape[0])
        sums = wf.sum(nodes, 0, order=sources[order], offsets=offsets)
        kept = nodes[nodes[:, 0] > -1]
        return sums + wf.logsumexp(kept, 0, index=kept[:, 1].long(), bins=1)

    torch.compiler.reset()
    compiled = torch.compile(messages, fullgraph=True, dynamic=True, backend="aot_eager")
    for count, stance in ((5, "default"), (7, "fail_on_recompile")):
        nodes, edges = torch.rand(count, 3, requires_grad=True), torch.arange(4 * count)
        with torch.compiler.set_stance(stance):
            results = [each(nodes, edges // 4, edges % count) for each in (compiled, messages)]
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*[torch.autograd.grad(y, nodes, y.detach()) for y in results])


def test_a_routed_embedding_compiles_once_for_fewer_and_more_tokens_than_rows():
    torch.compiler.reset()
    table = torch.ones(5, 3, requires_grad=True)
    compiled = torch.compile(
        lambda ids: torch.embedding(table, ids), fullgraph=True, dynamic=True, backend="aot_eager"
    )
    for count, stance in ((4, "default"), (10, "fail_on_recompile")):
        ids = torch.arange(count) % 5
        with warpfold.torch.enabled(), torch.compiler.set_stance(stance):
            (gradient,) = torch.autograd.grad(compiled(ids), table, torch.ones(count, 3))
        assert gradient[:, 0].tolist() == ids.bincount(minlength=5).tolist()


def test_a_saved_program_loads_after_importing_only_the_package(tmp_path):
    path = tmp_path / "norm.pt2"
    torch.export.save(torch.export.export(warpfold.torch.RMSNorm(2, 0.0), (torch.ones(2),)), path)
    script = f"""
import warpfold, torch
print(torch.export.load({str(path)!r}).module()(torch.tensor([2.0, -2.0])).tolist())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[1.0, -1.0]\n"
