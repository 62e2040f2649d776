"""The sequences that a call ran along, with the moves that its gradient is made of."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from warpfold._torch.library import ops


@dataclass(frozen=True)
class Lines:
    """ "First", "last" and "previous" are in the direction of the call."""

    axis: int
    reverse: bool = False
    offsets: Tensor | None = None
    keys: Tensor | None = None

    @property
    def backward(self) -> "Lines":
        return replace(self, reverse=not self.reverse)

    def by_offsets(self) -> "Lines":
        """For the operators that take no keys. There is a segment for each item, most empty."""
        if self.keys is None:
            return self
        runs = ops.cumsum(Lines(0, keys=self.keys)._is_first(self.keys), 0)
        numbers = torch.arange(runs.shape[0] + 1, device=runs.device)
        return replace(self, offsets=torch.searchsorted(runs, numbers, right=True), keys=None)

    def scan(self, name: str, x: Tensor, exclusive: bool = False) -> Tensor:
        result: Tensor = getattr(ops, name)(
            x, self.axis, exclusive, self.reverse, None, None, self.offsets, None, self.keys
        )
        return result

    def recur(self, gates: Tensor, inputs: Tensor) -> Tensor:
        """The gates are 0 at the first item of each sequence."""
        states: Tensor = ops.linear_recurrence(
            gates, inputs, self.axis, None, self.reverse, self.offsets
        )[0]
        return states

    def positions(self, like: Tensor) -> Tensor:
        return self._along(torch.arange(like.shape[self.axis], device=like.device), like)

    def spread(self, each: Tensor, like: Tensor) -> Tensor:
        """Gives each item of `like` its sequence's item of `each`, once broadcast."""
        if self.offsets is None:
            return each
        return each.index_select(self.axis, _segment_of_each(self.offsets, like.shape[self.axis]))

    def previous(self, x: Tensor, at_first: Tensor | float) -> Tensor:
        moved = x.roll(-1 if self.reverse else 1, self.axis)
        return torch.where(self._is_first(x), at_first, moved)

    def first(self, x: Tensor, if_empty: float) -> Tensor:
        """The first item of each sequence."""
        length = x.shape[self.axis]
        if self.offsets is None and length != 0:
            return x.narrow(self.axis, length - 1 if self.reverse else 0, 1)
        offsets = torch.zeros(2, device=x.device) if self.offsets is None else self.offsets
        begins, ends = offsets[:-1].long(), offsets[1:].long()
        is_empty = self._along(begins == ends, x)
        if length == 0:
            return torch.full_like(is_empty, if_empty, dtype=x.dtype)
        places = (ends - 1 if self.reverse else begins).clamp(0, length - 1)
        return torch.where(is_empty, if_empty, x.index_select(self.axis, places))

    def _is_first(self, like: Tensor) -> Tensor:
        length = like.shape[self.axis]
        is_first = self.positions(like) == (length - 1 if self.reverse else 0)
        keys = self.keys if self.offsets is None else _segment_of_each(self.offsets, length)
        if keys is None:
            return is_first
        return is_first | self._along(keys != keys.roll(-1 if self.reverse else 1), like)

    def _along(self, vector: Tensor, like: Tensor) -> Tensor:
        return vector.reshape(
            [vector.shape[0] if axis == self.axis else 1 for axis in range(like.ndim)]
        )


def _segment_of_each(offsets: Tensor, length: int) -> Tensor:
    positions = torch.arange(length, device=offsets.device)
    return torch.searchsorted(offsets[1:-1].long().contiguous(), positions, right=True)
