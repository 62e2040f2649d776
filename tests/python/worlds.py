"""Process groups on this machine's loopback, whose ranks run the functions that they are sent."""

import multiprocessing
import os
import traceback
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
TIME_OUT = timedelta(minutes=2)

# Ranks are forked from a process that has imported these, which saves seconds each.
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        "hypothesis",
        "ml_dtypes",
        "pytest",
        "torch.fx.experimental.symbolic_shapes",
        "warpfold.distributed",
    ]
)


def _serve(pipe, backend: str, store: Path, rank: int, size: int) -> None:
    os.environ.update(LOOPBACK)
    torch.set_num_threads(1)
    distributed.init_process_group(backend, store.as_uri(), TIME_OUT, size, rank)
    for function, arguments in iter(pipe.recv, None):
        try:
            pipe.send((True, function(*arguments)))
        except BaseException:
            pipe.send((False, traceback.format_exc()))
            return  # the others may be waiting for this rank, and so learn that it has gone


class World:
    """It starts at its first use, and again after a failure."""

    def __init__(self, folder: Path, size: int, backend: str = "gloo", device: str = "cpu"):
        self.size, self.backend, self.device = size, backend, device
        self._folder, self._starts, self._ranks = folder, 0, []

    def run(self, function, *arguments) -> list:
        """What each rank returned, or None for one that died. An exception fails the test."""
        if not self._ranks:
            self._start()
        for _, pipe in self._ranks:
            pipe.send((function, arguments))
        replies = [self._reply(pipe) for _, pipe in self._ranks]
        if not all(reply and reply[0] for reply in replies):
            self.stop()
        failures = [reply[1] for reply in replies if reply and not reply[0]]
        assert not failures, "\n".join(failures)
        return [reply and reply[1] for reply in replies]

    def passes(self, function, *arguments) -> bool:
        """For a function that asserts, and returns how many cases it has checked."""
        return all(self.run(function, self.device, *arguments))

    def stop(self) -> None:
        for process, _ in self._ranks:
            process.kill()
            process.join()
        self._ranks = []

    def _start(self) -> None:
        self._starts += 1
        store = self._folder / f"store{self._starts}"
        for rank in range(self.size):
            ours, theirs = _context.Pipe()
            arguments = (theirs, self.backend, store, rank, self.size)
            process = _context.Process(target=_serve, args=arguments, daemon=True)
            process.start()
            theirs.close()
            self._ranks.append((process, ours))

    @staticmethod
    def _reply(pipe):
        if not pipe.poll(2 * TIME_OUT.total_seconds()):
            return False, "a rank hangs"
        try:
            return pipe.recv()
        except EOFError:
            return None
