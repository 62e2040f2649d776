"""A comparison as Markdown."""

from collections import Counter

from warpfold import _markdown
from warpfold._commands.compare.pairs import Comparison, Pair, Unpaired, Verdict
from warpfold._commands.compare.runs import Case, Run, Time


def _duration(seconds: float, sign: str = "") -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e3)):
        if abs(seconds) * scale >= 1:
            return f"{seconds * scale:{sign}.3f} {unit}"
    return f"{seconds * 1e6:{sign}.3f} us"


def _noise(time: Time) -> str:
    return "-" if time.noise is None else f"{time.noise:.2%}"


def _table(pairs: list[Pair]) -> str:
    differences = (pair.new.seconds - pair.reference.seconds for pair in pairs)
    return _markdown.table(
        {"Case": [pair.case.axes or "-" for pair in pairs]},
        {
            "Ref time": [_duration(pair.reference.seconds) for pair in pairs],
            "Ref noise": [_noise(pair.reference) for pair in pairs],
            "New time": [_duration(pair.new.seconds) for pair in pairs],
            "New noise": [_noise(pair.new) for pair in pairs],
            "Difference": [_duration(difference, "+") for difference in differences],
            "Change": [f"{pair.change:+.2%}" for pair in pairs],
            "Status": [pair.verdict.value for pair in pairs],
        },
    )


def _named(case: Case) -> str:
    return f"{case.benchmark} {case.axes}".strip()


def _one_sided(cases: list[Unpaired], other_side: str) -> list[str]:
    return [
        _named(one.case) + (f" ({other_side}: {one.cause})" if one.other else "") for one in cases
    ]


def _described(run: Run) -> str:
    return f"{run.source} ({', '.join(run.devices)})" if run.devices else run.source


def render(comparison: Comparison) -> str:
    counts = Counter(pair.verdict for pair in comparison.pairs)
    shown = [verdict for verdict in Verdict if counts[verdict] or verdict is not Verdict.UNKNOWN]
    summary = [
        f"Ref: {_described(comparison.reference)}",
        f"New: {_described(comparison.new)}",
        ", ".join(f"{counts[verdict]} {verdict.value}" for verdict in shown),
    ]
    parts = ["# Comparison", _markdown.bullets(summary)]

    tables: dict[str, list[Pair]] = {}
    for pair in comparison.pairs:
        tables.setdefault(f"{pair.case.benchmark} ({pair.statistic})", []).append(pair)
    for title, pairs in tables.items():
        parts += [f"## {_markdown.escaped(title)}", _table(pairs)]

    lists = {
        "Only in Ref": _one_sided(comparison.only_in_reference, "New"),
        "Only in New": _one_sided(comparison.only_in_new, "Ref"),
        "Timed in neither": [f"{_named(case)} ({case.why_untimed})" for case in comparison.untimed],
    }
    for title, lines in lists.items():
        if lines:
            parts += [f"## {title}", _markdown.bullets(lines)]
    return "\n\n".join(parts)
