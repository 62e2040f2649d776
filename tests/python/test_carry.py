"""Chunks of any sizes give the bits of one call. The ranks of a group run the same kernels."""

import itertools
import pickle
import tracemalloc
from unittest import mock

import numpy as np
import pytest
import released_carries
import torch
from hypothesis import given, strategies
from libraries import (
    assert_same_bits,
    bfloat16,
    generators,
    in_every_library,
    layouts,
    on_both_backends,
    random_items,
    random_offsets,
    shapes_and_axes,
)

import warpfold as wf
from warpfold import _compiler, _core

# From a launch for each block to one for all.
launches = strategies.sampled_from([1, 64, 4096, 1 << 23])


def in_chunks(library, call, arrays, axis, reverse, random, layout="dense") -> list:
    """The results of the call on each chunk, in the order of the axis."""
    bounds = list(itertools.pairwise(random_offsets(random, arrays[0].shape[axis])))
    order = -1 if reverse else 1
    chunks = [[np.take(x, range(*each), axis) for x in arrays] for each in bounds[::order]]
    return [call(*[library.lay_out(x, layout) for x in chunk]) for chunk in chunks][::order]


def joined(library, chunks: list, axis: int) -> np.ndarray:
    return np.concatenate([library.get(chunk) for chunk in chunks], axis)


@on_both_backends
@pytest.mark.parametrize(("exclusive", "reverse"), [*itertools.product([False, True], repeat=2)])
@given(shapes_and_axes(), layouts, launches, generators)
def test_cumsum(library, exclusive, reverse, shape_and_axis, layout, alone, random):
    (shape, axis), carry = shape_and_axis, wf.Carry()
    x = random_items(random, shape, "float32")
    options = {"axis": axis, "exclusive": exclusive, "reverse": reverse}
    with mock.patch("warpfold._sharding.shard.ALONE_ITEMS", alone):
        chunks = in_chunks(
            library, lambda x: carry.cumsum(x, **options), [x], axis, reverse, random, layout
        )
    assert_same_bits(joined(library, chunks, axis), wf.cumsum(x, **options))


@on_both_backends
@given(shapes_and_axes(), layouts, launches, generators)
def test_each_sum_is_that_of_all_so_far(library, shape_and_axis, layout, alone, random):
    (shape, axis), carry = shape_and_axis, wf.Carry()
    x = random_items(random, shape, "float32")
    with mock.patch("warpfold._sharding.shard.ALONE_ITEMS", alone):
        for begin, end in itertools.pairwise(random_offsets(random, shape[axis])):
            total = carry.sum(library.lay_out(np.take(x, range(begin, end), axis), layout), axis)
            assert_same_bits(library.get(total), wf.sum(np.take(x, range(end), axis), axis))


@on_both_backends
@pytest.mark.parametrize("dtype", ["float32", bfloat16, "complex128"], ids=str)
@given(shapes_and_axes(), strategies.booleans(), launches, generators)
def test_the_recurrence(library, dtype, shape_and_axis, reverse, alone, random):
    shape, axis = shape_and_axis
    a = (1 + random_items(random, shape, dtype) / 64).astype(dtype)
    b = random_items(random, shape, dtype)
    for array, special in itertools.product((a, b), (0, -0.0, np.inf, np.nan)):
        array[random.random(shape) < 1e-3] = special
    initial = random.choice([None, 0.25])
    options = {"axis": axis, "reverse": reverse, "return_final": True}
    carry = wf.Carry(initial=initial)
    with mock.patch("warpfold._sharding.shard.ALONE_ITEMS", alone):
        chunks = in_chunks(
            library,
            lambda *ab: carry.linear_recurrence(*ab, **options),
            [a, b],
            axis,
            reverse,
            random,
        )
    states, final = wf.linear_recurrence(a, b, initial=initial, **options)
    assert_same_bits(joined(library, [chunk[0] for chunk in chunks], axis), states)
    assert_same_bits(library.get(chunks[0 if reverse else -1][1]), final)


TYPES = [
    ("bool", {"dtype": "bool"}),
    ("int8", {"dtype": "int8"}),
    ("uint16", {}),
    ("int32", {"dtype": "uint32"}),
    ("float16", {}),
    ("float32", {"dtype": "int16"}),
    ("float32", {"accumulate": "accurate"}),
    ("float64", {"accumulate": "accurate"}),
    ("float64", {"dtype": "float16"}),
    ("complex64", {"accumulate": "accurate"}),
]


@on_both_backends
@pytest.mark.parametrize(("dtype", "types"), TYPES, ids=str)
def test_every_kind_of_accumulator(library, dtype, types):
    random = np.random.default_rng(1)
    x = random_items(random, (3000, 40), dtype)
    if dtype == "bool":
        x &= random.random(x.shape) < 1e-3
    scans, sums = wf.Carry(), wf.Carry()
    chunks = in_chunks(library, lambda x: scans.cumsum(x, 0, **types), [x], 0, False, random)
    assert_same_bits(joined(library, chunks, 0), wf.cumsum(x, 0, **types))
    total = in_chunks(library, lambda x: sums.sum(x, 0, **types), [x], 0, False, random)[-1]
    assert_same_bits(library.get(total), wf.sum(x, 0, **types))


@in_every_library
def test_every_library(library):
    random, carry = np.random.default_rng(2), wf.Carry()
    x = random_items(random, (1000, 3), "float32")
    chunks = in_chunks(library, lambda x: carry.cumsum(x, dim=0), [x], 0, False, random)
    assert_same_bits(joined(library, chunks, 0), wf.cumsum(x, 0))


@in_every_library
def test_an_array_of_initial_states(library):
    random = np.random.default_rng(4)
    a, b, initial = [random_items(random, shape, "float32") for shape in ((3,), (99, 3), (3,))]
    carry, gates = wf.Carry(initial=library.put(initial)), library.put(a)
    chunks = in_chunks(
        library, lambda b: carry.linear_recurrence(gates, b, 0), [b], 0, False, random
    )
    assert_same_bits(joined(library, chunks, 0), wf.linear_recurrence(a, b, 0, initial=initial))


@pytest.mark.parametrize("name", released_carries.CASES)
def test_a_pickle_of_the_first_release_goes_on_as_one_call(name):
    call, arrays, options = released_carries.CASES[name]
    later = slice(released_carries.SAVED_LENGTH, None)
    whole = getattr(wf, call)(*arrays, 0, **options)
    released = pickle.loads((released_carries.FOLDER / f"{name}.pickle").read_bytes())
    for carry in (pickle.loads(pickle.dumps(released)), released):
        found = released_carries.go_on(carry, name, later)
        assert_same_bits(np.asarray(found), np.asarray(whole if call == "sum" else whole[later]))


def test_a_pickle_of_a_later_version_is_refused():
    with pytest.raises(ValueError, match="has version 3, and only 1 to 2 can be read"):
        wf.Carry().__setstate__({"version": 3})


@on_both_backends
def test_a_product_of_gates_may_leave_the_range_between_chunks(library):
    a = np.repeat(np.float32([2, 0.5]), 256)
    carry, random = wf.Carry(initial=2.0**-140), np.random.default_rng(5)
    chunks = in_chunks(library, lambda a: carry.linear_recurrence(a, 0), [a], 0, False, random)
    expected = 2.0**-140 * np.cumprod(a, dtype="float64")
    assert_same_bits(joined(library, chunks, 0), expected.astype("float32"))


def test_the_initial_state_may_change_after_the_first_chunk():
    initial = np.array([4.0])
    carry = wf.Carry(initial=initial)
    assert carry.linear_recurrence(0.5, np.ones((1, 2))).tolist() == [[3, 2.5]]
    initial[0] = 0
    assert carry.linear_recurrence(0.5, np.ones((1, 1))).tolist() == [[2.25]]


def test_an_initial_state_that_is_a_view_is_copied_alone():
    earlier_states = torch.ones(1000, 2)
    carry = wf.Carry(initial=earlier_states[-1])
    carry.linear_recurrence(0.5, torch.ones(2, 1))
    assert carry._start.untyped_storage().nbytes() == earlier_states[-1].nbytes
    earlier_states.zero_()
    assert carry.linear_recurrence(0.5, torch.ones(2, 1)).tolist() == [[1.75], [1.75]]


def test_a_file_passes_through_in_the_memory_of_a_chunk(tmp_path):
    x = np.memmap(tmp_path / "x", "float32", "w+", shape=1 << 20)
    y = np.memmap(tmp_path / "y", "float32", "w+", shape=x.shape)
    x[:] = np.random.default_rng(3).random(len(x))
    carry, step = wf.Carry(), 10_000
    tracemalloc.start()
    for start in range(0, len(x), step):
        y[start : start + step] = carry.cumsum(x[start : start + step])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 16
    assert_same_bits(np.asarray(y), wf.cumsum(x))


@pytest.mark.gpu
def test_positions_beyond_32_bits():
    lengths = [(1 << 32) - 5, 3, (1 << 31) + 77]
    tenth, carry = torch.full((1,), 0.1, device="cuda"), wf.Carry()
    totals = [carry.sum(tenth.expand(length)) for length in lengths]
    assert totals == [wf.sum(tenth.expand(length)) for length in itertools.accumulate(lengths)]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda carry: carry.sum(np.ones((2, 3)), 0), ValueError, "earlier cumsum, and now sum"),
        (lambda carry: carry.cumsum(np.ones((2, 4)), 0), ValueError, r"and now \(\*, 4\)"),
        (lambda carry: carry.cumsum(np.ones((2, 3), "f4"), 0), ValueError, "and now float32"),
        (lambda carry: carry.cumsum(np.ones((2, 3)), 0, reverse=True), ValueError, "on reverse"),
        (lambda carry: carry.cumsum(torch.ones(2, 3).double(), 0), ValueError, "the library"),
        (lambda carry: carry.cumsum(np.ones((2, 3)), 2), ValueError, "axis 2 is out of bounds"),
        (lambda carry: carry.cumsum(torch.ones(2, requires_grad=True)), ValueError, "gradient"),
        (lambda _: wf.Carry(initial=1).cumsum([1.0]), TypeError, "only linear_recurrence"),
    ],
)
def test_a_wrong_chunk_leaves_the_carry_as_it_was(call, error, words):
    carry = wf.Carry()
    carry.cumsum(np.ones((2, 3)), 0)
    with pytest.raises(error, match=words):
        call(carry)
    assert carry.cumsum(np.ones((1, 3)), 0).tolist() == [[3, 3, 3]]


def test_the_kernels_compile():
    def two_chunks() -> None:
        carry = wf.Carry()
        for length in (3, 5):
            carry.linear_recurrence(0.5, np.ones(length, bfloat16))

    words = ["mark_task", "chained_steps<float>", "recurrence_link", "place_task"]
    sources = _core.rehearse(two_chunks)
    for word in words:
        source = next(source for source in sources if word in source)
        assert b"kernel_entry" in _compiler.cubin_for(source, 90)
