"""What `token_logprobs` and `cross_entropy` share, which is all but their arguments."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from warpfold import _core, _dtypes
from warpfold._adapters import Adapter, Array, Differentiator
from warpfold._core import DType, LogitsStep, LossReduction
from warpfold._operation import Gradients, Operation, Outline, Record, Results
from warpfold._ops._exp import exp
from warpfold._ops._row_steps import cast_like, row_sums, widened
from warpfold._ops.log_softmax import LOG_SOFTMAX

_STATISTICS = 3
"""A row's peak, the excess of its log-sum over that, and the divisor of its loss."""


class Arguments(NamedTuple):
    logits: Array
    targets: Array
    temperatures: Array | None = None
    """One for each row, in place of `temperature`."""
    temperature: float = 1.0
    softcap: float = 0.0
    """0 is no cap."""
    ignore_index: int = -100
    label_smoothing: float = 0.0
    z_loss: float = 0.0
    reduction: str = "none"
    wants_entropy: bool = False
    inplace_backward: bool = False
    allows_nan: bool = False
    """Whether a row that is not finite gives NaN and no error, as PyTorch's does."""


class BackwardArguments(NamedTuple):
    logits: Array
    targets: Array
    statistics: Array
    gradient: Array
    """One for each row, also of a sum or a mean."""
    temperatures: Array | None = None
    kept_entropy: Array | None = None
    entropy_gradient: Array | None = None
    temperature: float = 1.0
    softcap: float = 0.0
    ignore_index: int = -100
    label_smoothing: float = 0.0
    z_loss: float = 0.0

    @classmethod
    def of(
        cls, given: Arguments, entropy: Array, statistics: Array, incoming: list[Array]
    ) -> "BackwardArguments":
        """`incoming` has the gradient of each row's result, and then of its entropy."""
        shared = {name: getattr(given, name) for name in cls._fields if name in given._fields}
        if given.wants_entropy:
            shared.update(kept_entropy=entropy, entropy_gradient=incoming[1])
        return cls(**shared, statistics=statistics, gradient=incoming[0])


def accumulator_of(adapter: Adapter, logits: Array) -> DType:
    is_double = adapter.dtype_of(logits, "logits") is _dtypes.FLOAT64
    return _dtypes.FLOAT64 if is_double else _dtypes.FLOAT32


def queue_step(
    adapter: Adapter,
    step: LogitsStep,
    is_loss: bool,
    given: Arguments | BackwardArguments,
    first: int = 0,
    vocabulary: int = -1,
    **written: Array,
) -> None:
    """A shard has the columns from `first` on, of a whole vocabulary of that size."""
    operands = given._asdict() | written
    ignore_index = operands.pop("ignore_index")
    reduction = LossReduction.__members__.get(operands.pop("reduction", "none"))
    if reduction is None:
        raise ValueError("reduction must be 'none', 'sum' or 'mean'")
    allows_nan = operands.pop("allows_nan", False)
    operands = {name: value for name, value in operands.items() if type(value) is not bool}
    queue = adapter.queue(given.logits)
    adapter.export_operands(operands)
    _core.on_logits(
        step, queue, operands, is_loss, ignore_index, reduction, allows_nan, first, vocabulary
    )


class _Rows:
    """Each row's distribution, in steps that have derivatives. Arrays keep the logits' rank."""

    def __init__(self, adapter: Differentiator, given: Arguments | BackwardArguments) -> None:
        targets = given.targets[..., None]
        self.is_counted = targets != given.ignore_index
        self.is_target = adapter.arange(given.logits.shape[-1], targets) == targets
        logits = adapter.where(self.is_counted, widened(adapter, given.logits), 0)
        self.slope: Any = 1 / (given.temperature or 1)
        if given.temperatures is not None:
            each = given.temperatures[..., None]
            self.slope = 1 / adapter.where(self.is_counted & (each != 0), each, 1)
        if given.softcap:
            tangent = 1 - 2 / (exp(adapter, 2 * (logits / given.softcap).clip(-20, 20)) + 1)
            self.changed = tangent * given.softcap * self.slope
            self.slope = self.slope * (1 - tangent * tangent)
        else:
            is_masked = logits == -math.inf  # whose product would give the temperature a NaN
            scaled = adapter.where(is_masked, 0, logits) * self.slope
            self.changed = adapter.where(is_masked, -math.inf, scaled)
        self.log_shares = LOG_SOFTMAX.call(adapter, LOG_SOFTMAX.arguments(self.changed))
        self.shares = exp(adapter, self.log_shares)
        self.finite_log_shares = adapter.where(self.shares > 0, self.log_shares, 0)

    def log_sum(self, adapter: Differentiator) -> Array:
        """Every logit exceeds its log-probability by that."""
        excesses = adapter.where(self.shares > 0, self.changed, 0) - self.finite_log_shares
        return row_sums(adapter, self.shares * excesses)


def _common_values(adapter: Adapter, x: Array, is_loss: bool) -> dict[str, list[Any]]:
    targets = adapter.empty(x.shape[:-1], _dtypes.INT64, x)
    return {"targets": [targets], "temperature": [1.0] if is_loss else [1.0, 0.5]}


class ScoreBackward(Operation[BackwardArguments]):
    arguments = BackwardArguments

    def __init__(self, name: str, is_loss: bool) -> None:
        super().__init__(name)
        self._is_loss = is_loss

    def outlines(self, adapter: Adapter, given: BackwardArguments) -> tuple[Outline]:
        return (Outline(given.logits.shape, adapter.dtype_of(given.logits, "logits")),)

    def run(self, adapter: Adapter, given: BackwardArguments, out: Array) -> Array:
        out = adapter.empty_like(given.logits) if out is None else out
        queue_step(adapter, LogitsStep.backward, self._is_loss, given, out=out)
        return adapter.finish(out)

    def common_values(self, adapter: Adapter, x: Array) -> dict[str, list[Any]]:
        rows, dtype = x.shape[:-1], accumulator_of(adapter, x)
        return _common_values(adapter, x, self._is_loss) | {
            "statistics": [adapter.empty((*rows, _STATISTICS), dtype, x)],
            "gradient": [adapter.empty(rows, dtype, x)],
        }

    def composed(self, adapter: Differentiator, given: BackwardArguments) -> Results:
        rows, gradient = _Rows(adapter, given), given.gradient[..., None]
        target = cast_like(adapter, rows.is_target, gradient)
        if self._is_loss:
            smoothing = given.label_smoothing
            wanted = target * (1 - smoothing) + smoothing / given.logits.shape[-1]
            weight = 1 + 2 * given.z_loss * rows.log_sum(adapter) if given.z_loss else 1
            divisor = adapter.constant(given.statistics[..., -1:]).clip(1, None)
            of_changed = gradient / divisor * (rows.shares * weight - wanted)
        else:
            of_changed = gradient * (target - rows.shares)
        if given.entropy_gradient is not None and given.kept_entropy is not None:
            surprises = rows.finite_log_shares + given.kept_entropy[..., None]
            of_changed = of_changed - given.entropy_gradient[..., None] * rows.shares * surprises
        of_logits = adapter.where(rows.is_counted, of_changed * rows.slope, 0)
        return (cast_like(adapter, of_logits, given.logits),)


class Score(Operation[Arguments]):
    """Gives the cross entropy if it `is_loss`, and else the targets' log-probabilities."""

    arguments = Arguments
    result_names = ("result", "entropy", "statistics")

    def __init__(self, name: str, is_loss: bool) -> None:
        super().__init__(name)
        self.is_loss = is_loss
        self.backward = ScoreBackward(f"{name}_backward", is_loss)

    def outlines(self, adapter: Adapter, given: Arguments) -> tuple[Outline | None, ...]:
        rows, dtype = tuple(given.logits.shape[:-1]), accumulator_of(adapter, given.logits)
        return (
            Outline(rows if given.reduction == "none" else (), dtype),
            Outline(rows, dtype) if given.wants_entropy else None,
            Outline((*rows, _STATISTICS), dtype),
        )

    def run(self, adapter: Adapter, given: Arguments, out: Array) -> tuple[Array, ...]:
        out, entropy, statistics = self.allocate(adapter, given)
        written = {"out": out, "entropy": entropy, "statistics": statistics}
        queue_step(adapter, LogitsStep.forward, self.is_loss, given, **written)
        return adapter.finish(out), entropy, statistics

    def common_values(self, adapter: Adapter, x: Array) -> dict[str, list[Any]]:
        own: dict[str, list[Any]] = {"wants_entropy": [False, True]}
        if self.is_loss:
            own = {"reduction": ["mean"], "label_smoothing": [0.0, 0.1]}
        return _common_values(adapter, x, self.is_loss) | own

    def kept(self, wanted: Collection[str]) -> Collection[str]:
        return ("logits", "targets", "temperatures", "entropy", "statistics")

    def gradients(
        self, adapter: Differentiator, record: Record[Arguments], *incoming: Array
    ) -> Gradients:
        given, kept, found = record.given, record.results, {}
        if "temperatures" in record.wanted:
            found = super().gradients(adapter, replace(record, wanted=["temperatures"]), *incoming)
        if "logits" in record.wanted:
            of_rows = [adapter.broadcast(incoming[0], given.targets.shape), incoming[1]]
            backward = BackwardArguments.of(given, kept.get("entropy"), kept["statistics"], of_rows)
            out = None
            if given.inplace_backward and adapter.runs_directly(backward, None):
                out = adapter.constant(given.logits)
                adapter.claim_output(out)
            found["logits"] = self.backward.call(adapter, backward, out)
        return found

    def composed(self, adapter: Differentiator, given: Arguments) -> Results:
        rows = _Rows(adapter, given)
        result = row_sums(adapter, adapter.where(rows.is_target, rows.log_shares, 0))
        if self.is_loss:
            result = result * (given.label_smoothing - 1)
            if given.label_smoothing:
                share = given.label_smoothing / given.logits.shape[-1]
                result = result - share * row_sums(adapter, rows.log_shares)
            if given.z_loss:
                result = result + given.z_loss * rows.log_sum(adapter) ** 2
        result, entropy = adapter.where(rows.is_counted, result, 0)[..., 0], None
        if given.wants_entropy:
            entropy = -row_sums(adapter, rows.shares * rows.finite_log_shares)
            entropy = adapter.where(rows.is_counted, entropy, 0)[..., 0]
        dtype = accumulator_of(adapter, given.logits)
        statistics = adapter.full((*result.shape, _STATISTICS), 0, dtype, result)
        return reduced(adapter, result, given), entropy, statistics

    def batched(
        self, adapter: Differentiator, given: Arguments, mapped: Collection[str], size: int
    ) -> Results:
        rule = super().batched if given.reduction == "none" else self.one_by_one
        return rule(adapter, given, mapped, size)


def reduced(adapter: Any, losses: Array, given: Arguments) -> Array:
    """The sum or the mean that the operation gives, from each row's loss."""
    if given.reduction == "none":
        return losses
    total = row_sums(adapter, losses.reshape(-1)).reshape(())
    if given.reduction == "sum":
        return total
    return total / cast_like(adapter, (given.targets != given.ignore_index).sum(), total)
