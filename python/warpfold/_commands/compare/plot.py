"""A comparison as a bar for each case."""

import io
from importlib.util import find_spec
from pathlib import Path

from warpfold._commands.compare.pairs import Comparison, Verdict
from warpfold._json_file import FileError
from warpfold._markdown import printable

_FORMATS = (".svg", ".png", ".pdf")
_MOST_BARS = 60
_COLOURS = {
    Verdict.FAST: "tab:blue",
    Verdict.SLOW: "tab:red",
    Verdict.SAME: "tab:gray",
    Verdict.UNKNOWN: "tab:olive",
}


def require_possible(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise FileError(f"cannot draw {path}: its name must end in one of {', '.join(_FORMATS)}")
    if find_spec("matplotlib") is None:
        raise FileError(f"cannot draw {path}: that needs matplotlib, from the extra `plot`")


def _label(text: str) -> str:
    text = printable(text)
    return text if len(text) <= 80 else f"{text[:38]} ... {text[-37:]}"


def render(comparison: Comparison, path: Path) -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    if not comparison.pairs:
        raise FileError(f"cannot draw {path}: no case has a time in both files")
    largest = sorted(comparison.pairs, key=lambda pair: -abs(pair.change))[:_MOST_BARS]
    pairs = sorted(largest, key=lambda pair: pair.change)

    # A dollar sign in a name would otherwise start a formula.
    with rc_context({"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}):
        figure = Figure(figsize=(12, 1.6 + 0.22 * len(pairs)), layout="constrained")
        panel = figure.subplots()
        for verdict, colour in _COLOURS.items():
            if rows := [row for row, pair in enumerate(pairs) if pair.verdict is verdict]:
                changes = [100 * pairs[row].change for row in rows]
                noises = [100 * (pairs[row].noise or 0) for row in rows]
                panel.barh(rows, changes, xerr=noises, color=colour, label=verdict.value)
        labels = [_label(f"{pair.case.benchmark} {pair.case.axes}") for pair in pairs]
        panel.set_yticks(range(len(pairs)), labels, fontsize=8)
        panel.set(xlabel="Change in time, % (whiskers: the noise)", ylim=(-1, len(pairs)))
        if len(pairs) < len(comparison.pairs):
            panel.set_title(f"The {len(pairs)} largest changes of {len(comparison.pairs)}")
        panel.axvline(0, color="black", linewidth=0.8)
        panel.grid(axis="x", alpha=0.3)
        panel.legend(loc="lower right")
        picture = io.BytesIO()
        figure.savefig(picture, format=path.suffix.lower()[1:])
    return picture.getvalue()
