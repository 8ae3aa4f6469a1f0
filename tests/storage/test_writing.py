import os
import threading
from pathlib import Path

import pytest

from rpcore.engine.execution.threads import Cancelled
from rpcore.errors import InputError
from rpcore.storage.writing import atomic_file, require_writable, write_atomically, write_together


def test_a_failed_write_leaves_the_old_file_alone(tmp_path, monkeypatch):
    path = tmp_path / "new" / "model"
    write_atomically(path, b"old")

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(InputError, match="No space left"):
        write_atomically(path, b"new")
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]
    with pytest.raises(InputError, match="cannot be written"):
        write_atomically(tmp_path, b"new")


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")
def test_writing_keeps_links_modes_and_pipes(tmp_path):
    private, link, pipe = (tmp_path / name for name in ("private", "link", "pipe"))
    private.touch(0o400)
    link.symlink_to(private)
    write_atomically(link, b"new")
    assert (private.read_bytes(), private.stat().st_mode & 0o777) == (b"new", 0o400)

    os.mkfifo(pipe)
    threading.Thread(target=write_atomically, args=(pipe, b"piped"), daemon=True).start()
    assert pipe.read_bytes() == b"piped"
    assert pipe.is_fifo()


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), PermissionError(13, "Open in Excel")])
@pytest.mark.parametrize("step", range(5))
def test_old_and_new_files_are_never_mixed(tmp_path, monkeypatch, fault, step):
    paths, seen, rename = [tmp_path / name for name in "abc"], [], Path.replace
    write_together(dict.fromkeys(paths[:2], b"old"))

    def faulty(source, target):
        seen.append({path.read_bytes() for path in paths if path.exists()})
        if len(seen) == step + 1:
            raise fault
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", faulty)
    with pytest.raises((KeyboardInterrupt, InputError)):
        write_together(dict.fromkeys(paths, b"new"))
    assert {b"old", b"new"} not in seen, "as a killed process would have left them"
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == {"a": b"old", "b": b"old"}
    write_together(dict.fromkeys(paths, b"new"))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"] * 3


def test_cancelled_work_is_not_taken_for_a_fault_of_the_disk(tmp_path):
    with pytest.raises(Cancelled), atomic_file(tmp_path / "table") as file:
        file.write(b"half")
        raise Cancelled
    assert not list(tmp_path.iterdir())


def test_trying_a_folder_leaves_nothing(tmp_path):
    require_writable(tmp_path / "new" / "deeper" / "file")
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    for path, cause in [("", "is a folder"), ("file/a/b", "is a file"), ("x" * 300, "too long")]:
        with pytest.raises(InputError, match=cause):
            require_writable(tmp_path / path)
