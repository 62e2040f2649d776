"""What ranks send each other, and what they all hear when one is wrong, too old or lost."""

import json
import os
import re
from datetime import timedelta
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from torch import distributed
from worlds import World

import warpfold as wf
import warpfold.distributed as wfd


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    started = World(tmp_path_factory.mktemp("three"), 3)
    yield started
    started.stop()


def collectives() -> list[list[int]]:
    """The bytes that this rank sends in each, forward and backward."""
    x = torch.ones(1 << 12, 8, requires_grad=True)
    with mock.patch.object(
        distributed, "all_gather_into_tensor", wraps=distributed.all_gather_into_tensor
    ) as gather:
        wfd.linear_recurrence(x, x, 0).sum().backward()
    return [call.args[1].nbytes for call in gather.call_args_list]


def test_only_lengths_and_summaries_travel(three):
    bounds, total, row = 16, 8 * 12, 8 * 4
    assert three.run(collectives) == [[16, bounds + total + 2 * row, bounds + total + row]] * 3


def gathered(numbers: list[int]) -> torch.Tensor:
    together = torch.empty(distributed.get_world_size(), len(numbers), dtype=torch.int64)
    distributed.all_gather_into_tensor(together.view(-1), torch.tensor(numbers))
    return together


def beside_the_first_release() -> str:
    """Rank 1 sends what version 0.1.0 sent for this call, and reads the replies as that did."""
    if distributed.get_rank() == 1:
        sent = json.loads((Path(__file__).with_name("released") / "rank.json").read_text())
        assert len(gathered(sent["header"])[:, 1].unique()) > 1
        reports = gathered(list(sent["report"].encode().ljust(sent["report_length"])))
        kind, message = json.loads(bytes(reports[0].tolist()))
        assert kind == "ValueError"
        return f"on rank 0: {message}"
    with pytest.raises(ValueError, match="different versions") as refusal:
        wfd.cumsum(torch.ones(4, 3), 0)
    return str(refusal.value)


def beside_a_later_release() -> str:
    version = "9.0.0" if distributed.get_rank() == 1 else wf.__version__
    with (
        mock.patch("warpfold._sharding.ranks.VERSION", version),
        pytest.raises(ValueError, match="the version of warpfold") as refusal,
    ):
        wfd.cumsum(torch.ones(4, 3), 0)
    return str(refusal.value)


def test_ranks_of_two_versions_refuse_each_other(three):
    for meet, other in [(beside_the_first_release, "has 0.1.0"), (beside_a_later_release, "9.0.0")]:
        (message,) = set(three.run(meet))
        assert message.endswith(f"rank 0 has {wf.__version__}, and rank 1 {other}")


X = "torch.ones(4, 3)"
SCAN = f"wfd.cumsum({X}, 0)"
SUM = "wfd.sum(torch.ones(3, 3, 3), (0, 2))"
RECUR = f"wfd.linear_recurrence(0.5, {X}, 0)"
FAULTS = [
    (SCAN, f"wfd.sum({X}, 0)", "ValueError: .* on the call: rank 0 has cumsum, and rank 1 sum"),
    (RECUR, SCAN, "on the call: rank 0 has linear_recurrence, and rank 1 cumsum"),
    (SCAN, f"wfd.cumsum({X}.double(), 0)", "items: rank 0 has float32, and rank 1 float64"),
    (SCAN, "wfd.cumsum(torch.ones(4, 2), 0)", r"rank 0 has \(\*, 3\), and rank 1 \(\*, 2\)"),
    (SCAN, "wfd.cumsum(torch.ones(3, 4), 1)", r"rank 0 has \(\*, 3\), and rank 1 \(3, \*\)"),
    (SUM, "wfd.sum(torch.ones(3, 3, 3), (0, 1))", r"on axes: rank 0 has \[0, 2\]"),
    (SUM, "wfd.sum(torch.ones(3, 3, 4), (0, 2))", r"and rank 1 \(\*, 3, 4\)"),
    (SCAN, f"wfd.cumsum({X}, 0, reverse=True)", "on reverse: rank 0 has False"),
    (SCAN, f"wfd.cumsum({X}, 0, exclusive=True)", "on exclusive"),
    (SCAN, f"wfd.cumsum({X}, 0, dtype=torch.half)", "on dtype"),
    (SCAN, f"wfd.cumsum({X}, 0, accumulate='accurate')", "on accumulate"),
    (SCAN, f"wfd.cumsum({X}.requires_grad_(), 0)", "whether a gradient is required"),
    (RECUR, f"wfd.linear_recurrence(0.5, {X}, 0, initial=1)", "whether initial is given"),
    (RECUR, f"wfd.linear_recurrence(0.5, {X}, 0, return_final=True)", "on return_final"),
    (RECUR, f"wfd.linear_recurrence({X}.double(), {X}, 0)", "the dtype of a"),
    (SCAN, f"wfd.cumsum({X}, 2)", "AxisError: on rank 1: axis 2 is out of bounds"),
    (SCAN, f"wfd.cumsum({X}, 0, dim=0)", "TypeError: on rank 1: axis and dim"),
    (SCAN, f"wfd.cumsum({X}, 0, reverse='\\n' * 9999)", "TypeError: on rank 1: reverse must be"),
    (SCAN, "wfd.cumsum(np.ones((4, 3)), 0)", "TypeError: on rank 1: .* must be a PyTorch tensor"),
    (SCAN, "wfd.sum(mock.Mock(['to_local']))", r"TypeError: on rank 1: .* x.to_local\(\)"),
    (SCAN, "wfd.cumsum(None, 0)", "TypeError: on rank 1: x"),
    (SCAN, f"wfd.cumsum({X}.to_sparse(), 0)", "TypeError: on rank 1: x is sparse"),
    (SCAN, f"wfd.cumsum({X}.to('meta'), 0)", "Error: on rank 1: x "),
    (SCAN, f"wfd.sum({X}, ())", "ValueError: on rank 1: axis is empty"),
    (RECUR, f"wfd.linear_recurrence(torch.ones(5), {X}, 0)", "ValueError: on rank 1: a has shape"),
]


def error_of(usual: str, on_rank_1: str) -> tuple[str, float]:
    """Also the result of the next call."""
    with pytest.raises((TypeError, ValueError)) as raised:
        eval(on_rank_1 if distributed.get_rank() == 1 else usual, globals(), {"np": np})
    return f"{raised.type.__name__}: {raised.value}", wfd.sum(torch.ones(2)).item()


def test_all_ranks_get_the_same_error_and_can_go_on(three):
    for usual, on_rank_1, words in FAULTS:
        ((message, next_sum),) = set(three.run(error_of, usual, on_rank_1))
        assert re.search(words, message), message
        assert next_sum == 6


def on_the_wrong_device() -> str:
    with pytest.raises(ValueError, match="on rank 0") as raised:
        wfd.cumsum(torch.ones(2))
    return str(raised.value)


@pytest.mark.gpu
def test_nccl_takes_no_tensor_on_the_cpu(tmp_path):
    alone = World(tmp_path, 1, "nccl")
    assert "the group exchanges only tensors on cuda" in alone.run(on_the_wrong_device)[0]
    alone.stop()


def after_bad_offsets_on_rank_1() -> tuple[str, float]:
    x = torch.ones(6, device="cuda")
    if distributed.get_rank() == 1:
        wf.cumsum(x, offsets=torch.tensor([0, 4, 3, 6], device="cuda"))
    torch.cuda.synchronize()
    with pytest.raises(ValueError, match="on rank 1") as raised:
        wfd.cumsum(x)
    return str(raised.value), wfd.sum(x).item()


@pytest.mark.gpu
def test_all_ranks_hear_of_one_ranks_late_fault(tmp_path):
    two = World(tmp_path, 2, "gloo", "cuda")
    ((message, next_sum),) = set(two.run(after_bad_offsets_on_rank_1))
    assert ("offsets[2]" in message, next_sum) == (True, 12)
    two.stop()


def with_a_rank_that(fault: str) -> str:
    states = wfd.cumsum(torch.ones(5, requires_grad=True))
    if distributed.get_rank() == 1:
        if fault == "stalls":  # until the other rank has given up
            distributed.group.WORLD.get_group_store().wait(["done"])
        os._exit(1)
    if fault == "stalls":
        distributed.distributed_c10d._set_pg_timeout(timedelta(seconds=0.5))
    with pytest.raises(RuntimeError) as raised:
        states.sum().backward() if fault == "dies backward" else wfd.sum(states)
    distributed.group.WORLD.get_group_store().set("done", "")
    return str(raised.value)


@pytest.mark.parametrize("fault", ["dies", "dies backward", "stalls"])
def test_a_lost_rank_is_the_engines_error(tmp_path, fault):
    survivor, lost = World(tmp_path, 2).run(with_a_rank_that, fault)
    assert lost is None
    assert "gloo" in survivor
    assert ("Timed out" in survivor) == (fault == "stalls")
