"""What the plots share."""

import io
from importlib.util import find_spec
from typing import TYPE_CHECKING

from runner.errors import BenchError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def require_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise BenchError("a plot needs matplotlib; install bench/requirements.txt")


def as_svg(figure: "Figure") -> str:
    """The same text each time for the same figure."""
    from matplotlib import rc_context

    text = io.StringIO()
    with rc_context({"svg.hashsalt": "warpfold", "svg.fonttype": "none"}):
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()
