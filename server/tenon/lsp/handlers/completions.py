"""Completes `@` in a message with the workspace's paths."""

import re

from lsprotocol import types

from tenon.agent.agent import Agent
from tenon.lsp.buffers.document import BufferDocument

_TYPED = re.compile(r"""(?<![A-Za-z0-9_])@("[^"\n]*|[^\s"@]*)\Z""")


async def complete_mention(
    agent: Agent, document: BufferDocument, position: types.Position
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
        for rank, mention in enumerate(await agent.mentions(typed[1]))
    ]
    return types.CompletionList(is_incomplete=True, items=items)
