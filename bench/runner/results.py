"""The stored results: nvbench's JSON, with what the tables need added under meta.warpfold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from runner import _json_file
from runner._json_file import Field
from runner._nvbench_json import (
    MAX_MEBIBYTES,
    NVBENCH_JSON_MAJOR,
    RESULTS_FORMAT,
    require_known_versions,
    states_in,
    summaries_of,
)
from runner.cases import Case, Clock, Role, by_name

Json = dict[str, Any]

CONTENDER_AXIS = "Contender"
ITEMS_AXIS = "Items"
TYPE_AXIS = "Type"

ERROR_SUMMARY = "error"
MEMORY_SUMMARY = "extra_memory"

# What a table shows for a figure that is missing.
GAP = "-"

# A state skipped for any other reason has failed. nvbench, too, records errors as skips.
NOT_RUN = "not run: "

# The measurement, its clock and the statistic.
TIME_TAGS = {
    Clock.GPU: ("nv/cold", "gpu", "median"),
    Clock.GPU_AND_HOST: ("nv/cold", "gpu", "median"),
    Clock.WALL: ("nv/cpu_only", "cpu", "median"),
    Clock.CHILD_CPU: ("nv/cpu_only", "cpu", "min"),
}

_MAX_CONTENDERS = 64
_MAX_CELLS = 50_000

_Choice = TypeVar("_Choice", bound=Enum)


@dataclass(frozen=True)
class Column:
    key: str
    label: str
    role: Role


@dataclass(frozen=True)
class Cell:
    """With neither seconds nor a failure, it was not run."""

    seconds: float | None = None
    noise: float | None = None
    failure: str | None = None
    error: float | None = None
    bytes_a_second: float | None = None
    share_of_peak: float | None = None
    cpu_seconds: float | None = None
    extra_memory: float | None = None
    """As a share of the input."""


@dataclass
class Row:
    table: str
    name: str
    type: str
    items: int
    clock: Clock
    cells: dict[Column, Cell] = field(default_factory=dict)

    def first(self, role: Role) -> Cell:
        return next((cell for column, cell in self.cells.items() if column.role is role), Cell())

    def fastest(self, role: Role) -> Cell:
        timed = [
            cell for column, cell in self.cells.items() if column.role is role and cell.seconds
        ]
        return min(timed, key=lambda cell: cell.seconds or 0, default=Cell())


@dataclass(frozen=True)
class Results:
    machine: list[str]
    rows: list[Row]

    @property
    def failed(self) -> bool:
        return any(cell.failure is not None for row in self.rows for cell in row.cells.values())


def _drop_hidden_prose(benchmarks: Sequence[Json]) -> None:
    """nvbench repeats these texts in every state, even for figures that it never shows."""
    for state in (state for benchmark in benchmarks for state in benchmark["states"] or ()):
        for summary in state.get("summaries") or ():
            if summary.get("hide"):
                summary.pop("name", None)
                summary.pop("description", None)


def assemble(
    from_nvbench: Json | None,
    from_host: Sequence[Json],
    cases: Sequence[Case],
    cpu: str,
    gpu: str | None = None,
) -> Json:
    """`gpu` names the one that ran any of the benchmarks that are not nvbench's."""
    version = {"major": NVBENCH_JSON_MAJOR, "minor": 0, "patch": 0}
    document = from_nvbench or {
        "meta": {"version": {"json": {**version, "string": f"{NVBENCH_JSON_MAJOR}.0.0"}}},
        "devices": [{"id": 0, "name": gpu}] if gpu else [],
        "benchmarks": [],
    }
    _drop_hidden_prose(document["benchmarks"])
    for benchmark in from_host:
        document["benchmarks"].append({**benchmark, "index": len(document["benchmarks"])})
    document["meta"]["warpfold"] = {
        "format": RESULTS_FORMAT,
        "cpu": cpu,
        "benchmarks": {
            name: {
                "table": group[0].table,
                "clock": group[0].clock.name.lower(),
                "contenders": {
                    who.key: {"label": who.label, "role": who.role.name.lower()}
                    for case in group
                    for who in case.contenders
                },
            }
            for name, group in by_name(cases).items()
        },
    }
    return document


def _cell(state: Field, clock: Clock) -> Cell:
    if state["is_skipped"].flag():
        reason = state["skip_reason"].text()
        return Cell() if reason.startswith(NOT_RUN) else Cell(failure=reason)

    summaries = summaries_of(state)

    def value(tag: str, scale: float = 1) -> float | None:
        number = summaries[tag].number_in_text() * scale if tag in summaries else math.nan
        return number if math.isfinite(number) else None

    measurement, device, statistic = TIME_TAGS[clock]
    time = f"{measurement}/time/{device}"
    seconds = value(f"{time}/{statistic}")
    if seconds is None or seconds <= 0:
        return Cell(failure="no time was recorded")
    # nvbench's rates are for the mean time.
    to_shown_time = (value(f"{time}/mean") or math.nan) / seconds
    error = summaries.get(f"nv/python/{ERROR_SUMMARY}")
    return Cell(
        seconds,
        noise=value(f"{time}/iqr/relative"),
        error=error.number_in_text() if error else None,
        bytes_a_second=value(f"{measurement}/bw/global/bytes_per_second", to_shown_time),
        share_of_peak=value(f"{measurement}/bw/global/utilization", to_shown_time),
        cpu_seconds=value(f"{measurement}/time/cpu/{statistic}"),
        extra_memory=value(f"nv/python/{MEMORY_SUMMARY}"),
    )


def _member(choices: type[_Choice], name: Field) -> _Choice:
    known = {choice.name.lower(): choice for choice in choices}
    return known[name.text()] if name.text() in known else name.expected(" or ".join(known))


def _axis(state: Field, name: str) -> Field:
    axes = state["axis_values"]
    found = (axis["value"] for axis in axes.items() if axis["name"].text() == name)
    return next(found, None) or axes.refuse(f"has no axis {name}")


def _items(state: Field) -> int:
    items = _axis(state, ITEMS_AXIS)
    is_count = items.text().isdecimal() and len(items.text()) < 20
    return int(items.text()) if is_count else items.expected("a count")


def _rows(document: Field, ours: Field) -> list[Row]:
    for benchmark in document["benchmarks"].items():
        benchmark["states"].items()  # others' files may have none, but ours always do
    rows: dict[tuple[str, str, int], Row] = {}
    for name, state in states_in(document):
        described = ours["benchmarks"][name]
        clock = _member(Clock, described["clock"])
        place = (name, _axis(state, TYPE_AXIS).name(), _items(state))
        row = rows.setdefault(place, Row(described["table"].name(), *place, clock))
        key = _axis(state, CONTENDER_AXIS).name()
        who = described["contenders"][key]
        row.cells[Column(key, who["label"].name(), _member(Role, who["role"]))] = _cell(
            state, clock
        )
    return list(rows.values())


def _require_printable(document: Field, rows: Sequence[Row]) -> None:
    """Each row of a table gets a cell for every contender of any of them."""
    columns: dict[str, set[Column]] = {}
    for row in rows:
        columns.setdefault(row.table, set()).update(row.cells)
    widths = [len(columns[row.table]) for row in rows]
    if max(widths, default=0) > _MAX_CONTENDERS or sum(widths) > _MAX_CELLS:
        document["benchmarks"].refuse(
            f"is over the limit of {_MAX_CONTENDERS} contenders a table, or {_MAX_CELLS} cells"
        )


def _interpret(document: Field) -> Results:
    require_known_versions(document)
    ours = document["meta"].get("warpfold") or document["meta"].refuse(
        "has no field warpfold, so the file was not written by this benchmark"
    )
    devices = [device["name"].name() for device in islice(document["devices"].items(), 1)]
    rows = _rows(document, ours)
    _require_printable(document, rows)
    return Results([*devices, ours["cpu"].name()], rows)


def interpret(document: Json, source: str) -> Results:
    return _interpret(Field(document, source))


def load(path: Path) -> Results:
    return _interpret(_json_file.read(path, MAX_MEBIBYTES))
