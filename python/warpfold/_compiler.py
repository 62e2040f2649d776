"""A kernel's source in, its machine code out: from the disk cache, or else from NVRTC."""

import functools
import hashlib
from pathlib import Path

from warpfold import _cache, _nvrtc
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


def cubin_for(source: str, architecture: int) -> bytes:
    """The extension calls this for each kernel that the process has not yet loaded."""
    nvrtc = _nvrtc.load()
    options = ["--std=c++17", f"--gpu-architecture=sm_{architecture}"]
    ingredients = (_installed_headers(), options, nvrtc.identity, source)
    key = hashlib.sha256(repr(ingredients).encode()).hexdigest()
    cubin = _cache.read(key)
    if cubin is None:
        search = [f"-I{INCLUDE}", f"-I{INSTALLED}"]
        cubin = nvrtc.compile(source, _STANDARD_HEADERS, options + search)
        _cache.write(key, cubin)
    return cubin
