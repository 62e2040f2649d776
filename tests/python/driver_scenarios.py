"""What the package asks of CUDA's driver. test_driver.py runs each scenario in a new process."""

import gc
import runpy
import sys
from functools import partial

import pytest
from mock_driver import FOREIGN, GREEN, PRIMARY, Driver, cubin_for, install_cupy

import warpfold as wf
from warpfold import _compiler, _core

MANY = 1 << 25
"""Floats whose scratch is too large for a stream's own."""
_DECREASES = 3


def machine(version: int = 12000):
    _compiler.cubin_for = cubin_for
    driver = Driver(version)
    return driver, install_cupy(driver)


def a_driver_for_cuda_12_0_serves():
    driver, cupy = machine(12000)
    wf.cumsum(cupy.empty(MANY, "f4"))
    assert [launch.context for launch in driver.launches] == [PRIMARY[0]]


def an_older_driver_is_named():
    _, cupy = machine(11080)
    with pytest.raises(RuntimeError, match=r"the driver is for CUDA 11\.8"):
        wf.sum(cupy.empty(8, "f4"))


def a_call_on_the_second_gpu_leaves_the_first_alone():
    driver, cupy = machine()
    with cupy.cuda.Device(1):
        x, flags = cupy.empty((3000, 3000), "f4"), cupy.empty(3000, "i1")
        integers = cupy.empty((4, 4), "i4")
    driver.retained.clear()
    driver.contexts.clear()  # as in a new thread
    results = [
        wf.cumsum(x),
        wf.cumsum(x.transpose()),  # each of these three is copied
        wf.softmax(x, axis=0),
        wf.logsumexp(integers),
        wf.cumsum(wf.sum(x, 0), flags=flags),
    ]
    assert {result.device.id for result in results} == {1}
    assert {launch.context for launch in driver.launches} == {PRIMARY[1]}
    assert (driver.retained, driver.contexts) == ([1], [])


def the_threads_context_stays():
    driver, cupy = machine(12040)
    x = cupy.empty(MANY, "f4")
    for current, used in [(GREEN, GREEN), (FOREIGN, FOREIGN), (PRIMARY[1], PRIMARY[0])]:
        driver.contexts[:] = [current]
        wf.sum(x)
        assert (driver.launches[-1].context, driver.contexts) == (used, [current])
    assert len(driver.zeroed) == 1, "only a context with memory of its own clears a board"
    cupy.stream = driver.new_stream(GREEN)
    wf.sum(x)
    assert (driver.launches[-1].context, driver.contexts) == (GREEN, [PRIMARY[1]])


def a_cluster_that_does_not_fit_is_planned_again():
    driver, cupy = machine(12040)
    x = cupy.empty((64, 128256), "f4")
    wf.softmax(x)
    assert driver.launches[-1].cluster == 16
    driver.largest_cluster = 8
    wf.softmax(x)
    assert driver.launches[-1].cluster <= 8
    driver.largest_cluster, driver.contexts[:] = 2, [GREEN]
    wf.softmax(x)
    assert driver.launches[-1].cluster <= 2


def a_full_gpu_has_the_cache_emptied_for_a_kernel():
    driver, cupy = machine()
    x = cupy.empty(MANY, "f4")
    driver.has_memory = False
    wf.sum(x)
    assert (len(driver.launches), len(driver.zeroed), driver.has_memory) == (1, 1, True)
    wf.sum(x)
    assert (len(driver.launches), len(driver.zeroed)) == (2, 1)


def dead_streams_keep_nothing():
    driver, cupy = machine()
    x = cupy.empty(MANY, "f4")
    for _ in range(9000):  # more than a page serves
        cupy.stream = driver.new_stream()
        wf.sum(x)
    assert driver.allocations == [(PRIMARY[0], 4 << 20)]
    assert list(cupy.live_memory) == [x.data.ptr]
    assert len(driver.events) <= 32
    assert (len(driver.launches), driver.zeroed) == (9000, [])


def busy_streams_share_nothing():
    driver, cupy = machine()
    x, out = cupy.empty(1 << 16, "f4"), cupy.empty(1 << 16, "f4")
    for _ in range(100):
        cupy.stream = driver.new_stream()
        driver.streams[cupy.stream].is_busy = True
        wf.cumsum(x, out=out)
    assert len({launch.arguments[:8] for launch in driver.launches}) == 100, "the boards' headers"


def a_graph_has_one_calls_scratch_until_it_ends():
    driver, cupy = machine()
    x = cupy.empty(MANY, "f4")
    cupy.stream = driver.new_stream()
    driver.streams[cupy.stream].capture = 7
    for _ in range(20):
        wf.cumsum(x, out=x)
    assert (len(cupy.live_memory), len(driver.launches), driver.zeroed) == (2, 20, [])
    guards = [launch.guard for launch in driver.launches]
    assert len({state for state, _, _ in guards}) == 1
    assert [call for _, _, call in guards] == list(range(1, 21))
    driver.end_graph(cupy.stream)
    gc.collect()
    assert list(cupy.live_memory) == [x.data.ptr]


def a_fault_is_reported_once_on_its_own_stream():
    driver, cupy = machine()
    x, offsets = cupy.empty(6, "f4"), cupy.empty(4, "i8")
    faulty = cupy.stream = driver.new_stream()
    wf.cumsum(x, offsets=offsets)
    driver.plant_fault(faulty, _DECREASES, 2)
    cupy.stream = driver.new_stream()
    wf.sum(x)
    cupy.stream = faulty
    _core.defer_faults(True)
    wf.sum(x)
    _core.defer_faults(False)
    launches = len(driver.launches)
    with pytest.raises(ValueError, match=r"earlier call, offsets\[2\] is less than the one before"):
        wf.sum(x)
    assert len(driver.launches) == launches
    wf.sum(x)


def a_short_cut_launches_what_planning_would():
    import torch

    from warpfold._adapters.pytorch import short_cuts

    driver, _ = machine()
    # The tensors' memory stands for the GPU's, since the mock reads none of it.
    on_the_cpu, start, hooks = _core.ShortCut, _core.start_short_cuts, {}
    _core.ShortCut = lambda *fields: on_the_cpu(*fields[:4], 0, *fields[5:])
    _core.start_short_cuts = lambda **given: hooks.update(given)
    runpy.run_path(short_cuts.__file__)
    start(**hooks | {"current_gpu": lambda: 0, "current_stream": lambda _gpu: 0})

    def launch_for(call, x, out):
        call(x, out=out)
        return driver.launches[-1]

    def aligned(offset):
        memory = torch.empty(9000)
        return memory[-memory.data_ptr() % 256 // 4 + offset :][:8192].view(8, 1024)

    for call in (partial(wf.cumsum, axis=1, reverse=True), wf.softmax, wf.rms_norm, wf.layer_norm):
        old = aligned(0), aligned(0)
        for offset in (0, 1):
            new, launches = (aligned(offset), aligned(0)), []
            for first in (new, old):  # the ninth call is planned, and its launch is kept
                _core.forget_short_cuts()
                for _ in range(8):
                    call(first[0], out=first[1])
                launches.append(launch_for(call, *first))
            found, planned = launch_for(call, *new), launches[0]
            assert found.is_bound == (offset == 0)
            assert found.arguments == planned.arguments


def last_call_has_a_fault():
    driver, cupy = machine()
    wf.cumsum(cupy.empty(6, "f4"), offsets=cupy.empty(4, "i8"))
    driver.plant_fault(PRIMARY[0], _DECREASES, 2)


SCENARIOS = [
    a_driver_for_cuda_12_0_serves,
    an_older_driver_is_named,
    a_call_on_the_second_gpu_leaves_the_first_alone,
    the_threads_context_stays,
    a_cluster_that_does_not_fit_is_planned_again,
    a_full_gpu_has_the_cache_emptied_for_a_kernel,
    dead_streams_keep_nothing,
    busy_streams_share_nothing,
    a_graph_has_one_calls_scratch_until_it_ends,
    a_fault_is_reported_once_on_its_own_stream,
    a_short_cut_launches_what_planning_would,
]

if __name__ == "__main__":
    globals()[sys.argv[1]]()
