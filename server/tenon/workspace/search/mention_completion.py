"""The paths that may complete an `@` in a message."""

import re
from pathlib import Path

from tenon.core.errors import ToolError
from tenon.workspace.bounds import Bounds
from tenon.workspace.search.listing import shallowest_files, tree
from tenon.workspace.search.patterns import NamePattern

_BUDGET = 6000  # characters of names
_MOST = 100


async def mentions_for(root: Path, bounds: Bounds, typed: str) -> list[str]:
    """Return whole mentions, such as `@src/` or `@"a b.md"`. `typed` is what follows the @."""
    typed = typed.strip('"')
    if not typed:
        listing = await tree(root, bounds, _BUDGET)
    else:
        # The text may be in any case, and anywhere in a file's or a folder's name.
        glob = "".join(map(_glob_in_any_case, typed))
        try:
            listing = await shallowest_files(root, bounds, _BUDGET, NamePattern(f"**/*{glob}*", ""))
        except ToolError:
            return []
    names = listing.names
    folders: set[str] = set()
    for name in names:
        folders.update(name[: slash.end()] for slash in re.finditer("/", name))
    found = {*names, *(folder for folder in folders if typed.lower() in folder.lower())}
    ranked = sorted(found, key=lambda name: (not name.startswith(typed), name.rstrip("/").count("/"), name))
    return [f'@"{name}"' if " " in name else f"@{name}" for name in ranked[:_MOST]]


def _glob_in_any_case(char: str) -> str:
    if char.isascii() and char.isalpha():
        return f"[{char.lower()}{char.upper()}]"
    return re.sub(r"[][*?{}\\!#]", "?", char)
