"""What all readers of nvbench's JSON need. The benchmark's runner shares it."""

from ._json_file import Field

MAX_MEBIBYTES = 128
NVBENCH_JSON_MAJOR = 1
RESULTS_FORMAT = 1
"""Of what our benchmark adds, under meta.warpfold."""


def require_known_versions(document: Field) -> None:
    meta = document["meta"]
    meta["version"]["json"]["major"].require_version(NVBENCH_JSON_MAJOR)
    if ours := meta.get("warpfold"):
        ours["format"].require_version(RESULTS_FORMAT)


def summaries_of(state: Field) -> dict[str, Field]:
    """Each summary's value, by its tag."""
    return {
        summary["tag"].text(): value
        for summary in state.items_of("summaries")
        for datum in summary.items_of("data")
        if datum["name"].text() == "value" and (value := datum.get("value"))
    }
