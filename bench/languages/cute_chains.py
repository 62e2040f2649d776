"""The kernels of chains.cu in CuTe DSL. `cute_chains.py 90 FOLDER` writes their cubins."""

import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cutlass
from cutlass import cute

import warpfold.cute as coop

BLOCK_THREADS = 256
STEPS_A_ROUND = 8

# Each has its type, its collective, and the number of a thread's seeds and of its results.
CHAINS: dict[str, tuple[Any, Callable[[Any], Any], int, int]] = {
    "warp_sum_i8": (cutlass.Int8, coop.warp.sum, 1, 1),
    "warp_sum_i16": (cutlass.Int16, coop.warp.sum, 1, 1),
    "warp_sum_i32": (cutlass.Int32, coop.warp.sum, 1, 1),
    "warp_sum_i64": (cutlass.Int64, coop.warp.sum, 1, 1),
    "warp_sum_f16": (cutlass.Float16, coop.warp.sum, 1, 1),
    "warp_sum_f32": (cutlass.Float32, coop.warp.sum, 1, 1),
    "warp_sum_f64": (cutlass.Float64, coop.warp.sum, 1, 1),
    "row_sum_f32": (cutlass.Float32, coop.row(128).sum, 1, 1),
    "block_sum_f32": (cutlass.Float32, coop.block.sum, 1, 1),
    "warp_each_4_f32": (cutlass.Float32, coop.warp.reduce_each, 4, 4),
    "warp_scatter_4_f32": (cutlass.Float32, coop.warp.reduce_scatter, 4, 1),
}


def mix(result: Any, gain: Any, seed: Any) -> Any:
    """The compiler fuses the multiply and the add. cute.math.fma would widen a Float16."""
    return result * gain + seed if gain.dtype.is_float else (result & gain) ^ seed


def one_round(collective: Callable[[Any], Any], last: Any, gain: Any, seeds: Any) -> Any:
    for _ in range(STEPS_A_ROUND):
        mixed = [mix(last[i % len(last)], gain, seed) for i, seed in enumerate(seeds)]
        result = collective(mixed if len(mixed) > 1 else mixed[0])
        last = result if len(last) > 1 else (result,)
    return last


def cubin_of(name: str, architecture: str) -> bytes:
    dtype, collective, seed_count, result_count = CHAINS[name]

    @cute.kernel
    def chain(gains: Any, seeds: Any, results: Any, rounds: cutlass.Int32) -> None:
        thread = cute.arch.block_idx()[0] * BLOCK_THREADS + cute.arch.thread_idx()[0]
        gain = gains[thread]
        own_seeds = [seeds[thread * seed_count + i] for i in range(seed_count)]
        last = (dtype(0),) * result_count
        for _ in cutlass.range(rounds, unroll=1):
            last = one_round(collective, last, gain, own_seeds)
        for i in cutlass.range_constexpr(result_count):
            results[thread * result_count + i] = last[i]

    @cute.jit
    def launch(
        gains: Any, seeds: Any, results: Any, rounds: cutlass.Int32, blocks: cutlass.Int32
    ) -> None:
        """A constant grid would be compiled into the kernel."""
        chain(gains, seeds, results, rounds).launch(
            grid=(blocks, 1, 1), block=(BLOCK_THREADS, 1, 1)
        )

    chain.set_name_prefix(name)
    pointer = cute.runtime.make_ptr(dtype, 0, cutlass.AddressSpace.gmem)
    with TemporaryDirectory() as dumps:
        options = f"--gpu-arch sm_{architecture} --keep-cubin --dump-dir {dumps}"
        cubin: bytes = cute.compile(launch, *[pointer] * 3, 0, 1, options=options).__cubin__
    return cubin


if __name__ == "__main__":
    for chain_name in CHAINS:
        Path(sys.argv[2], f"{chain_name}.cubin").write_bytes(cubin_of(chain_name, sys.argv[1]))
