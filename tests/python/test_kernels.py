"""NVRTC compiles a kernel of every family, which needs no GPU. Each source asserts that the
kernel's arguments and sizes are those that the extension planned with."""

import re

import numpy as np
import pytest
from libraries import bfloat16

import warpfold as wf
from warpfold import _compiler, _core
from warpfold._adapters import adapter_of
from warpfold._ops import _logits
from warpfold._ops._backward import BackwardArguments
from warpfold._ops._exp import exp
from warpfold._ops.cummax import CUMMAX
from warpfold._ops.linear_recurrence import LINEAR_RECURRENCE_BACKWARD, RecurrenceBackwardArguments
from warpfold._ops.prod import PROD
from warpfold._ops.token_logprobs import TOKEN_LOGPROBS


def ones(dtype, *shape: int) -> np.ndarray:
    return np.ones(shape or 8, dtype)


def backward_of_a_norm(rows: int = 64, width: int = 8) -> None:
    x, weight = ones("float16", rows, width), ones("float32", width)
    arrays = {"x": x, "gradient": x, "out": x.copy(), "weight_gradient": weight}
    operands = {name: (array, _core.DType[array.dtype.name]) for name, array in arrays.items()}
    _core.apply("layer_norm_backward", None, dict(operands))


def backward_of(operation, x: np.ndarray, gradient: np.ndarray, **options) -> None:
    operation.backward.run(adapter_of(x), BackwardArguments(x, gradient, 0, **options), None)


def backward_of_logprobs() -> None:
    x, rows = ones(bfloat16, 2, 9), (ones("int32", 2), ones("float32", 2, 3), ones("float32", 2))
    TOKEN_LOGPROBS.backward.call(adapter_of(x), _logits.BackwardArguments(x, *rows))


def logprobs_of_a_shard() -> None:
    given = _logits.Arguments(ones("float32", 2, 9), ones("int64", 2))
    written = {"out": ones("float32", 2), "entropy": ones("float32", 2)}
    written["summaries"] = ones("uint8", 1, 2, 80)
    for step in (_core.LogitsStep.summarize, _core.LogitsStep.join):
        _logits.queue_step(adapter_of(given.logits), step, False, given, 3, 20, **written)


def backward_of_the_recurrence() -> None:
    x = ones(bfloat16)
    LINEAR_RECURRENCE_BACKWARD.call(
        adapter_of(x), RecurrenceBackwardArguments(x, ones("float32", 1), 0, x)
    )


# A call, and what the name of its last kernel has in it.
SAMPLES = [
    (lambda: wf.cumsum(ones("float32")), "whole_array"),
    (lambda: wf.cumsum(ones(bfloat16)), "whole_array"),
    (lambda: wf.cumsum(ones("float64"), accumulate="accurate", reverse=True), "dbldbl"),
    (lambda: wf.prod(ones("complex64")), "whole_array"),
    (lambda: wf.cummax(ones("bool"), exclusive=True), "whole_array"),
    (lambda: wf.cumprod(ones(bfloat16, 4, 64), 0), "whole_lines_kernel"),
    (lambda: wf.logcumsumexp(ones(bfloat16, 64, 1 << 16), 0), "long_columns_kernel"),
    (lambda: wf.cumargmax(ones("float32", 40, 3, 40).T, 1), "columns_of_4_kernel"),
    (lambda: wf.max(ones("int8", 8, 64), 0, offsets=[0, 3, 8]), "bundled_part_kernel"),
    (lambda: wf.argmax(ones("float32", 90), offsets=[0, 40, 90]), "reduce_chunks_kernel"),
    (lambda: wf.argmax(ones("float32", 30, 9), 0, offsets=[0, 15, 30]), "single_part_kernel"),
    (lambda: wf.cumargmax(ones("int8", 3, 1 << 14), 1, offsets=[0, 1 << 14]), "short_segment"),
    (lambda: wf.sum(ones(bfloat16, 1 << 15), offsets=np.arange(513) * 64), "long_segment"),
    (lambda: wf.var(ones(bfloat16, 64, 64), 0), "reduce_words_kernel"),
    (lambda: wf.sum(ones(bfloat16, 24, 1 << 18), 0), "reduce_packs_kernel"),
    (lambda: wf.logsumexp(ones("float16", 8192)[::2]), "line_kernel"),
    (lambda: wf.argmin(ones("int16", 64, 77), 1), "reduce_rows_kernel"),
    (lambda: wf.mean(ones("float32", 64, 64).T), "part_totals_kernel"),
    (lambda: wf.cumsum(ones("int16", 64, 4096)[:, 1:]), "joined_form"),
    (lambda: wf.logsumexp(ones(bfloat16, 4096, 1024), 1), "streaming_kernel"),
    (lambda: wf.cumargmin(ones("int8")), "index_formula"),
    (lambda: wf.linear_recurrence(0.5, ones(bfloat16)), "recurrence_formula"),
    (lambda: wf.linear_recurrence(0.5, ones("float32", 4096)), "recurrence_kernel"),
    (lambda: wf.linear_recurrence(0.5, ones("float32", 128, 5000)), "line_kernel"),
    (backward_of_the_recurrence, "summands_kernel"),
    (lambda: wf.cumsum(ones("uint8"), offsets=[0, 8]), "segments_by_offsets"),
    (lambda: wf.min(ones("float32"), offsets=[0, 8]), "segments_by_offsets"),
    (lambda: wf.cumsum(ones("float32"), offsets=[0, 8]), "segments_by_offsets"),
    (lambda: wf.cumsum(ones("float16"), flags=ones("bool")), "flags_of"),
    (lambda: wf.cumsum(ones("complex64", 4, 4), 0, exclusive=True), "fold_formula"),
    (lambda: wf.cummax(ones("float16"), keys=ones("int64")), "keys_of"),
    (lambda: wf.scan(ones("float16"), "isnan(b) ? a : b", initial=0), "whole_array"),
    (lambda: wf.reduce(ones("complex128", 4, 4), "a * b + a", 0), "whole_lines_kernel"),
    (lambda: wf.rms_norm(ones(bfloat16, 16, 4096)), "direct_row_kernel"),
    (lambda: wf.softmax(ones("float32", 1, 1 << 20)), "row_kernel"),
    (lambda: wf.log_softmax(ones("float64", 3, 7)), "tiny_row_kernel"),
    (lambda: wf.softmax(ones(bfloat16, 1 << 15, 21)), "tiny_row_kernel"),
    (lambda: wf.softmax(ones("float32", 1 << 15, 41)), "short_row_kernel"),
    (lambda: wf.softmax(ones(bfloat16, 64, 128256)), "softmax_kernel"),
    (lambda: wf.rms_norm(ones(bfloat16, 2, 17), ones(bfloat16, 17), weight_offset=1), "row_kernel"),
    (lambda: wf.softmax(ones(bfloat16, 3, 24), dtype="float32"), "row_kernel"),
    (lambda: exp(adapter_of(ones("float32")), ones("float32", 3, 33)), "exp_formula"),
    (lambda: wf.mean(ones("int8", 4, 4), 0), "mean_formula"),
    (lambda: wf.var(ones(bfloat16)), "var_formula"),
    (lambda: wf.bucket(ones("int32", 99999), 30000), "find_offsets_kernel"),
    (lambda: wf.argmax(ones(bfloat16, 8, 8), 0, order=[1], offsets=[0, 1]), "gathered_kernel"),
    (lambda: wf.mean(ones("float32", 8, 3), 0, index=[0] * 8, bins=2), "gathered_kernel"),
    (lambda: wf.log_softmax(ones(bfloat16, 8, 4), 0, offsets=[0, 3, 8]), "normalize_formula"),
    (lambda: wf.sample(ones("float16"), 0.5), "sampling"),
    (lambda: wf.select(ones("complex128"), ones("bool"), capacity=3), "clear_unused_kernel"),
    (lambda: wf.partition(ones("int8"), ones("bool")), "selection::partition"),
    (lambda: wf.unique(ones("float16"), capacity=0), "selection::unique"),
    (backward_of_a_norm, "partials"),
    (lambda: backward_of_a_norm(8, 70001), "column_kernel"),
    (lambda: backward_of(PROD, ones("complex64", 4, 4), ones("complex64", 1, 4)), "spread_kernel"),
    (
        lambda: backward_of(
            PROD, ones(bfloat16, 300), ones(bfloat16, 1), offsets=np.array([0, 300])
        ),
        "spread_tiles_kernel",
    ),
    (
        lambda: backward_of(CUMMAX, *[ones(bfloat16, 9000)] * 2, keys=ones("int8", 9000)),
        "two_way_kernel",
    ),
    (lambda: wf.cross_entropy(ones("float16", 2, 9), [0, 1], softcap=9), "loss_total_kernel"),
    (backward_of_logprobs, "logprobs_backward_kernel"),
    (logprobs_of_a_shard, "join_logits_kernel"),
]


@pytest.mark.parametrize(("call", "word"), SAMPLES, ids=[word for _, word in SAMPLES])
def test_a_sample_compiles(call, word):
    sources = _core.rehearse(call)
    assert re.search(rf"\b{word}", sources[-1])
    for source in sources:
        assert b"kernel_entry" in _compiler.cubin_for(source, 90)


@pytest.mark.parametrize("architecture", [75, 120])
def test_the_oldest_and_the_newest_gpus(architecture):
    (source,) = _core.rehearse(lambda: wf.cumsum(ones("int32")))
    assert b"kernel_entry" in _compiler.cubin_for(source, architecture)


def test_a_wrong_size_does_not_compile():
    (source,) = _core.rehearse(lambda: wf.sum(ones("float32")))
    with pytest.raises(wf.CompileError, match="static assertion failed"):
        _compiler.cubin_for(source.replace(",4,4>", ",4,8>"), 90)


def test_a_wrong_operator_raises_with_the_compilers_message():
    (source,) = _core.rehearse(lambda: wf.scan(ones("float32"), "a + typo"))
    with pytest.raises(wf.CompileError, match=r'op\(1\): error: identifier "typo" is undefined'):
        _compiler.cubin_for(source, 90)
