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
    """Each is a whole mention, such as `@src/` or `@"a b.md"`. `typed` is what follows the @."""
    typed = typed.strip('"')
    if not typed:
        names = (await tree(root, bounds, _BUDGET)).names
    else:
        # Any case, anywhere in a file's or a folder's name.
        glob = "".join(
            f"[{c.lower()}{c.upper()}]" if c.isascii() and c.isalpha() else re.sub(r"[][*?{}\\!#]", "?", c)
            for c in typed
        )
        try:
            names = (await shallowest_files(root, bounds, _BUDGET, NamePattern(f"**/*{glob}*", ""))).names
        except ToolError:
            return []
    folders = {name[: at + 1] for name in names for at, char in enumerate(name) if char == "/"}
    found = {*names, *(folder for folder in folders if typed.lower() in folder.lower())}
    ranked = sorted(found, key=lambda name: (not name.startswith(typed), name.rstrip("/").count("/"), name))
    return [f'@"{name}"' if " " in name else f"@{name}" for name in ranked[:_MOST]]
