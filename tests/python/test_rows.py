"""The norms and softmaxes."""

import tracemalloc

import numpy as np
import oracle
import pytest
import torch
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
)

import warpfold as wf

shapes = some.tuples(some.sampled_from([1, 3, 17]), some.sampled_from([1, 5, 128, 3584, 40001]))
with_each_type = pytest.mark.parametrize(
    ("item", "weights"),
    [("float32", "float32"), (bfloat16, bfloat16), ("float16", "float32"), ("float64", "float64")],
    ids=str,
)


def wide(x: np.ndarray) -> np.ndarray:
    return x if x.itemsize > 2 else x.astype(np.float32)


def mean(x: np.ndarray) -> np.ndarray:
    return oracle.reduce(np.add, x, -1)[..., None] / x.dtype.type(x.shape[-1])


def normalised(x: np.ndarray, eps: float) -> np.ndarray:
    return x * (1 / np.sqrt(mean(x * x) + x.dtype.type(eps)))


@on_both_backends
@with_each_type
@given(shapes, layouts, generators)
def test_rms_norm_has_the_stated_roundings(library: Library, item, weights, shape, layout, random):
    x, residual = random_items(random, (2, *shape), item)
    weight = random_items(random, shape[-1:], weights)
    given_x, given_weight = library.lay_out(x, layout), library.lay_out(weight, layout)
    found = wf.rms_norm(given_x, given_weight)
    assert_same_bits(library.get(found), (normalised(wide(x), 1e-6) * wide(weight)).astype(item))

    found, total = wf.rms_norm(
        given_x, given_weight, 0.25, residual=library.put(residual), out=given_x
    )
    added = (wide(x) + wide(residual)).astype(item)
    assert found is given_x
    assert_same_bits(library.get(total), added)
    assert_same_bits(
        library.get(found), (normalised(wide(added), 0.25) * wide(weight)).astype(item)
    )


@on_both_backends
@with_each_type
def test_a_weight_offset_is_added_in_the_accumulator(library: Library, item, weights):
    random = np.random.default_rng(0)
    x = random_items(random, (3, 128), item)
    weight = (random.normal(size=128) / 100).astype(weights)
    given_x, given_weight = library.put(x), library.put(weight)
    expected = (normalised(wide(x), 1e-6) * (wide(weight) + 1)).astype(item)
    assert_same_bits(library.get(wf.rms_norm(given_x, given_weight, weight_offset=1)), expected)
    zeros = library.put(np.zeros_like(x))
    found, _ = wf.rms_norm(zeros, given_weight, weight_offset=1, residual=given_x)
    np.testing.assert_array_equal(wide(library.get(found)), wide(expected))


def test_a_weight_offset_is_checked_and_zero_changes_no_bit():
    assert_same_bits(wf.rms_norm([1.0], [-0.0], weight_offset=0), np.array([-0.0]))
    with pytest.raises(ValueError, match="there is no weight"):
        wf.rms_norm([1.0], weight_offset=1)
    with pytest.raises(ValueError, match="weight_offset is nan"):
        wf.rms_norm([1.0], [1.0], weight_offset=np.nan)
    with pytest.raises(TypeError, match="weight_offset must be a number"):
        wf.rms_norm([1.0], [1.0], weight_offset="1")


@on_both_backends
@with_each_type
@given(shapes, layouts, generators)
def test_layer_norm_has_the_stated_roundings(
    library: Library, item, weights, shape, layout, random
):
    x = (random.normal(size=shape) + 20).astype(item)
    weight, bias = random_items(random, (2, shape[-1]), weights)
    found = wf.layer_norm(library.lay_out(x, layout), library.put(weight), library.put(bias))
    expected = normalised(wide(x) - mean(wide(x)), 1e-5) * wide(weight) + wide(bias)
    assert_same_bits(library.get(found), expected.astype(item))


@on_both_backends
@given(shapes, layouts, some.sampled_from([0, -1]), generators)
def test_softmaxes_take_masked_and_large_items(library: Library, shape, layout, axis, random):
    x = (random.normal(size=shape) + 1000).astype(np.float32)
    x[1:, 1:][random.random(shape)[1:, 1:] < 0.3] = -np.inf
    expected = x - np.logaddexp.reduce(x.astype(np.float64), axis, keepdims=True)
    found = library.get(wf.log_softmax(library.lay_out(x, layout), dim=axis))
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)
    found = library.get(wf.softmax(library.lay_out(x, layout), axis))
    np.testing.assert_allclose(found, np.exp(expected), rtol=1e-5)


@on_both_backends
@pytest.mark.parametrize("call", [wf.softmax, wf.log_softmax])
@pytest.mark.parametrize(
    ("item", "dtype"),
    [(bfloat16, "float32"), ("float16", "float64"), ("float32", "float64"), ("float32", "float16")],
    ids=str,
)
def test_a_softmax_with_a_dtype_is_that_of_converted_items(library: Library, call, item, dtype):
    x = np.random.default_rng(0).normal(size=(3, 1001)).astype(item)
    for axis in (0, 1):
        expected = library.get(call(library.put(x.astype(dtype)), axis))
        assert_same_bits(library.get(call(library.put(x), axis, dtype)), expected)
    with pytest.raises(TypeError, match="dtype is int32"):
        call(library.put(x), dtype="int32")


@on_both_backends
@pytest.mark.parametrize("call", [wf.rms_norm, wf.softmax])
def test_a_row_does_not_depend_on_its_batch(library: Library, call):
    x = random_items(np.random.default_rng(0), (256, 4096), bfloat16)
    x[36] = np.nan
    assert_same_bits(library.get(call(library.put(x)))[37], library.get(call(library.put(x[37]))))


@on_both_backends
@pytest.mark.parametrize("call", [wf.softmax, wf.log_softmax])
@pytest.mark.parametrize("shape", [(5, 3, 70), (2, 300, 40), (2, *[1] * 7, 9, 3)], ids=str)
def test_an_inner_axis_has_the_bits_of_dense_rows_on_the_cpu(library: Library, call, shape):
    x = (20 * np.random.default_rng(0).normal(size=shape)).astype(np.float32)
    expected = call(x.swapaxes(-2, -1).copy()).swapaxes(-2, -1)
    for layout in ("dense", "transposed", "spaced"):
        given = library.lay_out(x, layout)
        assert_same_bits(library.get(call(given, -2)), expected)
        assert_same_bits(library.get(call(given, -2, out=given)), expected)


def test_an_inner_axis_is_not_copied():
    x = np.ones((64, 21, 1024), np.float32)
    tracemalloc.start()
    wf.softmax(x, 1, out=x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 16


@on_both_backends
@pytest.mark.parametrize("item", ["float32", bfloat16, "float64"], ids=str)
def test_softmaxes_and_log_sums_have_the_bits_of_the_cpu(library: Library, item):
    random = np.random.default_rng(0)
    for shape in [(70, 5), (9, 1000), (3, 151936), (1, 1_100_001), (2200, 1024)]:
        x = (30 * random.normal(size=shape)).astype(item)
        for call in (wf.softmax, wf.log_softmax, wf.logsumexp, wf.logcumsumexp):
            assert_same_bits(library.get(call(library.put(x), 1)), call(x, 1))
        doubled = np.concatenate([x[:, :1]] * 2, axis=1)
        assert (library.get(wf.softmax(library.put(doubled))) == 0.5).all()


@pytest.mark.gpu
@pytest.mark.parametrize("item", [torch.bfloat16, torch.float64], ids=str)
@pytest.mark.parametrize("shape", [(999, 2), (999, 13), (20011, 21), (20011, 150), (1, 1 << 21)])
def test_a_norms_gradients_have_the_bits_of_the_cpu(item, shape):
    torch.manual_seed(0)
    transposed, incoming = torch.randn(shape[::-1], dtype=item).T, torch.randn(shape, dtype=item)
    arrays = transposed, *torch.randn(2, shape[1], dtype=item)

    def gradients(device):
        given = [each.to(device).detach().requires_grad_() for each in arrays]
        found = torch.autograd.grad(wf.layer_norm(*given), given, incoming.to(device))
        return [each.cpu() for each in found]

    torch.testing.assert_close(gradients("cuda"), gradients("cpu"), rtol=0, atol=0)


@on_both_backends
def test_norms_are_right_for_any_finite_row(library: Library):
    found = library.get(wf.rms_norm(library.put(np.array([1e25, -1e25], np.float32))))
    np.testing.assert_allclose(found, [1, -1], rtol=2e-7)
    level = library.put(np.full(768, 684.87, np.float32))
    assert not library.get(wf.layer_norm(level, eps=1e-6)).any()
    x = (1e6 + np.random.default_rng(0).normal(size=(3, 1000))).astype(np.float32)
    exact = x.astype(np.float64)
    exact = (exact - exact.mean(1, keepdims=True)) / exact.std(1, keepdims=True)
    np.testing.assert_allclose(library.get(wf.layer_norm(library.put(x), eps=0)), exact, atol=1e-6)


@on_both_backends
@pytest.mark.parametrize("shape", [(0, 4), (4, 0)])
def test_empty_arrays(library: Library, shape):
    x = np.zeros(shape, np.float32)
    assert_same_bits(library.get(wf.layer_norm(library.put(x))), x)


def test_mixed_dtypes_are_promoted():
    x = random_items(np.random.default_rng(0), (3, 8), np.float16)
    wider = x.astype(np.float32)
    assert_same_bits(wf.rms_norm(x, residual=wider)[0], wf.rms_norm(2 * wider))
    assert_same_bits(wf.layer_norm(x, x[0], wider[1]), wf.layer_norm(x, x[0], x[1]))
    assert_same_bits(wf.softmax([1, 2]), wf.softmax([1.0, 2.0]))
