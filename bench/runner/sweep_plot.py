"""Draws the sweep of bench/axes: the share of copy speed at each width, along either axis."""

import re

from runner import plots
from runner.cases import Role
from runner.errors import BenchError
from runner.results import Results

_CASE_NAME = re.compile(r"sweep_\d+x(?P<width>\d+)_axis(?P<axis>[01])")
_TITLES = {1: "Along rows (axis 1)", 0: "Down columns (axis 0)"}
_MARKERS = {"Power of two": "o", "Power of ten": "s", "Odd": "^"}

Shares = dict[int, dict[int, float]]
"""By axis, then by width."""


def is_in_sweep(case_name: str) -> bool:
    return _CASE_NAME.fullmatch(case_name) is not None


def shares_of_copy(results: Results) -> Shares:
    """Leaves out a cell that failed or was not run."""
    shares: Shares = {}
    for row in results.rows:
        found = _CASE_NAME.fullmatch(row.name)
        seconds = {column.role: cell.seconds for column, cell in row.cells.items()}
        ours, copy = seconds.get(Role.OURS), seconds.get(Role.COPY)
        if found and ours and copy:
            shares.setdefault(int(found["axis"]), {})[int(found["width"])] = copy / ours
    return shares


def _kind(width: int) -> str:
    if width % 2:
        return "Odd"
    return "Power of two" if width & (width - 1) == 0 else "Power of ten"


def render(results: Results) -> str:
    from matplotlib.figure import Figure

    shares = shares_of_copy(results)
    if not shares:
        raise BenchError("nothing to plot: these results have no timed case named sweep")

    figure = Figure(figsize=(8, 6), layout="constrained")
    figure.suptitle(f"Inclusive sum of about 2^26 floats, {results.machine[0]}", parse_math=False)
    panels = figure.subplots(len(_TITLES), sharex=True, sharey=True)
    for panel, (axis, title) in zip(panels, _TITLES.items(), strict=True):
        cells = shares.get(axis, {})
        for kind, marker in _MARKERS.items():
            widths = [width for width in cells if _kind(width) == kind]
            percents = [100 * cells[width] for width in widths]
            panel.plot(widths, percents, marker, markersize=5, label=kind)
        panel.set(title=title, ylabel="Share of copy speed, %")
        panel.grid(alpha=0.3)
    best = max(share for cells in shares.values() for share in cells.values())
    panels[-1].set_xscale("log", base=2)
    panels[-1].set(xlabel="Width: items in a row", ylim=(0, 105 * max(1, best)))
    panels[-1].legend(loc="lower center", ncols=len(_MARKERS))
    return plots.as_svg(figure)
