"""Reads, checks and writes tuning tables. CMake runs this too, with only the standard library."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from warpfold import _json_file
from warpfold._json_file import Field

FORMAT = "warpfold-tuning"
VERSION = 1
MAX_MEBIBYTES = 2
_MAX_NAME_LENGTH = 100

# These lists are in the order of the enums in runtime/tables/call_class.hpp and runtime/policy.hpp.
_ROW_FUNCTIONS = ("rms_norm", "layer_norm", "softmax", "log_softmax")
_FOLDS = ("cumsum", "cummax", "sum", "max", "recurrence")
OPERATIONS = (*_FOLDS, *_ROW_FUNCTIONS, *(f"{name}_backward" for name in _ROW_FUNCTIONS))
OPERATIONS_OF = {
    "scan": ("cumsum", "cummax"),
    "reduce": ("sum", "max"),
    "axis": _FOLDS,
    "rows": OPERATIONS[len(_FOLDS) :],
}
KERNELS = tuple(OPERATIONS_OF)
_INTEGERS = {"int8": 1, "int16": 2, "int32": 4, "int64": 8, "int128": 16}
_REALS = {"float16": 2, "bfloat16": 2, "float32": 4, "float64": 8}
_COMPLEX = {"complex64": 8, "complex128": 16}
ITEM_BYTES = _INTEGERS | _REALS | _COMPLEX
TYPES = tuple(ITEM_BYTES)
LAYOUTS = ("aligned", "unaligned", "aligned_columns", "unaligned_columns")
SCHEDULES = ("automatic", "tile_per_block", "pipelined")

Setting = int | str | bool
Policy = Mapping[str, Setting]
Span = tuple[int, int]
"""Both ends belong to it."""

ENDLESS = 2**63 - 1
AUTOMATIC = -1


def _powers(least: int, most: int) -> tuple[int, ...]:
    return tuple(1 << bits for bits in range(least.bit_length() - 1, most.bit_length()))


# All that can launch, in the order of the members of wf::policy and of row_policy.
_PREFETCH = range((256 << 20) + 1)
TILE_FIELDS: dict[str, Sequence[Setting]] = {
    "warps": _powers(1, 8),
    "fan_in": _powers(2, 32),
    "prefetch_bytes": _PREFETCH,
    "schedule": SCHEDULES[1:],
    "stages": range(2, 17),
}
ROW_FIELDS: dict[str, Sequence[Setting]] = {
    "batches": _powers(1, 4),
    "slice_chunks": _powers(128, 8192),
    "threads": _powers(32, 512),
    "tiles": _powers(1, 16),
    "band_rows": _powers(1, 4),
    "most_slices": _powers(1, 16),
    "prefetch_bytes": _PREFETCH,
    "stages_weights": (False, True),
    "goes_direct": (False, True),
}


def types_of(kernel: str, operation: str) -> tuple[str, ...]:
    if kernel == "rows":
        return tuple(_REALS)
    if operation == "recurrence":
        return (*_REALS, *_COMPLEX)
    return (*_INTEGERS, *_REALS) if operation.endswith("max") else TYPES


def layouts_of(kernel: str) -> tuple[str, ...]:
    return LAYOUTS if kernel == "axis" else LAYOUTS[:2]


def has_width(kernel: str) -> bool:
    return kernel in ("axis", "rows")


@dataclass(frozen=True)
class Gpu:
    name: str
    architecture: int
    multiprocessors: int
    memory_bus_bits: int

    def __str__(self) -> str:
        return (
            f"{self.name!a} (sm_{self.architecture}, {self.multiprocessors} multiprocessors, "
            f"a {self.memory_bus_bits}-bit bus)"
        )


@dataclass(frozen=True)
class CallClass:
    """The calls that one entry catches."""

    kernel: str
    operation: str
    type: str
    layout: str
    items: Span
    width: Span = (0, ENDLESS)

    @property
    def item_bytes(self) -> int:
        return ITEM_BYTES[self.type]

    def rank(self) -> tuple[int, ...]:
        """As C++ numbers its four parts, where 0 is none."""
        lists = (KERNELS, OPERATIONS, TYPES, LAYOUTS)
        names = (self.kernel, self.operation, self.type, self.layout)
        return tuple(known.index(name) + 1 for known, name in zip(lists, names, strict=True))

    def covers(self, other: "CallClass") -> bool:
        spans = ((self.items, other.items), (self.width, other.width))
        is_wider = all(mine[0] <= its[0] and its[1] <= mine[1] for mine, its in spans)
        return is_wider and self.rank() == other.rank()

    def as_json(self) -> dict[str, Any]:
        fields = asdict(self)
        for name in ("items", "width"):
            fields[name] = [None if end == ENDLESS else end for end in fields[name]]
        if not has_width(self.kernel):
            del fields["width"]
        return fields

    def __str__(self) -> str:
        def spelled(span: Span) -> str:
            return f"{span[0]} or more" if span[1] == ENDLESS else f"{span[0]} to {span[1]}"

        width = f", width {spelled(self.width)}" if has_width(self.kernel) else ""
        kind = f"{self.kernel} {self.operation} {self.type} {self.layout}"
        return f"{kind}, {spelled(self.items)} items{width}"


@dataclass(frozen=True)
class Entry:
    calls: CallClass
    policy: Policy
    speedup: float | None = None

    def as_json(self) -> dict[str, Any]:
        measured = {} if self.speedup is None else {"speedup": round(self.speedup, 3)}
        return {**self.calls.as_json(), "policy": dict(self.policy), **measured}

    def as_numbers(self) -> tuple[Sequence[int], ...]:
        """The parts of a C++ table_entry: class, items, width, tiles and rows."""
        tiles, rows = ({}, self.policy) if self.calls.kernel == "rows" else (self.policy, {})
        tiles = {**tiles, "schedule": SCHEDULES.index(str(tiles.get("schedule", "automatic")))}
        return (
            self.calls.rank(),
            self.calls.items,
            self.calls.width,
            [int(tiles.get(name, AUTOMATIC)) for name in TILE_FIELDS],
            [int(rows.get(name, AUTOMATIC)) for name in ROW_FIELDS],
        )


@dataclass(frozen=True)
class Table:
    gpu: Gpu
    entries: Sequence[Entry]

    def by_rank(self) -> list[Entry]:
        """Entries that could catch one call keep their order, since the first of them wins."""
        return sorted(self.entries, key=lambda entry: entry.calls.rank())

    def as_numbers(self) -> tuple[object, ...]:
        gpu, entries = self.gpu, [entry.as_numbers() for entry in self.by_rank()]
        return gpu.name, gpu.architecture, gpu.multiprocessors, gpu.memory_bus_bits, entries

    def as_text(self) -> str:
        """An entry takes one line, so that a change to a table reads well."""
        entries = ",".join(f"\n    {json.dumps(entry.as_json())}" for entry in self.by_rank())
        return (
            f'{{\n  "format": "{FORMAT}",\n  "version": {VERSION},\n'
            f'  "gpu": {json.dumps(asdict(self.gpu))},\n  "entries": [{entries}\n  ]\n}}\n'
        )


def _one_of(field: Field, choices: Sequence[Any]) -> Any:
    if type(field.value) is not type(choices[0]) or field.value not in choices:
        if isinstance(choices, range):
            field.expected(f"a whole number from {choices[0]} to {choices[-1]}")
        field.expected(f"one of {', '.join(map(json.dumps, choices))}")
    return field.value


def _refuse_others(field: Field, known: Collection[str]) -> None:
    for name, member in field.members().items():
        if name not in known:
            member.refuse(f"is not a field here; these are: {', '.join(known)}")


def _span_in(field: Field) -> Span:
    ends = list(field.items())
    if len(ends) != 2:
        field.refuse("must be [least, most], or [least, null]")
    least = _one_of(ends[0], range(ENDLESS))
    return least, ENDLESS if ends[1].value is None else _one_of(ends[1], range(least, ENDLESS))


def _class_in(field: Field) -> CallClass:
    kernel = _one_of(field["kernel"], KERNELS)
    operation = _one_of(field["operation"], OPERATIONS_OF[kernel])
    return CallClass(
        kernel,
        operation,
        _one_of(field["type"], types_of(kernel, operation)),
        _one_of(field["layout"], layouts_of(kernel)),
        _span_in(field["items"]),
        _span_in(field["width"]) if has_width(kernel) else CallClass.width,
    )


def entry_in(field: Field, gpu: Gpu) -> Entry:
    calls = _class_in(field)
    _refuse_others(field, [*calls.as_json(), "policy", "speedup"])
    allowed = dict(ROW_FIELDS if calls.kernel == "rows" else TILE_FIELDS)
    if calls.kernel in ("reduce", "axis"):
        del allowed["schedule"], allowed["stages"]
    given = field["policy"]
    _refuse_others(given, allowed)
    policy = {name: _one_of(value, allowed[name]) for name, value in given.members().items()}

    is_pipelined = policy.get("schedule") == "pipelined"
    if "stages" in policy and not is_pipelined:
        given["stages"].refuse('needs "schedule": "pipelined"')
    if gpu.architecture < 90 and (is_pipelined or policy.get("most_slices", 1) > 1):
        given["schedule" if is_pipelined else "most_slices"].refuse(
            f"needs sm_90 or later, and cannot launch on sm_{gpu.architecture}"
        )
    speedup = field.get("speedup")
    return Entry(calls, policy, speedup.number() if speedup else None)


def gpu_in(field: Field) -> Gpu:
    name = field["name"].text()
    if len(name) > _MAX_NAME_LENGTH or not name.isprintable():
        field["name"].expected(f"up to {_MAX_NAME_LENGTH} printable characters")
    counts = ("architecture", "multiprocessors", "memory_bus_bits")
    _refuse_others(field, ["name", *counts])
    return Gpu(name, *(_one_of(field[count], range(1 << 16)) for count in counts))


def read(path: Path) -> Table:
    document = _json_file.read(path, MAX_MEBIBYTES)
    _one_of(document["format"], [FORMAT])
    document["version"].require_version(VERSION)
    _refuse_others(document, ["format", "version", "gpu", "entries"])
    gpu = gpu_in(document["gpu"])
    return Table(gpu, [entry_in(entry, gpu) for entry in document["entries"].items()])


def read_all(paths: Iterable[Path]) -> list[Table]:
    """A GPU takes one table, so the files for one model are joined, the first one first."""
    by_model: dict[Gpu, Table] = {}
    for table in map(read, paths):
        model = replace(table.gpu, name="")
        first = by_model.get(model, Table(table.gpu, []))
        by_model[model] = Table(first.gpu, [*first.entries, *table.entries])
    return list(by_model.values())
