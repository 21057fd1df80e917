import asyncio
import base64
import os
from pathlib import Path

from pydantic import Field

from tenon.core.errors import ToolError
from tenon.core.images import MOST_READ_BYTES, image_type
from tenon.core.messages import Image
from tenon.core.results import Result
from tenon.text.display import count
from tenon.tools.declaration import Arguments, Context, Flag, tool
from tenon.workspace.files import BinaryFile
from tenon.workspace.readers import documents
from tenon.workspace.readers.excerpts import Excerpt, numbered
from tenon.workspace.readers.notebooks import notebook_cells

_QUICK = 50_000  # characters that cost less to number than a thread does


class Args(Arguments):
    path: str = Field(min_length=1)
    start_line: int | None = Field(None, ge=0)
    end_line: int | None = Field(None, ge=-1)


@tool("read", "Read {path}", Flag.ESSENTIAL)
async def read_file(args: Args, context: Context) -> Result:
    """Read a text, PDF, DOCX, notebook or image file. Lines come as `12 | text`; the prefix is not in the \
file."""
    files = context.files
    path = files.resolve(args.path)
    suffix = path.suffix.lower()
    if suffix in documents.DOCUMENT_SUFFIXES:
        text = await asyncio.to_thread(
            documents.document_text, files.label(path), await _bytes(path, context)
        )
        return _result(await _excerpt(text, args, context)) if text else Result("It has no text.", "no text")
    if suffix in documents.IMAGE_SUFFIXES:
        if os.path.isfile(path) and (size := path.stat().st_size) > MOST_READ_BYTES:
            raise ToolError(
                f"{files.label(path)} is an image of {size:,} bytes, over the limit of {MOST_READ_BYTES:,}. "
                "Make a smaller copy and read that."
            )
        data = await _bytes(path, context)
        if media_type := image_type(data):
            return _image(files.label(path), media_type, data)
    try:
        text = await files.text(path)
    except BinaryFile as binary:
        return Result(str(binary), "binary file")
    wants_cells = suffix == ".ipynb" and args.start_line is None and args.end_line is None
    if wants_cells and (cells := await asyncio.to_thread(notebook_cells, text, context.budget)):
        return Result(cells, "notebook")
    excerpt = await _excerpt(text, args, context)
    if not text or excerpt.uncut == ((1, excerpt.total),):
        context.seen.show(path, text)
    else:
        for lines in excerpt.uncut:
            context.seen.show(path, text, lines)
    return _result(excerpt)


async def _bytes(path: Path, context: Context) -> bytes:
    if (data := await context.files.read_bytes(path)) is None:
        raise context.files.missing(path)
    return data


async def _excerpt(text: str, args: Args, context: Context) -> Excerpt:
    # Models write 0 for the start, and 0 or -1 for the end.
    first, last = args.start_line or 1, max(args.end_line or 0, 0) or None
    if last and last < first:
        raise ToolError(
            f"end_line ({last}) is before start_line ({first}). Both count from the file's start."
        )
    if len(text) < _QUICK:
        return numbered(text, first, last, context.budget)
    return await asyncio.to_thread(numbered, text, first, last, context.budget)


def _result(excerpt: Excerpt) -> Result:
    if excerpt.first <= 1 and excerpt.last == excerpt.total:
        return Result(excerpt.text, count(excerpt.total, "line"))
    return Result(excerpt.text, f"lines {excerpt.first:,}-{excerpt.last:,} of {excerpt.total:,}")


def _image(name: str, media_type: str, data: bytes) -> Result:
    image = Image(media_type, base64.b64encode(data).decode())
    return Result(f"{name} is an image of {len(data):,} bytes.", "image", images=(image,))
