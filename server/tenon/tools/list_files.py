import os
from typing import ClassVar

from pydantic import Field

from tenon.core.errors import ToolError
from tenon.core.results import ToolOutcome
from tenon.text.display import count
from tenon.tools.declaration import ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.other_folders import with_other_folders
from tenon.workspace.search.listing import Listing, folder_prefix, shallowest_files, top_level, tree
from tenon.workspace.search.matches import unsaved_under
from tenon.workspace.search.patterns import NamePattern

_MOST_CHARACTERS = 20_000  # A longer list costs more than it tells.


class Args(ToolArguments):
    OTHER_NAMES: ClassVar = {"glob": "pattern", "dir_path": "path"}

    path: str = "."
    recursive: bool = False
    pattern: str = Field("", max_length=1000, description="A glob such as *.py; finds files at any depth.")


@tool("search", "List {path} {pattern}", ToolFlag.ESSENTIAL)
async def list_files(args: Args, context: ToolContext) -> ToolOutcome:
    """List a folder, leaving out ignored files."""
    result = await _list(args, context)
    return with_other_folders(result, context.files.resolve(args.path), context) if args.pattern else result


async def _list(args: Args, context: ToolContext) -> ToolOutcome:
    files = context.files
    bounds = context.bounds
    folder = files.resolve(args.path)
    if not os.path.exists(folder):
        raise files.missing(folder)
    if not folder.is_dir():
        raise ToolError(f"{files.label(folder)} is a file, not a folder.", advice="Use read_file.")
    if bounds.is_secret(folder):
        raise ToolError(f"{files.label(folder)} is a secret folder, which is never listed.")
    budget = min(context.budget, _MOST_CHARACTERS)
    prefix = folder_prefix(files.label(folder))
    unsaved = await unsaved_under(folder, files, bounds)
    new = sorted(name for name in unsaved if not os.path.exists(folder / name))
    if args.pattern:
        pattern = NamePattern(args.pattern, prefix)
        listing = await shallowest_files(folder, bounds, budget, pattern)
        new = list(filter(pattern.matches, new))
    elif args.recursive:
        listing = await tree(folder, bounds, budget)
    else:
        listing = await top_level(folder, bounds, budget)
        new = [name for name in new if "/" not in name]
    names = [f"{name} (not saved yet)" for name in new]
    names += listing.names
    if not names:
        return ToolOutcome("No files found. Ignored and secret files are left out.", "no files")
    summary = count(len(names), "name") + (" and more" if listing.cut else "")
    return ToolOutcome(Listing(names, listing.cut).text(budget, prefix), summary)
