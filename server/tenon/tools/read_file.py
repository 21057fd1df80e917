import asyncio
import base64
import contextlib
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field

from tenon.core.errors import ToolError
from tenon.core.images import MOST_READ_BYTES, image_type
from tenon.core.messages import Image
from tenon.core.results import ToolOutcome
from tenon.task import seen_files
from tenon.text.display import count, shorten
from tenon.text.secrets.patterns import has_private_key
from tenon.tools.declaration import ToolArguments, ToolContext, ToolFlag, tool
from tenon.workspace.files import UNSURE_ENCODING, BinaryFileError
from tenon.workspace.readers import documents
from tenon.workspace.readers.definitions import GRAMMARS, MOST_CHARACTERS, Definition, definitions
from tenon.workspace.readers.excerpts import NumberedExcerpt, numbered
from tenon.workspace.readers.notebooks import HOW_TO_EDIT, as_cells, is_notebook
from tenon.workspace.readers.outline import outline
from tenon.workspace.secret_names import may_be_secret

_MOST_WITHOUT_THREAD = 50_000  # characters that cost less to number than a thread does
_USUAL_LENGTH = 40_000  # characters of a read with no end_line
_LARGE_FILE = 20_000  # characters, beyond which a read with no range gives only the start and an outline
_START_BESIDE_OUTLINE = 3000
_START_ALONE = 8000
_MOST_REDACTED = 10_000_000  # characters of a file that is redacted whole, and not only the excerpt
_LONGEST_OUTLINE = 8000
_LINE_NUMBER = re.compile(r"^\d+ \| ", re.MULTILINE)


class Args(ToolArguments):
    path: str = Field(min_length=1)
    start_line: int | None = Field(None, description="Negative counts from the end.")
    end_line: int | None = Field(None, ge=-1)
    symbol: str = Field("", description="A definition to read alone, such as Builder.read.")

    @classmethod
    def with_own_names(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Accept `offset` and `limit`, which other agents' tools take."""
        meant = dict(super().with_own_names(given))
        if "offset" in meant and "start_line" not in meant:
            meant["start_line"] = meant.pop("offset")
        with contextlib.suppress(LookupError, ValueError, TypeError):
            first = int(meant.get("start_line") or 1)
            if "end_line" not in meant and first > 0:
                meant["end_line"] = first + int(meant["limit"]) - 1
                del meant["limit"]
        return meant


@tool("read", "Read {path} {symbol}", ToolFlag.ESSENTIAL)
async def read_file(args: Args, context: ToolContext) -> ToolOutcome:
    """Read a text, PDF, DOCX, XLSX, notebook or image file. Lines come as `12 | text`; the prefix is not \
in the file."""
    path = context.files.resolve(args.path)
    result = await _read(path, args, context)
    return replace(result, shows_secrets=True) if _is_approved_secret(path, args, context) else result


def _is_approved_secret(path: Path, args: Args, context: ToolContext) -> bool:
    """Return whether the file is secret, and the gate has therefore had the user approve this very call."""
    if not context.reveals_secrets:
        return False
    names = context.files.aliases(args.path) if may_be_secret(args.path) else (path,)
    return any(map(context.bounds.is_secret, names))


async def _read(path: Path, args: Args, context: ToolContext) -> ToolOutcome:
    files = context.files
    suffix = path.suffix.lower()
    if args.symbol and suffix not in GRAMMARS:
        raise ToolError(
            f"There is no parser for {files.label(path)}.", advice=f"Find `{args.symbol}` with search_files."
        )
    if suffix in documents.DOCUMENT_SUFFIXES:
        data = await _bytes(path, context)
        text = await asyncio.to_thread(documents.document_text, files.label(path), data)
        if not text:
            return ToolOutcome("It has no text.", "no text")
        return _result(await _excerpt(text, args, context))
    if suffix in documents.IMAGE_SUFFIXES:
        size = path.stat().st_size if os.path.isfile(path) else 0
        if size > MOST_READ_BYTES:
            raise ToolError(
                f"{files.label(path)} is an image of {size:,} bytes, over the limit of {MOST_READ_BYTES:,}.",
                advice="Make a smaller copy and read that.",
            )
        data = await _bytes(path, context)
        media_type = image_type(data)
        if media_type:
            return _image(files.label(path), media_type, data)
    try:
        snapshot = await files.read(path)
    except BinaryFileError as binary:
        return ToolOutcome(str(binary), "binary file")
    if snapshot.text is None:
        raise files.missing(path)
    result = await _read_text(path, snapshot.text, args, context)
    if snapshot.is_unsure:
        text = f"{result.text}\n\n{files.label(path)} {UNSURE_ENCODING}"
        return replace(result, text=text, summary=f"{result.summary}; not UTF-8, and its encoding is unsure")
    return result


async def _read_text(path: Path, text: str, args: Args, context: ToolContext) -> ToolOutcome:
    cells = await asyncio.to_thread(as_cells, text) if is_notebook(path) else None
    if cells is not None:
        excerpt = await _excerpt(cells, args, context)
        if not cells or excerpt.uncut == ((1, excerpt.total),):
            context.seen.show(path, text)
        result = _result(excerpt)
        return replace(result, text=f"{HOW_TO_EDIT}\n{_LINE_NUMBER.sub('', result.text)}")
    if args.symbol:
        return await _definition(path, text, args.symbol, context)
    has_range = args.start_line is not None or args.end_line is not None
    is_large = len(text) > min(_LARGE_FILE, context.budget)
    if is_large and not has_range and path.name != "SKILL.md":  # A skill is meant to be followed whole.
        return await _start_and_outline(path, text, args, context)
    excerpt = await _excerpt(text, args, context)
    _note_seen(path, text, excerpt, context)
    return _result(excerpt)


def _note_seen(path: Path, text: str, excerpt: NumberedExcerpt, context: ToolContext) -> None:
    # Of a huge text only the version is noted, even if every line that was shown is cut.
    if not text or len(text) > seen_files.MOST_CHARACTERS or excerpt.uncut == ((1, excerpt.total),):
        context.seen.show(path, text)
    else:
        for lines in excerpt.uncut:
            context.seen.show(path, text, lines)


async def _definitions(path: Path, text: str) -> list[Definition]:
    grammar = GRAMMARS.get(path.suffix.lower())
    if not grammar or len(text) > MOST_CHARACTERS:
        return []
    return await asyncio.to_thread(definitions, text, grammar)


async def _definition(path: Path, text: str, symbol: str, context: ToolContext) -> ToolOutcome:
    in_file = await _definitions(path, text)
    matching = [definition for definition in in_file if definition.is_named(symbol)]
    exact = [definition for definition in matching if ".".join(definition.names) == symbol]
    named = exact or matching
    if not named:
        names = ", ".join(".".join(definition.names) for definition in in_file)
        known = shorten(names, 2000) or "nothing that can be found"
        raise ToolError(f"{context.files.label(path)} does not define `{symbol}`.\nIt defines {known}.")
    parts: list[str] = []
    room = min(context.budget, _USUAL_LENGTH)
    for definition in named:
        if parts and room < 1000:
            parts.append(f"Also at {definition.row}")
            continue
        excerpt = numbered(text, definition.first, definition.last, room)
        _note_seen(path, text, excerpt, context)
        parts.append(excerpt.text)
        room -= len(excerpt.text)
    ranges = ", ".join(f"{definition.first:,}-{definition.last:,}" for definition in named)
    return ToolOutcome("\n\n".join(parts), f"lines {ranges}")


async def _start_and_outline(path: Path, text: str, args: Args, context: ToolContext) -> ToolOutcome:
    room = min(_LONGEST_OUTLINE, context.budget // 3)
    rows = await asyncio.to_thread(outline, path, text, room, context.redactor)
    length = _START_BESIDE_OUTLINE if rows else _START_ALONE
    excerpt = await _excerpt(text, args, replace(context, budget=min(length, context.budget // 2)))
    _note_seen(path, text, excerpt, context)
    result = _result(excerpt)
    by_name = "a `symbol`, " if rows and path.suffix.lower() in GRAMMARS else ""
    advice = f"This file is large. Read {by_name}a range of lines, or all of it with end_line=-1."
    if excerpt.last == excerpt.total:
        advice = "No line follows. For the rest of a cut line, use search_files or a command."
    if rows:
        advice += f" Its outline:\n{rows}"
    return replace(result, text=f"{result.text}\n\n{advice}")


async def _bytes(path: Path, context: ToolContext) -> bytes:
    data = await context.files.read_bytes(path)
    if data is None:
        raise context.files.missing(path)
    return data


async def _excerpt(text: str, args: Args, context: ToolContext) -> NumberedExcerpt:
    # Models write 0 for the start, and 0 or -1 for the end.
    first = args.start_line or 1
    last = args.end_line if args.end_line and args.end_line > 0 else None
    if last and last < first:
        raise ToolError(
            f"end_line ({last}) is before start_line ({first}).", advice="Both count from the file's start."
        )
    budget = context.budget if args.end_line is not None else min(context.budget, _USUAL_LENGTH)

    def excerpt() -> NumberedExcerpt:
        shown = numbered(text, first, last, budget)
        # Half a token cannot be recognised later, and nor can some lines out of a private key.
        has_cut_lines = shown.uncut != ((shown.first, shown.last),)
        if len(text) > _MOST_REDACTED or not (has_cut_lines or has_private_key(text)):
            return shown
        if _is_approved_secret(context.files.resolve(args.path), args, context):
            return shown
        return numbered(context.redactor.hide(text), first, last, budget)

    return excerpt() if len(text) < _MOST_WITHOUT_THREAD else await asyncio.to_thread(excerpt)


def _result(excerpt: NumberedExcerpt) -> ToolOutcome:
    if excerpt.first <= 1 and excerpt.last == excerpt.total:
        return ToolOutcome(excerpt.text, count(excerpt.total, "line"))
    return ToolOutcome(excerpt.text, f"lines {excerpt.first:,}-{excerpt.last:,} of {excerpt.total:,}")


def _image(name: str, media_type: str, data: bytes) -> ToolOutcome:
    image = Image(media_type, base64.b64encode(data).decode())
    return ToolOutcome(f"{name} is an image of {len(data):,} bytes.", "image", images=(image,))
