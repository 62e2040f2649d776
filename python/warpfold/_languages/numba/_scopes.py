"""The threads behind a group, and the rules for their number."""

import math
import warnings
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass

from llvmlite import ir
from numba.cuda.core.errors import NumbaWarning
from numba.cuda.launchconfig import current_launch_config

from warpfold._languages.group_sizes import fault_in
from warpfold._languages.numba import _grid, _link
from warpfold._languages.numba._functions import RefusalError, Site

launching_threads: ContextVar[int | None] = ContextVar("launching_threads", default=None)
"""The block size of the coop.launch for which a kernel is being compiled."""


@dataclass(frozen=True)
class Scope:
    """`sizes` are the arguments of coop.warp(4), coop.row(64, 256) or coop.block(256)."""

    kind: str
    sizes: tuple[int, ...] = ()

    def __str__(self) -> str:
        return f"coop.{self.kind}" + (f"({', '.join(map(str, self.sizes))})" if self.sizes else "")

    @property
    def size(self) -> int | None:
        """None if it is known only at run time."""
        return self.sizes[0] if self.sizes else 32 if self.kind == "warp" else None

    def sized(self, sizes: tuple[int, ...]) -> "Scope":
        if self.sizes or self.kind == "grid":
            raise RefusalError("this group takes no size")
        if len(sizes) > 1 and self.kind != "row":
            raise RefusalError("only a row takes a second size")
        if fault := fault_in(self.kind, *sizes):
            raise RefusalError(fault)
        return Scope(self.kind, sizes)

    def call(
        self, site: Site, fields: Sequence[str], result: ir.Type, arguments: Sequence[ir.Value]
    ) -> ir.Value:
        self._warn_of_wrong_block()
        group = self.kind + "in".join(map(str, self.sizes or [self.size or ""]))
        if self.kind == "grid":
            is_query = fields[0] in ("rank", "size")
            arguments = [_grid.NO_HANDLE if is_query else _grid.handle(site), *arguments]
        return _link.call(site, "_".join(["wf", group, *fields]), result, arguments)

    def _warn_of_wrong_block(self) -> None:
        """Not an error, since a kernel may choose its group by the block's size."""
        launch = current_launch_config()
        threads = math.prod(launch.blockdim) if launch else launching_threads.get()
        if threads is None or self.kind == "warp" or not self.sizes:
            return
        names_block = self.kind == "block" or len(self.sizes) == 2
        if threads != self.sizes[-1] if names_block else threads % self.sizes[0] != 0:
            message = f"{self} does not fit a block of {threads} threads, and will stop the kernel"
            warnings.warn(NumbaWarning(message), stacklevel=1)
