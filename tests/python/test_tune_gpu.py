"""The tuner on a real GPU."""

import json
import random

import pytest

import warpfold as wf
from warpfold import __main__, _core, _tuning_table
from warpfold._adapters import adapter_of
from warpfold._commands.tune import classes, spaces, variants
from warpfold._commands.tune.bench import DEFAULT
from warpfold._commands.tune.calls import Call, Regions
from warpfold._commands.tune.classes import Probe, Selection
from warpfold._commands.tune.gpu_bench import GpuBench

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def no_table_is_left():
    yield
    wf.load_tuning()


def test_the_command_writes_a_table_that_loads_and_changes_no_bit(tmp_path, capsys):
    import torch

    table = tmp_path / "mine.json"
    command = ["tune", "--kernel", "scan", "--type", "float32", "--items", "2^21", "--jobs", "4"]
    assert __main__.main([*command, "--output", str(table), "--trials", "20"]) == 0
    assert "Searched 1 of 1 classes" in capsys.readouterr().out
    assert __main__.main([*command, "--output", str(table), "--seed", "1"]) == 2
    assert "mine.sqlite: its seed is '0'" in capsys.readouterr().err

    x = torch.randn(1 << 21, device="cuda")
    by_default = wf.cumsum(x)
    document = json.loads(table.read_text())
    (calls,) = classes.select(Selection(["scan"], [], ["float32"], [], [1 << 21]))
    document["entries"] = [{**calls.as_json(), "policy": {"warps": 1, "fan_in": 2}}]
    table.write_text(json.dumps(document))
    wf.load_tuning(table)
    name, *model = _core.gpu_model(0)
    assert _core.tables_for(*model)[0] == name == _tuning_table.read(table).gpu.name
    assert torch.equal(wf.cumsum(x), by_default)


@pytest.mark.parametrize(
    "chosen",
    [
        Selection(["scan", "reduce"], [], ["int128"], [], [1 << 18]),
        Selection(["scan"], [], ["bfloat16"], ["unaligned"], [1 << 22]),
        Selection(["axis"], ["sum", "recurrence"], ["float32"], [], [1 << 21], [100]),
        Selection(["rows"], ["layer_norm_backward"], ["bfloat16"], [], [1 << 22], [100, 30000]),
        Selection(["rows"], ["layer_norm", "softmax"], ["float32"], [], [1 << 20], [1000]),
    ],
    ids=lambda chosen: chosen.kernels[0],
)
def test_random_policies_launch_and_give_the_same_bits(chosen):
    bench, selected, draw = GpuBench(0, 4, True), classes.select(chosen), random.Random(1)
    bench.prepare(selected)
    digests = set()
    for calls in selected:
        space = spaces.space_of(calls, bench.gpu)
        for probe in classes.probes_of(calls):
            by_default = bench.digest(calls, probe, DEFAULT)
            digests.add(by_default)
            for _ in range(5):
                policy = spaces.policy_at({name: draw.choice(it) for name, it in space.items()})
                assert bench.digest(calls, probe, policy) == by_default, (calls, probe, policy)
    assert len(digests) >= 3 * len(selected)


def test_a_digest_shows_one_changed_bit_anywhere():
    workbench, size = _core.Workbench(0), 5_000_008
    at = workbench.reserve(size)
    workbench.fill(at, size, 0, 0)
    digests = [workbench.digest(at, size)]
    for offset in (0, 8, 2_500_000, size - 8):
        for bit in (0, 31, 63):
            workbench.fill(at + offset, 8, 0, 1 << bit)
            digests.append(workbench.digest(at, size))
        workbench.fill(at + offset, 8, 0, 0)
    assert len(set(digests)) == len(digests)
    assert workbench.digest(at, size) == digests[0]


def test_a_probe_is_the_call_that_users_make():
    import torch

    (calls,) = classes.select(
        Selection(["axis"], ["cumsum"], ["float32"], ["aligned_columns"], [1 << 16], [64])
    )
    x = torch.randn(1024, 64, device="cuda")
    out = torch.empty_like(x)
    variants.tables_with(_tuning_table.Gpu(*_core.gpu_model(0)), calls, {"warps": 1}).use()
    _, scratch = adapter_of(x).queue(x)
    Call(calls, Probe(x.shape)).on(Regions(0, x.data_ptr(), 0, out.data_ptr(), scratch))()
    assert torch.equal(out.cpu(), wf.cumsum(x.cpu(), 0))
