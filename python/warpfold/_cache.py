"""Compiled kernels on disk. An entry is a checksum and a cubin, and appears whole or not at all.

The GPU runs what is found here, so a folder that another user could write to is never used.
Nothing here fails: without a cache, each process compiles its own kernels.
"""

import contextlib
import hashlib
import os
import stat
from pathlib import Path

_CHECKSUM_BYTES = hashlib.sha256().digest_size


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


def _require_private(path: Path, status: os.stat_result) -> None:
    if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise PermissionError(f"another user can write to {path}")


def _checksum(key: str, cubin: bytes) -> bytes:
    return hashlib.sha256(key.encode() + cubin).digest()


def read(key: str) -> bytes | None:
    try:
        path = folder() / key
        with path.open("rb") as file:
            _require_private(path, os.fstat(file.fileno()))
            checksum, cubin = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    return cubin if checksum == _checksum(key, cubin) else None


def write(key: str, cubin: bytes) -> None:
    with contextlib.suppress(OSError):
        path = folder() / key
        draft = path.with_suffix(f".{os.urandom(8).hex()}")
        try:
            with os.fdopen(
                os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb"
            ) as file:
                file.write(_checksum(key, cubin) + cubin)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
