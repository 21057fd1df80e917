"""Completes a slash command at the start of the input, and a mention anywhere in it."""

import re
from collections.abc import AsyncGenerator, Iterable

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from tenon.text.display import one_line
from tenon_cli.chat.connection import ChatConnection
from tenon_cli.chat.shared_text import SCREEN_COMMANDS

_COMMAND = re.compile(r"/[^\s/]*")
_MENTION = re.compile(r"""(?<![A-Za-z0-9_])@("[^"\n]*|[^\s"@]*)\Z""")


class ChatCompleter(Completer):
    def __init__(self, connection: ChatConnection) -> None:
        self._connection = connection

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        return ()  # An application calls only the async variant.

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        typed = document.text_before_cursor
        if _COMMAND.fullmatch(typed):
            for offer in await self._connection.agent.offers(SCREEN_COMMANDS):
                # An MCP prompt's own name follows its server's.
                if offer.text.startswith(typed) or f":{typed[1:]}" in offer.text:
                    yield Completion(offer.text, -len(typed), one_line(offer.text), one_line(offer.detail))
        elif not typed.startswith("!") and (found := _MENTION.search(typed, max(len(typed) - 300, 0))):
            for mention in await self._connection.agent.mentions(found[1]):
                yield Completion(mention, -len(found[0]), one_line(mention))
