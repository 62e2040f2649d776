"""JAX keeps the host's copy of a GPU's array once it has been read, and we write into new ones."""

import jax
import numpy as np
import pytest
from jax._src.array import ArrayImpl
from libraries import Library, assert_same_bits, bfloat16, on_both_devices

import warpfold as wf


def results(x):
    carry = wf.Carry()
    return [
        wf.cumsum(x, 1),
        wf.sum(x),
        *wf.linear_recurrence(x, x, return_final=True),
        *wf.rms_norm(x, residual=x),
        carry.cumsum(x, 1),
        carry.cumsum(x, 1),
        *wf.Carry().linear_recurrence(x, x, return_final=True),
    ]


@pytest.fixture(params=["jax_debug_nans", "jax_debug_infs"])
def debugging(request):
    jax.config.update(request.param, True)
    yield
    jax.config.update(request.param, False)


def copy_as_from_a_gpu(monkeypatch) -> None:
    """NumPy otherwise views the memory of an array on the CPU, and so sees later writes."""
    to_host, asarray = ArrayImpl._single_device_array_to_np_array_did_copy, np.asarray

    def through_the_copy(x, *others, **options):
        return asarray(x._value if isinstance(x, ArrayImpl) else x, *others, **options)

    monkeypatch.setattr(
        ArrayImpl,
        "_single_device_array_to_np_array_did_copy",
        lambda x: (to_host(x)[0].copy(), True),
    )
    monkeypatch.setattr(np, "asarray", through_the_copy)


@on_both_devices
@pytest.mark.parametrize("dtype", ["float32", bfloat16], ids=str)
def test_results_are_right_while_jax_checks_every_array(debugging, monkeypatch, device, dtype):
    if device == "cpu":
        copy_as_from_a_gpu(monkeypatch)
    library, x = Library("jax", device), np.ones((2, 3), dtype)
    for _ in range(2):  # JAX dispatches a repeated call in another way
        for found, expected in zip(results(library.put(x)), results(x), strict=True):
            assert_same_bits(library.get(found), expected)
