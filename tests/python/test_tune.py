"""The tuner's search, against a bench that makes its times up."""

import contextlib
import json
import random
import sqlite3
from dataclasses import replace

import pytest

from warpfold import __main__, _tuning_table
from warpfold._commands.tune import classes, session
from warpfold._commands.tune.bench import DoesNotFitError, GpuFaultError
from warpfold._commands.tune.classes import Selection
from warpfold._commands.tune.search import Settings
from warpfold._json_file import FileError
from warpfold._tuning_table import Entry, Gpu, Table

H100 = Gpu("H100", 90, 132, 5120)
H200 = Gpu("H200", 90, 132, 6016)
SCANS = classes.select(Selection(["scan"], [], ["float32"], ["aligned"]))
SCAN = SCANS[2]


def wins_without_prefetch(policy, _calls=None, _probe=None) -> float:
    return 80 if policy.get("prefetch_bytes") == 0 else 100


class FakeBench:
    """Each run of a kernel takes a millisecond by its clock."""

    def __init__(self, cost=wins_without_prefetch, noise=0.002, gpu=H100, on_run=None):
        self.gpu, self.cost, self.noise, self.on_run = gpu, cost, noise, on_run
        self.random = random.Random(1)
        self.seconds = 0.0
        self.tried = []

    def prepare(self, classes):
        pass

    def has_room(self, calls, probe):
        return True

    def digest(self, calls, probe, policy):
        if policy is not None and probe == classes.probes_of(calls)[0]:
            self.tried.append((calls, policy))
        return probe.items + bool(self.on_run and self.on_run(policy or {}, probe))

    def time(self, calls, probe, policies, samples):
        self.seconds += len(policies) * samples / 1000
        costs = [self.cost(policy or {}, calls, probe) for policy in policies]
        return [[it * self.random.gauss(1, self.noise) for _ in range(samples)] for it in costs]

    def time_copy(self, calls, probe):
        return 50


@pytest.fixture
def job(tmp_path):
    return session.Job([SCAN], Settings(trials=30), tmp_path / "t.json", tmp_path / "t.sqlite", 1e6)


def tune(bench, job, **changes) -> int:
    return session.tune(bench, replace(job, **changes), lambda: bench.seconds)


def policies_in(job) -> list:
    return [entry.policy for entry in _tuning_table.read(job.table).entries]


@pytest.mark.parametrize("is_guided", [True, False])
def test_finds_the_winner(job, is_guided, capsys):
    assert tune(FakeBench(), job, settings=Settings(is_guided, trials=30)) == 0
    table = _tuning_table.read(job.table)
    (entry,) = table.entries
    assert (table.gpu, entry.calls, entry.policy["prefetch_bytes"]) == (H100, SCAN, 0)
    assert entry.speedup == pytest.approx(1.25, abs=0.01)
    printed = capsys.readouterr()
    assert "Searched 1 of 1 classes" in printed.out
    assert "goes on" not in printed.out
    assert "searching" in printed.err


def test_a_guided_search_combines_what_helps(job):
    best = {"warps": 4, "prefetch_bytes": 2 << 20, "schedule": "pipelined", "stages": 6}
    bench = FakeBench(lambda policy, *_: 100 - 5 * len(policy.items() & best.items()))
    tune(bench, job, settings=Settings(trials=100))
    assert policies_in(job)[0].items() >= best.items()


def test_a_gain_within_the_noise_is_not_kept(job):
    def cost(policy, *_):
        return 98 if policy else 100

    tune(FakeBench(cost, noise=0.05), job)
    assert policies_in(job) == []
    job.study.unlink()
    tune(FakeBench(cost), job)
    assert len(policies_in(job)) == 1


@pytest.mark.parametrize(("time", "kept"), [(98.5, 0), (95, 1)])
def test_the_pipelined_schedule_must_pay_for_its_kernel(job, time, kept):
    tune(FakeBench(lambda policy, *_: time if "schedule" in policy else 100), job)
    assert len(policies_in(job)) == kept


def test_a_winner_by_luck_is_not_kept(job):
    bench = FakeBench()
    bench.cost = lambda policy, *_: 80 if bench.tried.count((SCAN, policy)) == 1 else 100
    tune(bench, job)
    assert policies_in(job) == []


@pytest.mark.parametrize("slow", classes.probes_of(SCAN), ids=str)
def test_a_policy_that_slows_any_call_of_its_class_is_not_kept(job, slow):
    def cost(policy, _, probe):
        return 102 if probe == slow and policy else wins_without_prefetch(policy)

    tune(FakeBench(cost), job)
    assert policies_in(job) == []


@pytest.mark.parametrize("where", [0, -1], ids=["in the search", "in the verdict"])
def test_other_bits_are_a_bug_and_never_kept(job, where, capsys):
    def is_wrong(policy, probe):
        return policy.get("prefetch_bytes") == 0 and probe == classes.probes_of(SCAN)[where]

    for _ in range(2):  # a resumed search still knows
        assert tune(FakeBench(on_run=is_wrong), job) == session.FOUND_BUG
        assert policies_in(job) == []
        assert f'other bits: {SCAN}: {{"prefetch_bytes": 0}}' in capsys.readouterr().err


def test_a_policy_that_gives_other_bits_only_at_times_is_not_kept(job):
    racy = {"prefetch_bytes": 0}
    job.table.write_text(Table(H100, [Entry(SCAN, racy)]).as_text())
    bench = FakeBench(lambda policy, *_: 80 if policy == racy else 100)
    bench.on_run = lambda policy, _: policy == racy and bench.tried.count((SCAN, racy)) > 1
    assert tune(bench, job) == session.FOUND_BUG
    assert policies_in(job) == []


def test_a_variant_that_does_not_fit_is_skipped(job, capsys):
    def refuse_pipelines(policy, _):
        if "schedule" in policy:
            raise DoesNotFitError("too much shared memory")

    assert tune(FakeBench(on_run=refuse_pipelines), job) == 0
    assert "schedule" not in policies_in(job)[0]
    assert "of which 0 did" not in capsys.readouterr().out


def test_a_class_with_no_room_is_skipped(job, capsys):
    bench = FakeBench()
    bench.has_room = lambda calls, probe: calls != SCANS[0]
    assert tune(bench, job, classes=[SCANS[0], SCAN]) == 0
    assert [entry.calls for entry in _tuning_table.read(job.table).entries] == [SCAN]
    assert f"skipped {SCANS[0]}: the GPU has too little" in capsys.readouterr().out


def test_a_run_that_can_measure_nothing_fails(job, capsys):
    def refuse(*_):
        raise DoesNotFitError("NVRTC does not know this GPU")

    assert tune(FakeBench(on_run=refuse), job) == session.CANNOT_RUN
    assert "error: every class was skipped" in capsys.readouterr().err


def test_a_crash_is_a_bug_and_is_not_met_again(job, capsys):
    def crash(policy, _):
        if policy == {"fan_in": 16}:
            raise GpuFaultError("an illegal address")

    assert tune(FakeBench(on_run=crash), job) == session.FOUND_BUG
    assert "crashed" in capsys.readouterr().err
    tune(FakeBench(on_run=crash), job)
    assert "illegal" not in capsys.readouterr().err
    assert policies_in(job)[0]["prefetch_bytes"] == 0


@pytest.mark.parametrize("is_guided", [True, False])
def test_an_interrupted_search_resumes(job, is_guided):
    def interrupt(*_):
        if len(first.tried) > 10:
            raise KeyboardInterrupt

    job = replace(job, settings=Settings(is_guided, trials=30))
    first, second, third = FakeBench(lambda *_: 100, on_run=interrupt), FakeBench(), FakeBench()
    assert tune(first, job) == session.INTERRUPTED
    second.cost = first.cost
    assert tune(second, job) == 0
    assert 10 <= len(second.tried) <= 20
    assert not [trial for trial in first.tried[:10] if trial in second.tried]
    tune(third, job)
    assert third.seconds == 0


def test_the_budget_is_shared_and_kept(job, capsys):
    bench = FakeBench()
    tune(bench, job, classes=SCANS, settings=Settings(), seconds=5)
    assert 5 <= bench.seconds < 5.5
    assert len(policies_in(job)) == len(SCANS)
    assert f"The same command goes on from {job.study}" in capsys.readouterr().out


def test_a_class_at_copy_speed_waits_for_the_others(job):
    bench = FakeBench(lambda _, calls, __: 50 if calls == SCANS[0] else 100, noise=0)
    tune(bench, job, classes=[SCANS[0], SCAN])
    order = [calls for calls, _ in bench.tried]
    assert order.index(SCANS[0]) == order.count(SCAN) > 0


def test_earlier_entries_stay_unless_they_lose(job):
    others = Entry(SCANS[0], {"warps": 4})
    job.table.write_text(Table(H100, [others, Entry(SCAN, {"warps": 1})]).as_text())
    tune(FakeBench(lambda *_: 100), job)
    assert policies_in(job) == [others.policy]

    job.study.unlink()
    job.table.write_text(Table(H100, [Entry(SCAN, {"warps": 1})]).as_text())
    tune(FakeBench(lambda policy, *_: 70 if policy == {"warps": 1} else 100), job)
    assert policies_in(job) == [{"warps": 1}]


def test_an_edit_outlives_the_search_of_another_class(job):
    tune(FakeBench(), job)
    for edited in ([], [Entry(SCAN, {"warps": 1})]):
        job.table.write_text(Table(H100, edited).as_text())
        tune(FakeBench(lambda *_: 100), job, classes=[SCANS[0]])
        assert _tuning_table.read(job.table).entries == edited


def test_an_edit_stays_until_it_has_been_measured(job):
    tune(FakeBench(), job)
    job.table.write_text(Table(H100, [Entry(SCAN, {"warps": 1})]).as_text())
    tune(FakeBench(), job, seconds=0)
    assert policies_in(job) == [{"warps": 1}]
    tune(FakeBench(), job)
    assert [policy["prefetch_bytes"] for policy in policies_in(job)] == [0]


def test_an_entry_added_during_the_search_stays(job):
    added = Table(H100, [Entry(SCANS[0], {"warps": 4})])
    bench = FakeBench()
    bench.prepare = lambda _: job.table.write_text(added.as_text())
    tune(bench, job)
    assert [entry.calls for entry in _tuning_table.read(job.table).entries] == [SCANS[0], SCAN]


def test_a_winner_is_not_hidden_by_a_wider_entry(job):
    narrow, wide = (replace(SCAN, items=(SCAN.items[0], most)) for most in (SCAN.items[0], 1 << 50))
    job.table.write_text(Table(H100, [Entry(narrow, {}), Entry(wide, {})]).as_text())
    for _ in range(2):
        tune(FakeBench(), job)
        assert [it.calls for it in _tuning_table.read(job.table).entries] == [narrow, SCAN, wide]


def assert_refused(job, message: str, bench=None, **changes) -> None:
    files = [path for path in (job.table, job.study) if path.exists()]
    before = [path.read_bytes() for path in files]
    with pytest.raises(FileError, match=message):
        tune(bench or FakeBench(), job, **changes)
    assert [path.read_bytes() for path in files] == before


def test_a_study_of_something_else_is_refused(job, monkeypatch):
    tune(FakeBench(), job)
    assert_refused(job, r"t\.json: gpu is 'H100'.* this is 'H200'", FakeBench(gpu=H200))
    job.table.unlink()
    assert_refused(job, r"t\.sqlite: its GPU is .*H100.*H200", FakeBench(gpu=H200))
    assert_refused(job, "its search is 'guided', and .* 'random'", settings=Settings(False))
    assert_refused(job, "its seed is", settings=Settings(seed=1))
    assert_refused(job, "its default is", from_scratch=True)
    assert_refused(job, "both the table and the study", study=job.table)
    monkeypatch.setattr("warpfold.__version__", "9.0")
    assert_refused(job, "its warpfold is .*'9.0")
    assert not job.table.exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("PRAGMA user_version = 2", "user_version is 2, and this warpfold reads up to 1"),
        ("PRAGMA application_id = 0", "not a study"),
        ("DROP TABLE records", "no such table: records"),
        ("UPDATE records SET entry = '[' WHERE rowid = 3", r"records\[2\] is damaged"),
        ("UPDATE records SET entry = printf('%5000s', entry)", r"records\[0\] is damaged"),
        ("UPDATE records SET entry = replace(entry, ': 4}', ': 5}')", r"\.policy\.warps must be"),
    ],
)
def test_a_damaged_study_is_refused(job, damage, message):
    tune(FakeBench(), job)
    with contextlib.closing(sqlite3.connect(job.study, isolation_level=None)) as database:
        database.execute(damage)
    assert_refused(job, rf"t\.sqlite.*{message}")


def test_a_study_that_is_cut_short_or_in_use_is_refused(job):
    tune(FakeBench(), job)
    with contextlib.closing(sqlite3.connect(job.study)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert_refused(job, r"t\.sqlite as a study: database is locked")
    job.study.write_bytes(job.study.read_bytes()[:5000])
    assert_refused(job, r"t\.sqlite as a study")
    job.study.write_text(json.dumps(["not a database"] * 100))
    assert_refused(job, r"t\.sqlite as a study: file is not a database")


def test_the_command_selects_classes(capsys):
    def listed(*options: str) -> list[str]:
        assert __main__.main(["tune", "--list", *options]) == 0
        return capsys.readouterr().out.splitlines()

    assert listed("--kernel", "scan", "--type", "int128", "--items", "2^20") == [
        "scan cumsum int128 aligned, 1048576 to 4194303 items"
    ]
    assert listed("--operation", "softmax", "--type", "float16", "--width", "1000") == [
        f"rows softmax float16 {layout}, 33554432 or more items, width 513 to 1024"
        for layout in ("aligned", "unaligned")
    ]
    assert {line.split()[0] for line in listed()} == set(_tuning_table.KERNELS)
    assert __main__.main(["tune", "--kernel", "rows", "--type", "int8"]) == 2
    assert "no class of calls" in capsys.readouterr().err


def test_the_command_warns_of_a_value_that_selects_nothing(capsys):
    options = "--kernel scan rows --width 1000 --items 100 2^24 --type float32"
    assert __main__.main(["tune", "--list", *options.split()]) == 0
    assert capsys.readouterr().err.splitlines() == [
        f"warning: {it} selects no class here" for it in ("--kernel scan", "--items 100")
    ]


@pytest.mark.parametrize(
    "option",
    ["--seconds=0", "--seconds=nan", "--seconds=2m", "--items=2^", "--items=2^63", "--jobs=1e2"],
)
def test_the_command_refuses_a_bad_number(option, capsys):
    with pytest.raises(SystemExit):
        __main__.main(["tune", option])
    assert f"{option.partition('=')[0]}: must be " in capsys.readouterr().err


def test_the_command_leaves_a_bad_output_alone(tmp_path, capsys):
    (table := tmp_path / "mine.json").write_text('{"format": "warpfold-tuning", "version": 2}')
    assert __main__.main(["tune", "--output", str(table)]) == 2
    assert "mine.json: version is 2" in capsys.readouterr().err
    assert [path.read_text()[-2:] for path in tmp_path.iterdir()] == ["2}"]
