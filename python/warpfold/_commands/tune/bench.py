"""What the search needs of a GPU."""

from collections.abc import Sequence
from typing import Protocol

from warpfold._commands.tune.classes import Probe
from warpfold._tuning_table import CallClass, Gpu, Policy

DEFAULT = None
"""In place of a policy: what a call gets when the user has no table."""


class DoesNotFitError(Exception):
    """The variant cannot be compiled or launched here."""


class GpuFaultError(RuntimeError):
    """A kernel has failed, after which this process cannot use the GPU."""


class Bench(Protocol):
    """Times are in microseconds."""

    gpu: Gpu

    def prepare(self, classes: Sequence[CallClass]) -> None:
        """Compiles the kernels, and allocates the arrays, that searching these takes."""

    def has_room(self, calls: CallClass, probe: Probe) -> bool: ...

    def digest(self, calls: CallClass, probe: Probe, policy: Policy | None) -> int:
        """Runs the call, and sums up every bit that it leaves in and just past its outputs."""

    def time(
        self, calls: CallClass, probe: Probe, policies: Sequence[Policy | None], samples: int
    ) -> list[list[float]]:
        """The policies take turns, so that a drift in the GPU's speed meets them alike."""

    def time_copy(self, calls: CallClass, probe: Probe) -> float:
        """Of a copy that moves as many bytes as the call."""
