import codecs
import os

import pytest

from support import FakeEditor
from tenon.core.editor import Capabilities
from tenon.core.errors import ToolError
from tenon.workspace.files import Files

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")


@pytest.fixture
def files(project, editor):
    return Files(project.root, editor)


@pytest.mark.parametrize(
    ("bom", "encoding", "prose"),
    [
        (b"", "utf-8", "你好 🙂"),
        (codecs.BOM_UTF8, "utf-8", "你好"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "你好"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "你好"),
        (b"", "gbk", "这个函数读取配置文件，并且返回其中的所有设置。"),
        (b"", "cp1252", "Le café est très chaud, et la crème brûlée est déjà prête."),
    ],
)
async def test_an_edit_keeps_every_other_byte(project, files, bom, encoding, prose):
    path = project.write("文 件.txt", bom + f"{prose}\r\nx = 1".encode(encoding))
    snapshot = await files.read(path)
    assert snapshot.text == f"{prose}\r\nx = 1"
    assert await files.write(snapshot, snapshot.text.replace("1", "2"))
    assert path.read_bytes() == bom + f"{prose}\r\nx = 2".encode(encoding)


async def test_a_character_that_the_encoding_lacks_is_refused(project, files):
    data = ("これは日本語のコメントです\n" * 3).encode("shift_jis")
    path = project.write("a.txt", data)
    with pytest.raises(ToolError, match="cannot hold"):
        await files.write(await files.read(path), "한\n")
    assert path.read_bytes() == data


async def test_a_saved_buffer_does_not_hide_a_newer_file(project, files, editor):
    path = project.write("a.txt", "old\n")
    editor.open("a.txt")
    project.write("a.txt", "formatted\n")
    snapshot = await files.read(path)
    assert snapshot.text == "formatted\n"
    await files.write(snapshot, "edited\n")
    assert (project.read("a.txt"), editor.reloaded) == ("edited\n", [path])


@pytest.mark.parametrize("where", ["disk", "buffer"])
async def test_a_stale_write_changes_nothing(project, files, editor, where):
    path = project.write("a.txt", "old\n")
    snapshot = await files.read(path)
    (project.write if where == "disk" else editor.type)("a.txt", "mine\n")
    assert not await files.write(snapshot, "edited\n")
    assert await files.text(path) == "mine\n"
    assert sorted(os.listdir(project.root)) == [".git", "a.txt"]


@posix
@pytest.mark.parametrize("link", [os.symlink, os.link])
async def test_modes_and_links_survive(project, files, link):
    path = project.write("run.sh", "old\n")
    path.chmod(0o750)
    link(path, project.root / "alias")
    await files.write(await files.read(files.resolve("alias")), "new\n")
    assert (project.read("run.sh"), project.read("alias")) == ("new\n", "new\n")
    assert path.stat().st_mode & 0o777 == 0o750


async def test_a_read_only_file_is_refused(project, files):
    path = project.write("a.txt", "old\n")
    path.chmod(0o444)
    with pytest.raises(ToolError, match="read-only"):
        await files.write(await files.read(path), "new\n")


@pytest.mark.parametrize(
    ("make", "hint"),
    [
        pytest.param(lambda path: os.mkfifo(path), "special", marks=posix),
        (os.mkdir, "folder"),
        (lambda path: path.write_bytes(b"\0\1"), "binary"),
    ],
)
async def test_what_is_not_text_is_named(project, files, make, hint):
    make(project.root / "thing")
    with pytest.raises(ToolError, match=hint):
        await files.read(project.root / "thing")


async def test_a_save_that_is_ahead_of_its_keys_is_no_newer_file(project):
    class Lagging(FakeEditor):
        capabilities = Capabilities(buffers=True, saves_edits=True)

        async def sync(self):
            self.type("a.txt", "typed on\n")

    path, editor = project.write("a.txt", "old\n"), Lagging(project.root)
    editor.open("a.txt")
    project.write("a.txt", "typed\n")
    assert (await Files(project.root, editor).read(path)).buffer.text == "typed on\n"
