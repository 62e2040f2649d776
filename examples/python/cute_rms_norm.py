"""RMSNorm as a CuTe DSL kernel, with the bits of warpfold.rms_norm."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cutlass
from cutlass import cute

import warpfold as wf
import warpfold.cute as coop

WIDTH = 1024
EPS = 1e-6
ITEMS_A_THREAD = 8
ROWS_A_BLOCK = 2
ROW_THREADS = WIDTH // ITEMS_A_THREAD
BLOCK_THREADS = ROWS_A_BLOCK * ROW_THREADS

row = coop.row(ROW_THREADS, BLOCK_THREADS)


def run_of(items: cute.Pointer, index: cutlass.Int64) -> cute.Tensor:
    """One thread's consecutive items."""
    return cute.make_tensor(items + index * ITEMS_A_THREAD, cute.make_layout(ITEMS_A_THREAD))


@cute.kernel
def kernel(x: cute.Pointer, weight: cute.Pointer, y: cute.Pointer, rows: cutlass.Int32) -> None:
    index = cutlass.Int64(cute.arch.block_idx()[0]) * ROWS_A_BLOCK + row.index()
    if index < rows:  # rows run independently
        run = index * ROW_THREADS + row.rank()
        items = run_of(x, run).load().to(cutlass.Float32)
        weights = run_of(weight, row.rank()).load().to(cutlass.Float32)
        scale = 1 / cute.math.sqrt(row.sum(items * items) / WIDTH + EPS)
        run_of(y, run).store((items * scale * weights).to(y.dtype))


@cute.jit
def rms_norm(x: cute.Pointer, weight: cute.Pointer, y: cute.Pointer, rows: cutlass.Int32) -> None:
    blocks = cute.ceil_div(rows, ROWS_A_BLOCK)
    kernel(x, weight, y, rows).launch(grid=(blocks, 1, 1), block=(BLOCK_THREADS, 1, 1))


def halves_at(address: int) -> Any:
    space = cutlass.AddressSpace.gmem
    return cute.runtime.make_ptr(cutlass.Float16, address, space, assumed_align=16)


def cubin_for(architecture: str) -> bytes:
    """It needs no GPU."""
    kernel.set_name_prefix("rms_norm", remove_cutlass_symbol=True, keep_mangled_name=False)
    with TemporaryDirectory() as dumps:
        options = f"--gpu-arch {architecture} --keep-cubin --dump-dir {dumps}"
        cubin: bytes = cute.compile(rms_norm, *[halves_at(0)] * 3, 0, options=options).__cubin__
    return cubin


def run_and_check() -> None:
    import torch

    x = torch.randn(1001, WIDTH, dtype=torch.float16, device="cuda")
    weight, y = torch.randn_like(x[0]), torch.empty_like(x)
    rms_norm(*(halves_at(tensor.data_ptr()) for tensor in (x, weight, y)), len(x))
    if not torch.equal(y, wf.rms_norm(x, weight, EPS)):
        raise SystemExit("the result differs from that of warpfold.rms_norm")
    print("ok")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cubin", type=Path, help="only compile the kernel, into this file")
    parser.add_argument("--arch", default="sm_90", help="of that cubin")
    arguments = parser.parse_args()
    if arguments.cubin:
        arguments.cubin.write_bytes(cubin_for(arguments.arch))
    else:
        run_and_check()


if __name__ == "__main__":
    main()
