"""Draws the random sweep: the calls in order of speed, beside a copy and beside PyTorch."""

from typing import TYPE_CHECKING

from runner import plots
from runner.errors import BenchError
from runner.random_sweep.report import timed_among
from runner.results import Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _ranked(panel: "Axes", values: list[float], name: str) -> None:
    if values:
        places = [100 * (rank + 0.5) / len(values) for rank in range(len(values))]
        panel.plot(places, sorted(values), ".", markersize=4, label=f"{name}, {len(values)} calls")
        panel.legend(loc="upper left")


def render(results: Results) -> str:
    from matplotlib.figure import Figure

    calls = [call for call in timed_among(results.rows) if not call.label.backward]
    if not calls:
        raise BenchError("nothing to plot: these results have no timed call of the random sweep")

    figure = Figure(figsize=(9, 4), layout="constrained")
    figure.suptitle(f"Random calls, {results.machine[0]}", parse_math=False)
    of_copy, of_pytorch = figure.subplots(1, 2)
    large = [call for call in calls if call.label.device == "gpu" and call.is_large]
    _ranked(of_copy, [100 * call.share for call in large], "warpfold")
    _ranked(of_copy, [100 * call.copy / call.pytorch for call in large if call.pytorch], "PyTorch")
    of_copy.set(title="On the GPU, where a copy takes 15 us or more", ylim=(0, 130))
    of_copy.set(ylabel="Share of copy speed, %")
    for device, name in (("gpu", "GPU"), ("cpu", "One CPU thread")):
        on_device = [call.speed_up for call in calls if call.label.device == device]
        _ranked(of_pytorch, [speed_up for speed_up in on_device if speed_up], name)
    of_pytorch.axhline(1, color="black", linewidth=0.8)
    of_pytorch.set(title="Beside PyTorch", ylabel="Speed-up", yscale="log")
    for panel in (of_copy, of_pytorch):
        panel.set(xlabel="Calls from the worst to the best, %", xlim=(0, 100))
        panel.grid(alpha=0.3)
    return plots.as_svg(figure)
