"""Two options that numba-cuda 0.30.4 refuses to any kernel with linked code.

Importing this lets them work where that code is ours. Other kernels are left as they are.
"""

from typing import Any

from numba.cuda.codegen import CUDACodeLibrary

from warpfold._languages.numba._link import BridgeCode

_numbas_states = CUDACodeLibrary._reduce_states
_numbas_modules = CUDACodeLibrary.llvm_strs.fget


def _ours(library: CUDACodeLibrary) -> set[BridgeCode]:
    return {file for file in library._linking_files if isinstance(file, BridgeCode)}


def _states_to_cache(library: CUDACodeLibrary) -> Any:
    """For cache=True. What is stored is the linked cubin, which has no need of the files."""
    files = library._linking_files
    if library._cubin_cache:
        library._linking_files = files - _ours(library)
    try:
        return _numbas_states(library)
    finally:
        library._linking_files = files


def _modules_to_link(library: CUDACodeLibrary) -> list[str]:
    """For lineinfo=True. The linker needs this flag to have the behaviour that NVRTC gives it."""
    modules: list[str] = _numbas_modules(library)
    if not _ours(library):
        return modules
    flag = ', !"Debug Info Version"'
    return [module.replace(f"i32 2{flag}", f"i32 1{flag}") for module in modules]


CUDACodeLibrary._reduce_states = _states_to_cache
CUDACodeLibrary.llvm_strs = property(_modules_to_link)
