"""The sequences behind released/*.pickle. Version 0.1.0 ran this file, so none may change."""

import pickle
from pathlib import Path

import numpy as np
import torch

import warpfold as wf

FOLDER = Path(__file__).with_name("released")
SAVED_LENGTH = 1003


def noise(dtype: str, seed: int) -> np.ndarray:
    """In (-1, 1), from integers alone."""
    count = np.arange(3000 * 3).reshape(3000, 3)
    return (((count + seed) ** 3 % 10007 - 5003) / 5004).astype(dtype)


def near_one(dtype: str) -> np.ndarray:
    return 1 + noise(dtype, 77) / 64


def with_growth_at_first() -> list[np.ndarray]:
    a, b = near_one("float32"), noise("float32", 1)
    a[:SAVED_LENGTH], b[:SAVED_LENGTH] = 4, 0
    return [a, b]


# The call, its arrays and its other arguments.
CASES = {
    "cumsum": ("cumsum", [noise("float32", 1)], {}),
    "exclusive_cumsum": ("cumsum", [torch.from_numpy(noise("float64", 2))], {"exclusive": True}),
    "integer_cumsum": ("cumsum", [(noise("float64", 3) * 1e9).astype("int32")], {}),
    "sum": ("sum", [noise("float16", 4)], {"keepdims": True}),
    "accurate_sum": ("sum", [noise("float64", 5)], {"accumulate": "accurate"}),
    "recurrence": ("linear_recurrence", [near_one("float32"), noise("float32", 6)], {"initial": 5}),
    "decaying_recurrence": (
        "linear_recurrence",
        [torch.from_numpy(near_one("float32") / 4), torch.from_numpy(noise("float32", 7))],
        {},
    ),
    "growing_recurrence": ("linear_recurrence", with_growth_at_first(), {}),
    "double_recurrence": ("linear_recurrence", [near_one("float64"), noise("float64", 8)], {}),
    "complex_recurrence": (
        "linear_recurrence",
        [near_one("float32") + noise("float32", 9) * 0.125j, noise("complex64", 10)],
        {},
    ),
}


def go_on(carry: wf.Carry, name: str, part: slice):
    call, arrays, options = CASES[name]
    options = {key: value for key, value in options.items() if key != "initial"}
    return getattr(carry, call)(*[x[part] for x in arrays], 0, **options)


if __name__ == "__main__":
    for case, (_, _, given) in CASES.items():
        started = wf.Carry(initial=given.get("initial"))
        go_on(started, case, slice(SAVED_LENGTH))
        (FOLDER / f"{case}.pickle").write_bytes(pickle.dumps(started))
