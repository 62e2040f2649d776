"""The benchmark's random calls, made small: they are right, and its check can tell."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

from runner.cli import main
from runner.errors import TrialError
from runner.random_sweep.calls import draw
from runner.random_sweep.check import check
from runner.random_sweep.work import Work

from warpfold._commands.compare.runs import read_runs


def small_works(count: int, backward: bool = False):
    for call in draw(5, count, "cpu", backward):
        most = int(5000 ** (1 / len(call.shape)))
        shape = tuple(min(extent, most) for extent in call.shape)
        yield Work(replace(call, shape=shape, mean_length=min(call.mean_length, 7)))


def test_the_check_passes_our_results_and_fails_a_wrong_one():
    for work in small_works(300):
        result = work.by_warpfold()()
        check(work, result)
        wrong = result.view(torch.int64) if result.dtype == torch.uint64 else result
        last = (-1,) * wrong.ndim
        wrong[last] = 0 if abs(wrong[last]) > 50 else 100
        with pytest.raises(TrialError, match="wrong"):
            check(work, wrong)


def test_the_check_passes_our_gradients_and_fails_a_wrong_one():
    for work in small_works(150, backward=True):
        result, (gradient, *_) = work.with_backward(work.by_warpfold())()
        check(work, (result, [gradient]))
        wrong, last = gradient.clone(), (-1,) * gradient.ndim
        wrong[last] += 1 + 2 * gradient.abs().max()
        with pytest.raises(TrialError, match="gradient is wrong"):
            check(work, (result, [wrong]))


def test_pytorch_is_given_the_same_work():
    for work in small_works(300):
        twin = work.by_pytorch(work.x)
        if twin and work.call.type in ("f32", "f64") and work.call.option in ("", "skewed"):
            result = twin()
            if isinstance(result, tuple):
                result = result["arg" in work.call.operation]
            check(work, result)


def test_a_run_is_stored_for_compare(tmp_path):
    stored = tmp_path / "results.json"
    options = ["--device", "cpu", "--calls", "2", "--samples", "1", "--json", str(stored)]
    assert main(["--suite", "random", *options]) == 0
    (run,) = read_runs(stored)
    timed = {case.benchmark for case in run.cases.values() if "CPU median" in case.times}
    assert timed == {call.name for call in draw(1, 2, "cpu")}
