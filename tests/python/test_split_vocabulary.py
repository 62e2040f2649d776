"""Every rank makes the whole logits, and compares its shard's results with the single call's."""

import itertools
import math
from functools import partial

import numpy as np
import pytest
import torch
from torch import distributed
from worlds import World

import warpfold as wf
import warpfold.distributed as wfd

# A call, its options and the logits' dtype.
CALLS = [
    ("token_logprobs", {"return_entropy": True}, torch.bfloat16),
    ("token_logprobs", {"temperature": torch.tensor([0.5, 0, 1.5]), "return_entropy": True}, None),
    ("token_logprobs", {"softcap": 5.0, "temperature": 0.7}, torch.float16),
    ("cross_entropy", {"label_smoothing": 0.1, "z_loss": 1e-3, "inplace_backward": True}, None),
    ("cross_entropy", {"reduction": "none", "softcap": 9.0}, torch.float64),
]


@pytest.fixture(scope="module")
def five(tmp_path_factory):
    """Smaller groups are made of these ranks, which saves starting more."""
    started = World(tmp_path_factory.mktemp("five"), 5)
    yield started
    started.stop()


def splits_of(width: int, ranks: int, random) -> list[list[int]]:
    """An even one, one at random, and one with several ranks inside a run of 32."""
    crowded = (random.integers(width + 1) + random.integers(0, 20, ranks - 1)).clip(max=width)
    inner = [
        np.arange(1, ranks) * width // ranks,
        random.integers(0, width + 1, ranks - 1),
        crowded,
    ]
    return [[0, *sorted(map(int, borders)), width] for borders in inner]


def check_call(device: str, group, random, width: int, name: str, options, dtype) -> int:
    rank, ranks = group.rank(), group.size()
    whole = torch.tensor(4 * random.normal(size=(2, 3, width))).to(device, dtype or torch.float32)
    whole[0, 1, width // 2 + 1 :] = -math.inf if name == "token_logprobs" else -1e4
    targets = torch.tensor(random.integers(0, width, (2, 3)), device=device)
    targets[0, 1], targets[1, 0] = 0, -100
    options = {key: it.to(device) if torch.is_tensor(it) else it for key, it in options.items()}

    def results_of(call, logits):
        found = call(logits := logits.clone().requires_grad_(), targets, **options)
        return logits, found if type(found) is tuple else (found,)

    logits, expected = results_of(getattr(wf, name), whole)
    shares = [torch.tensor(random.normal(size=(ranks, *it.shape))).to(it) for it in expected]
    (gradient,) = torch.autograd.grad(expected, logits, [wf.sum(each, 0) for each in shares])
    splits = splits_of(width, ranks, random)
    for borders in splits:
        own = slice(*borders[rank : rank + 2])
        logits, found = results_of(partial(getattr(wfd, name), group=group), whole[..., own])
        of_own = torch.autograd.grad(found, logits, [each[rank] for each in shares])
        torch.testing.assert_close(
            [*found, *of_own],
            [*expected, gradient[..., own]],
            rtol=0,
            atol=0,
            msg=lambda text, borders=borders: f"{name} {options} {borders}: {text}",
        )
    return len(splits)


def check_group(device: str, size: int) -> int:
    group = distributed.new_group(list(range(size)))
    if distributed.get_rank() >= size:
        return 1
    random = np.random.default_rng(size)
    # Groups of 1 and 5 take one half of the cases, and those of 2 and 3 the other.
    cases = list(itertools.product((3, 64, 1000, 50257), CALLS))[size // 2 % 2 :: 2]
    return sum(check_call(device, group, random, width, *call) for width, call in cases)


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_any_split_has_the_bits_of_the_single_call(five, size):
    assert five.passes(check_group, size)


@pytest.mark.gpu
@pytest.mark.parametrize(("size", "backend"), [(3, "gloo"), (1, "nccl")])
def test_the_same_on_a_gpu(tmp_path, size, backend):
    world = World(tmp_path, size, backend, "cuda")
    assert world.passes(check_group, size)
    world.stop()


def error_of(on_rank_1: dict, on_all: dict) -> tuple[str, float]:
    """Also the result of the next call."""
    usual = {"logits": torch.zeros(2, 4), "targets": [0, 19]}
    with pytest.raises((TypeError, ValueError)) as raised:
        wfd.token_logprobs(**usual | on_all | (on_rank_1 if distributed.get_rank() == 1 else {}))
    return str(raised.value), wfd.cross_entropy(**usual).item()


@pytest.mark.parametrize(
    ("on_rank_1", "on_all", "words"),
    [
        ({}, {"targets": [0, 20]}, "targets: row 1 is outside the vocabulary"),
        ({"targets": [0, 20]}, {}, "targets or temperature: row 1 is not the same on all ranks"),
        ({"temperature": [2, 1]}, {"temperature": [1, 1]}, "row 0 is not the same on all ranks"),
        ({"logits": torch.full((2, 4), math.nan)}, {}, "logits: row 0 has a NaN"),
        ({}, {"logits": torch.zeros(2, 0)}, "have no items"),
        ({"softcap": 30.0}, {}, "disagree on softcap: rank 0 has None, and rank 1 30.0"),
        ({"logits": torch.zeros(3, 4), "targets": [0, 0, 0]}, {}, "disagree on the shape"),
        ({"targets": [0]}, {}, "on rank 1: targets has shape (1,)"),
        ({"logits": np.zeros((2, 4))}, {}, "must be a PyTorch tensor"),
    ],
)
def test_all_ranks_get_the_same_error_and_can_go_on(five, on_rank_1, on_all, words):
    ((message, next_loss),) = set(five.run(error_of, on_rank_1, on_all))
    assert words in message
    assert next_loss == pytest.approx(math.log(20))
