"""Prints results as Markdown: ours, the peers and a copy side by side."""

from collections.abc import Sequence

from runner import _markdown, cost_table, language_table
from runner.cases import Clock, Role, format_size
from runner.random_sweep import report as random_report
from runner.results import GAP, Cell, Column, Results, Row

_LEGEND = """\
GB/s: the bytes that ours reads and writes. Of peak: that over the memory's rated bandwidth.
Of copy: the speed of ours as a share of a copy that moves as many bytes.
Speed-up: the time of the fastest peer over ours.
Noise: the interquartile range of our samples over their median.
A dash marks what was not run, such as a size that does not fit in memory."""


def _time(cell: Cell, clock: Clock) -> str:
    if cell.failure is not None:
        return "FAILED"
    if cell.seconds is None:
        return GAP
    if clock is Clock.CHILD_CPU:
        return f"{cell.seconds:.2f}"
    microseconds = cell.seconds * 1e6
    return f"{microseconds:.2f}" if microseconds < 1000 else f"{microseconds:.1f}"


def _over_ours(row: Row, role: Role, style: str) -> str:
    ours, other = row.fastest(Role.OURS).seconds, row.fastest(role).seconds
    return format(other / ours, style) if ours and other else GAP


def _noise(row: Row) -> str:
    noise = row.fastest(Role.OURS).noise
    return GAP if noise is None else f"{noise:.1%}"


def _rates(rows: Sequence[Row]) -> dict[str, list[str]]:
    """Only where bytes move: the items of any other case are not data."""
    if not any(cell.bytes_a_second for row in rows for cell in row.cells.values()):
        return {}
    ours = [row.fastest(Role.OURS) for row in rows]
    rates = {
        "G items/s": [
            f"{row.items / cell.seconds / 1e9:.2f}" if cell.seconds else GAP
            for row, cell in zip(rows, ours, strict=True)
        ],
        "GB/s": [
            f"{cell.bytes_a_second / 1e9:.1f}" if cell.bytes_a_second else GAP for cell in ours
        ],
    }
    if any(cell.share_of_peak for cell in ours):
        rates["Of peak"] = [
            f"{cell.share_of_peak:.1%}" if cell.share_of_peak else GAP for cell in ours
        ]
    return rates


def _table(rows: Sequence[Row]) -> str:
    if random_report.applies_to(rows):
        return random_report.render(rows)
    clock, title = rows[0].clock, _markdown.escaped(rows[0].table)
    names = {"Case": [row.name for row in rows], "Type": [row.type for row in rows]}
    if clock is not Clock.CHILD_CPU:
        names["Items"] = [format_size(row.items) for row in rows]

    if cost_table.applies_to(rows):
        table = _markdown.table(names, cost_table.figures(rows))
        return f"## {title} (cost relative to float)\n\n{cost_table.LEGEND}\n\n{table}"
    if language_table.applies_to(rows):
        table = _markdown.table(names, language_table.figures(rows))
        return f"## {title} (median, us)\n\n{language_table.LEGEND}\n\n{table}"

    columns: list[Column] = list(dict.fromkeys(column for row in rows for column in row.cells))
    figures: dict[str, list[str]] = {}
    for column in sorted(columns, key=lambda column: column.role.value):
        # --cccl may name the toolkit's own version.
        heading = f"{column.label} ({column.key})" if column.label in figures else column.label
        figures[heading] = [_time(row.cells.get(column, Cell()), clock) for row in rows]
    figures |= _rates(rows)
    roles = {column.role for column in columns}
    if Role.COPY in roles:
        figures["Of copy"] = [_over_ours(row, Role.COPY, ".1%") for row in rows]
    if Role.PEER in roles:
        figures["Speed-up"] = [_over_ours(row, Role.PEER, ".3f") for row in rows]
    for column in columns:
        shares = [row.cells.get(column, Cell()).extra_memory for row in rows]
        if any(shares):
            figures[f"Extra memory: {column.label}"] = [
                GAP if share is None else f"{share:.1%}" for share in shares
            ]
    figures["Noise"] = [_noise(row) for row in rows]

    unit = "CPU seconds, best run" if clock is Clock.CHILD_CPU else "median, us"
    return f"## {title} ({unit})\n\n{_markdown.table(names, figures)}"


def render(results: Results) -> str:
    tables: dict[str, list[Row]] = {}
    for row in results.rows:
        tables.setdefault(row.table, []).append(row)
    parts = [
        f"# {_markdown.escaped('; '.join(results.machine))}",
        *([] if random_report.applies_to(results.rows) else [_LEGEND]),
        *map(_table, tables.values()),
    ]
    failures = [
        f"{row.name}, {row.type}, {format_size(row.items)}, {column.label}: {cell.failure}"
        for row in results.rows
        for column, cell in row.cells.items()
        if cell.failure is not None
    ]
    if failures:
        parts += ["## Failures", _markdown.bullets(failures)]
    return "\n\n".join(parts) + "\n"
