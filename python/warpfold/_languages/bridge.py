"""The bridge's device functions, by their symbols, as PTX or LTO-IR."""

import re
from collections.abc import Iterable

from warpfold import _compiler, _nvrtc, _nvrtc_choice

_COUNT = "[1-9][0-9]{0,3}"
_GROUP = f"(warp{_COUNT}|row{_COUNT}(in{_COUNT})?|block({_COUNT})?|cluster|grid)"
_OPERATOR = "(plus|times|min|max|band|bor|bxor|user[A-Za-z0-9]*)"
_NUMBER = "([iu](8|16|32|64)|b?f16|f32|f64|fltflt|dbldbl)"
_TYPE = f"{_NUMBER}(x{_COUNT})?"
_FUNCTIONS_BY_OPERANDS = {
    1: "neg|abs|sqrt|rsqrt|exp|log|floor|ceil|trunc|round|isnan|isinf|isfinite",
    2: "add|sub|mul|div|fmod|min|max|eq|ne|lt|le|gt|ge|twosum|twoproduct",
    3: "fma|madd",
}
_FORMS = (
    f"{_GROUP}_(rank|size|sync)",
    f"row{_COUNT}(in{_COUNT})?_index",
    "grid_open",
    f"{_GROUP}_broadcast_{_TYPE}",
    f"{_GROUP}_reduce_{_OPERATOR}_{_TYPE}(_init)?(_valid)?",
    f"{_GROUP}_(in|ex)clusive_{_OPERATOR}_{_TYPE}(_init)?(_valid)?(_reverse)?",
    f"{_GROUP}_(each|scatter)_{_OPERATOR}_{_NUMBER}x{_COUNT}",
    f"convert_{_NUMBER}_{_NUMBER}",
    *(f"math_({names})(_{_NUMBER}){{{count}}}" for count, names in _FUNCTIONS_BY_OPERANDS.items()),
)


def _require_operands(symbol: str) -> None:
    """The compiler would only list the overloads that it tried."""
    function, *operands = symbol.split("_")[2:]
    if function.startswith("two"):
        if operands not in (["f32"] * 2, ["f64"] * 2):
            raise ValueError(f"in {symbol}, the operands must be two f32 or two f64")
    elif not {"fltflt", "dbldbl"} & {*operands}:
        raise ValueError(f"in {symbol}, one operand must be a fltflt or a dbldbl")


def source(symbols: Iterable[str]) -> str:
    """The C++ file that defines them. The headers refuse sizes and types that cannot work."""
    lines = ["#include <warpfold/bridge.hpp>"]
    for symbol in sorted(set(symbols)):
        if not re.fullmatch(f"wf_({'|'.join(_FORMS)})", symbol):
            raise ValueError(
                f"{symbol!r} is not a function of the bridge, whose names are of the form "
                "wf_GROUP_COLLECTIVE_OPERATOR_TYPE, as in wf_warp32_reduce_plus_f32"
            )
        if symbol.startswith("wf_math_"):
            _require_operands(symbol)
        lines.append(f"WF_BRIDGE({', '.join(symbol.split('_')[1:])})")
    return "\n".join(lines) + "\n"


def _options(architecture: int | str) -> list[str]:
    return [f"--gpu-architecture=compute_{architecture}", "--relocatable-device-code=true"]


def _nvrtc_for(architecture: int | str) -> _nvrtc.Nvrtc:
    return _nvrtc_choice.for_linking(int(str(architecture).rstrip("af")))


def ptx(symbols: Iterable[str], architecture: int | str, nvrtc: _nvrtc.Nvrtc | None = None) -> str:
    """`architecture` is the 90 of sm_90."""
    code = _compiler.compiled(
        source(symbols), _options(architecture), "PTX", nvrtc or _nvrtc_for(architecture)
    )
    return code.rstrip(b"\0").decode()


def lto_ir(
    symbols: Iterable[str],
    architecture: int | str,
    nvrtc: _nvrtc.Nvrtc | None = None,
    *,
    no_calls: bool = True,
) -> bytes:
    """With `no_calls`, an error traps with no message, since printing one would leave a call."""
    options = [*_options(architecture), "-dlto", *(["-DWF_BRIDGE_NO_CALLS"] if no_calls else [])]
    return _compiler.compiled(source(symbols), options, "LTOIR", nvrtc or _nvrtc_for(architecture))
