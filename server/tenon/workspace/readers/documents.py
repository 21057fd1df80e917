"""The text of PDF and DOCX files."""

import contextlib
import io
import threading
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from tenon.core.errors import ToolError

if TYPE_CHECKING:
    from docx.blkcntnr import BlockItemContainer
    from docx.document import Document

DOCUMENT_SUFFIXES = (".pdf", ".docx")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")

_MOST_PAGES = 10_000
_MOST_XML_BYTES = 100 * 2**20
_PDFIUM = threading.Lock()  # the library is not thread-safe, even across documents


class _TooLong(Exception):
    pass


@lru_cache(maxsize=1)  # A long document is read in several ranges.
def document_text(name: str, data: bytes) -> str:
    kind, extract = ("PDF", _pdf) if name.lower().endswith(".pdf") else ("DOCX", _docx)
    try:
        return extract(data)
    except _TooLong as error:
        raise ToolError(
            f"{name} {error}. Convert the part that you need with a command, and read that."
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


def _docx(data: bytes) -> str:
    import docx

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _MOST_XML_BYTES + len(data):
            raise _TooLong(f"unpacks to over the limit of {_MOST_XML_BYTES >> 20} MB")
    return "\n".join(_blocks(docx.Document(io.BytesIO(data))))


def _blocks(container: "Document | BlockItemContainer") -> Iterator[str]:
    from docx.table import Table

    for block in container.iter_inner_content():
        if isinstance(block, Table):
            for row in block.rows:
                # A cell that spans columns is given once for each.
                cells = (" ".join(_blocks(cell)).replace("\n", " ") for cell in dict.fromkeys(row.cells))
                yield f"| {' | '.join(cells)} |"
        elif (text := block.text).strip():
            yield text
