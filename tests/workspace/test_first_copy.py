"""A large folder's first checkpoint, which Tenon packs itself, must equal the one that git would make."""

import os
import random
import shutil
import sys

import pytest

from tenon.workspace.checkpoints import first_copy, trees
from tenon.workspace.checkpoints.git_state import Repository
from tenon.workspace.checkpoints.new_files import CheckpointTooLargeError
from tenon.workspace.checkpoints.store import CheckpointStore

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="On Windows git makes the first copy")

SIZES = (0, 1, 15, 16, 2047, 2048, 4095, 4096, 70_000)  # around each border in the pack's format
LEFT_TO_GIT = {".gitattributes", "link", "中文.txt"}


@pytest.fixture
def root(project, monkeypatch):
    monkeypatch.setattr(first_copy, "FEWEST_FILES", 2)
    files = {f"sizes/{'n' * (size % 9)}{size}": random.Random(size).randbytes(size) for size in SIZES}
    files |= {"a/b": b"same", "a.b": b"same", "a b": b"crlf\r\n", "key": b"k", "run": b"r", "中文.txt": b"c"}
    files[".gitattributes"] = b"* text=auto\n"
    for name, data in files.items():
        (project.root / name).parent.mkdir(exist_ok=True)
        (project.root / name).write_bytes(data)
    (project.root / "key").chmod(0o600)
    (project.root / "run").chmod(0o755)
    (project.root / "link").symlink_to("key")
    os.mkfifo(project.root / "a/pipe")
    return project.root


def recorder(root, name):
    store = CheckpointStore(root, root.parent / name)
    return store, trees.TreeRecorder(store, Repository(root))


async def test_the_copy_equals_gits_own_and_git_reads_only_the_unusual_files(root, monkeypatch):
    store, packed = recorder(root, "packed")
    added = []
    add = packed._add
    monkeypatch.setattr(packed, "_add", lambda names: added.extend(names) or add(names))
    snapshot = await packed.record()
    assert await packed.record() == snapshot
    assert set(added) == LEFT_TO_GIT

    monkeypatch.setattr(first_copy, "FEWEST_FILES", 10**6)
    assert snapshot == await recorder(root, "by git")[1].record()
    shutil.rmtree(root)
    await store.git("fsck", "--full", "--strict", snapshot.id)


async def test_a_file_that_is_rewritten_while_the_copy_is_made_shows_as_changed(root, monkeypatch):
    _, packed = recorder(root, "packed")
    update = packed.modes.update

    def rewrite_once(seen, gone):
        monkeypatch.setattr(packed.modes, "update", update)
        (root / "a.b").write_bytes(b"SAME")
        return update(seen, gone)

    monkeypatch.setattr(packed.modes, "update", rewrite_once)
    before = await packed.record()
    changes = await packed.changes_between(before, await packed.record())
    assert [change.path for change in changes] == ["a.b"]


async def test_git_makes_the_copy_if_the_writer_fails(root, monkeypatch):
    expected = await recorder(root, "packed")[1].record()
    monkeypatch.setattr(first_copy, "_WRITER", root / "missing.py")
    assert await recorder(root, "by git")[1].record() == expected


async def test_the_limit_on_bytes_holds(root, monkeypatch):
    monkeypatch.setattr(trees, "MOST_BYTES", 20_000)
    with pytest.raises(CheckpointTooLargeError):
        await recorder(root, "packed")[1].record()
