"""Draws the exclusive sums of bench/arrays: ours and the fastest peer, as shares of a copy."""

import math

from runner import plots
from runner.cases import Role
from runner.errors import BenchError
from runner.results import Results

CASE_NAME = "exclusive_sum"
_PANELS_ACROSS = 5
_MAX_TYPES, _MAX_SIZES = 30, 40
_LABELS = {Role.OURS: "warpfold", Role.PEER: "Fastest CUB"}

Shares = dict[str, dict[Role, dict[int, float]]]
"""By type, then by role, then by length."""


def shares_of_copy(results: Results) -> Shares:
    shares: Shares = {}
    for row in results.rows:
        copy = row.fastest(Role.COPY).seconds
        for role in _LABELS:
            seconds = row.first(role).seconds if role is Role.OURS else row.fastest(role).seconds
            if row.name == CASE_NAME and copy and seconds and row.items:
                shares.setdefault(row.type, {}).setdefault(role, {})[row.items] = copy / seconds
    return shares


def render(results: Results) -> str:
    from matplotlib.figure import Figure

    shares = shares_of_copy(results)
    if not shares:
        raise BenchError(f"nothing to plot: these results have no timed case named {CASE_NAME}")
    sizes = {size for by_role in shares.values() for cells in by_role.values() for size in cells}
    if len(shares) > _MAX_TYPES or len(sizes) > _MAX_SIZES:
        raise BenchError(f"too much to plot: over {_MAX_TYPES} types or {_MAX_SIZES} sizes")

    across = min(len(shares), _PANELS_ACROSS)
    down = math.ceil(len(shares) / across)
    figure = Figure(figsize=(10, 1 + 2 * down), layout="constrained")
    figure.suptitle(f"Exclusive sum, {results.machine[0]}", parse_math=False)
    figure.supxlabel("log2 of the items", fontsize="medium")
    figure.supylabel("Share of copy speed, %", fontsize="medium")
    panels = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).flat
    for panel, (type_name, by_role) in zip(panels, shares.items(), strict=False):
        for role, cells in by_role.items():
            powers = [math.log2(items) for items in cells]
            panel.plot(powers, [100 * x for x in cells.values()], ".-", label=_LABELS[role])
            panel.set_xticks(powers)
        panel.set_title(type_name, parse_math=False)
        panel.set_ylim(0, 105)
        panel.grid(alpha=0.3)
    figure.axes[len(shares) - 1].legend(loc="lower right", fontsize="small")
    return plots.as_svg(figure)
