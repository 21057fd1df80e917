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
    items = []
    for rank, mention in enumerate(await agent.mentions(typed[1])):
        is_folder = mention.rstrip('"').endswith("/")
        kind = types.CompletionItemKind.Folder if is_folder else types.CompletionItemKind.File
        text_edit = types.TextEdit(range=span, new_text=mention)
        items.append(
            types.CompletionItem(label=mention, kind=kind, sort_text=f"{rank:03}", text_edit=text_edit)
        )
    return types.CompletionList(is_incomplete=True, items=items)
