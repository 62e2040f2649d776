"""Every operation under JAX's transformations, beside the same call in NumPy and in PyTorch."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P
from libraries import Library, assert_same_bits, bfloat16, on_both_devices, random_items

import warpfold as wf
from warpfold._operation import OPERATIONS

OFFSETS = [0, 2, 2, 7]


class Case(NamedTuple):
    call: Callable[..., Any]
    shapes: tuple[tuple[int, ...], ...] = ((3, 7),)
    dtype: Any = np.float32

    def __call__(self, *arrays: Any) -> tuple[Any, ...]:
        results = self.call(*arrays)
        return results if type(results) is tuple else (results,)

    def inputs(self, *batch: int, seed: int = 0) -> list[np.ndarray]:
        random = np.random.default_rng(seed)
        return [random_items(random, (*batch, *shape), self.dtype) for shape in self.shapes]


def with_state(a, b, initial):
    return wf.linear_recurrence(a, b, 1, initial=initial, offsets=OFFSETS, return_final=True)


SMOOTH = {
    "cumsum": Case(partial(wf.cumsum, axis=0, exclusive=True)),
    "cumsum by flags": Case(partial(wf.cumsum, flags=[0, 0, 1, 0, 1]), ((5,),)),
    "cumprod": Case(partial(wf.cumprod, axis=1, reverse=True), dtype=np.complex64),
    "cummax by keys": Case(partial(wf.cummax, keys=[4, 4, 4, 2, 2]), ((5,),)),
    "cummin": Case(partial(wf.cummin, axis=1, offsets=OFFSETS)),
    "logcumsumexp": Case(partial(wf.logcumsumexp, axis=-1)),
    "sum": Case(partial(wf.sum, axis=(0, 2)), ((2, 3, 4),)),
    "sum by offsets": Case(partial(wf.sum, axis=1, offsets=OFFSETS)),
    "prod": Case(partial(wf.prod, axis=1)),
    "max": Case(wf.max),
    "min": Case(partial(wf.min, axis=0, keepdims=True)),
    "logsumexp": Case(partial(wf.logsumexp, axis=1)),
    "mean": Case(partial(wf.mean, axis=0)),
    "var": Case(partial(wf.var, axis=1, correction=1)),
    "select": Case(lambda x: wf.select(x, x > 0, capacity=9)),
    "partition": Case(lambda x: wf.partition(x, x > 0)),
    "unique": Case(partial(wf.unique, capacity=25)),
    "softmax": Case(wf.softmax),
    "log_softmax": Case(partial(wf.log_softmax, axis=0)),
    "token_logprobs": Case(partial(wf.token_logprobs, targets=[6, -100, 2], return_entropy=True)),
    "temperatures": Case(lambda x, t: wf.token_logprobs(x, [6, 0, 2], 1 + abs(t)), ((3, 7), (3,))),
    "cross_entropy": Case(partial(wf.cross_entropy, targets=[6, -100, 2], z_loss=0.1, softcap=3)),
    "rms_norm": Case(partial(wf.rms_norm, weight_offset=1.0), ((3, 7), (7,))),
    "add_rms_norm": Case(lambda x, r, w: wf.rms_norm(x, w, residual=r), ((3, 7), (3, 7), (7,))),
    "layer_norm": Case(wf.layer_norm, ((3, 7), (7,), (7,))),
    "recurrence": Case(with_state, ((3, 1), (3, 7), (3, 3))),
    "complex recurrence": Case(wf.linear_recurrence, ((3, 7), (3, 7)), np.complex64),
    "softmax by offsets": Case(partial(wf.softmax, offsets=OFFSETS)),
    "mean by index": Case(partial(wf.mean, axis=0, index=[1, 0, 1], bins=2)),
    "max by index": Case(partial(wf.max, axis=0, index=[1, 0, 1], bins=2)),
}
EVERY = SMOOTH | {
    "argmax": Case(partial(wf.argmax, axis=1)),
    "argmin": Case(partial(wf.argmin, axis=1, offsets=OFFSETS)),
    "cumargmax": Case(partial(wf.cumargmax, axis=0)),
    "cumargmin": Case(wf.cumargmin),
    "sample": Case(lambda x, u: wf.sample(x, abs(u) % 1, top_k=[2, 7, 4], top_p=0.9), ((3, 7), ())),
    "integers": Case(partial(wf.cumsum, axis=1), dtype=np.int8),
    "wider softmax": Case(partial(wf.softmax, dtype="float32"), dtype=bfloat16),
    "accurate sum": Case(partial(wf.sum, accumulate="accurate")),
    "nine axes": Case(partial(wf.cumsum, axis=7), ((2, *[1] * 6, 3, 2),)),
    "nine axes, broadcast": Case(wf.linear_recurrence, ((2,), (2, *[1] * 6, 3, 2))),
    "no items": Case(partial(wf.sum, axis=1), ((3, 0),)),
    "several threads": Case(wf.cumsum, ((1 << 19,),)),
}


def each_of(cases: dict[str, Case], *names: str) -> Any:
    chosen = names or list(cases)
    return pytest.mark.parametrize("case", [cases[name] for name in chosen], ids=chosen)


def put(device: str, arrays: list[np.ndarray]) -> list[Any]:
    return [Library("jax", device).put(x) for x in arrays]


def assert_same(found: Any, expected: Any) -> None:
    """JAX narrows 64 bits to 32."""
    for ours, theirs in zip(found, expected, strict=True):
        wanted = np.asarray(theirs)
        narrow = wanted.astype(jax.dtypes.canonicalize_dtype(wanted.dtype))
        assert_same_bits(np.asarray(ours), narrow)


def assert_close(found: Any, expected: Any) -> None:
    for ours, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        np.testing.assert_allclose(ours, theirs, rtol=2e-4, atol=2e-5)


def stacked(members: list[tuple[Any, ...]]) -> list[np.ndarray]:
    return [np.stack(results) for results in zip(*members, strict=True)]


def loss_of(case: Case) -> Callable[..., Any]:
    return lambda *arrays: sum(jnp.sin(result).real.sum() for result in case(*arrays))


def test_the_cases_reach_every_operation():
    steps = [jax.make_jaxpr(case)(*case.inputs()) for case in EVERY.values()]
    steps += [jax.make_jaxpr(jax.grad(loss_of(case)))(*case.inputs()) for case in SMOOTH.values()]
    # In forward mode, as jax.hessian has it, the steps would be hidden in one primitive.
    steps.append(jax.make_jaxpr(jax.jacrev(jax.grad(wf.logsumexp)))(np.ones(2, np.float32)))
    text = "".join(map(str, steps))
    missing = {each.name for each in OPERATIONS if f"warpfold_{each.name}[" not in text}
    assert missing == {"scan", "reduce"}, "only these, whose operators need a GPU"


@on_both_devices
@each_of(EVERY)
def test_eager_jit_and_vmap_have_numpys_bits(device, case):
    batch = case.inputs(2)
    members = [[x[index] for x in batch] for index in range(2)]
    expected = [case(*member) for member in members]
    assert_same(case(*put(device, members[0])), expected[0])

    def transformed(member, batch_last):
        return case(*member), jax.vmap(case, -1)(*batch_last)

    last = put(device, [np.moveaxis(x, 0, -1) for x in batch])
    one, mapped = jax.jit(transformed)(put(device, members[1]), last)
    assert_same(one, expected[1])
    assert_same(mapped, stacked(expected))


@each_of(SMOOTH, "add_rms_norm", "layer_norm", "recurrence")
def test_vmap_of_one_argument_at_a_time(case):
    member, batch = case.inputs(), case.inputs(2, seed=1)
    for at in range(len(member)):

        def of_one(arrays, x, at=at):
            return case(*arrays[:at], x, *arrays[at + 1 :])

        found = jax.jit(jax.vmap(of_one, (None, 0)))(member, batch[at])
        assert_same(found, stacked([of_one(member, x) for x in batch[at]]))


def test_vmap_of_offsets():
    x, offsets = np.arange(7, dtype=np.float32), np.array([OFFSETS, [0, 1, 5, 7]], np.int32)
    found = jax.vmap(lambda each: wf.sum(jnp.asarray(x), offsets=each))(offsets)
    assert found.tolist() == [[1, 0, 20], [0, 10, 11]]


@on_both_devices
@each_of(SMOOTH)
def test_grad_is_pytorchs_and_jvp_is_its_transpose(device, case):
    inputs, tangents = case.inputs(), case.inputs(seed=1)
    leaves = [torch.tensor(x, requires_grad=True) for x in inputs]
    sum(torch.sin(result).real.sum() for result in case(*leaves)).backward()
    expected = [leaf.grad.resolve_conj().numpy().conj() for leaf in leaves]

    def derivatives(arrays, directions):
        loss = loss_of(case)
        return jax.grad(lambda each: loss(*each))(arrays), jax.jvp(loss, arrays, directions)[1]

    gradients, slope = jax.jit(derivatives)(put(device, inputs), put(device, tangents))
    assert_close(gradients, expected)
    products = [(a * b).real.sum() for a, b in zip(expected, tangents, strict=True)]
    assert float(slope) == pytest.approx(sum(products), rel=1e-3, abs=1e-4)


@each_of(SMOOTH, "cumprod", "var", "log_softmax", "layer_norm", "recurrence")
def test_second_derivatives_agree_in_every_order(case):
    inputs, direction = case.inputs(), case.inputs(seed=1)

    def loss(arrays):
        return loss_of(case)(*arrays)

    def slope(arrays):
        return jax.jvp(loss, [arrays], [direction])[1]

    def along(gradients):
        return sum((a * b).real.sum() for a, b in zip(gradients, direction, strict=True))

    def curvatures(arrays):
        return (
            jax.jvp(slope, [arrays], [direction])[1],
            along(jax.grad(slope)(arrays)),
            along(jax.jvp(jax.grad(loss), [arrays], [direction])[1]),
            along(jax.grad(lambda each: along(jax.grad(loss)(each)))(arrays)),
        )

    leaves = [torch.tensor(x, requires_grad=True) for x in inputs]
    value = sum(torch.sin(result).real.sum() for result in case(*leaves))
    for _ in range(2):
        pairs = zip(torch.autograd.grad(value, leaves, create_graph=True), direction, strict=True)
        value = sum((a.conj() * torch.tensor(b)).real.sum() for a, b in pairs)
    assert list(map(float, jax.jit(curvatures)(inputs))) == [pytest.approx(value.item(), 2e-3)] * 4


def test_jacobians_of_control_flow_and_eager_derivatives():
    def model(softmax, cumsum, x):
        def step(state, row):
            return jax.checkpoint(softmax)(state + cumsum(row)), state

        return jax.lax.scan(step, x[0], x)[0] @ x[1]

    x = jnp.asarray(Case(wf.sum).inputs()[0])
    ours, theirs = partial(model, wf.softmax, wf.cumsum), partial(model, jax.nn.softmax, jnp.cumsum)
    for transform in (jax.grad, jax.hessian, lambda f: jax.jacrev(jax.jacfwd(f))):
        assert_close(jax.jit(transform(ours))(x), jax.jit(transform(theirs))(x))
    assert_close(jax.jacrev(wf.softmax)(x), jax.jacfwd(jax.nn.softmax)(x))
    assert_close(jax.linearize(wf.softmax, x)[1](x), jax.jvp(jax.nn.softmax, [x], [x])[1])


def test_a_gradient_keeps_only_what_its_rules_read():
    x = jnp.ones((5, 11))

    def kept(call) -> int:
        return sum(each.shape == x.shape for each in jax.tree.leaves(jax.vjp(call, x)[1]))

    assert [kept(partial(wf.cumsum, axis=1)), kept(wf.softmax), kept(wf.rms_norm)] == [0, 1, 1]


@pytest.mark.parametrize(
    "call",
    [
        partial(wf.linear_recurrence, 0.5),
        lambda x: wf.linear_recurrence(x[0, 0], x, 1),
        partial(wf.sum, axis=(0, 2)),
    ],
    ids=["one gate", "a gate for each channel", "axes that lie apart"],
)
def test_xla_does_not_write_out_a_view(call):
    (x,) = Case(call, ((8, 64, 32),)).inputs()
    with jax.checking_leaks():
        compiled = jax.jit(call).lower(Library("jax").put(x)).compile()
    assert_same([compiled(x)], [call(x)])
    assert compiled.memory_analysis().temp_size_in_bytes < x.nbytes // 8


def mesh_of(device: str, kind: Any) -> Any:
    devices = jax.devices(device)[:2]
    return jax.make_mesh((len(devices),), ("data",), (kind,), devices=devices)


@on_both_devices
@each_of(SMOOTH, "cummin", "logsumexp", "layer_norm", "recurrence", "temperatures")
def test_shard_map_with_gradients(device, case):
    batch, others = case.inputs(2)[0], case.inputs()[1:]

    def of_batch(x, others):
        return jax.vmap(lambda member: case(member, *others))(x)

    def with_gradients(call, *arrays):
        results, backward = jax.vjp(call, *arrays)
        return results, backward(results), jax.jvp(call, arrays, arrays)[1]

    mesh = mesh_of(device, AxisType.Auto)
    mapped = jax.shard_map(of_batch, mesh=mesh, in_specs=(P("data"), P()), out_specs=P("data"))
    found = jax.jit(partial(with_gradients, mapped))(batch, others)
    assert_same(found[0], stacked([case(member, *others) for member in batch]))
    assert_close(found, jax.jit(partial(with_gradients, of_batch))(batch, others))


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit], ids=str)
def test_an_array_that_is_spread_over_devices(kind):
    mesh, (x, weight) = mesh_of("cpu", kind), Case(wf.sum, ((4, 6), (6,))).inputs()
    assert mesh.size == 2

    def loss(x, weight):
        return wf.sum(wf.sum(wf.rms_norm(wf.cumsum(x, 0), weight) * x, 0), 0)

    expected = jax.jit(jax.value_and_grad(loss))(x, weight)
    with jax.set_mesh(mesh):
        spread = jax.device_put(x, NamedSharding(mesh, P("data")))
        assert_same([wf.cumsum(spread, 0)], [wf.cumsum(x, 0)])
        assert_close(jax.jit(jax.value_and_grad(loss))(spread, weight), expected)


def test_a_result_is_committed_only_if_its_input_is():
    sharded = jax.device_put(jnp.ones(4), NamedSharding(mesh_of("cpu", AxisType.Auto), P("data")))
    for call in (wf.cumsum, partial(wf.cumsum, offsets=[0, 4]), wf.Carry().cumsum):
        assert (call(jnp.ones(4)) + sharded).tolist() == [2, 3, 4, 5]
    second = jax.devices("cpu")[1]
    for call in (partial(wf.cumsum, offsets=[0, 4]), wf.Carry().cumsum):
        result = call(jax.device_put(np.ones(4, np.float32), second))
        assert (result.committed, result.devices()) == (True, {second})


@on_both_devices
def test_the_gradient_of_a_mean_by_index_is_correctly_rounded(device):
    random, library = np.random.default_rng(4), Library("jax", device)
    index, incoming = random.integers(50, size=999, dtype="int32"), random.random((50, 3), "f4")
    mean = partial(wf.mean, axis=0, index=library.put(index), bins=50)
    (found,) = jax.vjp(mean, library.put(np.ones((999, 3), "f4")))[1](library.put(incoming))
    shares = incoming / np.bincount(index).astype("f4")[:, None]
    assert_same_bits(library.get(found), shares[index])
