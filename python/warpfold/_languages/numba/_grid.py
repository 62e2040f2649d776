"""How the grid's handle gets from coop.launch to a collective in any function of the kernel.

It waits in shared memory, behind a function. Each module that needs the function has a weak one
that stops the kernel, and the kernel that coop.launch makes overrides it.
"""

from llvmlite import ir
from numba.cuda import cgutils, nvvmutils, types
from numba.cuda.core.errors import TypingError
from numba.cuda.cudadrv.nvvm import ADDRSPACE_SHARED
from numba.cuda.launchconfig import current_launch_config

from warpfold._languages.numba import _link
from warpfold._languages.numba._functions import InKernel, Plan, Site
from warpfold._languages.numba._items import I32

_I64 = ir.IntType(64)
_POINTER = ir.IntType(8).as_pointer()
_NEEDS_LAUNCH = "a kernel that uses coop.grid must be launched as coop.launch(kernel, threads)(...)"

NO_HANDLE = ir.Constant(_POINTER, None)


def _getter(module: ir.Module) -> ir.Function:
    return cgutils.get_or_insert_function(module, ir.FunctionType(_POINTER, []), "warpfold_grid")


def handle(site: Site) -> ir.Value:
    if current_launch_config() is not None:  # only while kernel[blocks, threads] is compiling
        raise TypingError(_NEEDS_LAUNCH)
    getter = _getter(site.builder.module)
    if getter.is_declaration:
        getter.linkage = "weak"
        builder = ir.IRBuilder(getter.append_basic_block())
        cause, file, function = (
            site.context.insert_string_const_addrspace(builder, text)
            for text in (_NEEDS_LAUNCH, "warpfold", "a collective")
        )
        shape = ir.FunctionType(ir.VoidType(), [_POINTER, _POINTER, I32, _POINTER, _I64])
        fail = cgutils.get_or_insert_function(builder.module, shape, "__assertfail")
        builder.call(fail, [cause, file, I32(0), function, _I64(1)])
        builder.ret(NO_HANDLE)
    return site.builder.call(getter, [])


@InKernel
def open_grid(scratch: types.Type) -> Plan:
    """Every thread calls it first. `scratch` is an address."""

    def emit(site: Site, address: ir.Value) -> ir.Value:
        builder = site.builder
        kept = cgutils.add_global_variable(
            builder.module, _I64, "warpfold_handle", ADDRSPACE_SHARED
        )
        kept.linkage, kept.initializer = "internal", ir.Constant(_I64, ir.Undefined)

        getter = ir.IRBuilder(_getter(builder.module).append_basic_block())
        getter.function.attributes.add("alwaysinline")
        # Left generic: a cast from the global space can hang NVVM 13.0, and a hint can break it.
        getter.ret(getter.inttoptr(getter.load(kept), _POINTER))

        opened = _link.call(site, "wf_grid_open", _POINTER, [builder.inttoptr(address, _POINTER)])
        x, y, z = (nvvmutils.call_sreg(builder, f"tid.{axis}") for axis in "xyz")
        with builder.if_then(
            builder.icmp_unsigned("==", builder.or_(builder.or_(x, y), z), I32(0))
        ):
            builder.store(builder.ptrtoint(opened, _I64), kept)
        return site.context.get_dummy_value()

    return Plan(types.none, emit)
