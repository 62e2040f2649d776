"""The random sweep's calls, and its report. tests/python has the tests that need PyTorch."""

import json
from dataclasses import replace

import pytest
from runner import arguments, machine, random_sweep, results, states
from runner.cli import main
from runner.random_sweep.calls import KINDS, LAYOUTS, OPERATIONS, TYPES, Call, Label, draw

SUM = Call("gpu", "sum", "f32", (64, 256, 56, 56), (3,))


def test_a_seed_gives_the_same_calls_and_another_gives_others():
    assert draw(1, 50, "gpu") == draw(1, 400, "gpu")[:50]
    assert not set(draw(1, 50, "gpu")) & set(draw(2, 50, "gpu"))


@pytest.mark.parametrize("device", ["gpu", "cpu"])
def test_the_calls_are_of_every_sort(device):
    calls = draw(3, 2000, device)
    only_on_gpu = set() if device == "gpu" else {"scan", "reduce"}
    assert {call.operation for call in calls} == set(OPERATIONS) - only_on_gpu
    assert {call.type for call in calls} == set(TYPES)
    assert {call.layout for call in calls} == set(LAYOUTS)
    assert {call.kind for call in calls} == set(KINDS)
    assert {call.marks for call in calls} == {"", "offsets", "flags", "keys"}
    assert {len(call.shape) for call in calls} == {1, 2, 3, 4, 5}
    assert {2, 3, 224, 50257} <= {extent for call in calls for extent in call.shape}
    assert all(min(call.shape) >= 2 and call.items <= 1 << 28 for call in calls)
    segmented = [call for call in calls if call.marks]
    assert min(call.mean_length for call in segmented) == 2
    assert 5000 < max(call.mean_length for call in segmented) <= 10**4
    assert 256 < max(call.items // call.length for call in segmented) <= 1024


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        ({}, "rows"),
        ({"layout": "channels-last"}, "columns"),
        ({"layout": "channels-last", "axes": (1,)}, "rows"),
        ({"axes": (0, 1, 2, 3)}, "flat"),
        ({"axes": (0, 1, 2, 3), "layout": "sliced"}, "axes"),
        ({"axes": (0, 2, 3), "layout": "channels-last"}, "axes"),
        ({"axes": (1, 2), "layout": "channels-last"}, "permuted-axes"),
        ({"shape": (2, 2, 2, 1 << 20)}, "long-rows"),
        ({"shape": (2, 2, 1 << 20, 8)}, "short-rows"),
        ({"shape": (2, 2, 1 << 20, 8), "layout": "transposed"}, "short-columns"),
    ],
)
def test_a_kind_is_told_by_memory(changes, kind):
    assert Label.of(replace(SUM, **changes).name).kind == kind


@pytest.fixture
def shown(tmp_path, capsys):
    """Takes calls, each with the microseconds of ours, PyTorch and a copy, and extra memory."""

    def show(timed, *options):
        cases, benchmarks = [], []
        for call, (*times, memory) in timed.items():
            cases.append(case := random_sweep.case_of(call))
            found = [
                states.timed(case, who.key, call.items, [time / 1e6], 1, {"extra_memory": memory})
                for who, time in zip(case.contenders, times, strict=True)
                if time
            ]
            benchmarks.append(states.benchmark([case], found))
        stored = tmp_path / "results.json"
        stored.write_text(json.dumps(results.assemble(None, benchmarks, cases, "a CPU", "a GPU")))
        assert main(["--show", str(stored), *options]) == 0
        lines = capsys.readouterr().out.splitlines()
        return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]

    return show


PERMUTED = replace(SUM, axes=(1, 2), layout="channels-last")
TIMED = {
    SUM: (100, 95, 90, 0.0),
    replace(SUM, operation="max"): (100, 80, 40, 0.5),
    replace(SUM, operation="min"): (100, None, 85, 0.069),
    replace(SUM, operation="var"): (100, 200, 14, 0.0),
    PERMUTED: (100, 51, 82, 0.0),
    replace(PERMUTED, operation="max"): (100, 51, 100, 0.0),
    replace(SUM, device="cpu"): (149, 100, 50, 0.0),
}


def test_the_goals_are_judged_as_stated(shown):
    rows = shown(TIMED)
    assert ["Behind PyTorch by over 10%", "None", "2 of 5", "NO"] in rows
    assert ["Median share of a copy", "80%", "85.0%", "yes"] in rows
    assert ["Share at the worst tenth", "Above 45%", "40.0%", "NO"] in rows
    assert ["Extra memory of 7% or more", "None", "1 of 6", "NO"] in rows
    assert ["Over 1.5 times PyTorch's time", "None", "0 of 1", "yes"] in rows


def test_filters_take_whole_words(shown):
    rows = shown(TIMED, "--op", "max", "min", "--kind", "rows", "--device", "gpu")
    assert {(row[0], row[1]) for row in rows if "f32" in row} == {("rows", "max"), ("rows", "min")}
    with pytest.raises(SystemExit):
        arguments.parse(["--op", "sum"])


def test_the_plot_has_each_series(shown, tmp_path):
    shown(TIMED, "--plot-random", str(tmp_path / "random.svg"))
    drawn = (tmp_path / "random.svg").read_text()
    for series in ("warpfold, 5 calls", "PyTorch, 4 calls", "GPU, 5 calls", "thread, 1 calls"):
        assert series in drawn


def test_asking_for_a_missing_gpu_is_an_error(monkeypatch, capsys):
    monkeypatch.setattr(machine, "gpu_architecture", lambda: None)
    assert main(["--suite", "random", "--device", "gpu"]) == 2
    assert "no CUDA GPU" in capsys.readouterr().err
