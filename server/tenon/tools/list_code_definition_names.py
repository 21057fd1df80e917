import asyncio
import os
from pathlib import Path

from pydantic import Field

from tenon.core.errors import ToolError
from tenon.core.results import ToolOutcome
from tenon.text.display import count
from tenon.tools.declaration import ToolArguments, ToolContext, tool
from tenon.workspace.readers.definitions import GRAMMARS, MOST_CHARACTERS, definitions
from tenon.workspace.search.listing import shallowest_files, shown_name
from tenon.workspace.search.matches import unsaved_under
from tenon.workspace.search.patterns import NamePattern

_FOLDER_CHARACTERS = 30_000
_SOURCES = f"*{{{','.join(GRAMMARS)}}}"
_CUT = "(Cut here. For the rest, name a subfolder or a file, or use search_files.)"


class Args(ToolArguments):
    path: str = Field(description="A file or folder.")


@tool("search", "Outline {path}")
async def list_code_definition_names(args: Args, context: ToolContext) -> ToolOutcome:
    """List the classes, functions and types in source code, with their line ranges."""
    path = context.files.resolve(args.path)
    is_folder = os.path.isdir(path)
    if is_folder:
        room = min(context.budget, _FOLDER_CHARACTERS) - len(_CUT)
        paths, cut = await _sources(path, context)
    else:
        room = context.budget - len(_CUT)
        paths = [path]
        cut = False
    lines: list[str] = []
    found = 0
    for source in paths:
        try:
            rows = await _outline(source, context)
        except ToolError as error:
            if not is_folder:
                raise
            rows = [f"(Skipped: {shown_name(str(error))})"]
        heading = f"\n{shown_name(context.files.label(source))}\n"
        for row in rows:
            line = heading + row
            heading = ""  # Only a file's first row has it.
            room -= len(line) + 1
            if room < 0:
                break
            lines.append(line)
            if row[0].isdigit():
                found += 1
        if room < 0:
            cut = True
            break
    summary = count(found, "definition")
    if cut:
        lines.append(_CUT)
        summary += " and more"
    text = "\n".join(lines).lstrip("\n")
    return ToolOutcome(text or "No definitions found.", summary)


async def _sources(folder: Path, context: ToolContext) -> tuple[list[Path], bool]:
    """Return the folder's source files, the shallowest first, and whether there are more."""
    listing = await shallowest_files(folder, context.bounds, _FOLDER_CHARACTERS, NamePattern(_SOURCES, ""))
    names = {*listing.names, *await unsaved_under(folder, context.files, context.bounds)}
    paths = (folder / name for name in sorted(names, key=lambda name: (name.count("/"), name)))
    # A link may lead to a secret, or out of the workspace.
    sources = [path for path in paths if path.suffix in GRAMMARS and os.path.realpath(path) == str(path)]
    return sources, listing.cut


async def _outline(path: Path, context: ToolContext) -> list[str]:
    name = context.files.label(path)
    if context.bounds.is_secret(path):
        raise ToolError(f"{name} is a secret file, which is never outlined.")
    text = await context.files.text(path)
    grammar = GRAMMARS.get(path.suffix.lower())
    if not grammar:
        raise ToolError(f"There is no parser for {name}.", advice="Use search_files or read_file.")
    if len(text) > MOST_CHARACTERS:
        raise ToolError(
            f"{name} has over {MOST_CHARACTERS:,} characters, too many to outline.",
            advice="Use search_files.",
        )
    return [definition.row for definition in await asyncio.to_thread(definitions, text, grammar)]
