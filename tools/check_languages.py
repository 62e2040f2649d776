"""Fails if a Numba or CuTe DSL kernel of bench/languages has a call in its machine code, or more or
fewer shuffles and redux than its C++ twin. It takes the cubin of chains.cu, and needs no GPU."""

import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile

from check_collectives import IN_REGISTERS, Rule, breaches, opcodes_in
from languages import cute_chains, numba_chains
from numba import cuda
from numba.cuda import types
from numba_cubin import cubin_of

from warpfold._languages import bridge
from warpfold._languages.numba._launch import cooperative_twin

AS_IN_CPP = ("SHFL", "REDUX")


def kernels_in(cubin: bytes) -> dict[str, Counter[str]]:
    with NamedTemporaryFile() as file:
        Path(file.name).write_bytes(cubin)
        command = ["nvdisasm", "--print-code", "--no-dataflow", file.name]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return opcodes_in(done.stdout)


def faults_in(cubin: bytes, of_cpp: Counter[str]) -> list[str]:
    rule: Rule = IN_REGISTERS | {"CALL": 0} | {opcode: of_cpp[opcode] for opcode in AS_IN_CPP}
    return breaches(sum(kernels_in(cubin).values(), Counter()), rule)


def numba_cubin(name: str) -> bytes:
    """Of one round, since the compiler may unroll the loop over them."""
    chain = numba_chains.inlined(numba_chains.kernel_of(name).py_func)
    kernel = numba_chains.kernel(lambda gains, seeds, results: chain(gains, seeds, results, 1))
    given = [numba_chains.type_of(name)[::1]] * 3
    if name.startswith("grid"):
        return cubin_of(cooperative_twin(kernel), types.uint64, types.Tuple(given))
    return cubin_of(kernel, *given)


def planted_call() -> bytes:
    """The right function of the bridge, but linked as PTX, which is not inlined."""
    symbol = "wf_warp32_reduce_plus_f32"
    code = cuda.PTXSource(bridge.ptx([symbol], 90).encode())
    total = cuda.declare_device(symbol, "float32(float32)", link=code, abi="c")

    def kernel(x: list[float]) -> None:
        x[cuda.threadIdx.x] = total(x[cuda.threadIdx.x])

    return cubin_of(cuda.jit(kernel), types.float32[::1])


def missed_faults(in_cpp: dict[str, Counter[str]]) -> Iterator[str]:
    """Kernels that break the rules, to show that the check can fail."""
    for opcode, cubin, twin in (
        ("CALL", planted_call(), "warp_sum_f32"),
        ("SHFL", numba_cubin("warp_sum_f64"), "warp_sum_f32"),
        ("REDUX", cute_chains.cubin_of("warp_sum_i64", "90"), "warp_sum_i32"),
    ):
        if not any(opcode in fault for fault in faults_in(cubin, in_cpp[twin])):
            yield f"the check missed a planted {opcode}"


def main() -> int:
    in_cpp = kernels_in(Path(sys.argv[1]).read_bytes())
    cubins = {("Numba", name): numba_cubin(name) for name in in_cpp}
    cubins |= {("CuTe", name): cute_chains.cubin_of(name, "90") for name in cute_chains.CHAINS}
    faults = [
        f"{name} in {language} has {fault}"
        for (language, name), cubin in cubins.items()
        for fault in faults_in(cubin, in_cpp[name])
    ]
    faults += missed_faults(in_cpp)
    print(*faults, f"languages: {len(cubins)} kernels, {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
