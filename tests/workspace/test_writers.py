"""Several processes that write one file."""

import os
import subprocess
import sys

from tenon.workspace import disk

WRITER = """
import sys
from pathlib import Path
from tenon.workspace import disk

path, written = Path(sys.argv[1]), 0
while written < 60:
    old = disk.read_file(path)
    written += disk.replace_file(path, old, old + sys.argv[2].encode())
"""


def test_no_write_that_was_reported_is_lost(tmp_path):
    (path := tmp_path / "shared.txt").write_bytes(b"")
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, path, letter]) for letter in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert sorted(path.read_text()) == sorted("abc" * 60)
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_a_scanner_holds_is_replaced_once_it_is_free(tmp_path, monkeypatch):
    replace, refusals = os.replace, [PermissionError(), PermissionError()]

    def held(draft, path):
        if refusals:
            raise refusals.pop()
        replace(draft, path)

    monkeypatch.setattr(disk, "_HELD_FILE_WAITS", (0, 0, 0))  # as on Windows
    monkeypatch.setattr(os, "replace", held)
    (tmp_path / "draft").write_text("new")
    disk._rename(tmp_path / "draft", tmp_path / "a.txt")
    assert (tmp_path / "a.txt").read_text() == "new" and not refusals
