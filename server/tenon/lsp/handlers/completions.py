"""Completes `@` in a message with the workspace's paths."""

import re

from lsprotocol import types

from tenon.agent.agent import Agent
from tenon.core.errors import ToolError
from tenon.lsp.buffers.document import Document
from tenon.workspace.bounds import Bounds
from tenon.workspace.search.listing import shallowest_files, tree
from tenon.workspace.search.patterns import NamePattern

_TYPED = re.compile(r"""(?<![A-Za-z0-9_])@("[^"\n]*|[^\s"@]*)\Z""")
_BUDGET = 6000  # characters of names
_MOST = 100


async def mentions_for(agent: Agent, typed: str) -> list[str]:
    """Each is a whole mention, such as `@src/` or `@"a b.md"`. `typed` is what follows the @."""
    root, typed = agent.workspace.root, typed.strip('"')
    bounds = Bounds(root, agent.other_folders)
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


async def complete_mention(
    agent: Agent, document: Document, position: types.Position
) -> types.CompletionList:
    end = document.offset(position)
    typed = _TYPED.search(document.text, max(end - 300, 0), end)
    if not typed:
        return types.CompletionList(is_incomplete=False, items=[])
    span = types.Range(start=document.position(typed.start()), end=position)
    items = [
        types.CompletionItem(
            label=mention,
            kind=types.CompletionItemKind.Folder
            if mention.rstrip('"').endswith("/")
            else types.CompletionItemKind.File,
            sort_text=f"{rank:03}",
            text_edit=types.TextEdit(range=span, new_text=mention),
        )
        for rank, mention in enumerate(await mentions_for(agent, typed[1]))
    ]
    return types.CompletionList(is_incomplete=True, items=items)
