"""A kernel's source in, its machine code out: from the disk cache, or else from NVRTC."""

import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path

from warpfold import _cache, _nvrtc, _nvrtc_choice
from warpfold._paths import INCLUDE, INSTALLED

_STANDARD_HEADERS = {
    f"cuda/std/{name}": "#include <kernels/standard.hpp>"
    for name in ("cstddef", "cstdint", "type_traits", "utility")
}


def digest_of_headers(*folders: Path) -> str:
    digest = hashlib.sha256()
    for folder in folders:
        for name in sorted(map(str, folder.rglob("*.hpp"))):
            text = Path(name).read_bytes()
            digest.update(f"{name.removeprefix(str(folder))} {len(text)}\n".encode() + text)
    return digest.hexdigest()


@functools.cache
def _installed_headers() -> str:
    return digest_of_headers(INCLUDE, INSTALLED / "kernels")


def compiled(source: str, options: Sequence[str], output: str, nvrtc: _nvrtc.Nvrtc) -> bytes:
    """`output` is one of NVRTC's, and the options must settle which."""
    options = ["--std=c++17", *options]
    ingredients = (_installed_headers(), options, nvrtc.identity, source)
    key = hashlib.sha256(repr(ingredients).encode()).hexdigest()
    code = _cache.read(key)
    if code is None:
        search = [f"-I{INCLUDE}", f"-I{INSTALLED}"]
        code = nvrtc.compile(source, _STANDARD_HEADERS, options + search, output)
        _cache.write(key, code)
    return code


def cubin_for(source: str, architecture: int) -> bytes:
    """The extension calls this for each kernel that the process has not yet loaded."""
    options = [f"--gpu-architecture=sm_{architecture}", "--device-int128"]
    return compiled(source, options, "CUBIN", _nvrtc_choice.for_kernels(architecture))
