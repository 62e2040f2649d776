"""The bridge's symbols, its ABI and its command. The ABI must never change."""

import re
import subprocess
from pathlib import Path
from shutil import which

import pytest

import warpfold
from warpfold import _compiler
from warpfold.__main__ import main
from warpfold._languages import bridge

# The result, and then the parameters. Of a struct, the alignment and the size.
ABI = {
    "wf_warp32_reduce_plus_f32": ["b32", "b32"],
    "wf_warp4_reduce_max_i8": ["b32", "b32"],
    "wf_warp2_inclusive_times_bf16": ["b32", "b32"],
    "wf_warp2_reduce_band_u64x2_init": ["b64", "8 16", "b64"],
    "wf_warp2_each_min_f16x3": ["2 6", "2 6"],
    "wf_warp2_each_bxor_u8x1": ["1 1", "1 1"],
    "wf_warp4_scatter_plus_f32x4": ["b32", "4 16"],
    "wf_warp2_scatter_bor_i16x5": ["2 6", "2 10"],
    "wf_row2in64_exclusive_plus_f64_init_valid_reverse": ["b64", "b64", "b64", "b32"],
    "wf_block2_reduce_userpair_u32x2_init": ["4 8", "4 8", "4 8"],
    "wf_warp2_each_userone_i64x2": ["8 16", "8 16"],
    "wf_row64_index": ["b32"],
    "wf_block_size": ["b32"],
    "wf_block256_sync": [],
    "wf_cluster_broadcast_dbldbl": ["16 16", "16 16", "b32"],
    "wf_grid_open": ["b64", "b64"],
    "wf_grid_rank": ["b32", "b64"],
    "wf_grid_sync": ["b64"],
    "wf_grid_broadcast_i32": ["b32", "b64", "b32", "b32"],
    "wf_math_mul_fltflt_f32": ["8 8", "8 8", "b32"],
    "wf_math_add_i64_fltflt": ["16 16", "b64", "8 8"],
    "wf_math_isnan_dbldbl": ["b32", "16 16"],
    "wf_math_fma_fltflt_f16_u8": ["8 8", "8 8", "b32", "b32"],
    "wf_convert_fltflt_bf16": ["b32", "8 8"],
}
OPERATORS = {"wf_userpair": ["4 8"] * 3, "wf_userone": ["b64"] * 3}


def prototypes(ptx, linkage=".visible"):
    found = {}
    for result, name, parameters in re.findall(
        rf"{linkage} \.func\s+(\([^)]*\))?\s*(wf_\w+)\s*(\([^)]*\))", ptx
    ):
        each = re.findall(
            r"\.param (?:\.(b\d+) |\.align (\d+) \.b8 \w+\[(\d+)])", result + parameters
        )
        found[name] = [" ".join(filter(None, parts)) for parts in each]
    return found


def test_the_abi():
    ptx = bridge.ptx(ABI, 90)
    assert prototypes(ptx) == ABI
    assert prototypes(ptx, ".extern") == OPERATORS


@pytest.mark.skipif(not which("nvcc"), reason="there is no nvcc")
def test_nvcc_gives_the_same_abi(tmp_path):
    (tmp_path / "bridge.cu").write_text(bridge.source(ABI))
    options = ["-std=c++17", "-arch=sm_80", "-rdc=true", "-ptx", "--Werror=all-warnings"]
    subprocess.run(["nvcc", *options, f"-I{warpfold.include_dir()}", "bridge.cu"], cwd=tmp_path)
    assert prototypes((tmp_path / "bridge.ptx").read_text()) == ABI


def test_every_function_of_double_words_in_the_manual_exists():
    manual = (Path(__file__).parents[2] / "docs/bridge.md").read_text()
    (row,) = re.findall(r"^\| `FUNCTION` \|(.*)", manual, re.MULTILINE)
    symbols = {
        f"wf_math_{name}" + ("_f32" if name.startswith("two") else "_fltflt") * operands
        for operands, names in enumerate(row.split("Of ")[1:], start=1)
        for name in re.findall(r"`(\w+)`", names)
    }
    assert len(symbols) == 30
    assert prototypes(bridge.ptx(symbols, 90)).keys() == symbols


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("warp, sync", "no such group"),
        ("row64in, sync", "no such group"),
        ("block, total, plus, f32", "no such collective: wf_block_total_plus_f32"),
        ("block, reduce, sum, f32", "no such operator: sum"),
        ("block, reduce, plus, f32x0", "no such type"),
        ("block, open", "only a grid opens"),
        ("math, add, f32, f32", "one operand must be a fltflt"),
    ],
)
def test_the_macro_names_a_wrong_field(fields, words):
    with pytest.raises(warpfold.CompileError, match=words):
        _compiler.cubin_for(f"#include <warpfold/bridge.hpp>\nWF_BRIDGE({fields})\n", 90)


CALLER = """// .extern .func wf_block_sync();
.version 8.0
.target sm_90
.file 1 "src/*.rs"
.extern .func (.param .b32 total)
    wf_warp32_reduce_plus_f32 (.param .b32 x);
.extern .func wf_warp32_sync();
.extern .func (.param .b32 c) wf_userelsewhere(.param .b32 a, .param .b32 b);
.extern .func something_else();
"""


def run_command(*arguments):
    return main(["bridge", "--arch", "sm_90", *map(str, arguments)])


def test_the_command_writes_what_is_named_and_what_is_undefined(tmp_path):
    caller, ptx, lto_ir = (tmp_path / name for name in ("kernel.ptx", "b.ptx", "b.ltoir"))
    caller.write_text(CALLER, "utf-8-sig", newline="\r\n")
    assert run_command("-o", ptx, "--for", caller, "wf_warp32_sync", "wf_block_rank") == 0
    expected = {"wf_warp32_reduce_plus_f32", "wf_warp32_sync", "wf_block_rank"}
    assert prototypes(ptx.read_text()).keys() == expected
    assert run_command("-o", lto_ir, "wf_block_rank") == 0
    assert lto_ir.read_bytes() == bridge.lto_ir(["wf_block_rank"], 90)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "name a symbol"),
        ("wf_warp32_sum_f32", "'wf_warp32_sum_f32' is not a function of the bridge"),
        ("wf_warp32_reduce_plus_f32_valid_init", "is not a function"),
        ("wf_warp7_sync", "width must be 1, 2, 4, 8, 16 or 32"),
        ("wf_warp2_reduce_band_f32", "a bitwise operator needs integers"),
        ("wf_warp2_each_plus_f32x33", "1 to 32 values"),
        ("wf_warp2_exclusive_userf_f32", "needs an init"),
        ("wf_math_add_f32_f32", "one operand must be a fltflt"),
        ("wf_math_sqrt_f32", "one operand must be a fltflt"),
        ("wf_math_twosum_f32_f64", "two f32 or two f64"),
        ("wf_warp32_sync --arch sm_11", "cannot compile for sm_11"),
        ("wf_warp32_sync -o b.cubin", "must end in .ptx or .ltoir"),
        ("--for missing.ptx", "cannot read missing.ptx"),
        ("--for notes.txt", "notes.txt is not PTX"),
        ("--for b.ptx", "also an input"),
    ],
)
def test_the_command_names_a_fault_and_writes_nothing(
    tmp_path, monkeypatch, capsys, arguments, words
):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_bytes(b"\x7fELF\xff")
    assert run_command("-o", "b.ptx", *arguments.split()) == 2
    assert words in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
