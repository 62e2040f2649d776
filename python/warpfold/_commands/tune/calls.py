"""Makes a probe into a call of the extension, on memory that is known only by its address."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from warpfold import _core
from warpfold._allocator import Allocator
from warpfold._commands.tune.classes import Probe
from warpfold._core import DType, Form, Operator
from warpfold._tuning_table import CallClass

_ACCUMULATORS = {"int8": "int32", "int16": "int32", "float16": "float32", "bfloat16": "float32"}
_MARGIN_BYTES = 256


def _padded(size: int) -> int:
    return (size // _MARGIN_BYTES + 2) * _MARGIN_BYTES


@dataclass(frozen=True)
class Regions:
    """Addresses. Factors are near 1, and serve as gates, gradients and weights."""

    device: int
    items: int
    factors: int
    outputs: int
    scratch: Allocator = field(default_factory=Allocator)


@dataclass(frozen=True)
class Call:
    calls: CallClass
    probe: Probe

    @property
    def _is_backward(self) -> bool:
        return self.calls.operation.endswith("backward")

    @property
    def _reduces(self) -> bool:
        return self.calls.operation in ("sum", "max")

    @property
    def _axis(self) -> int:
        return len(self.probe.shape) - (2 if self.calls.layout.endswith("columns") else 1)

    @property
    def _result_shape(self) -> list[int]:
        shape = list(self.probe.shape)
        if self._reduces:
            shape[self._axis] = 1
        return shape

    @property
    def _row_bytes(self) -> int:
        """Of each of a norm's weights and their gradients."""
        is_norm = "norm" in self.calls.operation
        return _padded(self.probe.shape[-1] * self.calls.item_bytes) if is_norm else 0

    @property
    def _result_bytes(self) -> int:
        return Probe(tuple(self._result_shape)).items * self.calls.item_bytes

    @property
    def moved_bytes(self) -> int:
        inputs = 2 if self._is_backward or self.calls.operation == "recurrence" else 1
        return inputs * self.probe.items * self.calls.item_bytes + self._result_bytes

    @property
    def output_bytes(self) -> int:
        return 2 * self._row_bytes + _padded(self._result_bytes)

    @property
    def region_bytes(self) -> int:
        """Enough for any of the three, and for the copy that the call is compared with."""
        longest = max(self.probe.items * self.calls.item_bytes, self.moved_bytes // 2)
        return 2 * self._row_bytes + _padded(longest)

    def on(self, regions: Regions) -> Callable[[], None]:
        calls, shape, queue = self.calls, self.probe.shape, (0, regions.scratch)
        is_off_by_one = calls.layout == "unaligned" and len(shape) == 1
        start = 2 * self._row_bytes + calls.item_bytes * is_off_by_one

        def array(address: int, extents: "tuple[int, ...] | list[int]") -> object:
            return regions.device, address, calls.item_bytes, tuple(extents), None

        x, factors = array(regions.items + start, shape), array(regions.factors + start, shape)
        out = array(regions.outputs + start, self._result_shape)
        item, accumulator = DType[calls.type], DType[_ACCUMULATORS.get(calls.type, calls.type)]
        if calls.operation == "recurrence":
            rest = (factors, x, out, None, None, self._axis, False, queue, None)
            return partial(_core.recurrence, item, item, accumulator, *rest)
        if calls.kernel != "rows":
            form = Form.exclusive if self.probe.is_other_form else Form.inclusive
            operator = Operator[calls.operation.removeprefix("cum")]
            if operator is Operator.max and calls.type.startswith("int"):
                accumulator = item
            fold = (Form.reduce if self._reduces else form, operator, item, accumulator, item)
            return partial(_core.fold, *fold, x, out, self._axis, False, queue)

        function = calls.operation.removesuffix("_backward")
        given = {"x": x, "out": out} | ({"gradient": factors} if self._is_backward else {})
        if self._row_bytes:
            given["weight"] = array(regions.factors, shape[-1:])
            if self._is_backward:
                given["weight_gradient"] = array(regions.outputs, shape[-1:])
        if function == "layer_norm" and self._is_backward:
            given["bias_gradient"] = array(regions.outputs + self._row_bytes, shape[-1:])
        elif function == "layer_norm" and not self.probe.is_other_form:
            given["bias"] = array(regions.items, shape[-1:])
        operands = {name: (exported, item) for name, exported in given.items()}
        return partial(_core.apply, calls.operation, queue, dict(operands))
