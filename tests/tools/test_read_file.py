import io
import json
import re

import docx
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


async def test_documents_are_read_but_are_no_base_for_edits(tmp_path):
    document, data = docx.Document(), io.BytesIO()
    document.add_paragraph("木材")
    table = document.add_table(1, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "ash"
    table.cell(0, 2).text = "elm"
    document.save(data)
    project = Project(tmp_path, {"a.docx": data.getvalue(), "a.PDF": PDF})
    assert (await project.call(read_file, path="a.docx")).text.endswith("1 | 木材\n2 | | ash | elm |")
    assert "[Page 1 of 1]\n2 | Oak is hard" in (await project.call(read_file, path="a.PDF")).text
    assert not project.seen.known


async def test_an_unsaved_notebook_shows_cells_and_where_to_edit_them(tmp_path):
    picture = {"data": {"image/png": "QUJD" * 999}}
    cells = [
        {"cell_type": "markdown", "source": ["# Title"]},
        {"cell_type": "code", "source": ["x = 1\n", "plot(x)"], "outputs": [{"text": ["drawn"]}, picture]},
    ]
    project = Project(tmp_path, {"a.ipynb": "{broken"})
    assert "1 | {broken" in (await project.call(read_file, path="a.ipynb")).text
    project.type("a.ipynb", json.dumps({"cells": cells}, indent=1))
    text = (await project.call(read_file, path="a.ipynb")).text
    assert "x = 1\nplot(x)\n[Output]\ndrawn" in text and "QUJD" not in text
    first, last = re.findall(r"JSON lines (\d+)-(\d+)", text)[1]
    raw = (await project.call(read_file, path="a.ipynb", start_line=first, end_line=last)).text
    assert json.loads("".join(re.findall(r"^\d+ \| (.*)", raw, re.M))) == cells[1]


async def test_an_image_or_a_document_past_its_limit_is_refused_unread(tmp_path, monkeypatch):
    project = Project(tmp_path, {"long.pdf": PDF, "big.png": bytes(30_000_001)})
    monkeypatch.setattr(documents, "_MOST_PAGES", 0)
    with pytest.raises(ToolError, match=r"over the limit of 0\. Convert"):
        await project.call(read_file, path="long.pdf")
    monkeypatch.delattr(disk, "read_file")
    with pytest.raises(ToolError, match="smaller copy"):
        await project.call(read_file, path="big.png")
