"""Reading stored results, and the tables made from them.

recorded.json is part of a run on an H100, with one contender that was made to fail.
"""

import json
from pathlib import Path

import pytest
from runner import results, tables
from runner._json_file import FileError
from runner.cli import main

RECORDED = Path(__file__).with_name("recorded.json")


@pytest.fixture
def document():
    return json.loads(RECORDED.read_text())


def printed_row(document):
    text = tables.render(results.interpret(document, "results"))
    headings, _, row = [line for line in text.splitlines() if line.startswith("|")]
    headings, row = ([cell.strip() for cell in line.split("|")[1:-1]] for line in (headings, row))
    return dict(zip(headings, row, strict=True))


def test_a_row_has_the_gpu_medians_and_their_ratios(document):
    assert list(printed_row(document).items()) == [
        ("Case", "reduce"),
        ("Type", "f32"),
        ("Items", "2^16"),
        ("warpfold", "6.21"),
        ("CUB 3.0.1", "7.74"),
        ("CUB 3.6.0", "7.71"),
        ("absent", "-"),
        ("faulty", "FAILED"),
        ("Copy", "4.06"),
        ("Of copy", f"{4.064 / 6.208:.1%}"),
        ("Speed-up", f"{7.712 / 6.208:.3f}"),
        ("Noise", "4.1%"),
    ]


def test_rates_are_for_the_median_time(document):
    """nvbench works them out from the mean, which is twice the median here."""
    rates = {"time/gpu/mean": 2 * 6.208e-6, "bw/global/bytes_per_second": 2e10}
    document["benchmarks"][0]["states"][0]["summaries"] += [
        {"tag": f"nv/cold/{tag}", "data": [{"name": "value", "value": str(value)}]}
        for tag, value in (rates | {"bw/global/utilization": 0.25}).items()
    ]
    row = printed_row(document)
    assert (row["G items/s"], row["GB/s"], row["Of peak"]) == ("10.56", "40.0", "50.0%")


def test_text_from_the_file_stays_text(document):
    text = json.dumps(document)
    for name in ("Reduce", "f32", "planted", "CUB 3.0.1", "NVIDIA"):
        text = text.replace(name, r"<b>|\n# [a](b)")
    printed = tables.render(results.interpret(json.loads(text), "results"))
    assert printed.count(r"\<b\>\|\\n\# \[a\](b)") == 6
    assert "<b>" not in printed


def test_a_state_without_a_time_has_failed_and_has_no_ratios(document):
    document["benchmarks"][0]["states"][0]["summaries"] = None
    row = printed_row(document)
    assert (row["warpfold"], row["Of copy"], row["Speed-up"]) == ("FAILED", "-", "-")


def test_two_peers_of_one_version_keep_a_column_each(document):
    contenders = document["meta"]["warpfold"]["benchmarks"]["reduce"]["contenders"]
    contenders["cccl"]["label"] = "CUB 3.0.1"
    row = printed_row(document)
    assert (row["CUB 3.0.1"], row["CUB 3.0.1 (cccl)"]) == ("7.74", "7.71")


def test_show_names_the_failure_and_saves_what_it_prints(tmp_path, capsys):
    saved = tmp_path / "tables.md"
    assert main(["--show", str(RECORDED), "--markdown", str(saved)]) == 1
    assert "- reduce, f32, 2^16, faulty: planted" in saved.read_text()
    assert capsys.readouterr().out == saved.read_text()


@pytest.mark.parametrize("source", ["--show", "--json"])
@pytest.mark.parametrize("output", ["--markdown", "--plot", "--plot-scans"])
def test_no_output_replaces_the_results(source, output, tmp_path, capsys):
    (stored := tmp_path / "results.json").write_text(RECORDED.read_text())
    (link := tmp_path / "link").symlink_to(stored)
    assert main([source, str(stored), output, str(link)]) == 2
    assert f"{output} would overwrite {link}" in capsys.readouterr().err
    assert stored.read_text() == RECORDED.read_text()


def test_show_takes_the_filters(capsys):
    assert main(["--show", str(RECORDED), "--type", "i8"]) == 2
    assert "no such results" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding, tmp_path):
    path = tmp_path / "results.json"
    path.write_text(RECORDED.read_text(), encoding=encoding, newline="\r\n")
    assert results.load(path) == results.load(RECORDED)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "cut short"),
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "[1, 2]", "the top level must be an object"),
        (lambda text: text.replace('"warpfold": {', '"other": {'), "not written by this benchmark"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "meta.warpfold.format is 2"),
        (
            lambda text: text.replace('"format": 1', '"format": null'),
            "meta.warpfold.format is missing",
        ),
        (lambda text: text.replace('"major": 1', '"major": 2'), "meta.version.json.major is 2"),
        (lambda text: text.replace('"states"', '"rows"'), r"benchmarks\[0\].states is missing"),
        (lambda text: text.replace("CUB 3.0.1", "C" * 257), "label is longer than the limit"),
        (lambda text: text.replace('"65536"', '"many"'), "value must be a count"),
        (lambda text: text.replace('"peer"', '"foe"'), "cub.role must be ours or peer or copy"),
        (lambda text: "[" * 100_000, "nested too deeply"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(damage, cause, tmp_path):
    path = tmp_path / "results.json"
    path.write_text(damage(RECORDED.read_text()))
    with pytest.raises(FileError, match=rf"results\.json.*{cause}"):
        results.load(path)


@pytest.mark.parametrize(("contenders", "sizes"), [(65, 1), (60, 1000)])
def test_a_table_too_large_to_print_is_refused(document, contenders, sizes):
    known = document["meta"]["warpfold"]["benchmarks"]["reduce"]["contenders"]
    known |= dict.fromkeys(map(str, range(contenders)), known["warpfold"])

    def state(number):
        axes = {"Contender": number % contenders, "Items": number % sizes, "Type": "f32"}
        values = [{"name": name, "value": str(value)} for name, value in axes.items()]
        return {"axis_values": values, "is_skipped": False}

    document["benchmarks"][0]["states"] = list(map(state, range(max(contenders, sizes))))
    with pytest.raises(FileError, match="over the limit of 64 contenders a table, or 50000 cells"):
        results.interpret(document, "results")


def test_hidden_summaries_are_stored_without_their_prose(document):
    hidden, shown, _ = document["benchmarks"][0]["states"][0]["summaries"]
    hidden |= {"name": "CPU", "description": "A median", "hide": "Hidden by default."}
    shown |= {"name": "GPU", "description": "A median"}
    results.assemble(document, [], [], "a CPU")
    assert set(hidden) == {"tag", "data", "hide"}
    assert set(shown) == {"tag", "data", "name", "description"}


def test_a_missing_file(tmp_path):
    with pytest.raises(FileError, match="No such file"):
        results.load(tmp_path / "results.json")


def test_arithmetic_is_priced_against_float_and_shows_its_error(document):
    """The recorded contenders stand in for number types."""
    benchmark = document["benchmarks"][0]
    contenders = document["meta"]["warpfold"]["benchmarks"]["reduce"]["contenders"]
    for state, key in zip(benchmark["states"], ("fltflt", "float", "double"), strict=False):
        axis = next(axis for axis in state["axis_values"] if axis["name"] == "Contender")
        contenders[key] = {**contenders[axis["value"]], "label": key}
        axis["value"] = key
    error = {"tag": "nv/python/error", "data": [{"name": "value", "value": "5.3e-15"}]}
    benchmark["states"][0]["summaries"].append(error)

    row = printed_row(document)
    assert (row["float"], row["faulty"], row["fast / double"]) == ("1.00", "FAILED", "-")
    assert row["fltflt"] == f"{6.208 / 7.744:.2f} (5.3e-15)"
    assert row["fltflt / double"] == f"{6.208 / 7.712:.2f}"
