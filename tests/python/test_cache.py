"""The kernel cache on disk."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from warpfold import _cache, _compiler, _nvrtc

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
