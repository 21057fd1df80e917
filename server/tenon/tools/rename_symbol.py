import asyncio
import contextlib
import keyword
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from pydantic import Field

from tenon.core.editor import Editor
from tenon.core.errors import ToolError
from tenon.core.language_servers import SourceLocation
from tenon.text.diffs import keep_line_ends, text_hunks
from tenon.text.display import shorten
from tenon.text.line_ends import same_lines
from tenon.text.lines import Lines
from tenon.text.merge import MergeResult, merge
from tenon.tools.declaration import ToolContext, ToolFlag, tool
from tenon.tools.proposals import Edit, TextChange
from tenon.tools.symbols import SymbolArguments, last_part, no_server, place_of
from tenon.workspace.callers import text_of
from tenon.workspace.readers.syntax import new_syntax_error
from tenon.workspace.search.listing import shown_name
from tenon.workspace.search.matches import search

_ATTEMPTS = 15  # against a user whose typing keeps shifting the lines
_INSTALLED = {"node_modules", "site-packages"}
_SCRIPT_SUFFIX = re.compile(r"\.[cm]?[jt]sx?")
_SCRIPT_KEYWORD = re.compile(
    "break|case|catch|class|const|continue|debugger|default|delete|do|else|enum|export|extends|false|finally|"
    "for|function|if|import|in|instanceof|new|null|return|super|switch|this|throw|true|try|typeof|var|void|"
    "while|with"
)


class Args(SymbolArguments):
    new_name: str = Field(min_length=1)


@tool("edit", "Rename {symbol} to {new_name}", ToolFlag.NEEDS_LANGUAGE_SERVERS)
async def rename_symbol(args: Args, context: ToolContext) -> Edit:
    """Rename a symbol in every file, through a language server."""
    files = context.files
    if not files.language_servers.available:
        raise no_server(args.path)
    path = files.resolve(args.path)
    await files.editor.sync()
    seen = context.seen.get(path)
    known = seen.text if seen and seen.text else ""
    # The model counts lines in the text that it saw.
    base = known if last_part(args.symbol) in Lines(known).line(args.line - 1) else await files.text(path)
    changes = await _changes(args, base, context)

    note = ""
    definitions = await _own_definitions(args, base, context)
    if definitions and _paths(changes).isdisjoint(place.path for place in definitions):
        # At a use of an imported name, some servers only give the import an alias.
        definition = definitions[0]
        at_definition = args.model_copy(update={"path": str(definition.path), "line": definition.line})
        from_definition = await _changes(at_definition, await files.text(definition.path), context)
        if path in _paths(from_definition):
            changes = from_definition
        else:
            note = f"Only an alias was made: the definition in {files.label(definition.path)} keeps its name."
    for change in changes:
        await asyncio.to_thread(_require_valid_name, args.new_name, change)
    other_uses = await _note_on_other_uses(args.symbol, _paths(changes), context)
    return Edit(changes, f"{note} {other_uses}".strip())


def _paths(changes: Sequence[TextChange]) -> set[Path]:
    return {change.path for change in changes}


async def _own_definitions(args: Args, base: str, context: ToolContext) -> list[SourceLocation]:
    """Return where the workspace defines the symbol under this name. Refuse a symbol of a library."""
    files = context.files
    name = last_part(args.symbol)
    line = _line_in(await files.text(files.resolve(args.path)), base, args.line)
    try:
        place = await place_of(args.model_copy(update={"line": line}), context)
        found = await files.language_servers.navigate("definition", place) or []
    except ToolError:
        return []  # A server may rename what it cannot look up.
    own = []
    foreign = []
    for definition in found:
        text = await text_of(files, definition.path)
        if text and name not in re.findall(r"[\w$]+", Lines(text).line(definition.line - 1)):
            continue  # The symbol is an alias, which can be renamed whatever it stands for.
        is_installed = _INSTALLED.intersection(definition.path.parts) - set(files.root.parts)
        if context.bounds.contains(definition.path) and not is_installed:
            own.append(definition)
        else:
            foreign.append(definition)
    if foreign and not own:
        where = files.label(foreign[0].path)
        raise ToolError(f"`{name}` cannot be renamed: it is defined outside the project's code, in {where}.")
    return own


def _require_valid_name(name: str, change: TextChange) -> None:
    """Refuse a name that breaks the file. Keywords need their own test, since the parsers let many pass."""
    suffix = change.path.suffix
    is_keyword = suffix in (".py", ".pyi") and keyword.iskeyword(name)
    if _SCRIPT_SUFFIX.fullmatch(suffix) and _SCRIPT_KEYWORD.fullmatch(name):
        # A member may have such a name, as in `cache.delete`.
        declaration = re.compile(rf"\b(?:function|class|const|let|var|as|interface|type|enum)\s+{name}\b")
        is_keyword = len(declaration.findall(change.text)) > len(declaration.findall(change.base or ""))
    advice = "Choose another name."
    if is_keyword:
        raise ToolError(f"Nothing was renamed: `{name}` is a keyword.", advice=advice)
    error = new_syntax_error(change.path, change.base, change.text)
    if error:
        raise ToolError(f"Nothing was renamed: {change.path.name} would not parse ({error}).", advice=advice)


async def _changes(args: Args, base: str, context: ToolContext) -> tuple[TextChange, ...]:
    for _ in range(_ATTEMPTS):
        changes = await _attempt(args, base, context)
        if changes:
            return changes
        await context.files.editor.await_pause(context.files.resolve(args.path))
    raise ToolError("Nothing was renamed: the symbol's lines kept changing or moving.", advice="Try again.")


async def _attempt(args: Args, base: str, context: ToolContext) -> tuple[TextChange, ...] | None:
    """Return the changes, or None if typing leaves it in doubt which places the language server meant."""
    files = context.files
    path = files.resolve(args.path)
    with _buffer_history(files.editor) as texts:
        line = _line_in(await files.text(path), base, args.line)

        async def line_stayed() -> bool:
            await files.editor.sync()
            since = [*texts.get(path, ()), await files.text(path)]
            return all(_line_in(text, base, args.line) == line for text in since)

        try:
            place = await place_of(args.model_copy(update={"line": line}), context)
            patches = await files.language_servers.rename(place, args.new_name)
        except ToolError:
            if await line_stayed():
                raise
            return None
        if patches is None:
            raise no_server(args.path)
        if not await line_stayed():
            return None
    if not patches:
        raise ToolError(
            f"The language server found nothing to rename at `{args.symbol}`.", advice="Use search_files."
        )
    changes = [await _change(file, patch, texts.get(file, ()), context) for file, patch in patches.items()]
    return None if None in changes else tuple(filter(None, changes))


async def _change(
    path: Path, patch: Callable[[str], str], texts: Sequence[str], context: ToolContext
) -> TextChange | None:
    """Return the change, or None unless it suits all the texts. The language server had any one of them."""
    files = context.files
    snapshot = await files.read(path)
    buffer = files.editor.buffer(path)
    is_buffer_stale = buffer and not snapshot.buffer and not same_lines(buffer.text, snapshot.text or "")
    if snapshot.text is None or is_buffer_stale:
        raise ToolError(f"Nothing was renamed: {files.label(path)} changed meanwhile.", advice="Try again.")
    base = texts[-1] if texts and snapshot.buffer else snapshot.text

    def suits_all() -> bool:
        return all(merge(base, patch(base), text) == MergeResult(patch(text)) for text in texts[:-1])

    if not await asyncio.to_thread(suits_all):
        return None
    seen = context.seen.get(path)
    knows_whole = bool(seen and seen.whole and seen.text == base)
    return TextChange(path, base, keep_line_ends(base, patch(base)), knows_whole)


@contextlib.contextmanager
def _buffer_history(editor: Editor) -> Iterator[dict[Path, list[str]]]:
    """Collect every text that each buffer has during the block, in order."""
    texts: dict[Path, list[str]] = {}

    def record() -> bool:
        for buffer in editor.buffers():
            history = texts.setdefault(buffer.path, [])
            if not history or history[-1] != buffer.text:
                history.append(buffer.text)
        return False  # So the editor calls this again after each change.

    record()
    recording = asyncio.create_task(editor.wait_until(record))
    try:
        yield texts
    finally:
        recording.cancel()
        record()


def _line_in(text: str, base: str, line: int) -> int:
    """Return where a line of `base` is in `text`. Both count from 1."""
    above = (hunk for hunk in text_hunks(base, text) if hunk.end < line)
    return line + sum(len(hunk.lines) - (hunk.end - hunk.start) for hunk in above)


async def _note_on_other_uses(symbol: str, renamed: Collection[Path], context: ToolContext) -> str:
    """Name the other files that hold the symbol. A server that is still loading renames only in open ones."""
    files = context.files
    name = last_part(symbol)
    if not name.isidentifier():
        return ""
    found = await search(files, context.bounds, files.root, rf"\b{name}\b", None, 0, 10_000)
    others = [file for file in found.rows if files.root / file not in renamed]
    if not others:
        return ""
    listed = shorten(", ".join(map(shown_name, others)), 500)
    return f"`{name}` also occurs in {listed}. Check whether that is the same symbol."
