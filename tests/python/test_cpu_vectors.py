"""The CPU gives the same bits whichever vector instructions it uses."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from libraries import (
    NUMPY,
    assert_same_bits,
    bfloat16,
    generators,
    layouts,
    random_items,
    shapes_and_axes,
)

import warpfold as wf
from warpfold import _core

ALONG_AN_AXIS = [
    *("sum", "prod", "max", "min", "argmax", "argmin", "mean", "var", "logsumexp"),
    *("cumsum", "cumprod", "cummax", "cumargmin", "logcumsumexp", "softmax", "log_softmax"),
]
CALLS = {name: getattr(wf, name) for name in ALONG_AN_AXIS} | {
    "linear_recurrence": lambda x, axis: wf.linear_recurrence(x, x, axis),
    "rms_norm": lambda x, _axis: wf.rms_norm(x),
    "layer_norm": lambda x, _axis: wf.layer_norm(x),
}
dtypes = some.sampled_from(["float32", "float64", "float16", bfloat16, "int32"])


def with_narrow_vectors(call: Callable[[], Any]) -> Any:
    assert not _core.allow_wide_vectors(False)
    try:
        return call()
    finally:
        _core.allow_wide_vectors(True)


@pytest.mark.skipif(not _core.allow_wide_vectors(True), reason="this CPU has no AVX2")
@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=15)
@given(shapes_and_axes(), layouts, dtypes, some.booleans(), generators)
def test_wide_and_narrow_vectors_agree(name, where, layout, dtype, has_odd_items, random):
    shape, axis = where
    x = random_items(random, shape, dtype)
    if has_odd_items and dtype != "int32":
        places = random.integers(0, x.size, 6)
        x.flat[places] = random.choice([0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, 6e4], 6)
    x = NUMPY.lay_out(x, layout)
    assert_same_bits(CALLS[name](x, axis), with_narrow_vectors(lambda: CALLS[name](x, axis)))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", ["sum", "prod", "cumsum", "cumprod", "linear_recurrence"])
@pytest.mark.parametrize("axis", [0, 1])
def test_complex_numbers_agree_too(name, dtype, axis):
    x = 1 + random_items(np.random.default_rng(0), (100, 300), dtype) / 16
    assert_same_bits(CALLS[name](x, axis), with_narrow_vectors(lambda: CALLS[name](x, axis)))


def test_halves_convert_as_in_numpy():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    floats = halves.astype(np.float32)
    assert_same_bits(wf.sum(halves[None], 0, dtype="float32"), floats)

    with np.errstate(invalid="ignore", over="ignore"):
        ties = np.append((floats[:-1] + floats[1:]) / 2, np.float32([65520, 1e30, 1e-40]))
        near = np.concatenate([floats, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties)])
        expected = near.astype(np.float16)
    assert_same_bits(wf.sum(near[None], 0, dtype="float16", accumulate="float32"), expected)
