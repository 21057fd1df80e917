"""Several processes that write one file."""

import subprocess
import sys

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
