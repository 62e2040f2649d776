"""Compiled kernels on disk. An entry is a checksum and a cubin, and appears whole or not at all.

The GPU runs what is found here, so a folder that another user could write to is never used.
No fault of the disk is an error: without a cache, each process compiles its own kernels.

A file's modification time is that of its last use. Eviction needs no lock, since a reader keeps
a file that it has opened, and one that finds none compiles again.
"""

import contextlib
import hashlib
import os
import re
import stat
import time
from pathlib import Path

_DEFAULT_MEBIBYTES = 512
_CHECKSUM_BYTES = hashlib.sha256().digest_size
# An entry, a library for CuTe DSL, or a draft of either. Any other file is not ours to remove.
_OUR_NAME = re.compile(r"[0-9a-f]{64}(\.ltoir|\.[0-9a-f]{16})?")
# Drafts and libraries are used by their paths, so another process may need them for this long.
_SECONDS_IN_USE = 3600


def limit_in_mebibytes() -> int:
    text = os.environ.get("WARPFOLD_CACHE_MIB") or str(_DEFAULT_MEBIBYTES)
    if not re.fullmatch("[0-9]{1,12}", text.strip()):
        raise ValueError(
            f"WARPFOLD_CACHE_MIB is {text!a:.40}, and must be a whole number of MiB, "
            f"such as {_DEFAULT_MEBIBYTES}"
        )
    return int(text)


def folder() -> Path:
    """Creates it if need be. Raises OSError, with the reason, if it cannot be used."""
    if chosen := os.environ.get("WARPFOLD_CACHE_DIR"):
        root = Path(chosen)
    else:
        try:
            root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "warpfold")
        except RuntimeError as error:
            raise OSError("this user has no home") from error
    kernels = root / "kernels"
    kernels.mkdir(mode=0o700, parents=True, exist_ok=True)
    _require_private(kernels, kernels.stat())
    return kernels


def writable_folder() -> Path:
    kernels = folder()
    if not os.access(kernels, os.W_OK):
        raise PermissionError(f"{kernels} is read-only")
    return kernels


def _require_private(path: Path, status: os.stat_result) -> None:
    if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise PermissionError(f"another user can write to {path}")


def _checksum(key: str, cubin: bytes) -> bytes:
    return hashlib.sha256(key.encode() + cubin).digest()


def files_in(kernels: Path) -> dict[str, os.stat_result]:
    """Ours, by name."""
    files = {}
    with os.scandir(kernels) as listing:
        for file in listing:
            if _OUR_NAME.fullmatch(file.name):
                with contextlib.suppress(FileNotFoundError):  # another process has removed it
                    files[file.name] = file.stat(follow_symlinks=False)
    return files


def _evict(kernels: Path) -> None:
    """Removes abandoned drafts, and the least recently used files until the rest fit."""
    files = files_in(kernels)
    excess = sum(status.st_size for status in files.values()) - (limit_in_mebibytes() << 20)
    in_use_since = time.time() - _SECONDS_IN_USE
    for name, status in sorted(files.items(), key=lambda file: file[1].st_mtime_ns):
        is_entry, is_draft = "." not in name, "." in name and not name.endswith(".ltoir")
        if (excess > 0 or is_draft) and (is_entry or status.st_mtime < in_use_since):
            with contextlib.suppress(OSError):
                if (kernels / name).lstat().st_mtime_ns != status.st_mtime_ns:
                    continue  # it has been used since the listing
                (kernels / name).unlink()
            excess -= status.st_size


def mark_used(path: Path) -> None:
    with contextlib.suppress(OSError):  # it is not there, or the cache is read-only
        os.utime(path)


def put(path: Path, content: bytes) -> None:
    """Writes a file whole or not at all, and makes room for it. Raises OSError."""
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
        _evict(path.parent)


def read(key: str) -> bytes | None:
    limit_in_mebibytes()  # a bad value is an error at once, and not only at some later miss
    try:
        path = folder() / key
        with path.open("rb") as file:
            _require_private(path, os.fstat(file.fileno()))
            checksum, cubin = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    mark_used(path)
    return cubin if checksum == _checksum(key, cubin) else None


def write(key: str, cubin: bytes) -> None:
    with contextlib.suppress(OSError):
        put(folder() / key, _checksum(key, cubin) + cubin)
