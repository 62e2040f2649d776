"""The linear recurrence."""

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


def states_of(a: np.ndarray, b: np.ndarray, initial: np.ndarray | None, step: int) -> np.ndarray:
    """Along the first axis."""
    init = None if initial is None else np.stack([np.ones_like(initial), initial], axis=-1)[None]
    return oracle.prefixes(oracle.compose, np.stack([a, b], -1)[::step], init)[::step, ..., 1]


@on_both_backends
@pytest.mark.parametrize(
    ("gate", "item", "state"),
    [
        ("float32", "float32", "float32"),
        ("float32", bfloat16, "float32"),
        ("float64", "float64", "float64"),
        ("complex64", "complex64", "complex64"),
    ],
    ids=str,
)
@given(shapes_and_axes(), layouts, some.booleans(), some.booleans(), generators)
def test_it_is_the_scan_of_its_steps(
    library: Library, gate, item, state, where, layout, reverse, has_initial, random
):
    shape, axis = where
    a = (1 - random_items(random, shape, gate) / 100).astype(gate)
    b = random_items(random, shape, item)
    initial = random_items(random, shape, state).take(0, axis) if has_initial else None
    h, final = wf.linear_recurrence(
        library.lay_out(a, layout),
        library.put(b),
        axis,
        initial=None if initial is None else library.put(initial),
        reverse=reverse,
        return_final=True,
    )
    a, b = (np.moveaxis(x.astype(state), axis, 0) for x in (a, b))
    expected = states_of(a, b, initial, -1 if reverse else 1)
    assert_same_bits(library.get(h), np.moveaxis(expected, 0, axis).astype(item))
    assert_same_bits(library.get(final), expected[0 if reverse else -1])


@on_both_backends
@given(some.sampled_from([1, 37, 5000]), some.booleans(), generators)
def test_packed_sequences_have_states_of_their_own(library: Library, length, reverse, random):
    a, b = random.random((2, length, 3), np.float32)
    offsets = random_offsets(random, length)
    initial = random.random((len(offsets) - 1, 3), np.float32)
    h, final = wf.linear_recurrence(
        *map(library.put, (1 - a / 100, b)),
        dim=0,
        initial=library.put(initial),
        offsets=library.put(offsets),
        reverse=reverse,
        return_final=True,
    )
    parts = (oracle.segments_of(x, 0, offsets) for x in (1 - a / 100, b))
    each = [states_of(*pair, -1 if reverse else 1) for pair in zip(*parts, initial, strict=True)]
    assert_same_bits(library.get(h), np.concatenate(each))
    ends = [
        x[0 if reverse else -1] if len(x) else start for x, start in zip(each, initial, strict=True)
    ]
    assert_same_bits(library.get(final), np.stack(ends))


@on_both_backends
def test_a_row_has_the_same_bits_in_a_large_call_as_in_a_small_one(library: Library):
    a, b = np.random.default_rng(0).random((2, 40, 10_001), np.float32) ** 0.01
    whole = library.get(wf.linear_recurrence(library.put(a), library.put(b)))
    alone = library.get(wf.linear_recurrence(library.put(a[-1]), library.put(b[-1])))
    assert_same_bits(whole[-1], alone)


@on_both_backends
def test_nothing_crosses_a_zero(library: Library):
    zeros = library.put(np.zeros(1000, np.float32))
    assert not library.get(wf.linear_recurrence(2, zeros)).any()
    a, b = np.array([[1, 1, 0, 1], [np.nan, 1, 2, 3]], np.float32)
    found = wf.linear_recurrence(library.put(a), library.put(b))
    assert_same_bits(library.get(found), np.array([np.nan, np.nan, 2, 5], np.float32))


@on_both_backends
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_it_stays_finite_where_a_loop_does(library: Library, dtype):
    a = np.repeat([2, 0.5, 2], 128).astype(dtype)
    found = wf.linear_recurrence(library.put(a), 0, initial=1e-30)
    expected = np.float32(1e-30) * np.cumprod(a.real, dtype="float64")
    assert_same_bits(library.get(found), expected.astype(dtype))


@on_both_backends
@pytest.mark.parametrize("axis", [0, 1])
def test_terms_of_one_sign_follow_a_loop_across_the_whole_range(library: Library, axis):
    random = np.random.default_rng(0)
    # The states wander from 2^-115 to 2^115 and back, so products of gates leave the range.
    sizes = 2 ** (115 * np.sin(np.cumsum(random.random((600, 8)) ** 8, axis=0)))
    a = (sizes[1:] / sizes[:-1]).astype(np.float32)
    b = (sizes[1:] * random.random(a.shape) * (random.random(a.shape) < 0.1)).astype(np.float32)
    h = initial = sizes[0].astype(np.float32)
    by_loop = [h := gate * h.astype(np.float64) + item for gate, item in zip(a, b, strict=True)]
    a, b = (library.put(np.moveaxis(x, 0, axis).copy()) for x in (a, b))
    found = library.get(wf.linear_recurrence(a, b, axis, initial=library.put(initial)))
    np.testing.assert_allclose(np.moveaxis(found, axis, 0), by_loop, rtol=1e-5)


@on_both_backends
def test_a_nan_gate_gives_nan(library: Library):
    a, b = np.array([[1, np.nan], [0, 1]], np.float32)
    found = wf.linear_recurrence(library.put(a), library.put(b))
    assert_same_bits(library.get(found), np.array([0, np.nan], np.float32))


def test_gates_and_inputs_broadcast_and_promote():
    gates = np.array([0.5, 2], np.float32)
    found = wf.linear_recurrence(gates, np.ones((3, 1), np.int32), axis=0)
    assert_same_bits(found, np.array([[1, 1], [1.5, 3], [1.75, 7]], np.float32))
    assert_same_bits(wf.linear_recurrence(gates, 1), np.array([1, 3], np.float32))
    assert_same_bits(wf.linear_recurrence(1j, gates), np.array([0.5, 2 + 0.5j], np.complex64))


def test_an_empty_sequence_ends_in_its_initial_state():
    h, final = wf.linear_recurrence(0.5, np.ones((2, 0)), initial=[3, 4], return_final=True)
    assert h.shape == (2, 0)
    assert final.tolist() == [3, 4]
