"""What the norms share. Their rules treat a norm as a plain one, and then its weight and bias.

The kernels round in the same steps, so those rules give the kernels' bits.
"""

from abc import abstractmethod
from collections.abc import Collection
from typing import Any

from warpfold import _dtypes
from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._arguments import MAX_RANK
from warpfold._operation import Arguments, Operation, Results, changed, fields_of


class Norm(Operation[Arguments]):
    shared = ("weight", "bias")

    @abstractmethod
    def with_weights_apart(self, adapter: Differentiator, given: Arguments) -> Results:
        """The results, where the weight and the bias may have a batch as their first axis."""

    def common_values(self, adapter: Adapter, x: Array) -> dict[str, list[Any]]:
        dtypes = dict.fromkeys([x.dtype, _dtypes.inexact_holder(x.dtype, x.dtype)])
        weights = [adapter.empty(x.shape[-1:], dtype, x) for dtype in dtypes]
        return {"weight": weights, "bias": weights, "weight_offset": [0.0, 1.0]}

    def sums_columns(self, given: Arguments) -> bool:
        return False

    def batched(
        self, adapter: Differentiator, given: Arguments, mapped: Collection[str], size: int
    ) -> Results:
        if not self.sums_columns(given) and not any(name in mapped for name in self.shared):
            return super().batched(adapter, given, mapped, size)
        changes: dict[str, Array] = {
            name: adapter.broadcast(x, (size, *x.shape))
            for name, x in fields_of(given).items()
            if name not in mapped and isinstance(x, adapter.array_type)
        }
        whole: Any = changed(given, changes)
        if whole.x.ndim > MAX_RANK:
            return self.one_by_one(adapter, given, mapped, size)
        return self.with_weights_apart(adapter, whole)
