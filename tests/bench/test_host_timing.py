"""Cases written in Python, from their launches to the exit status."""

import json
from contextlib import nullcontext

import pytest
from runner import host_timing, results
from runner.cases import Case, Clock, Contender, Role
from runner.cli import main
from runner.errors import DoesNotFitError, TrialError


class ScriptedTrial:
    """Each launch moves a pretend clock on by the next duration."""

    def __init__(self, durations, error=None):
        self.durations = iter(durations)
        self.error = error
        self.now = 0.0

    def launch(self):
        self.now += next(self.durations)

    def check(self):
        if self.error:
            raise self.error


@pytest.fixture
def measure(monkeypatch):
    def run(trial, clock):
        monkeypatch.setattr(host_timing.time, "perf_counter", lambda: trial.now)
        monkeypatch.setattr(host_timing, "_child_cpu_seconds", lambda: trial.now)
        ours = Contender("warpfold", "warpfold", Role.OURS, lambda *_: nullcontext(trial))
        cases = [Case("Table", "job", "f32", (16,), clock, (ours,))]
        return results.assemble(None, host_timing.measure(cases, 3), cases, "a CPU")

    return run


def only_cell(document):
    (row,) = results.interpret(document, "results").rows
    (cell,) = row.cells.values()
    return cell


def test_wall_time_is_the_median_after_a_warm_up(measure):
    cell = only_cell(measure(ScriptedTrial([100, 2, 8, 4]), Clock.WALL))
    assert (cell.seconds, cell.noise) == (4, (6 - 3) / 4)


def test_contenders_that_take_turns_share_a_slow_spell(monkeypatch):
    host = ScriptedTrial([1, 1, 1, 1, 5, 5, 9, 9])
    monkeypatch.setattr(host_timing.time, "perf_counter", lambda: host.now)
    both = tuple(
        Contender(key, key, role, lambda *_: nullcontext(host))
        for key, role in (("warpfold", Role.OURS), ("peer", Role.PEER))
    )
    cases = [Case("Table", "job", "f32", (16,), Clock.WALL, both, takes_turns=True)]
    document = results.assemble(None, host_timing.measure(cases, 3), cases, "a CPU")
    (row,) = results.interpret(document, "results").rows
    assert [cell.seconds for cell in row.cells.values()] == [5, 5]


def test_compile_time_is_the_best_run(measure):
    assert only_cell(measure(ScriptedTrial([8, 2, 4]), Clock.CHILD_CPU)).seconds == 2


@pytest.mark.parametrize(
    ("error", "status"), [(None, 0), (DoesNotFitError("too large"), 0), (TrialError("wrong"), 1)]
)
def test_only_a_failed_check_fails_the_run(measure, error, status, tmp_path, capsys):
    stored = tmp_path / "results.json"
    stored.write_text(json.dumps(measure(ScriptedTrial([1] * 4, error), Clock.WALL)))
    assert main(["--show", str(stored)]) == status
    assert ("FAILED" in capsys.readouterr().out) == bool(status)
