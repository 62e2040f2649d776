"""The plots, from stored results."""

import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from runner import plots, results, scan_plot, sweep_plot
from runner.cases import Role
from runner.cli import main
from runner.errors import BenchError

RECORDED = Path(__file__).with_name("recorded.json")
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def sweep(tmp_path):
    """The recorded case under several names, without its failing contender."""
    document = json.loads(RECORDED.read_text())
    (recorded,) = document["benchmarks"]
    states = [state for state in recorded["states"] if not state["is_skipped"]]
    names = ["sweep_16x4_axis1", "sweep_6x10_axis1", "sweep_9x7_axis0", "exclusive_sum"]
    document["benchmarks"] = [{"name": name, "states": states} for name in names]
    ours = document["meta"]["warpfold"]
    ours["benchmarks"] = dict.fromkeys(names, ours["benchmarks"]["reduce"])
    path = tmp_path / "sweep.json"
    path.write_text(json.dumps(document))
    return path


def test_shares_are_found_by_axis_and_width(sweep):
    share = pytest.approx(4.064 / 6.208, rel=1e-4)
    shares = sweep_plot.shares_of_copy(results.load(sweep))
    assert shares == {1: {4: share, 10: share}, 0: {7: share}}


def test_show_draws_the_same_picture_each_time(sweep, tmp_path):
    pytest.importorskip("matplotlib")
    first, second = tmp_path / "first.svg", tmp_path / "second.svg"
    for path in (first, second):
        assert main(["--show", str(sweep), "--plot", str(path)]) == 0
    assert first.read_text() == second.read_text()
    texts = [element.text for element in ElementTree.parse(first).iter(f"{SVG}text")]
    assert {"Along rows (axis 1)", "Down columns (axis 0)", "Odd"} <= set(texts)


def test_scans_are_drawn_beside_the_fastest_peer(sweep, tmp_path):
    pytest.importorskip("matplotlib")
    assert scan_plot.shares_of_copy(results.load(sweep)) == {
        "f32": {
            Role.OURS: {65536: pytest.approx(4.064 / 6.208, rel=1e-4)},
            Role.PEER: {65536: pytest.approx(4.064 / 7.712, rel=1e-4)},
        }
    }
    assert main(["--show", str(sweep), "--plot-scans", str(tmp_path / "scans.svg")]) == 0
    texts = [element.text for element in ElementTree.parse(tmp_path / "scans.svg").iter()]
    assert {"f32", "Fastest CUB"} <= set(texts)


@pytest.mark.parametrize("flag", ["--plot", "--plot-scans"])
def test_results_without_those_cases_are_refused(flag, tmp_path, capsys):
    pytest.importorskip("matplotlib")
    assert main(["--show", str(RECORDED), flag, str(tmp_path / "plot.svg")]) == 2
    assert "nothing to plot" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_too_many_sizes_are_not_drawn(sweep):
    pytest.importorskip("matplotlib")
    loaded = results.load(sweep)
    row = next(row for row in loaded.rows if row.name == scan_plot.CASE_NAME)
    with pytest.raises(BenchError, match="too much to plot"):
        scan_plot.render(replace(loaded, rows=[replace(row, items=n) for n in range(42)]))


def test_a_missing_matplotlib_is_named(sweep, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(plots, "find_spec", lambda _name: None)
    assert main(["--show", str(sweep), "--plot", str(tmp_path / "plot.svg")]) == 2
    assert "needs matplotlib" in capsys.readouterr().err
