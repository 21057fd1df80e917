"""The text of PDF, DOCX and XLSX files."""

import contextlib
import io
import re
import threading
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from tenon.core.errors import ToolError
from tenon.workspace.readers.html import as_markdown

DOCUMENT_SUFFIXES = (".pdf", ".docx", ".xlsx", ".xlsm")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")

_MOST_PAGES = 10_000
_MOST_ROWS = 50_000  # of a sheet
_MOST_XML_BYTES = 100 * 2**20
_MARGIN_PART = re.compile(r"word/(header|footer)\d*\.xml")
_PDFIUM = threading.Lock()  # the library is not thread-safe, even across documents


class _TooLong(Exception):
    pass


@lru_cache(maxsize=1)  # A long document is read in several ranges.
def document_text(name: str, data: bytes) -> str:
    kind = name.rpartition(".")[2].upper()
    try:
        return {"PDF": _pdf, "DOCX": _docx}.get(kind, _xlsx)(data)
    except _TooLong as error:
        raise ToolError(
            f"{name} {error}.", advice="Convert the part that you need with a command, and read that."
        ) from None
    except Exception as error:  # Damaged files raise errors of many types.
        raise ToolError(
            f"Cannot read {name} as {kind}: {str(error).rstrip('.')[:200]}. "
            "It may be damaged or need a password; ask the user for its text."
        ) from None


def _pdf(data: bytes) -> str:
    import pypdfium2  # type: ignore[import-untyped]

    pages = []
    with _PDFIUM, contextlib.closing(pypdfium2.PdfDocument(data)) as document:
        if len(document) > _MOST_PAGES:
            raise _TooLong(f"has {len(document):,} pages, over the limit of {_MOST_PAGES:,}")
        for index in range(len(document)):
            with (
                contextlib.closing(document[index]) as page,
                contextlib.closing(page.get_textpage()) as layer,
            ):
                text = layer.get_text_bounded().strip() or "(no text: blank or scanned)"
            pages.append(f"[Page {index + 1} of {len(document)}]\n{text}\n")
    return "".join(pages)


def _unpackable(data: bytes) -> io.BytesIO:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _MOST_XML_BYTES + len(data):
            raise _TooLong(f"unpacks to over the limit of {_MOST_XML_BYTES >> 20} MB")
    return io.BytesIO(data)


def _docx(data: bytes) -> str:
    """Return a document's text with its tracked changes accepted. Notes, comments and headers follow it."""
    import mammoth  # type: ignore[import-untyped]

    converted = mammoth.convert_to_html(
        _unpackable(data),
        style_map="comment-reference => sup",
        include_embedded_style_map=False,
        convert_image=mammoth.images.img_element(lambda image: {"src": "image"}),
    )
    return "\n\n".join([as_markdown(converted.value), *dict.fromkeys(_headers_and_footers(data))])


def _headers_and_footers(data: bytes) -> Iterator[str]:
    """Yield the text of each header and footer of a DOCX, which mammoth leaves out."""
    from xml.etree import ElementTree

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for found in filter(None, map(_MARGIN_PART.fullmatch, archive.namelist())):
            paragraphs = ElementTree.fromstring(archive.read(found[0])).findall(".//{*}p")
            lines = ["".join(run.text or "" for run in line.findall(".//{*}t")) for line in paragraphs]
            if any(lines):
                yield "\n".join([f"[Page {found[1]}]", *filter(None, lines)])


def _xlsx(data: bytes) -> str:
    """Return a workbook's rows. A formula is shown with the value that was saved for it."""
    from openpyxl import load_workbook
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

    with_formulas = load_workbook(_unpackable(data), read_only=True, data_only=False)
    with_values = load_workbook(_unpackable(data), read_only=True, data_only=True)
    lines = []
    for sheet, values in zip(with_formulas.worksheets, with_values.worksheets, strict=True):
        lines.append(f"[Sheet {sheet.title}{'' if sheet.sheet_state == 'visible' else ', hidden'}]")
        for worksheet in (sheet, values):
            if isinstance(worksheet, ReadOnlyWorksheet):
                worksheet.reset_dimensions()  # Many programs write wrong ones.
        rows = zip(sheet.iter_rows(values_only=True), values.iter_rows(values_only=True), strict=True)
        for number, (cells, results) in enumerate(islice(rows, _MOST_ROWS), 1):
            text = " | ".join(map(_cell, cells, results)).rstrip(" |")
            if text:
                lines.append(f"Row {number}: {text}")
        if next(rows, None):
            lines.append(f"(Only the first {_MOST_ROWS:,} rows of this sheet are read.)")
    return "\n".join(lines)


def _cell(written: object, value: object) -> str:
    written = getattr(written, "text", written)  # of an array formula
    if value not in (None, written):
        shown = f"{value} ({written})"
    elif written is None:
        shown = ""
    else:
        shown = str(written)
    return shown.removesuffix(" 00:00:00").replace("\n", " ")
