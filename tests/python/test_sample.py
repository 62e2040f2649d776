"""wf.sample against the documented rule, which the oracle here follows with a sort."""

import math
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
import torch
from libraries import (
    NUMPY,
    TORCH_GPU,
    assert_same_bits,
    bfloat16,
    in_every_library,
    on_both_backends,
    on_both_devices,
)

import warpfold as wf
from warpfold._adapters import adapter_of
from warpfold._ops._exp import exp

F32 = np.float32


def token_by_sorting(logits, uniform, temperature, top_k, top_p, min_p) -> int:
    x = logits.astype(F32)
    kept = np.argsort(-x, kind="stable")[:top_k]
    if temperature == 0:
        return kept[0]
    scaled = (x - x[kept[0]]) * (1 / F32(temperature))
    weights = np.ldexp(exp(adapter_of(scaled), scaled), 40).astype(np.int64)
    sums = weights[kept].cumsum()
    kept = kept[: 1 + sums.searchsorted(math.ceil(Fraction(float(F32(top_p))) * int(sums[-1])))]
    kept = np.sort(kept[weights[kept] >= 2.0**40 * float(F32(min_p))])
    sums = weights[kept].cumsum()
    return kept[sums.searchsorted(math.floor(Fraction(uniform) * int(sums[-1])), "right")]


def random_call(seed: int, rows: int, width: int, dtype) -> list[np.ndarray]:
    """Peaked and flat rows, some with few values or few unmasked tokens, under any filters."""
    random = np.random.default_rng(seed)

    def either(usual, other, chance: float = 0.5) -> np.ndarray:
        return np.where(random.random(rows) < chance, other, usual)

    x = random.normal(size=(width, rows))
    x = either(x, np.trunc(x), 0.3) * 2.0 ** random.integers(-8, 5, rows)
    x = either(x, x + random.uniform(-30, 30, rows))
    is_masked = random.random(x.shape) < either(0, 1 - random.random(rows) ** 8, 0.3)
    is_masked[random.integers(width)] = False
    return [
        np.where(is_masked, -np.inf, x).T.astype(dtype),
        either(random.random(rows), either(1 - 2**-53, 0, 0.2)),
        either(random.uniform(0.2, 2, rows), 0, 0.1),
        either(width, either(random.integers(1, 60, rows), random.integers(1, width + 1, rows))),
        either(random.uniform(0.01, 1, rows), 1, 0.3),
        either(0, random.random(rows), 0.2),
    ]


def tokens_by_sorting(arguments: list[np.ndarray]) -> list[int]:
    return [token_by_sorting(*row) for row in zip(*arguments, strict=True)]


@on_both_backends
@pytest.mark.parametrize("dtype", [np.float16, bfloat16, F32, np.float64])
def test_it_gives_the_tokens_of_a_sort(library, dtype):
    shapes = [
        (200, 1, "dense"),
        (200, 9, "spaced"),
        (200, 500, "transposed"),
        (3, 50257, "shifted"),
    ]
    for rows, width, layout in shapes:
        x, *others = arguments = random_call(width, rows, width, dtype)
        tokens = library.get(wf.sample(library.lay_out(x, layout), *map(library.put, others)))
        assert tokens.dtype == np.int64
        assert tokens.tolist() == tokens_by_sorting(arguments)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [np.float16, bfloat16, F32])
@pytest.mark.parametrize("width", [32000, 50257, 151936, 262144])
def test_a_gpu_gives_the_cpus_tokens_in_any_batch(dtype, width):
    arguments = random_call(width, 40, width, dtype)
    expected, arrays = wf.sample(*arguments), [TORCH_GPU.put(each) for each in arguments]
    for size in (1, 3, 8, 20, 40):
        found = [wf.sample(*part) for part in zip(*[x.split(size) for x in arrays], strict=True)]
        assert torch.cat(found).tolist() == expected.tolist()
    for times in (2, 10):
        found = wf.sample(*[x.expand(times, *x.shape) for x in arrays])
        assert found.tolist() == [expected.tolist()] * times


@on_both_backends
def test_the_widest_row_does_not_overflow(library):
    width = 2**24 - 1
    x = library.put(np.zeros(width + 1, np.float16))
    assert int(wf.sample(x[1:], 1 - 2**-53, top_p=0.75)) == math.ceil(0.75 * width) - 1
    with pytest.raises(ValueError, match="have 16777216 items, and must have 1 to 16777215"):
        wf.sample(x, 0.5)


@in_every_library
def test_numbers_lists_and_arrays_in_any_shape(library):
    x = np.random.default_rng(1).normal(size=(2, 3, 40)).astype(F32)
    uniform, top_k = np.linspace(0, 0.99, 6, dtype=F32).reshape(2, 3), [5, 40, 2]
    expected = [
        [token_by_sorting(x[i, j], float(uniform[i, j]), 0.7, top_k[j], 0.9, 0.1) for j in range(3)]
        for i in range(2)
    ]
    logits, numbers = library.put(x), library.put(uniform)
    assert library.get(wf.sample(logits, numbers, 0.7, top_k, 0.9, 0.1)).tolist() == expected
    assert library.get(wf.sample(logits[0, 0], 0, 0.7, 5, 0.9, 0.1)).tolist() == expected[0][0]
    assert library.get(wf.sample(logits[:0], numbers[:0])).shape == (0, 3)
    nine_axes = (2, *[1] * 6, 3)
    tokens = wf.sample(
        logits.reshape(*nine_axes, 40), numbers.reshape(nine_axes), 0.7, top_k, 0.9, 0.1
    )
    assert library.get(tokens).tolist() == np.reshape(expected, nine_axes).tolist()


@in_every_library
def test_the_log_probabilities_have_the_bits_of_token_logprobs(library):
    x, uniform, temperature, *filters = random_call(5, 30, 700, bfloat16)
    uniform = np.minimum(uniform, 0.99).astype(F32)
    arrays = [library.put(each) for each in (x, uniform, temperature.astype(F32), *filters)]
    tokens, logprobs = map(library.get, wf.sample(*arrays, return_logprobs=True))
    assert tokens.tolist() == wf.sample(x, uniform, temperature, *filters).tolist()
    assert_same_bits(logprobs, wf.token_logprobs(x, tokens, temperature))


@on_both_backends
@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        ({}, [1, 2, 3, 4, 5]),
        ({"top_k": 2}, [2, 4]),
        ({"top_p": 0.8}, [2, 4, 5]),
        ({"min_p": 0.2}, [1, 2, 4, 5]),
        ({"top_k": 3, "top_p": 0.8}, [2, 4]),
    ],
)
def test_evenly_spaced_numbers_give_each_token_its_share(library, filters, kept):
    chances, draws = np.array([0, 0.1, 0.4, 0.05, 0.3, 0.15, 0]), 4000
    with np.errstate(divide="ignore"):
        logits = library.put(np.tile(0.5 * np.log(chances), (draws, 1)))
    tokens = wf.sample(logits, library.put(np.arange(draws) / draws), 0.5, **filters)
    counts = np.bincount(library.get(tokens), minlength=7)
    assert counts.nonzero()[0].tolist() == kept
    assert np.abs(counts[kept] - draws * chances[kept] / chances[kept].sum()).max() <= 1.01


def test_a_long_tail_of_unlikely_tokens_keeps_its_share():
    """Each of the tail's tokens would vanish in a running sum of floats."""
    logits = np.full(1 << 18, -20, F32)
    logits[0] = 0
    tail = (len(logits) - 1) * math.exp(-20)
    token = wf.sample(logits, (1 + tail / 2) / (1 + tail))
    assert token == pytest.approx(len(logits) / 2, rel=1e-3)


@on_both_backends
@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (0, np.nan, "logits: row 4 has a NaN"),
        (0, np.inf, r"logits: row 4 has a NaN or \+inf"),
        (0, -np.inf, "logits: row 4 has no token"),
        (1, 1, "uniform: row 4 must be at least 0 and below 1"),
        (2, -0.5, "temperature: row 4 is negative or not finite"),
        (2, np.inf, "temperature: row 4 is negative or not finite"),
        (3, 0, "top_k: row 4 must be at least 1"),
        (4, 0, "top_p: row 4 must be above 0 and at most 1"),
        (4, np.nan, "top_p: row 4 must be above 0 and at most 1"),
        (5, -0.1, "min_p: row 4 must be from 0 to 1"),
    ],
)
def test_the_first_bad_row_is_named(library, place, value, message):
    arguments = random_call(0, 6, 20000, F32)
    arguments[place][4:] = value
    arrays = [library.put(each.reshape(2, 3, *each.shape[1:])) for each in arguments]

    def call_twice() -> None:
        tokens = library.get(wf.sample(*arrays))
        assert library is not NUMPY
        assert tokens[1, 1:].tolist() == [0, 0]
        wf.sum(arrays[1])

    with pytest.raises(ValueError, match=message):
        call_twice()


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"temperature": -1}, ValueError, "temperature is -1, and must be finite and not negative"),
        ({"top_k": -1}, ValueError, "top_k is -1, and must be at least 1"),
        ({"top_p": 1.5}, ValueError, "top_p is 1.5, and must be above 0 and at most 1"),
        ({"min_p": math.nan}, ValueError, "min_p is nan, and must be from 0 to 1"),
        ({"top_k": 2.5}, TypeError, "top_k must be an integer, not float"),
        ({"top_k": np.ones(2)}, TypeError, "top_k has dtype float64, and must have integers"),
        ({"top_p": [0.5] * 3}, ValueError, r"top_p has shape \(3,\), which does not broadcast"),
        ({"uniform": None}, TypeError, "uniform"),
        ({"logits": np.ones(3, complex)}, TypeError, "logits has dtype complex128"),
        ({"logits": 1.0}, ValueError, "logits has no axis"),
    ],
)
def test_bad_arguments_are_named(given, error, message):
    with pytest.raises(error, match=message):
        wf.sample(**{"logits": np.ones((2, 3)), "uniform": 0.5} | given)


@on_both_devices
def test_compiled_mapped_and_repeated_calls_agree(device):
    arguments = random_call(2, 6, 300, F32)[:4]
    expected = wf.sample(*arguments, top_p=0.9).tolist()
    tensors = [torch.tensor(each, device=device) for each in arguments]
    tensors[0].requires_grad_()
    call = partial(wf.sample, top_p=0.9)
    compiled = torch.compile(call, fullgraph=True, backend="aot_eager")
    for each in [compiled, torch.vmap(call), *[call] * 12]:
        assert each(*tensors).tolist() == expected


@pytest.mark.gpu
def test_a_graph_captures_it():
    logits, uniform = map(TORCH_GPU.put, random_call(3, 4, 50257, bfloat16)[:2])
    call, graph = partial(wf.sample, logits, uniform, top_k=50, top_p=0.9), torch.cuda.CUDAGraph()
    call()
    with torch.cuda.graph(graph):
        tokens = call()
    uniform.uniform_()
    graph.replay()
    assert torch.equal(tokens, call())
