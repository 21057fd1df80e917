import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from tenon.core.errors import ToolError
from tenon.core.results import ToolOutcome
from tenon.text.display import count, shorten
from tenon.tools.declaration import ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.other_folders import with_other_folders
from tenon.workspace.search.enclosing_names import with_enclosing_names
from tenon.workspace.search.listing import folder_prefix, shown_name
from tenon.workspace.search.matches import count_matches, in_other_encodings, render, search
from tenon.workspace.search.patterns import NamePattern

_MOST_CHARACTERS = 14_000  # Past this, a narrower search serves better than a longer result.
_LONGEST_COUNTS = 4000
_CUT = "(Cut here: there are more matches. Narrow the path, regex or file_pattern, or set context to 0.)"
_NO_MATCHES = ToolOutcome("No matches.", "no matches")


class Args(ToolArguments):
    OTHER_NAMES: ClassVar = {
        "pattern": "regex",
        "glob": "file_pattern",
        "include": "file_pattern",
        "-C": "context",
        "-A": "context",
        "-B": "context",
    }

    path: str = "."
    regex: str = Field(min_length=1, max_length=5000, description="In ripgrep's syntax.")
    file_pattern: str = Field("", max_length=1000, description="A glob such as *.py.")
    context: int = Field(2, ge=0, le=1000, description="Lines around each match; 2 by default.")
    files_only: bool = Field(False, description="Give counts by file.")
    multiline: bool = False

    @classmethod
    def with_own_names(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Accept the options of Claude Code's Grep."""
        meant = dict(super().with_own_names(given))
        meant.pop("-n", None)  # Lines are always numbered.
        if meant.pop("-i", None) in (True, "true") and meant.get("regex"):
            meant["regex"] = f"(?i){meant['regex']}"
        if meant.pop("output_mode", None) in ("files_with_matches", "count"):
            meant["files_only"] = True
        return meant


@tool("search", "Search {path} for {regex}", ToolFlag.ESSENTIAL)
async def search_files(args: Args, context: ToolContext) -> ToolOutcome:
    """Search the lines of files, leaving out ignored ones."""
    return with_other_folders(await _search(args, context), context.files.resolve(args.path), context)


async def _search(args: Args, context: ToolContext) -> ToolOutcome:
    files = context.files
    path = files.resolve(args.path)
    name = files.label(path)
    if not os.path.exists(path) and not files.editor.buffer(path):
        raise files.missing(path)
    if context.bounds.is_secret(path) or ".git" in path.parts:
        raise ToolError(f"{name} is secret or git's own data, which is never searched.")
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise ToolError(f"{name} is a special file (a pipe, socket or device), not a regular one.")
    prefix = folder_prefix(files.label(path if path.is_dir() else path.parent))
    pattern = NamePattern(args.file_pattern, prefix) if args.file_pattern else None
    decoded, left_out = await in_other_encodings(context.bounds, path, args.regex, pattern)
    outcome = await _matches(args, context, path, pattern, decoded)
    if not left_out:
        return outcome
    note = f"(Matches may be missing from {count(left_out, 'file')} in other encodings. Narrow the path.)"
    return replace(outcome, text=f"{outcome.text}\n\n{note}")


async def _matches(
    args: Args, context: ToolContext, path: Path, pattern: NamePattern | None, decoded: dict[str, str]
) -> ToolOutcome:
    files = context.files
    folder = path if path.is_dir() else path.parent
    prefix = folder_prefix(files.label(folder))
    budget = min(context.budget, _MOST_CHARACTERS)
    regex = args.regex.replace("\0", r"\x00").encode(errors="replace").decode()

    async def count_by_file(room: int) -> ToolOutcome:
        counts, more = await count_matches(
            files, context.bounds, path, regex, pattern, multiline=args.multiline, decoded=decoded
        )
        if not counts:
            return _NO_MATCHES
        summary = f"{count(sum(counts.values()), 'match')} in {count(len(counts), 'file')}"
        if more:
            summary = f"over {summary}"
        return ToolOutcome(f"{summary.capitalize()}:\n{_by_file(counts, prefix, room)}", summary)

    if args.files_only and path.is_dir():
        return await count_by_file(budget - 100)
    matches = await search(
        files,
        context.bounds,
        path,
        regex,
        pattern,
        args.context,
        budget,
        multiline=args.multiline,
        decoded=decoded,
    )
    room = budget // 3 if matches.cut and path.is_dir() else budget
    matches = await with_enclosing_names(matches, folder, files, room)
    text, shown, cut = render(matches, prefix, budget - len(_CUT) - 2, context.redactor)
    if cut and path.is_dir():
        counts = await count_by_file(min(_LONGEST_COUNTS, budget // 3))
        text = render(matches, prefix, budget // 3, context.redactor)[0]
        return ToolOutcome(f"{text}\n\n{_CUT}\n\n{counts.text}", counts.summary)
    if cut:
        return ToolOutcome(f"{text}\n\n{_CUT}", f"{count(shown, 'match')} and more")
    if not shown:
        return _NO_MATCHES
    return ToolOutcome(text, f"{count(shown, 'match')} in {count(len(matches.rows), 'file')}")


def _by_file(counts: dict[str, int], prefix: str, room: int) -> str:
    """List the files with the most matches, and add up the others by their top folder."""
    lines: list[str] = []
    others: dict[str, list[int]] = defaultdict(list)
    room_for_files = room * 0.8
    for name, number in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        line = f"{shown_name(prefix + name)}: {number}"
        if not others and len(line) < room_for_files:
            lines.append(line)
            room_for_files -= len(line) + 1
        else:
            top, slash, _ = name.partition("/")
            folder = f"{prefix}{top}/" if slash else prefix
            others[folder or "./"].append(number)
    for folder, numbers in sorted(others.items()):
        lines.append(f"{shown_name(folder)}: {sum(numbers)} more in {count(len(numbers), 'file')}")
    return shorten("\n".join(lines), room)
