"""The languages suite, as far as it goes without a GPU."""

import json

import numpy as np
import pytest
from runner import results, tables
from runner.cases import Clock, suite_of
from runner.languages import cubins
from runner.languages.jobs import Chain, Solver
from test_results import RECORDED, printed_row


def test_a_row_has_each_languages_times_and_its_ratio_to_cpp():
    document = json.loads(RECORDED.read_text().replace('"reduce"', '"languages sum"'))
    row = printed_row(document)
    assert (row["warpfold GPU"], row["CUB 3.0.1 GPU"]) == ("6.2", "7.7")
    assert float(row["warpfold CPU"]) > 6.2
    assert row["warpfold over C++"] == f"{6.208 / 7.744:.3f}"
    assert (row["absent GPU"], row["faulty GPU"]) == ("-", "FAILED")
    assert "Over C++" in tables.render(results.interpret(document, "results"))


def test_the_suite_has_cases_of_either_clock():
    assert (
        suite_of(Clock.GPU, "languages sum") == suite_of(Clock.WALL, "languages a") == "languages"
    )


def pairwise_sum(x):
    if len(x) == 1:
        return x[0]
    half = max(2**i for i in range(32) if 2**i < len(x))
    return pairwise_sum(x[:half]) + pairwise_sum(x[half:])


@pytest.mark.parametrize(("members", "threads"), [(32, 64), (0, 96)])
def test_a_chain_must_have_the_bits_of_the_order(members, threads):
    job = Chain("sum", "f32", members)
    gains, seeds, _ = job.arrays(threads, 2)

    def run(total):
        last = np.zeros_like(seeds)
        for _ in range(2):
            groups = (last * gains + seeds).reshape(-1, members or threads)
            last = np.repeat([total(group) for group in groups], members or threads)
        return [gains, seeds, last]

    assert job.is_right(run(pairwise_sum), 2)
    assert not job.is_right(run(lambda group: np.cumsum(group)[-1]), 2)


def test_the_solver_must_solve():
    b, unset, _ = Solver().arrays(0, 50)
    matrix = 2.015625 * np.eye(50) - np.eye(50, k=1) - np.eye(50, k=-1)
    assert Solver().is_right([b, np.linalg.solve(matrix, b).astype("f4")], 50)
    assert not Solver().is_right([b, b], 50)
    assert not Solver().is_right([b, unset], 50)


def test_a_kernel_is_found_by_the_start_of_its_name(tmp_path):
    (tmp_path / "a.cubin").write_bytes(b"\0.text.sum_i16_kernel_0\0.text.sum_i1\0.nv.info.solve\0")
    kernels = cubins.kernels_in(tmp_path)
    assert cubins.find(kernels, "sum_i16").symbol == "sum_i16_kernel_0"
    assert cubins.find(kernels, "sum_i1").symbol == "sum_i1"
    assert cubins.find(kernels, "solve") is None


def test_prebuilt_cubins_outlast_a_missing_compiler_and_a_failed_build(
    tmp_path, monkeypatch, capfd
):
    monkeypatch.setattr(cubins, "find_spec", lambda _name: None)
    monkeypatch.setenv("PATH", "")
    for language in ("cpp", "rust"):
        (tmp_path / language).mkdir()
        (tmp_path / language / "a.cubin").write_bytes(b"\0.text.solve\0")
    with pytest.raises(cubins.BenchError, match="this failed"):
        cubins.build(tmp_path, "/bin/false", "90", 1)
    assert "cargo was not found" in capfd.readouterr().err
    assert len(list(tmp_path.glob("*/*"))) == 2
