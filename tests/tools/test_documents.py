import io
import zipfile

import openpyxl
import pytest

from reading import Project
from tenon.tools.read_file import read_file

USUAL = (
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
)
STRICT = (
    "http://purl.oclc.org/ooxml/wordprocessingml/main",
    "http://purl.oclc.org/ooxml/officeDocument/relationships",
)


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def docx(main, related):
    box = f"<w:r><w:pict><v:shape><v:textbox><w:txbxContent><w:p>{run('boxed')}</w:p></w:txbxContent>"
    body = (
        f"<w:p>{run('Pay within ')}<w:del><w:r><w:delText>30</w:delText></w:r></w:del>"
        f"<w:ins>{run('45')}</w:ins>"
        f'{run(" days 木材")}<w:r><w:footnoteReference w:id="2"/><w:endnoteReference w:id="2"/>'
        f'<w:commentReference w:id="2"/></w:r>{box}</v:textbox></v:shape></w:pict></w:r></w:p>'
        f"<w:tbl><w:tr><w:tc><w:p>{run('ash')}</w:p></w:tc><w:tc><w:p>{run('elm')}</w:p></w:tc></w:tr></w:tbl>"
    )
    names = f'xmlns:w="{main}" xmlns:v="urn:schemas-microsoft-com:vml"'
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", f"<w:document {names}><w:body>{body}</w:body></w:document>")
        for kind in ("footnote", "endnote", "comment"):
            note = f'<w:{kind} w:id="2" w:initials="A"><w:p>{run(f"the {kind}")}</w:p></w:{kind}>'
            archive.writestr(f"word/{kind}s.xml", f"<w:{kind}s {names}>{note}</w:{kind}s>")
        for kind, tag in (("header", "hdr"), ("footer", "ftr")):
            archive.writestr(
                f"word/{kind}1.xml", f"<w:{tag} {names}><w:p>{run(f'the {kind}')}</w:p></w:{tag}>"
            )
        archive.writestr(
            "_rels/.rels",
            '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
            f'<Relationship Id="1" Type="{related}/officeDocument" Target="word/document.xml"/>'
            "</Relationships>",
        )
    return data.getvalue()


@pytest.mark.parametrize("namespaces", [USUAL, STRICT])
async def test_every_part_of_a_docx_is_read(tmp_path, namespaces):
    text = (await Project(tmp_path, {"a.docx": docx(*namespaces)}).call(read_file, path="a.docx")).text
    for part in (
        "within 45 days 木材",
        "the footnote",
        "the endnote",
        "the comment",
        "the header",
        "the footer",
        "boxed",
        "| ash | elm |",
    ):
        assert part in text


async def test_a_workbook_is_read_with_its_sheets_and_formulas(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["木材", None, 2.5])
    book.active["A4"] = "=C1*2"
    book.create_sheet("Old").sheet_state = "hidden"
    book.save(data := io.BytesIO())
    text = (await Project(tmp_path, {"a.xlsx": data.getvalue()}).call(read_file, path="a.xlsx")).text
    assert text.endswith("2 | Row 1: 木材 |  | 2.5\n3 | Row 4: =C1*2\n4 | [Sheet Old, hidden]")
