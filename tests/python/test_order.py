"""Scans and reductions have the oracle's bits, whatever the layout and the backend."""

from typing import Any

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as some
from libraries import (
    Library,
    assert_same_bits,
    bfloat16,
    generators,
    layouts,
    on_both_backends,
    random_items,
    random_offsets,
    shapes_and_axes,
)

import warpfold as wf

JOINS = {"sum": np.add, "prod": oracle.multiply, "max": np.maximum, "min": np.minimum}

# The operation, then the dtypes of the items, the accumulator and the result.
CASES = [
    ("sum", "float32", "float32", "float32"),
    ("sum", "float64", "float64", "float64"),
    ("sum", bfloat16, "float32", bfloat16),
    ("sum", "complex64", "complex64", "complex64"),
    ("sum", "int8", "int64", "int64"),
    ("prod", "float16", "float32", "float16"),
    ("prod", "complex128", "complex128", "complex128"),
    ("max", "int16", "int16", "int16"),
    ("min", "float32", "float32", "float32"),
]
every_case = pytest.mark.parametrize(("name", "item", "accumulator", "result"), CASES, ids=str)


def items_for(name: str, random: np.random.Generator, shape: tuple[int, ...], dtype: Any) -> Any:
    x = random_items(random, shape, dtype)
    if name == "min":
        x[random.random(shape) < 0.5 / max(shape)] = np.nan
    return (1 + x / 256).astype(dtype) if name == "prod" else x


def identity_of(name: str) -> float:
    return {"sum": 0, "prod": 1, "max": -(1 << 15), "min": np.inf}[name]


@on_both_backends
@every_case
@given(shapes_and_axes(), layouts, some.booleans(), some.booleans(), generators)
def test_scan(
    library: Library, name, item, accumulator, result, where, layout, exclusive, reverse, random
):
    shape, axis = where
    x = items_for(name, random, shape, item)
    scan = getattr(wf, f"cum{name}")
    found = scan(library.lay_out(x, layout), axis, exclusive=exclusive, reverse=reverse)
    identity = identity_of(name) if exclusive else None
    expected = oracle.scan(JOINS[name], x.astype(accumulator), axis, identity, reverse)
    assert_same_bits(library.get(found), expected.astype(result))


@on_both_backends
@every_case
@given(shapes_and_axes(), layouts, generators)
def test_reduce(library: Library, name, item, accumulator, result, where, layout, random):
    shape, axis = where
    x = items_for(name, random, shape, item)
    found = getattr(wf, name)(library.lay_out(x, layout), axis)
    expected = oracle.reduce(JOINS[name], x.astype(accumulator), axis)
    assert_same_bits(library.get(found), expected.astype(result))


@on_both_backends
@pytest.mark.parametrize(("name", "dtype"), [("sum", "float32"), ("max", "int16")])
@pytest.mark.parametrize("is_flat", [False, True])
@given(shapes_and_axes(), some.booleans(), some.booleans(), generators)
def test_each_segment_is_a_sequence(
    library: Library, name, dtype, is_flat, where, exclusive, reverse, random
):
    shape, axis = ((where[0][where[1]],), 0) if is_flat else where
    x = random_items(random, shape, dtype)
    offsets = random_offsets(random, shape[axis])
    parts = oracle.segments_of(x, axis, offsets)
    join, identity = JOINS[name], identity_of(name)

    options = {"exclusive": exclusive, "reverse": reverse, "offsets": library.put(offsets)}
    found = getattr(wf, f"cum{name}")(library.put(x), axis, **options)
    scans = [
        oracle.scan(join, part, axis, identity if exclusive else None, reverse) for part in parts
    ]
    assert_same_bits(library.get(found), np.concatenate(scans, axis))

    found = getattr(wf, name)(library.put(x), axis, offsets=library.put(offsets))
    empty = np.full_like(x.take(0, axis), identity)
    totals = [oracle.reduce(join, part, axis) if part.size else empty for part in parts]
    assert_same_bits(library.get(found), np.stack(totals, axis))


def since_head(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """The last axis has a sum and a count of heads."""
    total = np.where(later[:, 1] != 0, later[:, 0], earlier[:, 0] + later[:, 0])
    return np.stack([total, earlier[:, 1] + later[:, 1]], axis=1)


@on_both_backends
@pytest.mark.parametrize("by", ["flags", "keys"])
@given(
    some.sampled_from([1, 5, 1025, 70001]), layouts, some.booleans(), some.booleans(), generators
)
def test_flags_and_keys(library: Library, by, length, layout, exclusive, reverse, random):
    x = random_items(random, (length,), "float32")
    flags = random.random(length) < random.choice([0.0001, 0.3])
    marks = flags if by == "flags" else np.cumsum(flags, dtype=np.int32)
    out = library.lay_out(np.zeros_like(x), layout)
    options = {by: library.lay_out(marks, layout), "exclusive": exclusive, "reverse": reverse}
    assert wf.cumsum(library.lay_out(x, layout), out=out, **options) is out

    step = -1 if reverse else 1
    heads = np.concatenate([[True], flags[1:][::step]])
    expected = oracle.reductions(since_head, np.stack([x[::step], heads], axis=1))[:, 0]
    if exclusive:
        expected = np.where(heads, np.float32(0), np.roll(expected, 1))
    assert_same_bits(library.get(out), expected[::step])


@on_both_backends
@pytest.mark.parametrize(("name", "dtype"), [("max", "float32"), ("min", "uint8")])
@given(shapes_and_axes(), layouts, generators)
def test_indices_are_of_the_first_extreme(library: Library, name, dtype, where, layout, random):
    shape, axis = where
    x = random.integers(0, 200, shape).astype(dtype)
    if name == "max":
        x[random.random(shape) < 0.5 / max(shape)] = np.nan
    given_x = library.lay_out(x, layout)
    found = library.get(getattr(wf, f"arg{name}")(given_x, axis))
    assert_same_bits(found, getattr(np, f"arg{name}")(x, axis))

    running = np.moveaxis(JOINS[name].accumulate(x, axis), axis, -1)
    stays = np.diff(np.nan_to_num(running, nan=200), prepend=-1) == 0
    expected = np.maximum.accumulate(np.where(stays, 0, np.arange(shape[axis])), axis=-1)
    found = library.get(getattr(wf, f"cumarg{name}")(given_x, axis))
    assert_same_bits(found, np.moveaxis(expected, -1, axis))


@on_both_backends
@pytest.mark.parametrize("name", ["max", "min"])
def test_indices_take_the_zeros_as_equal(library: Library, name):
    masked = 0 * np.random.default_rng(0).normal(size=(9, 700)).astype(np.float32)
    for axis in (0, 1):
        for call in (f"arg{name}", f"cumarg{name}"):
            assert not library.get(getattr(wf, call)(library.put(masked), axis)).any()


@on_both_backends
@given(shapes_and_axes(), generators)
def test_log_sums_take_masked_and_large_items(library: Library, where, random):
    shape, axis = where
    x = (100 * random.normal(size=shape)).astype(np.float32)
    x[random.random(shape) < 0.3] = -np.inf
    expected = np.logaddexp.accumulate(x.astype(np.float64), axis)
    found = library.get(wf.logcumsumexp(library.put(x), axis))
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-5)
    found = library.get(wf.logsumexp(library.put(x), axis))
    np.testing.assert_allclose(found, expected.take(-1, axis), rtol=1e-6, atol=1e-5)


@on_both_backends
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_accurate_sums_are_within_an_ulp(library: Library, dtype):
    whole = np.random.default_rng(1).integers(0, 1 << np.finfo(dtype).nmant, 1 << 18)
    exact = np.cumsum(whole.astype(object)).astype(np.float64)
    x = whole.astype(dtype)
    ulp = np.spacing(exact.astype(dtype))
    assert (np.abs(wf.cumsum(x) - exact) > ulp).any()

    found = library.get(wf.cumsum(library.put(x), accumulate="accurate"))
    assert (np.abs(found - exact) <= ulp / 2).all()
    assert_same_bits(found, wf.cumsum(x, accumulate="accurate"))
    assert library.get(wf.sum(library.put(x), accumulate="accurate")) == found[-1]


@on_both_backends
def test_a_named_accumulator_is_rounded_once(library: Library):
    x = random_items(np.random.default_rng(2), (3, 5000), np.float32)
    found = library.get(wf.cumsum(library.put(x), 1, accumulate=np.float64))
    assert_same_bits(found, oracle.scan(np.add, x.astype(np.float64), 1, None).astype(np.float32))


@on_both_backends
def test_only_a_result_of_a_product_overflows(library: Library):
    x = np.arange(0, 50000, 0.5, dtype=np.float32)
    assert not library.get(wf.cumprod(library.put(x))).any()


@on_both_backends
def test_a_scan_that_threads_or_many_blocks_share(library: Library):
    x = random_items(np.random.default_rng(3), (3_000_001,), np.float32)
    in_place = library.put(x)
    wf.cumsum(in_place, out=in_place)
    assert_same_bits(library.get(in_place), oracle.scan(np.add, x, 0, None))
    assert_same_bits(library.get(wf.sum(library.put(x))), oracle.reduce(np.add, x, 0))
