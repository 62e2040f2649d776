"""What the ranks of a process group tell each other: lengths and summaries."""

import hashlib
import json
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import torch
from numpy.exceptions import AxisError
from torch import Tensor, distributed
from torch.autograd import forward_ad

from warpfold._sharding.requests import Request, first_difference
from warpfold._sharding.shard import Shard
from warpfold._version import VERSION

_FAILED = -1
_REPORT_BYTES = 4096
_ERRORS = (AxisError, TypeError, ValueError, MemoryError, NotImplementedError, RuntimeError)


def _gather(own: Tensor, group: Any) -> Tensor:
    gathered = own.new_empty(group.size() * own.shape[0])
    distributed.all_gather_into_tensor(gathered, own, group)
    return gathered


@dataclass(frozen=True)
class Ranks:
    """A group that has agreed on a call."""

    group: Any
    own: int
    lengths: list[int]
    share_initial: bool = False
    """Whether they all gave one plain number as the initial state."""

    def in_order(self, reverse: bool) -> range:
        ranks = range(len(self.lengths))
        return ranks[::-1] if reverse else ranks

    def summarize(self, shard: Shard, spare_bytes: int = 0) -> Tensor:
        """Every rank's summary has the same size, and then the spare bytes."""
        order = self.in_order(shard.reverse)
        bounds = list(accumulate((self.lengths[rank] for rank in order), initial=0))
        most = max(shard.summary_bytes(first, last) for first, last in pairwise(bounds))
        summary: Tensor = shard.summarize(bounds[order.index(self.own)], most + spare_bytes)
        return summary

    def gather(self, summary: Tensor) -> Tensor:
        return _gather(summary, self.group)

    def finish(self, shard: Shard, summaries: Tensor, **options: Any) -> tuple[Tensor, Tensor]:
        return shard.finish(summaries, len(self.lengths), self.own, **options)


@cache
def _side_stream(device: torch.device) -> Any:
    return torch.cuda.Stream(device)


def _gather_numbers(numbers: list[int], group: Any, device: torch.device) -> list[int]:
    """On a GPU it has a stream of its own, so that the host does not wait for earlier kernels."""
    with torch.cuda.stream(_side_stream(device)) if device.type == "cuda" else nullcontext():
        return list(_gather(torch.tensor(numbers, device=device), group).tolist())


def _device_for_numbers(device_types: list[str], request: Request | None) -> torch.device:
    if "cpu" in device_types:
        return torch.device("cpu")
    if request is not None:
        return request.shard.x.device
    return torch.device("cuda", torch.cuda.current_device())


def _report_of(error: Exception) -> list[str]:
    kind = next((kind for kind in _ERRORS if isinstance(error, kind)), RuntimeError)
    return [kind.__name__, str(error)[: _REPORT_BYTES // 8]]


def _compare_reports(
    report: object, cause: Exception | None, group: Any, device: torch.device
) -> None:
    """A report is a rank's signature, or its error. All raise, unless the signatures agree."""
    text = json.dumps(report, ensure_ascii=False).encode(errors="replace").ljust(_REPORT_BYTES)
    gathered = bytes(_gather_numbers(list(text[:_REPORT_BYTES]), group, device))
    starts = range(0, len(gathered), _REPORT_BYTES)
    reports = [json.loads(gathered[start : start + _REPORT_BYTES]) for start in starts]
    for rank, each in enumerate(reports):
        if isinstance(each, list):
            kind = next(kind for kind in _ERRORS if kind.__name__ == each[0])
            raise kind(f"on rank {rank}: {each[1]}") from cause
    for rank, signature in enumerate(reports):
        if difference := first_difference(reports[0], signature):
            name, first, other = difference
            raise ValueError(
                f"the ranks disagree on {name}: rank 0 has {first}, and rank {rank} {other}"
            )


def is_recorded(request: Request) -> bool:
    """Whether a backward pass may follow."""
    inputs = [request.shard.x, request.shard.gates, request.initial]
    given = [each for each in inputs if each is not None]
    if any(forward_ad.unpack_dual(each).tangent is not None for each in given):
        raise NotImplementedError("the calls on shards have no forward-mode derivatives")
    return bool(torch.is_grad_enabled() and any(each.requires_grad for each in given))


def _read_for_group(read: Callable[[], Request], device_types: list[str]) -> Request:
    request = read()
    shard = request.shard
    if not isinstance(shard.x, Tensor):
        raise TypeError(f"the shard is {shard.adapter.label}, and must be a PyTorch tensor")
    device = shard.x.device.type
    if device not in device_types:
        raise ValueError(
            f"the shard is on {device}, but the group exchanges only tensors on "
            + " or ".join(device_types)
        )
    request.signature["return_final"] = request.final_shape is not None
    request.signature["the device"] = device
    request.signature["whether a gradient is required"] = is_recorded(request)
    return request


def _digest(value: object) -> int:
    """It is negative. Version 0.1.0 sends no version, and is known by digests that are not."""
    digest = hashlib.blake2b(repr(value).encode(), digest_size=7).digest()
    return ~int.from_bytes(digest, "little")


def agree(read: Callable[[], Request], group: Any, initial: Any) -> tuple[Request, Ranks]:
    """Reads this rank's arguments. If any rank's are wrong, or differ, all raise the same error."""
    own = distributed.get_rank(group)
    if own < 0:
        raise ValueError("this process is not in the group")
    group = distributed.group.WORLD if group is None else group
    device_types = [each.split(":")[0] for each in distributed.get_backend_config(group).split(",")]

    # The sizes of the header and of a report are the same in every version, or ranks would hang.
    request, failure = None, None
    number = initial if isinstance(initial, int | float | complex) else None
    try:
        request = _read_for_group(read, device_types)
        report: object = {"the version of warpfold": VERSION, **request.signature}
        header = [request.shard.length, _digest((report, number))]
    except Exception as error:  # the others must hear of it, whatever it is, or they would wait
        failure, report, header = error, _report_of(error), [_FAILED, _FAILED]

    device = _device_for_numbers(device_types, request)
    headers = _gather_numbers(header, group, device)
    lengths, digests = headers[::2], headers[1::2]
    if max(digests) >= 0:
        report = _report_of(
            ValueError(
                f"the ranks run different versions of warpfold: rank {own} has {VERSION}, and "
                f"rank {digests.index(max(digests))} has 0.1.0"
            )
        )
    are_alike = _FAILED not in lengths and len(set(digests)) == 1
    if not are_alike:  # it may be only that they give one initial state in different forms
        _compare_reports(report, failure, group, device)
    assert request is not None
    return request, Ranks(group, own, lengths, are_alike and number is not None)
