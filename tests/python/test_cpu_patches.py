"""Each way that the CPU divides lines into patches has the oracle's bits."""

import numpy as np
import oracle
import pytest
from libraries import NUMPY, assert_same_bits, bfloat16, random_items

import warpfold as wf

JOINS = {"sum": np.add, "prod": oracle.multiply, "max": np.maximum}
IDENTITIES = {"sum": 0, "prod": 1, "max": -np.inf}
every_fold = pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *(("sum", dtype) for dtype in ("f4", "f8", "c8", "c16")),
        *(("prod", "f4"), ("max", "f4"), ("max", "f8")),
    ],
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


@pytest.mark.parametrize("dtype", ["int16", "f4"])
def test_short_rows_with_gaps_between_them(dtype):
    for length in range(2, 36):
        x = items_for("sum", (50, 40), dtype)[:, :length]
        assert_same_bits(wf.cumsum(x, 1, dtype=dtype), oracle.scan(np.add, x, 1, None))
        assert_same_bits(np.asarray(wf.sum(x, dtype=dtype)), oracle.reduce(np.add, x.ravel(), 0))


@every_fold
@pytest.mark.parametrize("shape", [(70, 5000), (300, 40, 9), (50, 3, 1100)])
def test_axes_that_are_permuted_in_memory(name, dtype, shape):
    x = items_for(name, shape, dtype)
    found = getattr(wf, name)(NUMPY.lay_out(x, "transposed"), (0, -1))
    lines = np.moveaxis(x, 0, -2).reshape(*shape[1:-1], -1)
    assert_same_bits(np.asarray(found), oracle.reduce(JOINS[name], lines, -1))


@every_fold
@pytest.mark.parametrize("step", [1, 2, 3])
@pytest.mark.parametrize("shape", [(1, 7001, 40), (3, 37, 1208), (40, 9, 8)])
def test_all_of_a_batch_of_transposed_matrices(name, dtype, step, shape):
    x = items_for(name, shape, dtype)
    stored = np.full((shape[0], shape[2], shape[1] * step), np.nan, dtype)
    given = stored[..., ::step].swapaxes(1, 2)
    given[...] = x
    assert_same_bits(np.asarray(getattr(wf, name)(given)), oracle.reduce(JOINS[name], x.ravel(), 0))


@pytest.mark.parametrize("name", ["sum", "prod", "max"])
@pytest.mark.parametrize("dtype", ["float16", bfloat16, "int8", "uint8", "int16"])
def test_narrow_items_fold_as_their_wide_values(name, dtype):
    is_real = "int" not in np.dtype(dtype).name
    wide, fold = "float32" if is_real else "int64", getattr(wf, name)
    options = {} if name == "max" else {"dtype": wide}
    for shape in [(3, 9001), (72, 512), (35, 100), (1203, 5)]:
        x = items_for(name if is_real else "sum", shape, "f4" if is_real else dtype).astype(dtype)
        for given, axis in [(x, 0), (x, 1), (x, None), (x.T, None), (x[:, 1::2], 1)]:
            expected = fold(given.astype(wide, order="C"), axis)
            assert_same_bits(np.asarray(fold(given, axis, **options), wide), np.asarray(expected))


@pytest.mark.parametrize("name", ["min", "max"])
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_the_extreme_of_short_integers_is_found_at_every_place(name, dtype):
    limits = np.iinfo(dtype)
    x = np.full((700, 700), limits.max if name == "min" else limits.min, dtype)
    np.fill_diagonal(x, np.linspace(limits.min, limits.max, 700).astype(dtype))
    assert_same_bits(getattr(wf, name)(x, 1), x.diagonal())


@pytest.mark.parametrize("name", ["logsumexp", "log_softmax", "softmax", "var"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("length", [65, 256, 257, 1000, 4096 + 8])
def test_blocks_along_a_row_have_the_bits_of_single_items_across_rows(name, dtype, length):
    x = items_for(name, (40, length), dtype)
    x[1:9] *= np.float32([[3], [10], [30], [100], [1e3], [1e4], [1e7], [1e12]])
    x[9:15] += np.float32([[8190], [-8190], [1e5], [-3e6], [5e12], [-1e30]])
    for row, odd in enumerate([-np.inf, np.inf, np.nan, -1e9, -140, -200]):
        x[15 + row, length // 3 :] = x[21 + row, 7] = x[27 + row] = odd
    call = getattr(wf, name)
    assert_same_bits(call(x, 1), call(NUMPY.lay_out(x, "transposed"), 1))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("reverse", [False, True])
def test_a_running_extreme_moves_at_every_place_of_a_row(dtype, reverse):
    x = np.zeros((300, 300), dtype)
    np.fill_diagonal(x, [1, np.nan] * 150)
    row, column = np.indices(x.shape)
    expected = np.where(column <= row, row, column) if reverse else np.where(column >= row, row, 0)
    assert_same_bits(wf.cumargmax(x, 1, reverse=reverse), expected)


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "layer_norm"])
@pytest.mark.parametrize(
    "shape", [(1000, 3), (300, 12), (70, 31), (70, 64), (45, 97), (3, 2048 + 77), (9, 4096)]
)
def test_a_row_has_the_same_bits_alone_in_place_and_in_any_layout(name, shape):
    x = items_for(name, shape, "f4")
    weights, call = [x[0].copy()] * (name == "layer_norm"), getattr(wf, name)
    alone = np.stack([call(row, *weights) for row in NUMPY.lay_out(x, "spaced")])
    for layout in ("transposed", "backwards", "dense"):
        given = NUMPY.lay_out(x.copy(), layout)
        assert_same_bits(call(given, *weights), alone)
        assert_same_bits(call(given, *weights, out=given), alone)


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


@pytest.mark.parametrize(("dtype", "exponent"), [("f4", 70), ("f8", 520)])
@pytest.mark.parametrize("length", [256, 4096])
def test_a_subnormal_product_is_noticed_in_every_lane(dtype, exponent, length):
    """The next step brings it back into range, so no later one gives the lost digits away."""
    for place in range(0, 128, 4):
        x = np.ones(length, dtype)
        x[place : place + 2] = 1.1, 1.3
        expected = x[place] * x[place + 1] * 2.0**-exponent
        x[place : place + 3] *= np.exp2([-exponent, -exponent, exponent])
        assert wf.prod(x) == expected
