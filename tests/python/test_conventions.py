"""Shapes and dtypes are NumPy's, and every library's arrays are taken as they lie."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some
from hypothesis.extra import numpy as arrays
from libraries import (
    Library,
    assert_same_bits,
    bfloat16,
    generators,
    in_every_library,
    on_both_backends,
    random_items,
)

import warpfold as wf

INTEGERS = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
INEXACT = ["float16", "float32", "float64", "complex64", "complex128"]
TWINS = {
    wf.cumsum: np.cumsum,
    wf.cumprod: np.cumprod,
    wf.sum: np.sum,
    wf.prod: np.prod,
}
EXTREMES = {
    wf.cummax: np.maximum.accumulate,
    wf.cummin: np.minimum.accumulate,
    wf.max: np.max,
    wf.min: np.min,
    wf.argmax: np.argmax,
    wf.argmin: np.argmin,
}


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_are_promoted_and_wrap(dtype):
    x = random_items(np.random.default_rng(0), (70, 3), dtype)
    for ours, theirs in (TWINS | EXTREMES).items():
        assert_same_bits(ours(x, 0), theirs(x, 0))


@pytest.mark.parametrize("item", INTEGERS + INEXACT[:3])
@pytest.mark.parametrize("dtype", INTEGERS + INEXACT)
def test_dtype_names_the_result(item, dtype):
    x = np.array([1.5, 3, 2, 0, 4.75]).astype(item)
    for ours, theirs in TWINS.items():
        assert_same_bits(ours(x, dtype=dtype), theirs(x, dtype=dtype))


@pytest.mark.parametrize("dtype", INTEGERS[1:])
def test_an_exclusive_extreme_starts_at_the_end_of_its_type(dtype):
    x = np.array([5, 7], dtype)
    assert wf.cummax(x, exclusive=True).tolist() == [np.iinfo(dtype).min, 5]
    assert wf.cummin(x, exclusive=True, flags=[0, 1]).tolist() == [np.iinfo(dtype).max] * 2


@on_both_backends
@given(arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=3), some.data(), generators)
def test_axes_and_empty_arrays(library: Library, shape, data, random):
    x = random_items(random, shape, np.int32)
    one = some.none() | some.integers(-max(len(shape), 1), max(len(shape), 1) - 1)
    axis = data.draw(one)
    assert_same_bits(library.get(wf.cumsum(library.put(x), axis)), np.cumsum(x, axis))

    axis = data.draw(one | arrays.valid_tuple_axes(len(shape)))
    keepdims = data.draw(some.booleans())
    expected = np.asarray(np.sum(x, axis, keepdims=keepdims))
    assert_same_bits(library.get(wf.sum(library.put(x), dim=axis, keepdims=keepdims)), expected)
    assert wf.sum(library.put(x), axis, keepdim=keepdims).shape == expected.shape
    out = library.put(expected + 1)
    assert wf.sum(library.put(x), axis, keepdims=keepdims, out=out) is out
    assert_same_bits(library.get(out), expected)


def test_a_whole_reduction_is_a_scalar():
    assert type(wf.sum(np.ones((2, 2), np.float32))) is np.float32
    assert wf.argmax([[1, 2], [9, 3]]) == 2


def test_more_axes_than_a_view_has():
    x = random_items(np.random.default_rng(0), (2, 1, 2, 3, 2, 1, 2, 2, 2, 3), np.int16)
    out = np.zeros(x.shape[::-1], np.int64).T
    assert_same_bits(wf.cumsum(x, 3, out=out), np.cumsum(x, 3))
    assert_same_bits(wf.sum(x, 4), np.sum(x, 4))
    assert_same_bits(wf.linear_recurrence(1, x, 3), np.cumsum(x, 3, np.float64))
    assert_same_bits(wf.softmax(x), wf.softmax(x.reshape(-1, 3)).reshape(x.shape))


def unaligned(x: np.ndarray) -> np.ndarray:
    records = np.zeros(x.shape, [("pad", np.uint8), ("item", x.dtype)])
    records["item"] = x
    return records["item"]


def read_only(x: np.ndarray) -> np.ndarray:
    return np.broadcast_to(x, x.shape)


@pytest.mark.parametrize(
    "spoil",
    [
        np.ndarray.tolist,
        read_only,
        np.asfortranarray,
        lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
        lambda x: x.astype(x.dtype.newbyteorder()),
        unaligned,
        lambda x: x.view(np.recarray),
        memoryview,
    ],
)
def test_an_awkward_array_gives_what_a_clean_one_does(spoil):
    x = random_items(np.random.default_rng(0), (37, 50), np.float64)
    for call in (wf.cumsum, wf.sum, wf.rms_norm, wf.softmax, lambda b: wf.linear_recurrence(b, b)):
        assert_same_bits(call(spoil(x)), call(x))


def test_complex_items_that_are_half_an_item_apart():
    records = np.zeros(9, [("pad", np.float32), ("item", np.complex64)])
    records["item"] = np.arange(9) * 1j
    assert_same_bits(wf.cumsum(records["item"]), np.cumsum(records["item"]))


@in_every_library
@pytest.mark.parametrize("dtype", [np.float32, bfloat16], ids=["float32", "bfloat16"])
def test_each_library_gets_its_own_kind_with_the_same_bits(library: Library, dtype):
    x = random_items(np.random.default_rng(0), (5, 300), dtype)
    calls = [
        lambda x: wf.cumsum(x, 0),
        lambda x: wf.cumsum(x, dim=1, offsets=[0, 100, 300]),
        lambda x: wf.sum(x),
        lambda x: wf.rms_norm(x, x[0], residual=x)[1],
        lambda x: wf.rms_norm(x, x[0], weight_offset=1),
        lambda x: wf.layer_norm(x, x[0], x[1]),
        lambda x: wf.mean(x, 0),
        lambda x: wf.var(x, correction=1),
        lambda x: wf.var(x, dim=1, keepdim=True),
        lambda x: wf.linear_recurrence(0.5, x, initial=1, return_final=True)[1],
    ]
    for layout in ("dense", "backwards", "transposed"):
        given_x = library.lay_out(x, layout)
        results = [call(given_x) for call in calls]
        for call, found in zip(calls, results, strict=True):
            assert_same_bits(library.get(found), call(x))
        assert_same_bits(library.get(given_x), x)


@in_every_library
def test_each_library_gets_a_wider_softmax(library: Library):
    x = random_items(np.random.default_rng(0), (5, 300), bfloat16)
    for call in (wf.softmax, wf.log_softmax):
        expected = library.get(call(library.put(x.astype(np.float32))))
        assert_same_bits(library.get(call(library.put(x), dtype="float32")), expected)


def test_jax_keeps_to_32_bits_unless_told():
    import jax.numpy as jnp

    x = jnp.array([3, 9, 1], jnp.int8)
    assert_same_bits(np.asarray(wf.cumsum(x)), np.array([3, 12, 13], np.int32))
    assert wf.mean(x).dtype == wf.var(x).dtype == np.float32
    assert_same_bits(np.asarray(wf.argmax(x)), np.array(1, np.int32))


def test_numpys_other_spellings_of_arguments():
    x = np.arange(6.0).reshape(2, 3)
    assert wf.sum(x, np.array(1)).tolist() == [3, 12]
    assert wf.sum(x, range(2)) == 15
    assert wf.sum(x, keepdims=True, out=np.zeros((1, 1)).view(np.matrix)).tolist() == [[15]]
    with np.errstate(all="raise"):
        assert wf.rms_norm([1.0, 1.0], eps=np.float32(3)).tolist() == [0.5, 0.5]


def test_a_softmax_along_an_inner_axis_is_in_c_order():
    result = wf.softmax(np.zeros((2, 3)), 0)
    assert result.flags.c_contiguous
    assert (result == 0.5).all()


def test_complex_numbers_and_lists_make_a_recurrence_complex():
    ones = np.ones(3, np.float32)
    for gates in (1j, np.complex64(1j), [1j] * 3):
        assert wf.linear_recurrence(gates, ones).tolist() == [1, 1 + 1j, 1j]
    assert wf.linear_recurrence(ones, [1j] * 3).tolist() == [1j, 2j, 3j]
