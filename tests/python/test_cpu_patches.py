"""Each way that the CPU divides lines into patches has the oracle's bits."""

import numpy as np
import oracle
import pytest
from libraries import NUMPY, assert_same_bits, random_items

import warpfold as wf

JOINS = {"sum": np.add, "prod": oracle.multiply, "max": np.maximum}
IDENTITIES = {"sum": 0, "prod": 1, "max": -np.inf}
every_fold = pytest.mark.parametrize(
    ("name", "dtype"),
    [("sum", "f4"), ("sum", "f8"), ("sum", "c8"), ("prod", "f4"), ("max", "f4"), ("max", "f8")],
)


def items_for(name, shape, dtype):
    x = random_items(np.random.default_rng(0), shape, dtype)
    return 1 + x / 256 if name == "prod" else x


@every_fold
@pytest.mark.parametrize("layout", ["dense", "transposed", "backwards"])
def test_lines_of_every_proportion(name, dtype, layout):
    shapes = [(3, 9001), (12, 4099), (67, 700), (1203, 2), (1203, 7), (500, 19), (40, 5, 300, 3)]
    for shape in shapes:
        x = items_for(name, shape, dtype)
        given = NUMPY.lay_out(x, layout)
        for axis in range(x.ndim):
            assert_same_bits(getattr(wf, name)(given, axis), oracle.reduce(JOINS[name], x, axis))
            found = getattr(wf, f"cum{name}")(given, axis, exclusive=axis % 2 == 1)
            identity = IDENTITIES[name] if axis % 2 else None
            assert_same_bits(found, oracle.scan(JOINS[name], x, axis, identity))


@every_fold
@pytest.mark.parametrize("shape", [(70, 5000), (300, 40, 9), (50, 3, 1100)])
def test_axes_that_are_permuted_in_memory(name, dtype, shape):
    x = items_for(name, shape, dtype)
    found = getattr(wf, name)(NUMPY.lay_out(x, "transposed"), (0, -1))
    lines = np.moveaxis(x, 0, -2).reshape(*shape[1:-1], -1)
    assert_same_bits(np.asarray(found), oracle.reduce(JOINS[name], lines, -1))


@every_fold
@pytest.mark.parametrize(("shape", "axis"), [((2500, 2), 0), ((2500, 20), 0), ((9, 2500), 1)])
def test_many_short_segments_among_long_ones(name, dtype, shape, axis):
    x, join = items_for(name, shape, dtype), JOINS[name]
    lengths = np.random.default_rng(1).choice([0, 1, 2, 3, 5, 17], 400)
    lengths[[50, 51]] = 40, 0
    lengths[51] = shape[axis] - lengths.sum()
    offsets = np.cumsum([0, *lengths])
    parts = oracle.segments_of(x, axis, offsets)
    empty = np.full_like(x.take(0, axis), IDENTITIES[name])
    totals = [oracle.reduce(join, part, axis) if part.size else empty for part in parts]
    assert_same_bits(getattr(wf, name)(x, axis, offsets=offsets), np.stack(totals, axis))
    for flag in (False, True):
        found = getattr(wf, f"cum{name}")(x, axis, exclusive=flag, reverse=flag, offsets=offsets)
        identity = IDENTITIES[name] if flag else None
        scans = [oracle.scan(join, part, axis, identity, flag) for part in parts]
        assert_same_bits(found, np.concatenate(scans, axis))


@pytest.mark.parametrize("exponent", [-100, -70, 100])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_product_that_leaves_the_range_on_its_way_comes_back(exponent, axis):
    x = items_for("prod", (300, 300), "f4")
    scales = np.ones(300, "f4")
    scales[200:204] = np.exp2([exponent, exponent, -exponent, -exponent])
    scaled = x * np.expand_dims(scales, 1 - axis)
    assert_same_bits(wf.prod(scaled, axis), oracle.reduce(oracle.multiply, x, axis))
    expected = oracle.scan(oracle.multiply, x, axis, None).take(range(203, 300), axis)
    for out in (None, scaled):
        assert_same_bits(wf.cumprod(scaled, axis, out=out).take(range(203, 300), axis), expected)
