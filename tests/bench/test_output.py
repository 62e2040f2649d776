"""Output files are replaced whole or not at all."""

import errno
import os

import pytest
from runner._json_file import FileError, write_atomically


def test_creates_folders_and_replaces_the_file(tmp_path):
    path = tmp_path / "new" / "results.json"
    write_atomically(path, "first")
    write_atomically(path, "second")
    assert [(file, file.read_text()) for file in path.parent.iterdir()] == [(path, "second")]


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "results.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(FileError, match="No space left"):
        write_atomically(path, "new")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(FileError, match="not a plain file"):
        write_atomically(tmp_path, "text")
