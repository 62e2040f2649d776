"""The policies that the tuner tries for a class of calls."""

from collections.abc import Iterator, Mapping, Sequence

from warpfold._commands.tune.classes import CHUNK_BYTES
from warpfold._tuning_table import CallClass, Gpu, Policy, Setting

Point = Mapping[str, Setting | None]
"""A value for every field of a space. None leaves the field to the planner."""

Space = Mapping[str, Sequence[Setting | None]]

_PREFETCH_BYTES = [mebibytes << 20 for mebibytes in (0, 1, 2, 3, 4, 5, 6, 8)]


def _flat_fields(calls: CallClass, gpu: Gpu) -> dict[str, Sequence[Setting]]:
    # Smaller tiles and fans would need more scratch than 0.2% of the input.
    fields: dict[str, Sequence[Setting]] = {
        "warps": [4, 8] if calls.item_bytes <= 8 else [8],
        "fan_in": [8, 16],
        "prefetch_bytes": _PREFETCH_BYTES,
    }
    if calls.kernel == "scan" and gpu.architecture >= 90:
        fields |= {"schedule": ["pipelined"], "stages": [2, 3, 4, 6, 8, 12]}
    return fields


def _row_fields(calls: CallClass, gpu: Gpu) -> dict[str, Sequence[Setting]]:
    chunks = calls.width[1] * calls.item_bytes // CHUNK_BYTES
    is_norm, is_backward = "norm" in calls.operation, calls.operation.endswith("backward")
    may_go_direct = not is_backward and calls.layout == "aligned" and chunks <= 1024
    slices = [128 << bits for bits in range(7)] if chunks > 128 else []
    return {
        "batches": [1, 2, 4],
        "slice_chunks": [size for size in slices if chunks // 16 <= size <= chunks],
        "threads": [64, 128, 256, 512],
        "tiles": [2, 4, 8, 16] if is_norm and is_backward else [1, 2, 4, 8],
        "band_rows": [2] if is_norm and is_backward else [],
        "most_slices": [4, 8] if gpu.architecture >= 90 and chunks > 1024 else [],
        "prefetch_bytes": [mebibytes << 20 for mebibytes in (0, 2, 4, 8)],
        "stages_weights": [False, True] if is_norm else [],
        "goes_direct": [False, True] if may_go_direct else [],
    }


def space_of(calls: CallClass, gpu: Gpu) -> Space:
    fields: Mapping[str, Sequence[Setting]]
    if calls.kernel == "rows":
        fields = _row_fields(calls, gpu)
    elif calls.kernel == "axis":
        fields = {"warps": [1, 2, 4, 8], "fan_in": [4, 8, 16], "prefetch_bytes": _PREFETCH_BYTES}
    else:
        fields = _flat_fields(calls, gpu)
    return {name: [None, *values] for name, values in fields.items() if values}


def policy_at(point: Point) -> Policy:
    idle = () if point.get("schedule") == "pipelined" else ("stages",)
    return {name: it for name, it in point.items() if it is not None and name not in idle}


def price_of(policy: Policy) -> float:
    """A gain that it must exceed. The pipelined schedule costs C++ builds a second kernel."""
    return 0.02 if policy.get("schedule") == "pipelined" else 0


def first_steps(space: Space) -> Iterator[Point]:
    """The planner's own choice, and each that differs from it in one respect."""
    origin: Point = dict.fromkeys(space)
    yield origin
    for name, values in space.items():
        needed = {"schedule": "pipelined"} if name == "stages" else {}
        yield from ({**origin, **needed, name: value} for value in values[1:])


def policies_with_own_kernels(space: Space) -> list[Policy]:
    """All other fields are values that a kernel reads at run time."""
    names = [name for name in ("schedule", "goes_direct", "batches") if name in space]
    return [{}, *(policy_at({name: value}) for name in names for value in space[name][1:])]
