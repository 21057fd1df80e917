import asyncio
import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from pydantic import Field

from tenon.core.editor import Editor
from tenon.core.errors import ToolError
from tenon.text.diffs import keep_line_ends, text_hunks
from tenon.text.display import shorten
from tenon.text.line_ends import same_lines
from tenon.text.lines import Lines
from tenon.text.merge import MergeResult, merge
from tenon.tools.declaration import ToolContext, ToolFlag, tool
from tenon.tools.proposals import Edit, TextChange
from tenon.tools.symbols import SymbolArguments, last_part, no_server, place_of
from tenon.workspace.search.listing import shown_name
from tenon.workspace.search.matches import search

_ATTEMPTS = 15  # against a user whose typing keeps shifting the lines


class Args(SymbolArguments):
    new_name: str = Field(min_length=1)


@tool("edit", "Rename {symbol} to {new_name}", ToolFlag.NEEDS_LANGUAGE_SERVERS)
async def rename_symbol(args: Args, context: ToolContext) -> Edit:
    """Rename a symbol in every file, through the editor's language server."""
    files = context.files
    if not files.language_servers.available:
        raise no_server(args.path)
    path = files.resolve(args.path)
    await files.editor.sync()
    seen = context.seen.get(path)
    known = seen.text if seen and seen.text else ""
    # The model counts lines in the text that it saw.
    base = known if last_part(args.symbol) in Lines(known).line(args.line - 1) else await files.text(path)
    for _ in range(_ATTEMPTS):
        if changes := await _attempt(args, base, context):
            return Edit(changes, await _left_over(args.symbol, {one.path for one in changes}, context))
        await files.editor.await_pause(path)
    raise ToolError("Nothing was renamed: the symbol's lines kept changing or moving.", advice="Try again.")


async def _attempt(args: Args, base: str, context: ToolContext) -> tuple[TextChange, ...] | None:
    """None if the typing meanwhile leaves it in doubt which places the language server meant."""
    files = context.files
    path = files.resolve(args.path)
    with _recorded(files.editor) as texts:
        line = _line_in(await files.text(path), base, args.line)

        async def held_still() -> bool:
            await files.editor.sync()
            since = [*texts.get(path, ()), await files.text(path)]
            return all(_line_in(text, base, args.line) == line for text in since)

        try:
            place = await place_of(args.model_copy(update={"line": line}), context)
            patches = await files.language_servers.rename(place, args.new_name)
        except ToolError:
            if await held_still():
                raise
            return None
        if patches is None:
            raise no_server(args.path)
        if not await held_still():
            return None
    if not patches:
        raise ToolError(
            f"The language server found nothing to rename at `{args.symbol}`.", advice="Use search_files."
        )
    changes = [await _change(one, patch, texts.get(one, ()), context) for one, patch in patches.items()]
    return None if None in changes else tuple(filter(None, changes))


async def _change(
    path: Path, patch: Callable[[str], str], texts: Sequence[str], context: ToolContext
) -> TextChange | None:
    """The language server had one of these texts, and does not say which: its edits must suit them all."""
    files = context.files
    snapshot, buffer = await files.read(path), files.editor.buffer(path)
    if snapshot.text is None or (
        buffer and not snapshot.buffer and not same_lines(buffer.text, snapshot.text)
    ):
        raise ToolError(f"Nothing was renamed: {files.label(path)} changed meanwhile.", advice="Try again.")
    base = texts[-1] if texts and snapshot.buffer else snapshot.text

    def suits_all() -> bool:
        return all(merge(base, patch(base), text) == MergeResult(patch(text)) for text in texts[:-1])

    if not await asyncio.to_thread(suits_all):
        return None
    seen = context.seen.get(path)
    return TextChange(
        path, base, keep_line_ends(base, patch(base)), bool(seen and seen.whole and seen.text == base)
    )


@contextlib.contextmanager
def _recorded(editor: Editor) -> Iterator[dict[Path, list[str]]]:
    """Every text that each buffer has meanwhile, in order."""
    texts: dict[Path, list[str]] = {}

    def record() -> bool:
        for buffer in editor.buffers():
            if texts.setdefault(buffer.path, [])[-1:] != [buffer.text]:
                texts[buffer.path].append(buffer.text)
        return False

    record()
    recording = asyncio.create_task(editor.wait_until(record))
    try:
        yield texts
    finally:
        recording.cancel()
        record()


def _line_in(text: str, base: str, line: int) -> int:
    """Where that line of `base` has gone. Both count from 1."""
    above = (hunk for hunk in text_hunks(base, text) if hunk.end < line)
    return line + sum(len(hunk.lines) - (hunk.end - hunk.start) for hunk in above)


async def _left_over(symbol: str, renamed: Collection[Path], context: ToolContext) -> str:
    """A language server that is still loading renames in the open files only, and does not say so."""
    files, name = context.files, last_part(symbol)
    if not name.isidentifier():
        return ""
    found = await search(files, context.bounds, files.root, rf"\b{name}\b", None, 0, 10_000)
    others = [one for one in found.rows if files.root / one not in renamed]
    listed = shorten(", ".join(map(shown_name, others)), 500)
    return f"`{name}` also occurs in {listed}. Check whether that is the same symbol." if others else ""
