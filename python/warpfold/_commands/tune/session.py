"""One run of the tuner: it checks the files, searches, writes the table and reports."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

import warpfold
from warpfold import _compiler, _json_file, _tuning_table
from warpfold._commands.tune.bench import Bench, GpuFaultError
from warpfold._commands.tune.search import Search, Settings
from warpfold._commands.tune.study import Outcome, Study
from warpfold._json_file import FileError
from warpfold._paths import INCLUDE
from warpfold._tuning_table import CallClass, Entry, Gpu, Policy, Table

FOUND_BUG = 1
CANNOT_RUN = 2
INTERRUPTED = 130


@dataclass(frozen=True)
class Job:
    classes: Sequence[CallClass]
    settings: Settings
    table: Path
    study: Path
    seconds: float
    from_scratch: bool = False


def _earlier_entries(path: Path, gpu: Gpu) -> Sequence[Entry]:
    _json_file.require_writable(path)
    if not path.exists():
        return []
    table = _tuning_table.read(path)
    if table.gpu != gpu:
        raise FileError(f"{path}: gpu is {table.gpu}, and this is {gpu}. Name another --output")
    return table.entries


def _open_study(job: Job, gpu: Gpu) -> Study:
    _json_file.require_writable(job.study)
    if job.study.resolve() == job.table.resolve():
        raise FileError(f"{job.table} cannot be both the table and the study")
    settings = {
        "warpfold": f"{warpfold.__version__}, headers {_compiler.digest_of_headers(INCLUDE)[:12]}",
        "search": "guided" if job.settings.is_guided else "random",
        "seed": str(job.settings.seed),
        "default": "the planners' rules" if job.from_scratch else "the shipped tables",
    }
    return Study(job.study, gpu, settings)


def _winners(job: Job, study: Study) -> list[Entry]:
    by_size = sorted(job.classes, key=lambda calls: (calls.rank(), calls.items, calls.width))
    return [winner for winner in map(study.winner, by_size) if winner]


def _policies_in_force(entries: Sequence[Entry]) -> dict[CallClass, Policy]:
    return {entry.calls: entry.policy for entry in reversed(entries)}


def _merged(earlier: Sequence[Entry], job: Job, study: Study) -> list[Entry]:
    """An earlier entry stays unless its class is the job's, and the study has judged it."""
    staying = {
        calls
        for calls, policy in _policies_in_force(earlier).items()
        if calls not in job.classes or not study.has_judged(calls, policy)
    }
    entries = [entry for entry in earlier if entry.calls in staying]
    for winner in _winners(job, study):
        if winner.calls not in staying:
            hiding = (place for place, it in enumerate(entries) if it.calls.covers(winner.calls))
            entries.insert(next(hiding, len(entries)), winner)
    return entries


@contextlib.contextmanager
def _progress(seconds: float, clock: Callable[[], float]) -> Iterator["tqdm[None]"]:
    with tqdm(
        total=seconds,
        desc="compiling",
        bar_format="{l_bar}{bar}| {n:.0f} of {total:.0f} s",
        mininterval=0.2 if sys.stderr.isatty() else 10,
        miniters=0,
    ) as bar:
        yield bar
        bar.n = min(clock(), seconds)


def _report(job: Job, study: Study, search: Search | None, table: Table) -> None:
    for entry in _winners(job, study):
        if entry in table.entries:
            print(f"{entry.speedup:.3f}x  {entry.calls}: {json.dumps(entry.policy)}")
    for calls, cause in search.skipped.items() if search else ():
        print(f"skipped {calls}: {cause}")
    records = [record for calls in job.classes for record in study.records.get(calls, [])]
    unfit = sum(record.outcome is Outcome.DOES_NOT_FIT for record in records)
    searched = sum(bool(study.records.get(calls)) for calls in job.classes)
    print(
        f"Searched {searched} of {len(job.classes)} classes in {len(records)} trials, of which "
        f"{unfit} did not fit. {job.table} has {len(table.entries)} entries."
    )
    if not (search and search.is_finished()):
        print(f"The same command goes on from {job.study}.")
    bugs = (f"{it.outcome.value}: {calls}: {json.dumps(it.policy)}" for calls, it in study.bugs())
    for bug in dict.fromkeys(bugs):
        print(f"BUG in warpfold, please report it: {bug}", file=sys.stderr)


def tune(bench: Bench, job: Job, clock: Callable[[], float]) -> int:
    """`clock` tells the seconds spent. Returns the command's exit status."""
    policies = _policies_in_force(_earlier_entries(job.table, bench.gpu))
    search, status = None, 0
    with contextlib.closing(_open_study(job, bench.gpu)) as study:
        try:
            with _progress(job.seconds, clock) as bar:

                def has_time() -> bool:
                    bar.update(min(clock(), job.seconds) - bar.n)
                    return clock() < job.seconds

                bench.prepare(job.classes)
                bar.set_description_str("searching: ", refresh=False)
                search = Search(bench, study, job.classes, job.settings, policies)
                search.run(has_time)
        except KeyboardInterrupt:
            status = INTERRUPTED
        except GpuFaultError as error:
            print(f"error: {error}", file=sys.stderr)
            status = FOUND_BUG
        earlier = _earlier_entries(job.table, bench.gpu)  # it may have been edited meanwhile
        table = Table(bench.gpu, _merged(earlier, job, study))
        _json_file.write_atomically(job.table, table.as_text())
    _report(job, study, search, table)
    if search and len(search.skipped) == len(job.classes):
        print("error: every class was skipped", file=sys.stderr)
        return CANNOT_RUN
    return status or (FOUND_BUG if study.bugs() else 0)
