"""Tuning tables: their files, their headers, and what the extension makes of them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import warpfold as wf
from warpfold import _compiler, _core, _tuning_header, _tuning_table
from warpfold._commands.tune import classes, spaces, variants
from warpfold._commands.tune.calls import Call
from warpfold._commands.tune.classes import Selection
from warpfold._tuning_table import Entry, Gpu, Table

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "tests/runtime/tables/table.json"
H100 = Gpu("H100", 90, 132, 5120)


@pytest.fixture(autouse=True)
def no_table_is_left():
    yield
    wf.load_tuning()


def threads_to_scan(items: int, dtype="float32", **options) -> int:
    ((_, threads, _),) = _core.rehearse_shapes(lambda: wf.cumsum(np.ones(items, dtype), **options))
    return threads


def test_a_loaded_table_changes_the_calls_that_it_catches():
    wf.load_tuning(SAMPLE)
    assert threads_to_scan(20000) == threads_to_scan(29999, exclusive=True) == 32
    assert threads_to_scan(19999) > 32
    assert threads_to_scan(20000, "int32") > 32
    assert threads_to_scan(20000, reverse=True) > 32
    assert threads_to_scan(20000, accumulate="float64") > 32
    assert threads_to_scan(20000, flags=np.ones(20000, bool)) > 32
    (source,) = _core.rehearse(lambda: wf.cumsum(np.ones(30000, "float32")))
    assert "pipelined" in source
    assert b"kernel_entry" in _compiler.cubin_for(source, 90)
    wf.load_tuning()
    assert threads_to_scan(20000) > 32


def test_the_environment_names_tables(tmp_path):
    script = """
import numpy, warpfold
print(warpfold.cumsum([1, 2])[1])
print(warpfold._core.rehearse_shapes(lambda: warpfold.cumsum(numpy.ones(20000, "float32")))[0][1])
"""

    def run(*arguments: str, tables: str) -> subprocess.CompletedProcess:
        environment = os.environ | {"WARPFOLD_TUNING": tables}
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    (other := tmp_path / "a100.json").write_text(Table(Gpu("A100", 80, 108, 5120), []).as_text())
    assert run("-c", script, tables=f"{other}:{SAMPLE}").stdout == "3\n32\n"
    refused = run("-c", script, tables="none.json")
    assert refused.stdout == "3\n"
    assert "WARPFOLD_TUNING: cannot read none.json" in refused.stderr
    assert "cannot read none.json" in run("-m", "warpfold", "info", tables="none.json").stdout


def test_each_gpu_takes_the_nearest_table(tmp_path):
    gpus = [Gpu("A100", 80, 108, 5120), H100, Gpu("H200", 90, 132, 6016)]
    for gpu in gpus:
        (tmp_path / gpu.name).write_text(Table(gpu, []).as_text())
    _core.Tables([_tuning_table.read(tmp_path / it.name).as_numbers() for it in gpus], False).use()
    assert _core.tables_for(86, 84, 384) == ("A100", None)
    assert _core.tables_for(90, 114, 5120) == ("H100", None)
    assert _core.tables_for(100, 148, 8192) == ("H200", None)


def test_files_for_one_gpu_are_joined(tmp_path):
    calls = classes.CallClass("scan", "cumsum", "float32", "aligned", (0, 29999))
    second, header = tmp_path / "second.json", tmp_path / "own.hpp"
    second.write_text(Table(H100, [Entry(calls, {"warps": 2})]).as_text())
    wf.load_tuning(SAMPLE, second)
    assert (threads_to_scan(19999), threads_to_scan(20000)) == (64, 32)
    command = [sys.executable, ROOT / "cmake/tuning_header.py", header, SAMPLE, second]
    subprocess.run(command, check=True)
    assert "{own_entries_0, 6}" in header.read_text()


def every_class() -> list:
    every = Selection(
        operations=_tuning_table.OPERATIONS,
        types=_tuning_table.TYPES,
        layouts=_tuning_table.LAYOUTS,
        items=[1 << 17, 1 << 40],
    )
    return classes.select(every)[::7] + classes.select(Selection())


def test_an_entry_catches_every_call_that_it_is_judged_by():
    """The extension and the tuner number and lay out their classes apart."""
    for calls in every_class():
        extremes = [{"warps": 1}, {"warps": 8}]
        if calls.kernel == "rows":
            extremes = [
                {"batches": 1, "threads": 32, "tiles": 1, "band_rows": 1, "slice_chunks": 128},
                {"batches": 4, "threads": 512, "tiles": 4, "band_rows": 4, "slice_chunks": 8192},
            ]
            extremes = [policy | {"goes_direct": False} for policy in extremes]
        for probe in classes.probes_of(calls):
            shapes = []
            for policy in extremes:
                variants.tables_with(H100, calls, policy).use()
                shapes.append(_core.rehearse_shapes(Call(calls, probe).on(variants.NOWHERE)))
            assert shapes[0] != shapes[1], (calls, probe)


def test_every_policy_that_is_searched_can_be_read_back(tmp_path):
    entries = [
        Entry(calls, spaces.policy_at(step))
        for calls in every_class()[::23]
        for step in spaces.first_steps(spaces.space_of(calls, H100))
    ]
    (path := tmp_path / "all.json").write_text(Table(H100, entries).as_text())
    assert _tuning_table.read(path).entries == Table(H100, entries).by_rank()


def test_the_variants_compile_in_other_processes(monkeypatch):
    chosen = classes.select(Selection(["reduce"], [], ["int128"], [], [1 << 20]))
    sources = variants.sources_for(chosen, H100)
    variants.compile_all([*sources, "not a kernel"], 90, 2)
    monkeypatch.setattr("warpfold._nvrtc.Nvrtc.compile", None)
    assert len(sources) == 3
    assert all(b"kernel_entry" in _compiler.cubin_for(source, 90) for source in sources)


def test_the_shipped_header_is_that_of_the_shipped_tables():
    tables = [_tuning_table.read(path) for path in sorted(ROOT.glob("tuning/*.json"))]
    header = ROOT / "include/warpfold/runtime/tables/shipped_tables.hpp"
    assert header.read_text() == _tuning_header.header_of(tables, "shipped"), (
        f"run: python3 cmake/tuning_header.py --shipped {header.relative_to(ROOT)} tuning/*.json"
    )
    for gpu in (table.gpu for table in tables):
        model = gpu.architecture, gpu.multiprocessors, gpu.memory_bus_bits
        assert _core.tables_for(*model) == (None, gpu.name)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path, encoding):
    path = tmp_path / "saved.json"
    path.write_bytes(SAMPLE.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    assert _tuning_table.read(path) == _tuning_table.read(SAMPLE)


def changed(old: str, new: str) -> str:
    text = SAMPLE.read_text("utf-8")
    assert old in text
    return text.replace(old, new, 1)


BAD_FILES = [
    (changed("", "")[:500], r"cut short .* line \d+ column \d+"),
    (changed('"version": 1', '"version": 2'), "version is 2, and this warpfold reads up to 1"),
    (changed("warpfold-tuning", "other"), "format must be"),
    (changed('"warps": 1', '"warps": 3'), r"entries\[1\].policy.warps must be one of 1, 2, 4, 8"),
    (changed('"warps": 1', '"warps": true'), r"entries\[1\].policy.warps must be"),
    (changed('"warps": 1', '"wraps": 1'), r"entries\[1\].policy.wraps is not a field"),
    (changed('"entries"', '"entires": [], "entries"'), "entires is not a field"),
    (changed('"architecture"', '"clock": 1, "architecture"'), "gpu.clock is not a field"),
    (changed('"stages": 5', '"stages": 17'), r"entries\[2\].policy.stages .* from 2 to 16"),
    (changed('"schedule": "pipelined", ', ""), r"entries\[2\].policy.stages needs"),
    (changed('"fan_in": 4', '"schedule": "pipelined"'), r"entries\[3\].policy.schedule is not"),
    (changed('"architecture": 90', '"architecture": 80'), "schedule .* cannot launch on sm_80"),
    (changed('"threads": 32', '"threads": 2048'), r"entries\[0\].policy.threads must be"),
    (changed("8192", "-1"), "prefetch_bytes must be a whole number from 0"),
    (changed("8192", "8192.5"), "prefetch_bytes must be a whole number from 0"),
    (changed("20000, 29999", "29999, 20000"), r"entries\[1\].items\[1\] must be .* from 29999"),
    (changed("[513, 1024]", "[513]"), r"entries\[0\].width must be \[least, most\]"),
    (changed("29999],", '29999], "width": [1, 2],'), r"entries\[1\].width is not a field"),
    (changed('"float32"', '"int8"'), r"entries\[0\].type must be one of"),
    (changed('"scan"', '"scan}; int x"'), r"entries\[1\].kernel must be one of"),
    (changed("Not measured", "Two\\nlines"), "gpu.name must be up to 100 printable"),
    (changed('"multiprocessors": 132, ', ""), "gpu.multiprocessors is missing"),
    ("[" * 100_000, "nested too deeply"),
    (changed("", " " * (2 << 20)), "larger than the limit of 2 MiB"),
]


@pytest.mark.parametrize(("text", "message"), BAD_FILES, ids=[it for _, it in BAD_FILES])
def test_a_bad_file_is_refused_and_changes_nothing(tmp_path, text, message):
    (path := tmp_path / "bad.json").write_text(text, "utf-8")
    wf.load_tuning(SAMPLE)
    with pytest.raises(ValueError, match=rf"bad\.json.* .*{message}"):
        wf.load_tuning(path)
    assert threads_to_scan(20000) == 32


def test_a_bad_file_leaves_the_header_alone(tmp_path):
    header, table = tmp_path / "own.hpp", tmp_path / "bad.json"
    header.write_text("before")
    table.write_text(changed('"warps": 1', '"warps": 16'), "utf-8")
    command = [sys.executable, "-IS", ROOT / "cmake/tuning_header.py", header, SAMPLE, table]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert (refused.returncode, header.read_text()) == (2, "before")
    assert "bad.json: entries[1].policy.warps" in refused.stderr


def test_an_install_with_no_table_removes_that_of_the_one_before(tmp_path):
    build, header = tmp_path / "build", tmp_path / "include/warpfold_own_tables.hpp"
    bare = [f"-DWARPFOLD_{part}=OFF" for part in ("TESTS", "EXAMPLES", "SIM", "CUDA")]
    for table in (SAMPLE, ""):
        configure = ["cmake", "-GNinja", "-S", ROOT, "-B", build, f"-DWARPFOLD_TUNING={table}"]
        subprocess.run([*configure, *bare], check=True)
        subprocess.run(["cmake", "--install", build, "--prefix", tmp_path], check=True)
        assert header.exists() == bool(table)


def test_the_example_in_the_docs_is_a_table(tmp_path):
    example = (ROOT / "docs/tuning.md").read_text().split("```json\n")[1].split("```")[0]
    (path := tmp_path / "example.json").write_text(example)
    assert json.loads(_tuning_table.read(path).as_text()) == json.loads(example)
