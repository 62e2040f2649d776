"""Builds the kernels that test_cute_gpu.py runs. `cute_kernels.py sm_90 FOLDER` needs no GPU.

Each keeps the launcher that CuTe DSL wrote for it, so a machine without CuTe DSL runs that too.
"""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cutlass
from cute_cases import BLOCKS, CASES, THREADS
from cutlass import cute

import warpfold.cute as coop

EXAMPLE = Path(__file__).parents[2] / "examples/python/cute_rms_norm.py"

ENTRY = """
#include "{name}.h"
extern "C" int {name}(void* x, void* y) {{
  static {name}_Kernel_Module_t module;
  {name}_Kernel_Module_Load(&module);
  const int outcome = cute_dsl_{name}_wrapper(&module, x, y);
  return outcome != 0 ? outcome : cudaDeviceSynchronize();
}}
"""


def compile_call(call, dtype, options, items=1, results=1):
    """A thread's items wait in the kernel's own shared memory, which ours must leave alone."""

    def run(x, y, kept):
        member = cute.arch.thread_idx()[0]
        thread = cute.arch.block_idx()[0] * THREADS + member
        own = cute.make_tensor(x + thread * items, cute.make_layout(items))
        kept[member] = own[0].to(dtype)
        result = call(coop, (own.load() if items > 1 else own[0]).to(dtype))
        cute.arch.sync_threads()
        own[0] = kept[member].to(x.dtype)
        for i in range(results):
            y[thread * results + i] = (result[i] if results > 1 else result).to(y.dtype)

    @cute.kernel
    def kernel(x: cute.Pointer, y: cute.Pointer):
        run(x, y, cutlass.memory.SmemAllocator().allocate_tensor(dtype, cute.make_layout(THREADS)))

    @cute.jit
    def launch(x: cute.Pointer, y: cute.Pointer):
        kernel(x, y).launch(grid=(BLOCKS, 1, 1), block=(THREADS, 1, 1))

    pointer = cute.runtime.make_ptr(dtype, 0, cutlass.AddressSpace.gmem)
    return cute.compile(launch, pointer, pointer, options=options)


def compile_case(name, options):
    case = CASES[name]
    return compile_call(case.call, getattr(cutlass, case.dtype), options, case.items, case.results)


def build(architecture, folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "rms_norm.cubin").write_bytes(runpy.run_path(EXAMPLE)["cubin_for"](architecture))
    with TemporaryDirectory() as drafts:
        for name in CASES:
            compile_case(name, f"--gpu-arch {architecture}").export_to_c(drafts, f"run_{name}")
        entries = Path(drafts, "entries.cpp")
        entries.write_text("".join(ENTRY.format(name=f"run_{name}") for name in CASES))
        ask = [sys.executable, "-m", "cutlass.cute.export.aot_config", "--libdir"]
        runtime = Path(subprocess.check_output(ask, text=True).strip())
        inputs = [entries, *Path(drafts).glob("*.o"), runtime / "libcuda_dialect_runtime_static.a"]
        library = Path(drafts, "cases.so")
        subprocess.check_call(["nvcc", "--shared", "-Xcompiler=-fPIC", *inputs, "-o", library])
        shutil.copy(library, folder)


if __name__ == "__main__":
    build(sys.argv[1], Path(sys.argv[2]))
