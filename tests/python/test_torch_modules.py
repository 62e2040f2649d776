"""The norm modules take the tensors and the tracers that torch.nn's do."""

from functools import partial

import pytest
import torch
from libraries import on_both_devices
from worlds import World

import warpfold as wf
import warpfold.torch

both_norms = pytest.mark.parametrize("name", ["RMSNorm", "LayerNorm"])


def ours_and_theirs(name, shape=8, **options):
    torch.manual_seed(0)
    ours, theirs = (getattr(where, name)(shape, **options) for where in (warpfold.torch, torch.nn))
    for parameter in theirs.parameters():
        torch.nn.init.normal_(parameter)
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs


def with_gradients(module, y, x):
    return y, *torch.autograd.grad(y, [x, *module.parameters()], y.detach().sin())


@on_both_devices
@both_norms
@pytest.mark.parametrize("has_holes", [False, True])
def test_jagged_tensors(device, name, has_holes):
    ours, _ = ours_and_theirs(name, device=device)
    values = torch.randn(7, 2, 8, device=device, requires_grad=True)
    offsets = torch.tensor([0, 2, 7], device=device)
    lengths = torch.tensor([1, 4], device=device) if has_holes else None
    x = torch.nested.nested_tensor_from_jagged(values, offsets, lengths)
    y = ours(x)
    assert y.shape == x.shape  # with the same ragged size, so the two can be added
    expected = with_gradients(ours, ours(values), values)
    torch.testing.assert_close(with_gradients(ours, y.values(), values), expected, rtol=0, atol=0)
    with warpfold.torch.enabled():
        assert torch.equal(ours_and_theirs(name, device=device)[1](x).values(), y.values())


def test_a_jagged_tensor_compiles_and_its_ragged_axis_is_no_row():
    ours, theirs = ours_and_theirs("LayerNorm")
    x = torch.nested.nested_tensor([torch.randn(2, 8), torch.randn(3, 8)], layout=torch.jagged)
    compiled = torch.compile(ours, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(x).values(), theirs(x).values())
    with pytest.raises(ValueError, match=r"which is ragged within \(3, 8\)"):
        warpfold.torch.LayerNorm((3, 8))(x)


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
def test_strided_nested_complex_and_empty_tensors():
    ours, theirs = ours_and_theirs("LayerNorm")
    x = torch.nested.nested_tensor([torch.randn(2, 8), torch.randn(3, 8)])
    torch.testing.assert_close(ours(x).unbind(), theirs(x).unbind())
    assert ours(torch.ones(0, 8)).shape == (0, 8)
    ours, theirs = ours_and_theirs("RMSNorm", dtype=torch.complex64)
    z = torch.randn(2, 8, dtype=torch.complex64)
    torch.testing.assert_close(ours(z), theirs(z))


@both_norms
@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_and_fx(name):
    ours, _ = ours_and_theirs(name, (2, 8))
    x = torch.randn(3, 2, 8)
    for traced in (torch.jit.script(ours), torch.fx.symbolic_trace(torch.nn.Sequential(ours))):
        assert torch.equal(traced(x), ours(x))


def check_sharded(device):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor import Partial, Replicate, Shard, distribute_tensor
    from torch.distributed.tensor.parallel import SequenceParallel, parallelize_module

    mesh, checked = init_device_mesh(device, (2,)), 0
    for name in ("RMSNorm", "LayerNorm"):
        whole, theirs = ours_and_theirs(name)
        x = torch.randn(2, 5, 8, requires_grad=True)  # the ranks get 3 and 2 positions
        expected = with_gradients(whole, whole(x), x)
        for module, is_on in ((ours_and_theirs(name)[0], False), (theirs, True)):
            parallelize_module(module, mesh, SequenceParallel())
            sharded = distribute_tensor(x.detach(), mesh, [Shard(1)]).requires_grad_()
            with warpfold.torch.enabled(is_on):
                found = with_gradients(module, module(sharded), sharded)
            assert [it.placements for it in found[:2]] == [(Shard(1),)] * 2
            assert found[2].placements == (Partial(),)
            found = [it.full_tensor() for it in found]
            torch.testing.assert_close(found[:2], expected[:2], rtol=0, atol=0)
            torch.testing.assert_close(found[2:], expected[2:])
            module.requires_grad_(False)
            with warpfold.torch.enabled(is_on):
                (of_x,) = torch.autograd.grad(y := module(sharded), sharded, y.detach().sin())
            assert torch.equal(of_x.full_tensor(), expected[1])
            checked += 1
    calls = [wf.rms_norm, wf.softmax, wf.cumsum, wf.sum]
    calls += [partial(call, axis=axis) for call in (wf.softmax, wf.cumsum) for axis in (0, 1)]
    calls += [partial(wf.var, axis=axes) for axes in (2, (0, 1), (1, 2), (0, 2))]
    for placement in (Replicate(), Shard(0), Shard(1), Shard(2)):
        whole = x.detach()[:, :4]
        sharded = distribute_tensor(whole, mesh, [placement])
        for call in calls:
            assert torch.equal(call(sharded).full_tensor(), call(whole))
    return checked


def check_sharded_logits(device):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor import Shard, distribute_tensor

    torch.manual_seed(0)
    mesh = init_device_mesh(device, (2,))
    logits, targets = torch.randn(10, 77, requires_grad=True), torch.randint(77, (10,))
    sharded = [distribute_tensor(each, mesh, [Shard(0)]) for each in (logits, targets)]
    assert wf.token_logprobs(*sharded).placements == (Shard(0),)
    found, expected = wf.cross_entropy(*sharded).full_tensor(), wf.cross_entropy(logits, targets)
    assert torch.equal(found, expected)
    gradient = torch.autograd.grad(found, sharded[0])[0].full_tensor()
    assert torch.equal(gradient, torch.autograd.grad(expected, logits)[0])
    return 1


def test_dtensors_under_sequence_parallel(tmp_path):
    world = World(tmp_path, 2)
    try:
        assert world.passes(check_sharded)
        assert world.passes(check_sharded_logits)
    finally:
        world.stop()
