"""`warpfold compare`, on files in the shape that nvbench writes."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import pytest

from warpfold.__main__ import main
from warpfold._commands.compare import plot

RECORDED = Path(__file__).parents[1] / "bench/recorded.json"
MEDIAN = ("nv/cold/time/gpu/median", "nv/cold/time/gpu/iqr/relative")
MEAN = ("nv/cold/time/gpu/mean", "nv/cold/time/gpu/stdev/relative")


def summaries(tags, *values):
    return [
        {"tag": tag, "data": [{"name": "value", "value": None if value is None else str(value)}]}
        for tag, value in zip(tags, values, strict=True)
    ]


def state(name, seconds, noise=0.01, tags=MEDIAN, device=0):
    axes = [{"name": "N", "type": "string", "value": name}]
    common = {"device": device, "axis_values": axes, "is_skipped": seconds is None}
    if seconds is None:
        return common | {"summaries": None, "skip_reason": "wrong result"}
    return common | {"summaries": summaries(tags, seconds, noise)}


def text_of(*states, name="scan"):
    return json.dumps(
        {
            "meta": {"version": {"json": {"major": 1}}},
            "devices": [{"id": 0, "name": "First GPU"}, {"id": 1, "name": "Second GPU"}],
            "benchmarks": [{"name": name, "states": states}],
        },
        indent=1,
    )


@pytest.fixture
def compare(tmp_path, capsys):
    """Returns the exit status, the output and the errors."""

    def run(reference, new, *options):
        paths = [tmp_path / "ref.json", tmp_path / "new.json"]
        for path, content in zip(paths, (reference, new), strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return main(["compare", *map(str, [*paths, *options])]), *capsys.readouterr()

    return run


def rows(output):
    lines = [line for line in output.splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line[2:-2].split(" | ")] for line in lines[2:]]


def test_a_row_has_both_times_their_noises_and_the_difference(compare):
    status, output, _ = compare(text_of(state("a", 2e-3, 0.01)), text_of(state("a", 1.5e-3, 0.02)))
    assert status == 0
    assert rows(output) == [
        ["N=a", "2.000 ms", "1.00%", "1.500 ms", "2.00%", "-500.000 us", "-25.00%", "FAST"]
    ]
    assert "- 1 FAST, 0 SLOW, 0 SAME\n" in output


@pytest.mark.parametrize(
    ("seconds", "noises", "verdict", "fails"),
    [
        (1.03, (0.02, 0.5), "SLOW", True),
        (1.03, (0.5, 0.02), "SLOW", True),
        (1.03, (0.04, 0.5), "SAME", False),
        (0.97, (0.04, 0.5), "SAME", False),
        (0.97, (0.02, 0.5), "FAST", False),
        (1.03, (0.0, 0.5), "SLOW", True),
        (1.03, (None, 0.04), "SAME", False),
        (1.03, (None, "inf"), "UNKNOWN", True),
        (1.0, (None, None), "SAME", False),
    ],
)
def test_the_smaller_noise_decides(compare, seconds, noises, verdict, fails):
    files = text_of(state("a", 1.0, noises[0])), text_of(state("a", seconds, noises[1]))
    assert compare(*files)[0] == 0
    status, output, _ = compare(*files, "--fail-on-slowdown")
    assert (rows(output)[0][-1], status) == (verdict, int(fails))
    assert compare(*files, "--fail-on-slowdown", "--tolerance", "3.5")[0] == 0


def test_cases_on_one_side_are_listed_and_only_a_lost_time_fails(compare):
    both = state("both", 1.0)
    reference = text_of(both, state("old", 1.0), state("never", None))
    status, output, _ = compare(reference, text_of(both, state("added", 1.0)), "--fail-on-slowdown")
    assert status == 0
    assert output.endswith(
        "## Only in Ref\n\n- scan N=old\n\n## Only in New\n\n- scan N=added\n\n"
        "## Timed in neither\n\n- scan N=never (wrong result)\n"
    )
    status, output, _ = compare(reference, text_of(both, state("old", None)), "--fail-on-slowdown")
    assert status == 1
    assert "- scan N=old (New: wrong result)" in output


def test_files_with_nothing_in_common_do_not_pass(compare):
    status, _, errors = compare(text_of(state("a", 1.0)), text_of(), "--fail-on-slowdown")
    assert (status, errors) == (1, "failed: no case has a time in both files\n")


def test_a_median_is_never_compared_with_a_mean(compare):
    newer = state("a", 1.0)
    newer["summaries"] += summaries(MEAN, 3.0, 0.01)
    _, output, _ = compare(text_of(state("a", 3.0, tags=MEAN)), text_of(newer))
    assert "## scan (GPU mean)" in output
    assert rows(output)[0][-1] == "SAME"


def test_the_older_name_of_the_interquartile_range_is_read(compare):
    tags = (MEDIAN[0], "nv/cold/time/gpu/ir/relative")
    files = (text_of(state("a", seconds, 0.02, tags)) for seconds in (1.0, 1.01))
    status, output, _ = compare(*files, "--fail-on-slowdown")
    assert (status, rows(output)[0][2], rows(output)[0][-1]) == (0, "2.00%", "SAME")


def test_devices_and_repeats_are_told_apart(compare):
    times = [(1.0, 0), (2.0, 1), (3.0, 1)]
    text = text_of(*(state("a", seconds, device=device) for seconds, device in times))
    assert [row[:2] for row in rows(compare(text, text)[1])] == [
        ["Device=0 N=a", "1.000 s"],
        ["Device=1 N=a", "2.000 s"],
        ["Device=1 N=a (run 2)", "3.000 s"],
    ]
    _, output, _ = compare(text_of(state("a", 1.0)), text_of(state("a", 1.0, device=1)))
    assert "new.json (Second GPU)" in output
    assert len(rows(output)) == 1
    _, output, _ = compare(text, text_of(state("a", 2.0, device=1)))
    assert [(row[0], row[-1]) for row in rows(output)] == [("Device=1 N=a", "SAME")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_our_own_results_saved_on_windows_read_the_same(compare, encoding):
    text = RECORDED.read_text()
    clean = compare(text, text)
    assert len(rows(clean[1])) == 4
    assert compare(text, text.replace("\n", "\r\n").encode(encoding)) == clean


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "cut short or is not JSON: Expecting value: line 1 column 1"),
        (lambda text: text[: text.index("scan")], "cut short or is not JSON: Unterminated string"),
        (lambda text: text[:9].encode() + "\u00e9".encode()[:1], "not JSON: 'utf-8' codec"),
        (lambda text: text.encode("utf-16")[:-1], "cut short or is not JSON: 'utf-16"),
        (lambda text: text.replace('"major": 1', '"major": 2'), "meta.version.json.major is 2"),
        (
            lambda text: text.replace('"version"', '"warpfold": {"format": 2}, "version"'),
            "meta.warpfold.format is 2",
        ),
        (lambda text: text.replace('"1.5"', '"fast"'), "data[0].value must be a number"),
        (lambda text: text.replace('"1.5"', '"-1.5"'), "data[0].value is negative"),
        (lambda text: text.replace('"scan"', "[]"), "benchmarks[0].name must be text, not a list"),
        (lambda text: text.replace('"devices"', '"meta"'), "'meta' is given twice"),
        (lambda text: "[" * 10**6, "nested too deeply"),
        (lambda text: "9" * 10**5, "digits"),
        (lambda text: bytes(33 << 20), "larger than the limit of 32 MiB"),
        (lambda text: text.replace("scan", "s" * 257), "name is longer than the limit of 256"),
        (lambda text: text_of(*[{"is_skipped": True}] * 20_001), "limit of 20000 states"),
    ],
)
def test_a_bad_file_is_named_with_its_field(compare, tmp_path, damage, cause):
    picture = tmp_path / "plot.svg"
    picture.write_text("old")
    text = text_of(state("a", 1.5))
    status, output, errors = compare(text, damage(text), "--plot", picture)
    assert (status, output, picture.read_text()) == (2, "", "old")
    assert errors.startswith(f"error: {tmp_path / 'new.json'}")
    assert cause in errors


def test_brackets_in_text_and_unknown_nested_fields_are_fine(compare):
    deep = json.loads("[" * 99 + "]" * 99)
    text = json.dumps(json.loads(text_of(state('\\"[{' * 99, 1.0))) | {"extra": deep})
    assert compare(text, text)[0] == 0


def test_a_long_text_is_shown_by_its_ends(compare):
    text = text_of(state("a" * 10**5 + "z", 1.0))
    assert rows(compare(text, text)[1])[0][0] == f"N={'a' * 198} ... {'a' * 199}z"


def test_the_largest_files_of_empty_objects_are_refused_within_2_gib(tmp_path):
    path = tmp_path / "empty.json"
    for mebibytes, cause in [
        (126, "larger than the limit"),
        (31, "states[0].is_skipped is missing"),
    ]:
        path.write_text(text_of().replace("[]", f"[{'{},' * ((mebibytes << 20) // 3)}{{}}]"))
        command = ["prlimit", f"--as={2 << 30}", sys.executable, "-m", "warpfold", "compare"]
        ended = subprocess.run([*command, path, path], capture_output=True, text=True)
        assert (ended.returncode, cause in ended.stderr) == (2, True), ended.stderr
    path.unlink()


def test_a_lack_of_memory_is_not_a_slowdown(compare, monkeypatch):
    monkeypatch.setattr(json, "loads", mock.Mock(side_effect=MemoryError))
    status, _, errors = compare("{}", "{}", "--fail-on-slowdown")
    assert (status, errors.endswith("ref.json: there is not enough memory\n")) == (2, True)


def test_text_stays_text_in_markdown_and_in_the_plot(compare, tmp_path):
    name = "<i>|`a` *b* _c_ d_e [f](http://g) $\\h$ &amp;\n\x1b"
    text = text_of(state(name, 1.0), state("untimed", None), name="1. x")
    _, output, _ = compare(text, text, "--plot", tmp_path / "plot.svg")
    assert rows(output)[0][0] == (
        r"N=\<i\>\|\`a\` \*b\* \_c\_ d_e \[f\](http\://g) \$\\h\$ \&amp;\\n\\x1b"
    )
    assert "\n- 1\\. x N=untimed" in output
    drawn = [element.text for element in ElementTree.parse(tmp_path / "plot.svg").iter()]
    assert f"1. x N={name[:-2]}\\n\\x1b" in drawn


def test_a_plot_that_cannot_be_drawn_is_refused_first(compare, tmp_path, monkeypatch):
    text = text_of(state("a", 1.0))
    status, output, errors = compare(text, text, "--plot", tmp_path / "new.json")
    assert (status, output, (tmp_path / "new.json").read_text()) == (2, "", text)
    assert "must end in one of .svg" in errors
    monkeypatch.setattr(plot, "find_spec", lambda _name: None)
    assert "needs matplotlib" in compare(text, text, "--plot", tmp_path / "plot.png")[2]


def test_a_path_that_the_system_refuses_is_named(compare, tmp_path):
    text = text_of(state("a", 1.0))
    (loop := tmp_path / "loop.svg").symlink_to(loop)
    for path in (loop, tmp_path / f"{'a' * 300}.svg", tmp_path / "ref.json" / "plot.svg"):
        status, output, errors = compare(text, text, "--plot", path)
        assert (status, output) == (2, "")
        assert errors.startswith(f"error: cannot write {path}: ")


def test_a_replaced_file_keeps_its_mode_and_may_have_the_longest_name(compare, tmp_path):
    text = text_of(state("a", 1.0))
    (picture := tmp_path / f"{'a' * 251}.svg").touch(0o600)
    assert compare(text, text, "--plot", picture)[0] == 0
    assert (picture.stat().st_mode & 0o777, picture.read_text()[:5]) == (0o600, "<?xml")


def test_a_reader_that_leaves_early_causes_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "warpfold", "compare", RECORDED, RECORDED]
    with os.fdopen(writing, "wb") as pipe:
        ended = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr) == (141, b"")
