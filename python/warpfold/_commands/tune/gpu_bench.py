"""Runs and times variants on a real GPU."""

import contextlib
import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from warpfold import _core
from warpfold._allocator import GrowingBuffer
from warpfold._commands.tune import variants
from warpfold._commands.tune.bench import DoesNotFitError, GpuFaultError
from warpfold._commands.tune.calls import Call, Regions
from warpfold._commands.tune.classes import Probe, probes_of
from warpfold._tuning_table import CallClass, Gpu, Policy

_ALL_BITS = 2**64 - 1
_POISON = 0xA5A5A5A5A5A5A5A5

# In a 64-bit word of each kind of real: the bits that are random and those that are set. Items
# have either sign and lie near 0.01, so that sums round and stay finite. Factors lie just below 1.
_ITEM_BITS = {
    "float16": (0x83FF83FF83FF83FF, 0x2000200020002000),
    "bfloat16": (0x807F807F807F807F, 0x3C003C003C003C00),
    "float32": (0x807FFFFF807FFFFF, 0x3C0000003C000000),
    "float64": (0x800FFFFFFFFFFFFF, 0x3F80000000000000),
}
_FACTOR_BITS = {
    "float16": (0x000F000F000F000F, 0x3BF03BF03BF03BF0),
    "bfloat16": (0x0003000300030003, 0x3F7C3F7C3F7C3F7C),
    "float32": (0x00000FFF00000FFF, 0x3F7FF0003F7FF000),
    "float64": (0x000000FFFFFFFFFF, 0x3FEFFF0000000000),
}
_PARTS = {"complex64": "float32", "complex128": "float64"}


class GpuBench:
    def __init__(self, device: int, jobs: int, keeps_shipped: bool) -> None:
        self.gpu = Gpu(*_core.gpu_model(device))
        self._device, self._jobs = device, jobs
        self._default = _core.Tables([], keeps_shipped)
        self._workbench = _core.Workbench(device)
        self._regions, self._region_bytes = variants.NOWHERE, 0
        self._filled: dict[int, tuple[tuple[int, int], int]] = {}

    def prepare(self, classes: Sequence[CallClass]) -> None:
        sources = variants.sources_for(classes, self.gpu)
        variants.compile_all(sources, self.gpu.architecture, self._jobs)
        room = self._workbench.free_bytes() // 4  # the fourth share is for scratch
        sizes = (Call(calls, probe).region_bytes for calls in classes for probe in probes_of(calls))
        self._region_bytes = max((size for size in sizes if size <= room), default=0)
        items, factors, outputs = (self._workbench.reserve(self._region_bytes) for _ in range(3))
        scratch = GrowingBuffer(lambda size, _: self._workbench.reserve(size))
        self._regions = Regions(self._device, items, factors, outputs, scratch)

    def has_room(self, calls: CallClass, probe: Probe) -> bool:
        return Call(calls, probe).region_bytes <= self._region_bytes

    def digest(self, calls: CallClass, probe: Probe, policy: Policy | None) -> int:
        call = Call(calls, probe)
        with self._sorting_failures():
            self._fill_inputs(call)
            self._workbench.fill(self._regions.outputs, call.output_bytes, 0, _POISON)
            self._launcher(call, policy)()
            return self._workbench.digest(self._regions.outputs, call.output_bytes)

    def time(
        self, calls: CallClass, probe: Probe, policies: Sequence[Policy | None], samples: int
    ) -> list[list[float]]:
        call = Call(calls, probe)
        with self._sorting_failures():
            self._fill_inputs(call)
            times = self._workbench.time([self._launcher(call, it) for it in policies] * samples)
        return [times[first :: len(policies)] for first in range(len(policies))]

    def time_copy(self, calls: CallClass, probe: Probe) -> float:
        size = Call(calls, probe).moved_bytes // 2
        copy = partial(self._workbench.copy, self._regions.outputs, self._regions.items, size)
        return statistics.median(self._workbench.time([copy] * 3))

    def _launcher(self, call: Call, policy: Policy | None) -> Callable[[], object]:
        launch = call.on(self._regions)
        tables = self._default
        if policy is not None:
            tables = variants.tables_with(self.gpu, call.calls, policy)

        def under_its_table() -> None:
            tables.use()
            launch()

        return under_its_table

    def _fill_inputs(self, call: Call) -> None:
        real = _PARTS.get(call.calls.type, call.calls.type)
        items = _ITEM_BITS.get(real, (_ALL_BITS, 0))
        # Complex factors with both parts near 1 would overflow.
        factors = _FACTOR_BITS.get(call.calls.type, items)
        for address, bits in ((self._regions.items, items), (self._regions.factors, factors)):
            filled_with, size = self._filled.get(address, (bits, 0))
            if filled_with != bits or size < call.region_bytes:
                self._workbench.fill(address, call.region_bytes, *bits)
                self._filled[address] = bits, call.region_bytes

    @contextlib.contextmanager
    def _sorting_failures(self) -> Iterator[None]:
        """A launch that CUDA refuses leaves the GPU usable, and a kernel's fault does not."""
        try:
            yield
        except (ValueError, MemoryError, RuntimeError) as error:
            try:
                _core.wait(self._device, 0)
            except RuntimeError:
                raise GpuFaultError(str(error)) from error
            raise DoesNotFitError(str(error)) from error
