"""Reads the JSON files that users hand us, and writes files whole or not at all.

It needs only the standard library, since the benchmark's runner shares it and builds no package.
"""

import contextlib
import json
import math
import os
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

_MAX_NAME_LENGTH = 256
_KINDS = {dict: "an object", list: "a list", type(None): "null"}


class FileError(ValueError):
    """A file that cannot be read or written. The text names it, and the field if there is one."""


def _spelled(steps: tuple[str | int, ...]) -> str:
    parts = (
        f"[{step!a:.40}]" if isinstance(step, int) or not step.isidentifier() else f".{step:.40}"
        for step in steps
    )
    return "".join(parts).removeprefix(".") or "the top level"


@dataclass(slots=True)
class Field:
    """A value that knows where it came from. Each accessor checks its type."""

    value: object
    source: str
    steps: tuple[str | int, ...] = ()

    def refuse(self, problem: str) -> NoReturn:
        """`problem` continues a sentence that starts with the field, as in "is negative"."""
        raise FileError(f"{self.source}: {_spelled(self.steps)} {problem}")

    def expected(self, wanted: str) -> NoReturn:
        found = _KINDS.get(type(self.value)) or f"{self.value!a:.60}"
        self.refuse(f"must be {wanted}, not {found}")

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

    def items(self) -> Iterator["Field"]:
        if not isinstance(self.value, list):
            self.expected("a list")
        return (self._inner(index, value) for index, value in enumerate(self.value))

    def items_of(self, name: str) -> Iterator["Field"]:
        """Of a member that may be absent or null when it has none."""
        member = self.get(name)
        return member.items() if member else iter(())

    def text(self) -> str:
        return self.value if isinstance(self.value, str) else self.expected("text")

    def name(self) -> str:
        """Text that a report may repeat on each of its lines."""
        if len(self.text()) > _MAX_NAME_LENGTH:
            self.refuse(f"is longer than the limit of {_MAX_NAME_LENGTH} characters")
        return self.text()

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
    """Parsing can take 50 times the file's size in memory, which is what bounds the limits."""
    data = read_bytes(path, max_mebibytes)
    try:
        return Field(json.loads(data, object_pairs_hook=_without_repeats), str(path))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise FileError(f"{path} is cut short or is not JSON: {error}") from error
    except ValueError as error:
        raise FileError(f"{path}: {error}") from error
    except RecursionError as error:
        raise FileError(f"{path} is nested too deeply to read") from error
    except MemoryError as error:
        raise FileError(f"cannot read {path}: there is not enough memory") from error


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
