import errno
import os

import pytest

from bandwatch.files import write_whole


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_whole(path := tmp_path / "plan.json", b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_whole(path, b"new")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"plan.json": b"old"}


def test_a_private_file_is_private_whatever_a_killed_writer_left(tmp_path):
    (left := tmp_path / "token.partial").write_bytes(b"half of a longer one")
    left.chmod(0o644)
    write_whole(path := tmp_path / "token", b"secret", is_private=True)
    assert (path.read_bytes(), path.stat().st_mode & 0o777, left.exists()) == (b"secret", 0o600, False)
