"""What all readers of nvbench's JSON need. The benchmark's runner shares it."""

from collections.abc import Iterator

from ._json_file import Field

MAX_MEBIBYTES = 32
MAX_STATES = 20_000
NVBENCH_JSON_MAJOR = 1
RESULTS_FORMAT = 1
"""Of what our benchmark adds, under meta.warpfold."""


def require_known_versions(document: Field) -> None:
    meta = document["meta"]
    meta["version"]["json"]["major"].require_version(NVBENCH_JSON_MAJOR)
    if ours := meta.get("warpfold"):
        ours["format"].require_version(RESULTS_FORMAT)


def states_in(document: Field) -> Iterator[tuple[str, Field]]:
    """Each with the name of its benchmark."""
    count = 0
    for benchmark in document["benchmarks"].items():
        name = benchmark["name"].name()
        for state in benchmark.items_of("states"):
            if (count := count + 1) > MAX_STATES:
                document["benchmarks"].refuse(f"has more than the limit of {MAX_STATES} states")
            yield name, state


def summaries_of(state: Field) -> dict[str, Field]:
    """Each summary's value, by its tag."""
    return {
        summary["tag"].text(): value
        for summary in state.items_of("summaries")
        for datum in summary.items_of("data")
        if datum["name"].text() == "value" and (value := datum.get("value"))
    }
