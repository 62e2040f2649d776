"""The SQLite file that holds every measurement of a search, so that it can resume.

Optuna's own storage would take longer over a trial than the GPU does.
"""

import contextlib
import enum
import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from warpfold import _json_file, _tuning_table
from warpfold._json_file import Field, FileError
from warpfold._tuning_table import CallClass, Entry, Gpu, Policy

VERSION = 1
MAX_MEBIBYTES = 64
_MAX_RECORD_LENGTH = 4096
_APPLICATION = int.from_bytes(b"wfts", "big")
_SECONDS_BETWEEN_COMMITS = 1


class Outcome(enum.Enum):
    TIMED = "timed"
    DOES_NOT_FIT = "does not fit"
    OTHER_BITS = "other bits"
    CRASHED = "crashed"
    KEPT = "kept"
    REJECTED = "rejected"


_FAULTS = (Outcome.OTHER_BITS, Outcome.CRASHED)


@dataclass(frozen=True)
class Record:
    policy: Policy
    outcome: Outcome
    speedup: float = 0.0
    is_verdict: bool = False
    """Whether it comes from the second measurement, beside the default."""


class Study:
    """`settings` has all, besides the GPU, that must not change between runs."""

    def __init__(self, path: Path, gpu: Gpu, settings: Mapping[str, str]) -> None:
        self.path = path
        self.records: dict[CallClass, list[Record]] = defaultdict(list)
        self._committed = time.monotonic()
        _json_file.require_writable(path)
        if path.exists() and path.stat().st_size > MAX_MEBIBYTES << 20:
            raise FileError(f"{path} is larger than the limit of {MAX_MEBIBYTES} MiB")
        with self._naming_the_file():
            self._database = sqlite3.connect(path, timeout=0)
        try:
            with self._naming_the_file():
                self._open({"GPU": str(gpu), **settings})
                self._load(gpu)
        except BaseException:
            self._database.close()
            raise

    def add(self, calls: CallClass, record: Record) -> None:
        entry = json.dumps(Entry(calls, record.policy).as_json())
        row = (entry, record.outcome.value, record.speedup, record.is_verdict)
        with self._naming_the_file():
            self._database.execute("INSERT INTO records VALUES (?, ?, ?, ?)", row)
            self.records[calls].append(record)
            if time.monotonic() > self._committed + _SECONDS_BETWEEN_COMMITS:
                self._database.commit()
                self._committed = time.monotonic()

    def close(self) -> None:
        with self._naming_the_file(), contextlib.closing(self._database):
            self._database.commit()

    def bugs(self) -> list[tuple[CallClass, Record]]:
        return [
            (calls, record)
            for calls, records in self.records.items()
            for record in records
            if record.outcome in _FAULTS
        ]

    def winner(self, calls: CallClass) -> Entry | None:
        """A race may show only after its policy has passed the second measurement."""
        records = self.records.get(calls, [])
        faulty = [it.policy for it in records if it.outcome in _FAULTS]
        kept = [it for it in records if it.outcome is Outcome.KEPT and it.policy not in faulty]
        best = max(kept, key=lambda record: record.speedup, default=None)
        return Entry(calls, best.policy, best.speedup) if best else None

    def has_judged(self, calls: CallClass, policy: Policy) -> bool:
        return any(it.is_verdict and it.policy == policy for it in self.records.get(calls, []))

    @contextlib.contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise FileError(f"cannot use {self.path} as a study: {error}") from error

    def _open(self, settings: Mapping[str, str]) -> None:
        run = self._database.execute
        run("PRAGMA locking_mode = EXCLUSIVE")  # two searches would spoil each other's times
        run("BEGIN EXCLUSIVE")
        if not run("SELECT name FROM sqlite_master").fetchall():
            run(f"PRAGMA application_id = {_APPLICATION}")
            run(f"PRAGMA user_version = {VERSION}")
            run("CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT)")
            run("CREATE TABLE records (entry TEXT, outcome TEXT, speedup REAL, is_verdict INTEGER)")
            self._database.executemany("INSERT INTO settings VALUES (?, ?)", settings.items())
        self._database.commit()

        if run("PRAGMA application_id").fetchone()[0] != _APPLICATION:
            raise FileError(f"{self.path} is a database, but not a study of warpfold's")
        version = run("PRAGMA user_version").fetchone()[0]
        Field(version, str(self.path), ("user_version",)).require_version(VERSION)
        stored = dict(run("SELECT name, value FROM settings").fetchall())
        for name, value in settings.items():
            if stored.get(name) != value:
                raise FileError(
                    f"{self.path}: its {name} is {stored.get(name)!a:.200}, and this search's is "
                    f"{value!a}. Remove the file, or name another with --study"
                )

    def _load(self, gpu: Gpu) -> None:
        rows = self._database.execute("SELECT * FROM records ORDER BY rowid")
        for number, (text, outcome, speedup, is_verdict) in enumerate(rows):
            try:
                if len(text) > _MAX_RECORD_LENGTH:
                    raise ValueError("it is too long to be an entry")
                row = {**json.loads(text), "speedup": speedup}
                known = Outcome(outcome)
            except (TypeError, ValueError, RecursionError) as error:
                raise FileError(f"{self.path}: records[{number}] is damaged") from error
            entry = _tuning_table.entry_in(Field(row, str(self.path), ("records", number)), gpu)
            record = Record(entry.policy, known, entry.speedup or 0.0, bool(is_verdict))
            self.records[entry.calls].append(record)
