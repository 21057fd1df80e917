import json
import re

import pytest

from reading import Project
from tenon.core.errors import ToolError
from tenon.tools.read_file import read_file
from tenon.workspace import disk
from tenon.workspace.readers import documents

PDF = b"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 100]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length 39>>stream
BT /F 12 Tf 20 50 Td (Oak is hard) Tj ET
endstream endobj
trailer<</Root 1 0 R>>"""


async def test_a_range_is_numbered_and_only_it_counts_as_seen(tmp_path):
    project = Project(tmp_path, {"a.txt": "one\r\ntwo\fstill\rthree"})
    result = await project.call(read_file, path="a.txt", start_line="2", end_line=99)
    assert result.text == "Lines 2-3 of 3:\n2 | two\fstill\n3 | three"
    assert project.seen.get(project.root / "a.txt").ranges == ((2, 3),)


async def test_following_the_notes_reads_every_line_once(tmp_path):
    lines = [f"row {n}" for n in range(30_000)]
    project = Project(tmp_path, {"a.txt": "\n".join(lines)})
    shown, start = [], ["1"]
    while start:
        text = (await project.call(read_file, path="a.txt", start_line=start[0])).text
        shown += re.findall(r"^\d+ \| (.*)", text, re.M)
        start = re.findall(r"start_line=(\d+)", text)
    assert shown == lines
    assert project.seen.get(project.root / "a.txt").whole


@pytest.mark.parametrize("budget", [1000, 100_000])
async def test_a_cut_line_is_not_seen(tmp_path, budget):
    project = Project(tmp_path, {"a.js": "x" * 200_000 + "\nend\n"})
    assert "line cut" in (await project.call(read_file, budget, path="a.js")).text
    assert project.seen.get(project.root / "a.js").ranges == ((2, 2),)


@pytest.mark.parametrize(("content", "said"), [(b"", "empty"), (b"\0\1\2", "binary")])
async def test_files_without_text_are_named_as_such(tmp_path, content, said):
    result = await Project(tmp_path, {"a.png": content}).call(read_file, path="a.png")
    assert said in result.text and not result.is_error


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"path": "gone.pdf"}, "does not exist"),
        ({"path": "a.txt", "start_line": 5}, "has 2 lines"),
        ({"path": "a.txt", "start_line": 2, "end_line": 1}, "before start_line"),
        ({"path": "bad.pdf"}, "as PDF"),
        ({"path": "bad.docx"}, "as DOCX"),
        ({"path": "big.gif"}, "smaller copy"),
    ],
)
async def test_bad_input_is_explained(tmp_path, arguments, said):
    contents = {"a.txt": "a\nb\n", "bad.pdf": "?", "bad.docx": "?", "big.gif": b"GIF89a" + bytes(30_000_001)}
    with pytest.raises(ToolError, match=said):
        await Project(tmp_path, contents).call(read_file, **arguments)


async def test_an_image_has_the_type_of_its_content(tmp_path):
    result = await Project(tmp_path, {"a.png": b"\xff\xd8\xff\0"}).call(read_file, path="a.png")
    assert [(image.media_type, image.data) for image in result.images] == [("image/jpeg", "/9j/AA==")]


async def test_a_pdf_is_read_but_is_no_base_for_edits(tmp_path):
    project = Project(tmp_path, {"a.PDF": PDF})
    assert "[Page 1 of 1]\n2 | Oak is hard" in (await project.call(read_file, path="a.PDF")).text
    assert not project.seen.known


async def test_a_negative_start_counts_from_the_end_and_offset_and_limit_are_taken(tmp_path):
    project = Project(tmp_path, {"a.txt": "a\nb\nc\nd\n"})
    assert (await project.call(read_file, path="a.txt", start_line=-2)).text.endswith("4:\n3 | c\n4 | d")
    assert (await project.call(read_file, path="a.txt", offset="2", limit=1)).text.endswith("4:\n2 | b")
    assert not read_file.note_on_unknown_arguments({"path": "a.txt", "offset": 2, "limit": 1})
    assert "`colour`" in read_file.note_on_unknown_arguments({"path": "a.txt", "colour": "red"})


@pytest.mark.parametrize(
    ("name", "symbol", "text"),
    [
        ("a.py", "B.read", "class A:\n  def read(s): no\nclass B:\n  @x\n  def read(s): yes\n"),
        ("a.go", "B.Read", "package a\nfunc (a A) Read() { no() }\nfunc (b *B) Read() { yes() }\n"),
        ("a.rs", "B::read", "impl A {\nfn read() { no }\n}\nimpl T for B {\nfn read() { yes }\n}\n"),
        ("a.cpp", "B::read", "int A::read() { no; }\nint *B::read() { yes; }\n"),
        ("a.ts", "read", "export const other = () => no;\nexport const read = () => yes;\n"),
        ("a.lua", "M.read", "function M.other() no() end\nM.read = function() yes() end\n"),
        ("a.java", "read", "class A {\nint other() { no(); }\nint read() { yes(); }\n}\n"),
    ],
)
async def test_a_definition_is_read_by_its_name(tmp_path, name, symbol, text):
    project = Project(tmp_path, {name: text})
    shown = (await project.call(read_file, path=name, symbol=symbol)).text
    assert "yes" in shown and "no" not in shown
    with pytest.raises(ToolError, match=r"(?is)does not define.*read"):
        await project.call(read_file, path=name, symbol="missing")


async def test_a_large_file_gives_its_start_and_its_outline_unless_a_range_is_given(tmp_path):
    text = "".join(
        f"def step_{n}():\n" + "    value = 'some words to fill the line'\n" * 30 for n in range(50)
    )
    project = Project(tmp_path, {"a.py": text})
    shown = (await project.call(read_file, path="a.py")).text
    assert len(shown) < 5000 and shown.endswith("1520-1550 | def step_49():")
    seen = project.seen.get(project.root / "a.py")
    assert not seen.whole and seen.ranges == ((1, int(re.search(r"Cut after line (\d+)", shown)[1])),)
    assert (await project.call(read_file, path="a.py", end_line=-1)).summary == "1,550 lines"


async def test_markdown_is_outlined_by_its_headings_and_plain_text_gives_its_start(tmp_path):
    text = "# One\r\n```\r\n# a comment\r\n```\r\n" + "Some words.\r\n" * 3000 + "## Two\r\n"
    project = Project(tmp_path, dict.fromkeys(["a.md", "a.txt", "SKILL.md"], text))
    assert (await project.call(read_file, path="a.md")).text.endswith("outline:\n1 | # One\n3005 | ## Two")
    plain = (await project.call(read_file, path="a.txt")).text
    assert 7000 < len(plain) < 8200 and "start_line=" in plain and "outline" not in plain
    assert len((await project.call(read_file, path="SKILL.md")).text) > 30_000


async def test_a_notebook_that_was_read_in_part_is_not_seen(tmp_path):
    cell = {"cell_type": "markdown", "metadata": {}, "source": "Some words.\n" * 4000}
    notebook = {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    project = Project(tmp_path, {"a.ipynb": json.dumps(notebook)})
    await project.call(read_file, path="a.ipynb")
    assert not project.seen.known
    await project.call(read_file, path="a.ipynb", end_line=-1)
    assert project.seen.known


async def test_a_name_that_only_looks_the_same_is_found_if_it_is_the_only_one(tmp_path):
    project = Project(tmp_path, {"cafe\u0301/at 9\u202fAM.txt": "found\n", "a\xa0b": "", "a\u2009b": ""})
    assert "found" in (await project.call(read_file, path="caf\xe9/at 9 AM.txt")).text
    with pytest.raises(ToolError, match="does not exist"):
        await project.call(read_file, path="a b")


async def test_an_image_or_a_document_past_its_limit_is_refused_unread(tmp_path, monkeypatch):
    project = Project(tmp_path, {"long.pdf": PDF, "big.png": bytes(30_000_001)})
    monkeypatch.setattr(documents, "_MOST_PAGES", 0)
    with pytest.raises(ToolError, match=r"over the limit of 0\. Convert"):
        await project.call(read_file, path="long.pdf")
    monkeypatch.delattr(disk, "read_file")
    with pytest.raises(ToolError, match="smaller copy"):
        await project.call(read_file, path="big.png")


async def test_a_large_file_of_one_line_gets_no_advice_to_read_a_range(tmp_path):
    project = Project(tmp_path, {"a.json": "[" + "1," * 20_000 + "1]\n"})
    text = (await project.call(read_file, path="a.json")).text
    assert "range of lines" not in text and "use search_files or a command" in text
