"""Tests of the installed package. Those marked gpu are skipped if there is none."""

import os
import shutil
import tempfile

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "gpu: needs a CUDA GPU")
    config.addinivalue_line("markers", "alone: needs the GPU to itself, so it runs with no workers")
    os.environ["OMP_NUM_THREADS"] = "1"  # PyTorch's threads would spin against the other workers
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["WARPFOLD_COMPILE_AHEAD"] = "0"  # the workers need the cores
    os.environ["JAX_NUM_CPU_DEVICES"] = "2"
    if not hasattr(config, "workerinput"):  # workers inherit the folder, and so share kernels
        os.environ["WARPFOLD_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="warpfold")
        config.add_cleanup(lambda: shutil.rmtree(folder))


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """The longest come first, so that the workers end together."""
    items.sort(key=lambda item: item.path.name != "test_torch_compile.py")


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("alone") and hasattr(item.config, "workerinput"):
        pytest.skip("other workers share the GPU")
    if item.get_closest_marker("gpu") and not os.environ.get("WARPFOLD_REQUIRE_GPU"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("there is no GPU")
