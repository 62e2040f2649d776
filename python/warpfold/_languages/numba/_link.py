"""Calls a function of the bridge, and has Numba link its code."""

import functools
import re
from collections.abc import Sequence

from cuda import pathfinder
from llvmlite import ir
from numba import cuda
from numba.cuda import cgutils
from numba.cuda.core.targetconfig import ConfigStack
from numba.cuda.cudadrv.nvrtc import get_arch_option

from warpfold import _nvrtc
from warpfold._languages import bridge
from warpfold._languages.numba import _items
from warpfold._languages.numba._functions import Site


class BridgeCode(cuda.LTOIR):
    """Numba keeps a set of these, in which a symbol must come only once."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BridgeCode) and bool(self.name == other.name)

    def __hash__(self) -> int:
        return hash(self.name)


@functools.cache
def _code(symbol: str, architecture: str, no_calls: bool) -> BridgeCode:
    # Numba's own NVRTC, since its linker may be too old for another's LTO-IR.
    nvrtc = _nvrtc.Nvrtc(pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path)
    return BridgeCode(bridge.lto_ir([symbol], architecture, nvrtc, no_calls=no_calls), name=symbol)


def keep(module: ir.Module, name: str, pointer: ir.Value) -> None:
    """Puts it in a variable that lasts until the link."""
    if f"{name}_kept" not in module.globals:
        variable = cgutils.add_global_variable(module, pointer.type, f"{name}_kept")
        variable.linkage, variable.initializer = "weak_odr", pointer


def passed_type(module: ir.Module, shape: ir.Type) -> ir.Type:
    """C++ names its structs, and a call whose types differ from the function's is not inlined."""
    if isinstance(shape, ir.ArrayType):
        return ir.ArrayType(passed_type(module, shape.element), shape.count)
    if not isinstance(shape, ir.LiteralStructType):
        return shape
    named = ir.global_context.get_identified_type("warpfold" + re.sub(r"\W+", "_", str(shape)))
    members = [passed_type(module, member) for member in shape.elements]
    if named.is_opaque:
        named.set_body(*members)
    # Two of a kernel's modules agree on the type only if they have a symbol of it in common.
    keep(module, named.name, ir.Constant(named.as_pointer(), None))
    return named


def retyped(builder: ir.IRBuilder, value: ir.Value, shape: ir.Type) -> ir.Value:
    if not isinstance(shape, ir.Aggregate):
        return value
    members = zip(_items.members_of(builder, value), shape.elements, strict=True)
    return _items.aggregate(builder, shape, [retyped(builder, *member) for member in members])


def call(site: Site, symbol: str, result: ir.Type, arguments: Sequence[ir.Value]) -> ir.Value:
    flags = ConfigStack.top_or_none()
    major, minor, *_ = (
        getattr(flags, "compute_capability", None) or cuda.get_current_device().compute_capability
    )
    architecture = get_arch_option(major, minor).removeprefix("compute_")
    is_debugging = getattr(flags, "error_model", None) == "python"
    site.context.active_code_library.add_linking_file(_code(symbol, architecture, not is_debugging))

    module = site.builder.module
    passed = [retyped(site.builder, one, passed_type(module, one.type)) for one in arguments]
    shape = ir.FunctionType(passed_type(module, result), [one.type for one in passed])
    function = cgutils.get_or_insert_function(module, shape, symbol)
    function.attributes.add("nounwind")
    if symbol.startswith(("wf_math_", "wf_convert_")):
        function.attributes.add("readnone")
    else:  # or the call, and its barriers, could be copied into both arms of a branch
        function.attributes.add("convergent")
        site.builder.function.attributes.add("convergent")
    return retyped(site.builder, site.builder.call(function, passed), result)
