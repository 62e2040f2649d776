"""A sum of non-negative items never steps down, never moves at a zero, and ends at `wf.sum`."""

import itertools

import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as some
from libraries import (
    Library,
    assert_monotone,
    assert_same_bits,
    bfloat16,
    generators,
    on_both_backends,
    random_offsets,
    random_weights,
    shapes_and_axes,
)

import warpfold as wf


@on_both_backends
@pytest.mark.parametrize("dtype", ["float32", "float64", bfloat16], ids=str)
@given(shapes_and_axes(), generators)
def test_along_an_axis(library: Library, dtype, where, random):
    shape, axis = where
    x = random_weights(random, shape, dtype, axis)
    sums = library.get(wf.cumsum(library.put(x), axis))
    assert_monotone(x, sums, axis)
    assert_same_bits(sums.take(-1, axis), library.get(wf.sum(library.put(x), axis)))


@on_both_backends
@pytest.mark.parametrize("by", ["offsets", "flags", "keys", "carry"])
@given(some.sampled_from([100, 70001]), generators)
def test_in_parts(library: Library, by, length, random):
    x = random_weights(random, (length,), "float32")
    offsets = random_offsets(random, length)
    if by == "carry":
        carry = wf.Carry()
        chunks = [carry.cumsum(library.put(part)) for part in oracle.segments_of(x, 0, offsets)]
        assert_monotone(x, np.concatenate([library.get(chunk) for chunk in chunks]))
        return
    flags = np.isin(np.arange(length), offsets)
    marks = {"offsets": offsets, "flags": flags, "keys": np.cumsum(flags, dtype=np.int32)}
    sums = library.get(wf.cumsum(library.put(x), **{by: library.put(marks[by])}))
    for begin, end in itertools.pairwise(offsets):
        assert_monotone(x[begin:end], sums[begin:end])


@on_both_backends
def test_a_last_zero_changes_nothing(library: Library):
    x = np.array([0.1, 0.7, 0.3, 0.1, 0.2, 0.9, 0.7, 0], np.float32)
    sums = library.get(wf.cumsum(library.put(x)))
    assert sums[-1] == sums[-2]


@on_both_backends
def test_no_draw_can_pick_a_masked_token(library: Library):
    """Every draw falls on a sum or between two, so the sums themselves stand for all draws."""
    random = np.random.default_rng(0)
    weights = np.exp(2 * random.standard_normal(151936)) * (random.random(151936) < 0.5)
    probabilities = (weights / weights.sum()).astype(np.float32)
    mass = library.get(wf.cumsum(library.put(probabilities)))
    draws = np.append(np.float32(0), mass[mass < mass[-1]])
    assert (probabilities[np.searchsorted(mass, draws, side="right")] > 0).all()


@on_both_backends
def test_the_last_result_is_the_sum(library: Library):
    random = np.random.default_rng(0)
    for length in random.integers(1, 20000, 200):
        x = library.put(random.standard_normal(length).astype(np.float32))
        assert library.get(wf.cumsum(x))[-1] == library.get(wf.sum(x))
