"""Reads the JSON files that users hand us, and writes files whole or not at all.

It needs only the standard library, since the benchmark's runner shares it and builds no package.
"""

import contextlib
import itertools
import json
import math
import os
import re
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

MAX_DEPTH = 32

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[\[\]{},]')
_BRACKETS_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_OTHER_BYTES = bytes(byte for byte in range(256) if byte not in b'[{]}"')
_KINDS = {dict: "an object", list: "a list", type(None): "null"}


class FileError(ValueError):
    """A file that cannot be read or written. The text names it, and the field if there is one."""


def _spelled(steps: tuple[str | int, ...]) -> str:
    parts = (
        f"[{step!a:.40}]" if isinstance(step, int) or not step.isidentifier() else f".{step:.40}"
        for step in steps
    )
    return "".join(parts).removeprefix(".") or "the top level"


@dataclass(frozen=True)
class Field:
    """A value that knows where it came from. Each accessor checks its type."""

    value: object
    source: str
    steps: tuple[str | int, ...] = ()

    def refuse(self, problem: str) -> NoReturn:
        """`problem` continues a sentence that starts with the field, as in "is negative"."""
        raise FileError(f"{self.source}: {_spelled(self.steps)} {problem}")

    def expected(self, wanted: str) -> NoReturn:
        self.refuse(f"must be {wanted}, not {_KINDS.get(type(self.value), f'{self.value!a:.60}')}")

    def _inner(self, step: str | int, value: object) -> "Field":
        return Field(value, self.source, (*self.steps, step))

    def _object(self) -> dict[str, object]:
        return self.value if isinstance(self.value, dict) else self.expected("an object")

    def __getitem__(self, name: str) -> "Field":
        return self.get(name) or self._inner(name, None).refuse("is missing")

    def get(self, name: str) -> "Field | None":
        """None if that member is absent or null."""
        value = self._object().get(name)
        return None if value is None else self._inner(name, value)

    def members(self) -> dict[str, "Field"]:
        return {name: self._inner(name, value) for name, value in self._object().items()}

    def items(self) -> list["Field"]:
        if not isinstance(self.value, list):
            self.expected("a list")
        return [self._inner(index, value) for index, value in enumerate(self.value)]

    def items_of(self, name: str) -> list["Field"]:
        """Of a member that may be absent or null when it has none."""
        member = self.get(name)
        return member.items() if member else []

    def text(self) -> str:
        return self.value if isinstance(self.value, str) else self.expected("text")

    def flag(self) -> bool:
        return self.value if isinstance(self.value, bool) else self.expected("true or false")

    def integer(self) -> int:
        return self.value if type(self.value) is int else self.expected("a whole number")

    def number(self) -> float:
        value = self.value
        if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e308:
            self.expected("a finite number")
        return float(value)

    def number_in_text(self) -> float:
        """nvbench writes its numbers as text. This one may be infinite or NaN."""
        if not isinstance(self.value, str):
            return self.number()
        try:
            return float(self.value) if self.value else math.nan
        except ValueError:
            self.expected("a number")

    def require_version(self, newest: int) -> int:
        if self.integer() > newest:
            self.refuse(
                f"is {self.value!a:.20}, and this warpfold reads up to {newest}: use a newer one"
            )
        return self.integer() if self.integer() >= 1 else self.expected("1 or more")


def _field_at_end_of(text: str) -> str:
    steps: list[str | int] = []
    for match in _TOKEN.finditer(text):
        token = match.group()
        if token in "[{":
            steps.append(0 if token == "[" else "")
        elif not steps or len(steps) > MAX_DEPTH:
            break
        elif token in "]}":
            steps.pop()
        elif token == ",":
            steps[-1] = steps[-1] + 1 if isinstance(steps[-1], int) else ""
        elif steps[-1] == "":
            steps[-1] = token.strip('"')
    return _spelled(tuple(step for step in steps if step != ""))


def _is_too_deep(text: str) -> bool:
    """Without parsing, which takes ten seconds at the limit of size."""
    marks = text.encode("ascii", "ignore").replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = marks.translate(_BRACKETS_AS_STEPS, _OTHER_BYTES).replace(b'""', b"")
    steps = memoryview(re.sub(rb'"[^"]*"?', b"", marks)).cast("b")
    return MAX_DEPTH + 1 in itertools.accumulate(steps)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members: dict[str, object] = {}
    for name, value in pairs:
        if name in members:
            raise ValueError(f"the field {name!a:.40} is given twice")
        members[name] = value
    return members


def read_bytes(path: Path, max_mebibytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read((max_mebibytes << 20) + 1)
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > max_mebibytes << 20:
        raise FileError(f"{path} is larger than the limit of {max_mebibytes} MiB")
    return data


def read(path: Path, max_mebibytes: int) -> Field:
    data = read_bytes(path, max_mebibytes)

    def not_json(before: str, cause: str) -> FileError:
        line = before.count("\n") + 1
        place = f"{_field_at_end_of(before)} (line {line})"
        return FileError(f"{path} is cut short or is not JSON, in {place}: {cause}")

    encoding = json.detect_encoding(data)  # UTF-8, -16 or -32, with or without a byte-order mark
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "replace")
        raise not_json(before, f"{error.reason} in {error.encoding}") from error
    if _is_too_deep(text):
        raise FileError(f"{path} is nested deeper than the limit of {MAX_DEPTH} levels")
    try:
        return Field(json.loads(text, object_pairs_hook=_without_repeats), str(path))
    except json.JSONDecodeError as error:
        raise not_json(text[: error.pos], error.msg) from error
    except ValueError as error:
        raise FileError(f"{path}: {error}") from error


def require_writable(path: Path) -> None:
    """Refuses a bad path before the measurements, not after them."""
    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            if not stat.S_ISREG(path.stat().st_mode):
                raise FileError(f"cannot write {path}: it is not a plain file")
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}") from error
    if not os.access(target.parent, os.W_OK):
        raise FileError(f"cannot write {path}: its folder is read-only")


def write_atomically(path: Path, content: str | bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    require_writable(path)
    target = path.resolve()
    partial = target.with_name(f".{target.name:.50}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            with contextlib.suppress(OSError):  # there is no old file, or modes are not kept here
                shutil.copymode(target, partial)
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
