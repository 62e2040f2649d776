"""A kernel's source in, its machine code out: from the disk cache, or else from NVRTC."""

import functools
import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from warpfold import _cache, _nvrtc, _nvrtc_choice
from warpfold._paths import INCLUDE, INSTALLED

_DIALECT = "--std=c++17"
_STANDARD_HEADERS = {
    f"cuda/std/{name}": "#include <kernels/standard.hpp>"
    for name in ("cstddef", "cstdint", "type_traits", "utility")
}

# A thread waits for another that is compiling its kernel. A forked child has no such other.
_turns: dict[str, threading.Lock] = {}
os.register_at_fork(after_in_child=_turns.clear)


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


def _key(source: str, options: Sequence[str], nvrtc: _nvrtc.Nvrtc) -> str:
    ingredients = (_installed_headers(), [_DIALECT, *options], nvrtc.identity, source)
    return hashlib.sha256(repr(ingredients).encode()).hexdigest()


def compiled(
    source: str,
    options: Sequence[str],
    output: str,
    nvrtc: _nvrtc.Nvrtc,
    on_miss: Callable[[], None] | None = None,
) -> bytes:
    """`output` is one of NVRTC's, and the options must settle which."""
    key = _key(source, options, nvrtc)
    with _turns.setdefault(key, threading.Lock()):
        code = _cache.read(key)
        if code is None:
            if on_miss is not None:
                on_miss()
            search = [f"-I{INCLUDE}", f"-I{INSTALLED}"]
            code = nvrtc.compile(source, _STANDARD_HEADERS, [_DIALECT, *options, *search], output)
            _cache.write(key, code)
    return code


def _options_for(architecture: int) -> list[str]:
    return [f"--gpu-architecture=sm_{architecture}", "--device-int128"]


def cubin_for(source: str, architecture: int, on_miss: Callable[[], None] | None = None) -> bytes:
    """`on_miss` is called first, if the kernel is not in the cache."""
    nvrtc = _nvrtc_choice.for_kernels(architecture)
    return compiled(source, _options_for(architecture), "CUBIN", nvrtc, on_miss)


def is_cached(source: str, architecture: int) -> bool:
    nvrtc = _nvrtc_choice.for_kernels(architecture)
    return _cache.read(_key(source, _options_for(architecture), nvrtc)) is not None
