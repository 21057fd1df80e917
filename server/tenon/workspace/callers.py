"""Finds the files that a change to another file may break.

This searches for names. A language server could not list the users of a definition that has gone.
"""

import asyncio
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tenon.core.errors import ToolError
from tenon.text.diffs import text_hunks
from tenon.text.line_ends import split_lines
from tenon.workspace.bounds import Bounds
from tenon.workspace.files import Files
from tenon.workspace.readers.definitions import GRAMMARS, MOST_CHARACTERS, Definition, definitions
from tenon.workspace.search.matches import count_matches
from tenon.workspace.search.patterns import NamePattern

_MOST_NAMES = 100
_MOST_MOVED = 50
_MOST_COLUMNS = 200
_NAME = re.compile(r"[^\W\d]\w*")
_DECLARED = re.compile(r"\s*(?:(?:export|pub|static|const|let|var|type|#define)\s+)*([^\W\d]\w*)")
_OWN_ATTRIBUTE = re.compile(r"\b(?:self|this|cls)\.(\w+)\s*(?::|=(?!=))")
_FIELD = re.compile(
    r"\s*(?:[\w<>\[\](),.*&?]+\s+)*?[*&]*(\w+)(?:\[\w*\])?[?!]?\s*(?:[:=;]|,\s*$)|\s*(\w+)\s*$"
)
_GO_FIELDS = re.compile(r"\s*(\w+(?:, \w+)*)")
_FUNCTION_SIGNATURE = re.compile(r"(?!.*\b(?:class|record) ).*\(")
_NAMED_AFTER_THEIR_FOLDER = ("__init__", "index", "init", "mod")
_FAMILIES = (
    {".py", ".pyi"},
    {".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"},
    {".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"},
)


@dataclass(frozen=True)
class SourceChange:
    path: Path
    old: str | None  # None if there was no such file
    new: str | None  # None if the file goes, or moves to `moved_to`
    moved_to: Path | None = None


async def text_of(files: Files, path: Path) -> str | None:
    """Return a file's text, or None if it is missing, unreadable or no text file."""
    try:
        return (await files.read(path)).text
    except ToolError:
        return None


async def changes_of_move(files: Files, source: Path, target: Path) -> list[SourceChange]:
    """Describe a move that is yet to be made. For a folder, this covers its first source files."""

    def moved_files() -> list[Path]:
        if not source.is_dir():
            return [source]
        return list(islice((path for path in source.rglob("*") if path.suffix in GRAMMARS), _MOST_MOVED))

    changes = []
    for path in await asyncio.to_thread(moved_files):
        text = await text_of(files, path)
        if text is not None:
            changes.append(SourceChange(path, text, None, target / path.relative_to(source)))
    return changes


async def changed_names(change: SourceChange) -> set[str]:
    """Return the names by which other files may refer to what the change touches."""
    names = await asyncio.to_thread(_touched_names, change)
    if change.new is None:
        names.add(_module_name(change.path))
    return names


async def find_callers(files: Files, bounds: Bounds, path: Path, names: Collection[str]) -> list[Path]:
    """Return the other files of the same language that may use these names of a file, likeliest first."""
    if not names or not re.fullmatch(r"\.\w+", path.suffix):
        return []
    suffixes = next((family for family in _FAMILIES if path.suffix in family), {path.suffix})
    endings = ",".join(f"*{suffix}" for suffix in sorted(suffixes))
    pattern = NamePattern(f"{{{endings}}}" if len(suffixes) > 1 else endings, "")

    async def files_with(words: Sequence[str]) -> set[Path]:
        regex = "|".join(re.sub(r"\W", ".", word) for word in words)
        counts, _ = await count_matches(
            files, bounds, files.root, rf"\b({regex})\b", pattern, multiline=False
        )
        return {files.root / name for name in counts}

    users, importers = await asyncio.gather(
        files_with(sorted(names)[:_MOST_NAMES]), files_with([_module_name(path)])
    )

    def unlikeliness(caller: Path) -> tuple[bool, bool, bool, Path]:
        return caller not in users, caller not in importers, caller.parent != path.parent, caller

    return sorted((users | importers) - {path}, key=unlikeliness)


def renamed_names(change: SourceChange) -> dict[str, str]:
    """Return the new name of each definition, field or variable that the change renames, by its old name."""
    if not change.old or not change.new or len(change.old) > MOST_CHARACTERS:
        return {}
    grammar = GRAMMARS.get(change.path.suffix)
    found = definitions(change.old, grammar) if grammar else []
    defined = {name for definition in found for name in _NAME.findall(definition.names[-1])}
    lines = split_lines(change.old)
    renamed = {}
    for hunk in text_hunks(change.old, change.new):
        for old_line, new_line in zip(lines[hunk.start : hunk.end], hunk.lines, strict=False):
            if _NAME.split(old_line.strip()) != _NAME.split(new_line.strip()):
                continue
            declared = defined | _member_names(old_line, change.path, None)
            pairs = zip(_NAME.findall(old_line), _NAME.findall(new_line), strict=True)
            for old, new in pairs:
                if old != new and (old in declared or f"{old}:" in old_line):
                    renamed[old] = new
    return renamed


def with_names(text: str, renamed: Mapping[str, str]) -> str:
    return _NAME.sub(lambda name: renamed.get(name[0], name[0]), text)


def removed_words(old: str, new: str) -> set[str]:
    """Return the words that a change takes from a place in a text, even if they remain elsewhere."""
    lines = split_lines(old)
    removed: set[str] = set()
    for hunk in text_hunks(old, new):
        before = _NAME.findall(" ".join(lines[hunk.start : hunk.end]))
        removed |= set(before) - set(_NAME.findall(" ".join(hunk.lines)))
    return removed


def mentions(text: str, names: Collection[str]) -> bool:
    return any(word in names for word in _NAME.findall(text))


def _touched_names(change: SourceChange) -> set[str]:
    old = change.old or ""
    new = change.new or ""
    if not old or len(old) > MOST_CHARACTERS:
        return set()
    hunks = text_hunks(old, new)
    grammar = GRAMMARS.get(change.path.suffix)
    found = definitions(old, grammar) if grammar else []
    names: set[str] = set()
    for definition in found:
        if any(hunk.start < definition.last and definition.first <= hunk.end + 1 for hunk in hunks):
            names.update(_NAME.findall(definition.names[-1]))
    # The grammars list no constants, fields or re-exports, and some languages have no grammar.
    lines = split_lines(old)
    remaining = set(_NAME.findall(new))
    for hunk in hunks:
        for number, line in enumerate(lines[hunk.start : hunk.end], hunk.start + 1):
            is_top_level = not line[:1].isspace()
            if not is_top_level and change.new is not None:
                around = [definition for definition in found if definition.first <= number <= definition.last]
                names |= _member_names(line, change.path, around[-1] if around else None)
            if is_top_level and change.new is not None:
                names.update(word for word in _NAME.findall(line) if not grammar or word not in remaining)
            declared = _DECLARED.match(line)
            if is_top_level and declared and line[declared.end() :].lstrip().startswith((":", "=")):
                names.add(declared[1])
    return {name for name in names if not name.startswith("__")}


def _member_names(line: str, path: Path, owner: Definition | None) -> set[str]:
    """Return the fields and constants that a line declares. `owner` is the innermost definition around it."""
    line = line[:_MOST_COLUMNS]
    names = set(_OWN_ATTRIBUTE.findall(line))
    # Other files cannot name a function's local variables.
    if owner and _FUNCTION_SIGNATURE.match(owner.signature):
        return names
    field = (_GO_FIELDS if path.suffix == ".go" else _FIELD).match(line)
    if field:
        names.update(_NAME.findall(field[1] or field[2]))
    return names


def _module_name(path: Path) -> str:
    stem = path.name.partition(".")[0] or path.name
    return path.parent.name if stem in _NAMED_AFTER_THEIR_FOLDER or path.suffix == ".go" else stem
