"""Means and variances."""

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as some
from libraries import Library, assert_same_bits, bfloat16, generators, layouts, on_both_backends

import warpfold as wf

shapes = some.tuples(some.sampled_from([1, 3, 70]), some.sampled_from([1, 5, 128, 9001]))
with_each_type = pytest.mark.parametrize(
    ("item", "accumulator", "result"),
    [
        ("float32", np.float32, "float32"),
        (bfloat16, np.float32, bfloat16),
        ("int32", np.float64, "float64"),
    ],
    ids=str,
)
CALLS = [(wf.mean, np.mean), (wf.var, np.var)]


@on_both_backends
@with_each_type
@given(shapes, layouts, some.sampled_from([0, -1]), generators)
def test_mean_has_the_stated_roundings(
    library: Library, item, accumulator, result, shape, layout, axis, random
):
    x = random.normal(50, 20, shape).astype(item)
    expected = oracle.reduce(np.add, x.astype(accumulator), axis) / accumulator(shape[axis])
    assert_same_bits(
        library.get(wf.mean(library.lay_out(x, layout), axis)), expected.astype(result)
    )


def merge(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The last axis has the n, p, m and s of docs/order.md."""
    (n1, p1, m1, s1), (n2, p2, m2, s2) = np.moveaxis(a, -1, 0), np.moveaxis(b, -1, 0)
    d = (p2 - p1) + (m2 - m1)
    e = d * (n2 / (n1 + n2))
    return np.stack([n1 + n2, p1, m1 + e, (s1 + s2) + (d * e) * n1], axis=-1)


@on_both_backends
@with_each_type
@given(shapes, layouts, some.sampled_from([0, 1]), generators)
def test_var_has_the_stated_roundings(
    library: Library, item, accumulator, result, shape, layout, axis, random
):
    x = random.normal(50, 20, shape).astype(item)
    blocks = np.zeros((*shape, 4), accumulator)
    blocks[..., 0], blocks[..., 1] = 1, x
    expected = oracle.reduce(merge, blocks, axis)[..., 3] / accumulator(shape[axis] - 0.5)
    found = wf.var(library.lay_out(x, layout), axis, correction=0.5)
    assert_same_bits(library.get(found), expected.astype(result))


@on_both_backends
def test_var_is_right_beside_a_large_mean(library: Library):
    x = np.random.default_rng(0).normal(1e6, 1, (3, 300_000)).astype(np.float32)
    expected = x.astype(np.float64).var(1, ddof=1)
    np.testing.assert_allclose(library.get(wf.var(library.put(x), 1, 1)), expected, rtol=5e-7)


def test_a_bad_correction():
    with pytest.raises(ValueError, match="correction is -1, and must be finite and not negative"):
        wf.var([1.0], correction=-1)
    with pytest.raises(TypeError, match="correction must be a number"):
        wf.var([1.0], correction="1")


@pytest.mark.parametrize(("call", "numpys"), CALLS)
def test_conventions_are_numpys(call, numpys):
    x = np.random.default_rng(0).normal(size=(2, 3, 1, 1, 1, 1, 1, 1, 4))
    for options in ({}, {"axis": 1}, {"axis": (0, -1), "keepdims": True}, {"axis": ()}):
        np.testing.assert_allclose(call(x, **options), numpys(x, **options), strict=True)
    assert call([True, False]) == numpys([True, False])
    assert isinstance(call(np.float32(3)), np.float32)
    assert_same_bits(call(x, dim=0, keepdim=True), call(x, 0, keepdims=True))
    assert np.isnan(call(np.zeros((2, 0)), 1)).all()
    assert call(np.zeros((0, 2)), 1).shape == (0,)
    out = np.empty((4, 3), np.float32).T
    assert call(x.squeeze(), 0, dtype="float32", out=out) is out
    assert_same_bits(out, call(x.squeeze(), 0).astype(np.float32))


@pytest.mark.parametrize("call", [call for call, _ in CALLS])
def test_bad_input(call):
    with pytest.raises(TypeError, match="x has dtype complex128, and must be real"):
        call([1j])
    with pytest.raises(TypeError, match="dtype is int32"):
        call([1], dtype="int32")
    with pytest.raises(ValueError, match="out has shape"):
        call([[1.0]], 0, out=np.empty(2))
