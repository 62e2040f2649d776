"""The kernels of chains.cu in Numba."""

# ruff: noqa: E402
from functools import cache
from typing import Any

import numpy as np

# numba-cuda 0.30.4 needs this name, which NumPy 2.5 dropped.
vars(np).setdefault("row_stack", np.vstack)

from numba import cuda
from numba.cuda import types

from warpfold import coop

BLOCK_THREADS = 256

# Each has its type and its group.
SUMS = {
    "warp_sum_i8": (types.int8, coop.warp),
    "warp_sum_i16": (types.int16, coop.warp),
    "warp_sum_i32": (types.int32, coop.warp),
    "warp_sum_i64": (types.int64, coop.warp),
    "warp_sum_f16": (types.float16, coop.warp),
    "warp_sum_f32": (types.float32, coop.warp),
    "warp_sum_f64": (types.float64, coop.warp),
    "row_sum_f32": (types.float32, coop.row(128)),
    "block_sum_f32": (types.float32, coop.block),
    "grid_sum_f32": (types.float32, coop.grid),
}

inlined = cuda.jit(device=True, forceinline=True)
kernel = cuda.jit(launch_bounds=BLOCK_THREADS)


def round_of(step: Any) -> Any:
    """Eight steps, written out because Numba has no way to ask for unrolling."""

    @inlined
    def one_round(last: Any, gain: Any, seed: Any) -> Any:
        last = step(step(step(step(last, gain, seed), gain, seed), gain, seed), gain, seed)
        return step(step(step(step(last, gain, seed), gain, seed), gain, seed), gain, seed)

    return one_round


def sum_chain(dtype: Any, group: Any) -> Any:
    if isinstance(dtype, types.Integer):
        mix = inlined(lambda last, gain, seed: dtype(last & gain ^ seed))
    elif dtype == types.float16:
        mix = inlined(lambda last, gain, seed: cuda.fp16.hfma(last, gain, seed))
    else:
        mix = inlined(lambda last, gain, seed: cuda.fma(last, gain, seed))
    one_round = round_of(inlined(lambda last, gain, seed: group.sum(mix(last, gain, seed))))

    @kernel
    def chain(gains: Any, seeds: Any, results: Any, rounds: int) -> None:
        thread = cuda.grid(1)
        gain, seed, last = gains[thread], seeds[thread], dtype(0)
        for _ in range(rounds):
            last = one_round(last, gain, seed)
        results[thread] = last

    return chain


@inlined
def batch_at(items: Any, thread: int) -> Any:
    return items[4 * thread], items[4 * thread + 1], items[4 * thread + 2], items[4 * thread + 3]


@inlined
def mixed(last: Any, gain: Any, seeds: Any) -> Any:
    return (
        cuda.fma(last[0], gain, seeds[0]),
        cuda.fma(last[1], gain, seeds[1]),
        cuda.fma(last[2], gain, seeds[2]),
        cuda.fma(last[3], gain, seeds[3]),
    )


each_round = round_of(
    inlined(lambda last, gain, seeds: coop.warp.reduce_each(mixed(last, gain, seeds)))
)
scatter_round = round_of(
    inlined(lambda x, gain, seeds: coop.warp.reduce_scatter(mixed((x, x, x, x), gain, seeds)))
)


@kernel
def each_chain(gains: Any, seeds: Any, results: Any, rounds: int) -> None:
    thread, zero = cuda.grid(1), types.float32(0)
    gain, own_seeds, last = gains[thread], batch_at(seeds, thread), (zero, zero, zero, zero)
    for _ in range(rounds):
        last = each_round(last, gain, own_seeds)
    for i in range(4):
        results[4 * thread + i] = last[i]


@kernel
def scatter_chain(gains: Any, seeds: Any, results: Any, rounds: int) -> None:
    thread = cuda.grid(1)
    gain, own_seeds, last = gains[thread], batch_at(seeds, thread), types.float32(0)
    for _ in range(rounds):
        last = scatter_round(last, gain, own_seeds)
    results[thread] = last


BATCHES = {"warp_each_4_f32": each_chain, "warp_scatter_4_f32": scatter_chain}


@cache
def kernel_of(name: str) -> Any:
    return BATCHES[name] if name in BATCHES else sum_chain(*SUMS[name])


def type_of(name: str) -> Any:
    return types.float32 if name in BATCHES else SUMS[name][0]
