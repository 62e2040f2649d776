"""Turns tuning tables into a C++ header. Of a file's text only the GPU's name gets there."""

import string
from collections.abc import Iterable, Iterator, Sequence

from warpfold._tuning_table import AUTOMATIC, ENDLESS, SCHEDULES, Entry, Table

_HARMLESS = (string.ascii_letters + string.digits + " -_.").encode()


def _literal(text: str) -> str:
    """Three octal digits end an escape, whatever follows them."""
    spelled = (chr(byte) if byte in _HARMLESS else f"\\{byte:03o}" for byte in text.encode())
    return f'"{"".join(spelled)}"'


def _braced(parts: Iterable[object]) -> str:
    return f"{{{', '.join(map(str, parts))}}}"


def _entry(entry: Entry) -> str:
    _, items, width, tiles, rows = entry.as_numbers()
    warps, fan_in, prefetch_bytes, schedule, stages = tiles
    parts = ("kernel", "operation", "type", "layout")
    calls = _braced(f"tuned_{part}::{getattr(entry.calls, part)}" for part in parts)
    spans = [_braced(end for end in span if end != ENDLESS) for span in (items, width)]
    claim, named = "tile_claim::block_index", f"scan_schedule::{SCHEDULES[schedule]}"
    if any(number != AUTOMATIC for number in rows):
        return _braced([calls, *spans, "{}", _braced(rows)])
    tiled = _braced([warps, fan_in, claim, prefetch_bytes, named, stages])
    return _braced([calls, *spans, tiled, "{}"])


def _definitions(tables: Sequence[Table], whose: str) -> Iterator[str]:
    described = []
    for number, table in enumerate(tables):
        entries = "{}"
        if table.entries:
            entries = _braced([f"{whose}_entries_{number}", len(table.entries)])
            yield f"inline constexpr table_entry {whose}_entries_{number}[] = {{"
            yield from (f"  {_entry(entry)}," for entry in table.by_rank())
            yield "};"
        gpu = table.gpu
        counts = (gpu.architecture, gpu.multiprocessors, gpu.memory_bus_bits)
        described.append(_braced([_literal(gpu.name), *counts, entries]))
    listed = "{}"
    if described:
        listed = _braced([f"{whose}_table_array", len(described)])
        yield f"inline constexpr tuning_table {whose}_table_array[] = {{"
        yield from (f"  {table}," for table in described)
        yield "};"
    yield f"inline constexpr constant_list<tuning_table> {whose}_tables{listed};"


def header_of(tables: Sequence[Table], whose: str) -> str:
    """`whose` is "own" or "shipped"."""
    lines = [
        "// Generated from tuning tables by cmake/tuning_header.py. Edit those, not this.",
        "#pragma once\n",
        "#include <warpfold/runtime/tables/tuning_table.hpp>\n",
        "namespace warpfold::detail {\n",
        "// clang-format off",
        *_definitions(tables, whose),
        "// clang-format on\n",
        "}  // namespace warpfold::detail\n",
    ]
    return "\n".join(lines)
