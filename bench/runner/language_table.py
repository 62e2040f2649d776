"""The table of one kernel in several languages: each one's times, and how it stands to C++."""

from collections.abc import Sequence

from runner.cases import Clock, Role, suite_of
from runner.results import GAP, Cell, Row

LEGEND = """\
CPU: the host's clock, until the kernel has ended. Over C++: GPU time over that of C++.
A result that does not have the bits of C++ is a failure."""


def applies_to(rows: Sequence[Row]) -> bool:
    return rows[0].clock is Clock.GPU and suite_of(Clock.GPU, rows[0].name) == "languages"


def _figure(cell: Cell, seconds: float | None, unit: float | None, style: str) -> str:
    if cell.failure is not None:
        return "FAILED"
    return format(seconds / unit, style) if seconds and unit else GAP


def figures(rows: Sequence[Row]) -> dict[str, list[str]]:
    """Maps headings to columns."""
    table = {}
    for column in dict.fromkeys(column for row in rows for column in row.cells):
        cells = [row.cells.get(column, Cell()) for row in rows]
        table[f"{column.label} CPU"] = [_figure(c, c.cpu_seconds, 1e-6, ".1f") for c in cells]
        table[f"{column.label} GPU"] = [_figure(c, c.seconds, 1e-6, ".1f") for c in cells]
        if column.role is Role.OURS:
            table[f"{column.label} over C++"] = [
                _figure(cell, cell.seconds, row.first(Role.PEER).seconds, ".3f")
                for row, cell in zip(rows, cells, strict=True)
            ]
    return table
