"""The kernel cache on disk."""

import os
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from warpfold import _cache, _compiler, _nvrtc
from warpfold.__main__ import main

SOURCE = 'extern "C" __global__ void tiny(int* x) { *x = 1; }'


@pytest.fixture
def compilations(tmp_path, monkeypatch) -> list[str]:
    """An empty cache, and the sources that NVRTC gets from now on."""
    monkeypatch.setenv("WARPFOLD_CACHE_DIR", str(tmp_path))
    seen, compile_source = [], _nvrtc.Nvrtc.compile

    def noting(self, source, *others):
        seen.append(source)
        return compile_source(self, source, *others)

    monkeypatch.setattr(_nvrtc.Nvrtc, "compile", noting)
    return seen


def test_a_kernel_is_compiled_once_and_kept_private(compilations):
    assert _compiler.cubin_for(SOURCE, 90) == _compiler.cubin_for(SOURCE, 90)
    assert len(compilations) == 1
    (entry,) = _cache.folder().iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (entry, entry.parent)] == [0o600, 0o700]


def test_the_key_has_all_that_a_kernel_depends_on(compilations, monkeypatch):
    _compiler.cubin_for(SOURCE, 90)
    _compiler.cubin_for(SOURCE + " ", 90)
    _compiler.cubin_for(SOURCE, 80)
    monkeypatch.setattr(_nvrtc.Nvrtc, "identity", "another version")
    _compiler.cubin_for(SOURCE, 90)
    monkeypatch.setattr(_compiler, "_installed_headers", lambda: "other headers")
    _compiler.cubin_for(SOURCE, 90)
    assert len(compilations) == 5


def test_the_headers_digest_sees_an_edit(tmp_path):
    header = tmp_path / "deep/a.hpp"
    header.parent.mkdir()
    header.write_text("int a;")
    before = _compiler.digest_of_headers(tmp_path)
    header.write_text("int b;")
    assert _compiler.digest_of_headers(tmp_path) != before


@pytest.mark.parametrize(
    "damage", [lambda x: b"", lambda x: x[:-1], lambda x: x[:40] + b"?" + x[41:]]
)
def test_a_damaged_entry_is_replaced(compilations, damage):
    cubin = _compiler.cubin_for(SOURCE, 90)
    (entry,) = _cache.folder().iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert _compiler.cubin_for(SOURCE, 90) == _compiler.cubin_for(SOURCE, 90) == cubin
    assert len(compilations) == 2


def test_a_folder_that_others_can_write_to_is_not_used(compilations):
    _compiler.cubin_for(SOURCE, 90)
    _cache.folder().chmod(0o777)
    _compiler.cubin_for(SOURCE, 90)
    assert len(compilations) == 2


def test_a_home_where_nothing_can_be_made(compilations, tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.touch()  # a file, since root could write to any folder
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("WARPFOLD_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    assert _compiler.cubin_for(SOURCE, 90) == _compiler.cubin_for(SOURCE, 90)
    assert len(compilations) == 2


def test_a_failed_write_leaves_nothing(compilations, monkeypatch):
    def refuse(*_):
        raise OSError("the disk is full")

    monkeypatch.setattr(Path, "replace", refuse)
    assert b"tiny" in _compiler.cubin_for(SOURCE, 90)
    assert not list(_cache.folder().iterdir())


def test_processes_never_see_half_an_entry(compilations):
    script = """
from warpfold import _cache
cubin = bytes(1 << 20)
for _ in range(30):
    _cache.write("key", cubin)
    assert _cache.read("key") == cubin
"""
    processes = [subprocess.Popen([sys.executable, "-c", script], env=os.environ) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert [entry.name for entry in _cache.folder().iterdir()] == ["key"]


def key(number: int) -> str:
    return f"{number:064x}"


def aged(name: str, kibibytes: int, hours: float) -> str:
    path, then = _cache.folder() / name, time.time() - hours * 3600
    if not path.exists():
        path.write_bytes(bytes(kibibytes << 10))
    os.utime(path, (then, then))
    return name


def names() -> set[str]:
    return {path.name for path in _cache.folder().iterdir()}


def test_the_least_recently_used_go_first(compilations, monkeypatch):
    monkeypatch.setenv("WARPFOLD_CACHE_MIB", "1")
    for number in range(3):
        _cache.write(key(number), bytes(300 << 10))
        aged(key(number), 300, hours=9 - number)
    assert _cache.read(key(0))
    _cache.write(key(3), bytes(300 << 10))
    assert names() == {key(0), key(2), key(3)}


def test_abandoned_drafts_go_even_if_there_is_room(compilations):
    aged(f"{key(0)}.{'a' * 16}", 1, hours=2)
    kept = {aged(f"{key(1)}.{'b' * 16}", 1, hours=0.1), aged(f"{key(2)}.ltoir", 1, hours=99)}
    _cache.write(key(3), b"code")
    assert names() == {*kept, key(3)}


def test_a_size_of_0_spares_only_what_is_in_use_or_not_ours(compilations, monkeypatch):
    monkeypatch.setenv("WARPFOLD_CACHE_MIB", "0")
    aged(f"{key(0)}.ltoir", 1, hours=2)
    kept = {aged(f"{key(1)}.ltoir", 1, hours=0.1), aged("users_own.cu", 1, hours=99)}
    assert b"tiny" in _compiler.cubin_for(SOURCE, 90)
    assert names() == kept


@pytest.mark.parametrize("value", ["1G", "-1", "0.5", "9" * 5000], ids=lambda value: value[:4])
def test_a_bad_size_is_named_even_on_a_hit(compilations, monkeypatch, capsys, value):
    _compiler.cubin_for(SOURCE, 90)
    monkeypatch.setenv("WARPFOLD_CACHE_MIB", value)
    with pytest.raises(ValueError, match=r"WARPFOLD_CACHE_MIB is .* whole number of MiB"):
        _compiler.cubin_for(SOURCE, 90)
    main(["info"])
    assert "refused: WARPFOLD_CACHE_MIB is" in capsys.readouterr().out


def test_processes_may_evict_at_once(compilations, monkeypatch):
    monkeypatch.setenv("WARPFOLD_CACHE_MIB", "1")
    script = """
from warpfold import _cache
for number in range(200):
    key, cubin = f"{number % 23:064x}", bytes([number % 23]) * 100_000
    _cache.write(key, cubin)
    assert _cache.read(key) in (cubin, None)
"""
    processes = [subprocess.Popen([sys.executable, "-c", script], env=os.environ) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    _cache.write(key(99), b"code")
    assert 0 < sum(path.stat().st_size for path in _cache.folder().iterdir()) <= 1 << 20
