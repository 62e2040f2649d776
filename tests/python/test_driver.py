"""The package as a guest in a process, on a mock of CUDA's driver."""

import os
import subprocess
import sys

import driver_scenarios
import mock_driver
import pytest


@pytest.fixture(scope="module")
def run_scenario(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    compiler = [os.environ.get("CXX", "g++"), "-x", "c", "-shared", "-fPIC", "-"]
    subprocess.run(
        [*compiler, "-o", folder / "libcuda.so.1"],
        input=mock_driver.LIBRARY_SOURCE,
        text=True,
        check=True,
    )

    def run(name: str) -> str:
        done = subprocess.run(
            [sys.executable, driver_scenarios.__file__, name],
            env=os.environ | {"LD_LIBRARY_PATH": str(folder)},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stderr

    return run


@pytest.mark.parametrize("name", [scenario.__name__ for scenario in driver_scenarios.SCENARIOS])
def test_scenario(run_scenario, name):
    assert run_scenario(name) == ""


def test_a_fault_that_no_call_reported_is_printed_at_the_end(run_scenario):
    assert run_scenario("last_call_has_a_fault") == (
        "warpfold: in an earlier call, offsets[2] is less than the one before it\n"
    )
