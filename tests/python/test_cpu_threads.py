"""How many threads a call on the CPU uses, and how a signal ends it."""

import contextlib
import mmap
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import warpfold as wf

CORES = len(os.sched_getaffinity(0))


@pytest.fixture(autouse=True)
def default_threads_afterwards():
    yield
    wf.set_num_threads(None)


def running_threads() -> int:
    return len(list(Path("/proc/self/task").iterdir()))


def threads_used_by(call) -> int:
    """In a forked child, which starts with one thread."""
    if (child := os.fork()) == 0:
        threads = 0
        try:
            call()
            threads = running_threads()
        finally:
            os._exit(threads)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def large_array():
    return np.broadcast_to(np.float64(1), 1 << 22)


def large_tensor():
    return torch.ones((), dtype=torch.float64).expand(1 << 22)


@pytest.mark.parametrize("large", [large_array, large_tensor])
@pytest.mark.parametrize("threads", [1, np.int8(3)])
def test_a_call_uses_the_count_that_was_set(large, threads):
    x = large()
    wf.set_num_threads(threads)
    assert threads_used_by(lambda: wf.sum(x)) == wf.get_num_threads(x) == threads


@pytest.mark.parametrize(("setting", "threads"), [("1", 1), (" 3, 2", 3), ("", min(CORES, 64))])
def test_arrays_follow_omp_num_threads(setting, threads):
    def call():
        os.environ["OMP_NUM_THREADS"] = setting
        wf.sum(large_array())

    assert threads_used_by(call) == threads


def test_tensors_follow_pytorch(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setattr(torch, "get_num_threads", lambda: 5)  # its own threads would be counted too
    x = large_tensor()
    assert threads_used_by(lambda: wf.sum(x)) == wf.get_num_threads(x) == 5
    assert threads_used_by(lambda: wf.Carry().sum(x)) == 5
    assert threads_used_by(lambda: wf.sum(large_array())) == 3


def test_a_data_loaders_worker_starts_no_thread():
    def threads_started(_batch):
        before = running_threads()
        wf.sum(large_tensor())
        return running_threads() - before

    loader = torch.utils.data.DataLoader(
        [0], num_workers=1, collate_fn=threads_started, multiprocessing_context="fork"
    )
    assert list(loader) == [0]


@pytest.mark.parametrize(
    ("n", "error"),
    [(0, ValueError), (-1, ValueError), (2**31, ValueError), (2.0, TypeError), (True, TypeError)],
)
def test_a_bad_count_is_refused(n, error):
    wf.set_num_threads(3)
    with pytest.raises(error, match="the number of threads must be"):
        wf.set_num_threads(n)
    assert wf.get_num_threads() == 3


@contextlib.contextmanager
def signals_to(handler, first: float = 0.02, then_every: float = 0):
    before = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, first, then_every)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def endless(*shape):
    """A call on 2^46 of these would take a day."""
    return np.broadcast_to(np.float32(1), shape)


ENDLESS = {
    "one line": lambda: wf.sum(endless(1 << 46)),
    "many lines": lambda: wf.logsumexp(endless(1 << 30, 1 << 16), 0),
    "indices": lambda: wf.argmax(endless(1 << 46)),
    "a tensor": lambda: wf.max(torch.ones(()).expand(1 << 46)),
    # The caller takes the short one, and then has only to wait for another thread.
    "one long segment": lambda: wf.sum(
        endless(1 << 46), 0, offsets=np.array([0, 1 << 21, 1 << 46])
    ),
}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("call", ENDLESS)
def test_ctrl_c_ends_an_endless_call(call, threads):
    wf.set_num_threads(threads)
    with signals_to(signal.default_int_handler), pytest.raises(KeyboardInterrupt):
        ENDLESS[call]()
    assert wf.sum(large_array()) == 1 << 22


def untouched(items: int):
    """Zeros that take no memory until they are written."""
    no_reserve = 0x4000  # Linux's MAP_NORESERVE, which Python names only from 3.13
    return np.frombuffer(mmap.mmap(-1, 4 * items, mmap.MAP_PRIVATE | no_reserve), np.float32)


LONG = {
    "dense": lambda x, out: wf.cumsum(x, out=out),
    "along an axis": lambda x, out: wf.cummax(x, out=out),
    "by keys": lambda x, out: wf.cumsum(x, keys=x.view(np.int32), out=out),
    "one row": lambda x, out: wf.softmax(x, out=out),
    "an inner axis": lambda x, out: wf.softmax(
        x.reshape(-1, 64, 64), 1, out=out.reshape(-1, 64, 64)
    ),
    "short rows": lambda x, out: wf.rms_norm(x.reshape(-1, 4), out=out.reshape(-1, 4)),
}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("call", LONG)
def test_ctrl_c_ends_a_call_before_its_last_result(call, threads):
    x, out = untouched(1 << 30), untouched(1 << 30)
    out[-1] = 7
    wf.set_num_threads(threads)
    with signals_to(signal.default_int_handler), pytest.raises(KeyboardInterrupt):
        LONG[call](x, out)
    assert out[-1] == 7


def test_ctrl_c_ends_the_check_of_offsets_before_a_bad_last_one():
    offsets = untouched(1 << 30).view(np.int32)
    offsets[-1] = 1
    with signals_to(signal.default_int_handler), pytest.raises(KeyboardInterrupt) as caught:
        wf.sum(endless(0), 0, offsets=offsets)
    assert caught.value.__context__ is None  # or the offset's error came first


COPYING = {
    "axes that do not flatten": lambda x: wf.cumsum(x.reshape(1024, -1).T),
    "a conversion": lambda x: wf.linear_recurrence(0.5, x.view(np.int32)),
    "the other byte order": lambda x: wf.sum(x.view(x.dtype.newbyteorder())),
    "a tensor": lambda x: wf.sum(torch.from_numpy(x).reshape(1024, -1).T),
}


def pages_in_memory() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1])


@pytest.mark.parametrize("call", COPYING)
def test_ctrl_c_ends_a_copy_before_it_has_filled_its_memory(call):
    x, before, filled = untouched(1 << 29), pages_in_memory(), []

    def handler(*_):
        filled.append((pages_in_memory() - before) * mmap.PAGESIZE)
        raise KeyboardInterrupt

    with signals_to(handler), pytest.raises(KeyboardInterrupt):
        COPYING[call](x)
    assert filled[0] < x.nbytes // 2


@pytest.mark.parametrize("library", [np.asarray, torch.from_numpy])
def test_the_pieces_of_a_copy_make_the_whole(library):
    x = np.random.default_rng(0).integers(0, 9, (2051, 3, 701)).astype(np.int8)
    turned = x.swapaxes(0, 2)
    assert np.array_equal(wf.cumsum(library(turned)), turned.cumsum())
    assert np.array_equal(wf.sum(library(x), (0, 2)), x.sum((0, 2)))
    wanted = wf.softmax(turned.astype(np.float32, order="C")).swapaxes(0, 2)
    out = library(np.zeros(x.shape, np.float32))
    assert wf.softmax(library(x.astype(np.float32)), 0, out=out) is out
    assert np.array_equal(out, wanted)
    states = wf.linear_recurrence(0.5, library(x))
    assert np.array_equal(states, wf.linear_recurrence(0.5, x.astype(np.asarray(states).dtype)))


def test_ctrl_c_leaves_a_carry_as_it_was():
    carry = wf.Carry()
    carry.sum(endless(5))
    with signals_to(signal.default_int_handler), pytest.raises(KeyboardInterrupt):
        carry.sum(endless(1 << 46))
    assert carry.sum(endless(2)) == 7


def test_a_call_goes_on_after_handlers_that_return_and_raises_what_one_raises():
    sums = []

    def handler(*_):
        sums.append(wf.sum(np.ones(1 << 16)))
        if len(sums) == 3:
            raise TimeoutError("the handler's own")

    with signals_to(handler, then_every=0.02), pytest.raises(TimeoutError, match="handler's own"):
        wf.sum(endless(1 << 46))
    assert set(sums) == {1 << 16}


def test_ctrl_c_is_heard_if_another_thread_imported_the_package():
    script = """
import signal, threading, numpy
importer = threading.Thread(target=__import__, args=["warpfold"])
importer.start()
importer.join()
import warpfold
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    warpfold.sum(numpy.broadcast_to(1.0, 1 << 46))
except KeyboardInterrupt:
    print("heard")
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=120) == b"heard\n"


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_the_pieces_of_a_long_sum_change_no_bit(dtype):
    x = (np.random.default_rng(0).random((2 << 22) + 12345) * 100).astype(dtype)
    wf.set_num_threads(4)
    total, sums = wf.sum(x), wf.cumsum(x)
    wf.set_num_threads(1)
    assert wf.sum(x) == total
    assert np.array_equal(wf.cumsum(x), sums)
