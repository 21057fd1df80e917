import os

from pydantic import Field

from tenon.core.errors import ToolError
from tenon.core.results import Result
from tenon.text.display import count
from tenon.tools.declaration import Arguments, Context, Flag, tool
from tenon.workspace.search.listing import folder_prefix
from tenon.workspace.search.matches import render, search
from tenon.workspace.search.patterns import NamePattern

_MOST_CHARACTERS = 30_000  # past this, a narrower search serves better than more of this one
_CUT = "\n\n(Cut here: there are more matches. Narrow the path, regex or file_pattern, or set context to 0.)"


class Args(Arguments):
    path: str = Field(description="A file or folder.")
    regex: str = Field(min_length=1, max_length=5000, description="In ripgrep's syntax.")
    file_pattern: str = Field("", max_length=1000, description="A glob such as *.py.")
    context: int = Field(2, ge=0, le=1000, description="Lines around each match; 2 by default.")


@tool("search", "Search {path} for {regex}", Flag.ESSENTIAL)
async def search_files(args: Args, context: Context) -> Result:
    """Search the lines of files, leaving out ignored ones."""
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
    budget = min(context.budget, _MOST_CHARACTERS)
    regex = args.regex.replace("\0", r"\x00").encode(errors="replace").decode()
    matches = await search(files, context.bounds, path, regex, pattern, args.context, budget)
    text, shown, cut = render(matches, prefix, budget - len(_CUT))
    if cut:
        return Result(text + _CUT, f"{count(shown, 'match')} and more")
    if not shown:
        return Result("No matches.", "no matches")
    return Result(text, f"{count(shown, 'match')} in {count(len(matches.rows), 'file')}")
