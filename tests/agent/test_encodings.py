"""Files as people really save them, through both editing tools, on disk and in a buffer."""

import codecs
import os

import pytest

from support import call, done, edit

FRENCH = "# Le café est très chaud, et la crème brûlée est déjà prête.\n"
KINDS = {  # the BOM, the encoding, a first line, and the text to add
    "utf-8 with BOM": (codecs.BOM_UTF8, "utf-8", "# 你好\n", "🙂"),
    "utf-16 le": (codecs.BOM_UTF16_LE, "utf-16-le", "# 你好\n", "🙂"),
    "utf-16 be": (codecs.BOM_UTF16_BE, "utf-16-be", "# 你好\n", "🙂"),
    "gbk": (b"", "gbk", "# 读取配置文件\n", "中文"),
    "shift-jis": (b"", "shift_jis", "# 設定を読む\n", "日本語"),
    "latin-1": (b"", "latin-1", FRENCH, "naïve"),
    "cp1252": (b"", "cp1252", FRENCH, "“5 €”"),
}
posix = pytest.mark.skipif(os.name != "posix", reason="needs links and modes")


@pytest.fixture(params=["replace_in_file", "write_to_file"])
def change(request, service, drive, editor):
    """Has the model read a file and turn `x = 1` into `x = value`. Gives the result."""

    async def run(name, value="2"):
        driver = drive(editor=editor, yes=True)
        files = driver.agent.project.workspace().files
        lines = (await files.text(files.resolve(name))).replace("x = 1", f"x = {value}").splitlines()
        rewrite = call("write_to_file", path=name, content="\n".join(lines) + "\n")
        chosen = rewrite if request.param == "write_to_file" else edit(name, "x = 1", f"x = {value}")
        service.script(call("read_file", path=name), chosen, done())
        await driver.run()
        run.undo = lambda: driver.agent.undo(None)
        return service.last.result

    return run


@pytest.mark.parametrize("kind", KINDS)
async def test_new_text_takes_the_files_encoding(project, change, kind, monkeypatch):
    monkeypatch.setattr("chardet.MINIMUM_THRESHOLD", 0.0)  # It is unsure of any file as short as these.
    bom, encoding, head, added = KINDS[kind]
    before = bom + f"{head}x = 1\n".encode(encoding)
    path = project.write("a.py", before)
    await change("a.py", added)
    assert path.read_bytes() == bom + f"{head}x = {added}\n".encode(encoding)
    await change.undo()
    assert path.read_bytes() == before


@pytest.mark.parametrize("kind", KINDS)
async def test_a_buffer_takes_the_edit_whatever_its_file_can_hold(project, editor, change, kind):
    bom, encoding, head, added = KINDS[kind]
    before = bom + f"{head}x = 1\n".encode(encoding)
    path = project.write("a.py", before)
    editor.type("a.py", f"{head}x = 1\n# 한 ไ\n")
    await change("a.py", added)
    assert (editor.text("a.py"), path.read_bytes()) == (f"{head}x = {added}\n# 한 ไ\n", before)
    await change.undo()
    assert editor.text("a.py") == f"{head}x = 1\n# 한 ไ\n"


async def test_a_buffer_gets_no_character_that_its_file_cannot_hold(project, editor, change):
    project.write("a.py", f"{FRENCH}x = 1\n".encode("cp1252"))
    editor.type("a.py", f"{FRENCH}x = 1\n")
    assert "cannot hold" in (await change("a.py", "中")).text


@pytest.mark.parametrize("bom", [b"", codecs.BOM_UTF8])
async def test_a_stray_byte_stays(project, change, bom):
    before = bom + "# café\n".encode() + b"# \xff\nx = 1\n"
    path = project.write("a.py", before)
    await change("a.py")
    assert path.read_bytes() == before.replace(b"x = 1", b"x = 2")


@pytest.mark.parametrize("bom", [b"", codecs.BOM_UTF8])
async def test_a_doubtful_guess_is_named_and_nothing_is_written_in_it(project, service, change, bom):
    before = bom + "# Größe der Straße\n".encode() + b"# \xa9 2020\nx = 1\n"
    path = project.write("a.py", before)
    result = await change("a.py", "'café'")
    assert result.is_error and "not sure of its encoding" in result.text and path.read_bytes() == before
    assert "not sure of its encoding" in service.requests[1].result.text


async def test_a_sure_guess_takes_new_text(project, change):
    head = "# これは日本語のコメントです\n" * 3
    path = project.write("a.py", f"{head}x = 1\n".encode("shift_jis"))
    await change("a.py", "設定")
    assert path.read_bytes() == f"{head}x = 設定\n".encode("shift_jis")


@pytest.mark.parametrize("is_open", [False, True], ids=["disk", "buffer"])
@pytest.mark.parametrize("text", ["a\r\nb\nx = 1\r\nc\rd\n", "a\rx = 1\rb\r", "a\r\nx = 1", "x = 1\n\n"])
async def test_line_ends_stay(project, editor, change, text, is_open):
    project.write("a.py", text)
    if is_open:
        editor.open("a.py")
    await change("a.py")
    assert (editor.text if is_open else project.read)("a.py") == text.replace("1", "2")


@posix
@pytest.mark.parametrize("link", [os.symlink, os.link])
async def test_modes_links_and_odd_names_stay(project, change, link):
    name = "-my 文件 #1 [a]%20'.sh"
    path = project.write("run.sh", "x = 1\n")
    path.chmod(0o750)
    link(path, project.root / name)
    await change(name)
    assert (project.read("run.sh"), path.stat().st_mode & 0o777) == ("x = 2\n", 0o750)
    assert path.samefile(project.root / name)


async def test_a_read_only_file_is_refused(project, change):
    project.write("a.py", "x = 1\n").chmod(0o444)
    assert "read-only" in (await change("a.py")).text
    assert project.read("a.py") == "x = 1\n"
