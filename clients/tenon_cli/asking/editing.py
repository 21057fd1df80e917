"""Reads with line editing and history. prompt_toolkit loads with the first prompt."""

import asyncio
import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tenon_cli.asking.reader import Interrupted, Reader

if TYPE_CHECKING:
    from prompt_toolkit import PromptSession


class EditingReader(Reader):
    _chat: "PromptSession[str] | None" = None

    async def answer(self, prompt: str, *, keep: bool) -> str:
        # Loaded first: a key typed meanwhile would be taken for one that came after the prompt.
        importlib.import_module("prompt_toolkit")
        return await super().answer(prompt, keep=keep)

    async def message(self, prompt: str, history: Path, commands: Sequence[str], unsent: str) -> str:
        self._chat = self._chat or _chat_session(history, commands)
        return await self._prompt(self._chat, prompt, "\n".join(filter(None, [unsent, self.draft.take()])))

    def _typed(self) -> str:
        from prompt_toolkit.application import get_app_session
        from prompt_toolkit.input.typeahead import get_typeahead

        read_too_early = get_typeahead(get_app_session().input)
        return "".join(press.data for press in read_too_early) + super()._typed()

    async def _line(self, prompt: str, begun: str, *, keep: bool) -> str:
        from prompt_toolkit import PromptSession

        session: PromptSession[str] = PromptSession(erase_when_done=not keep, interrupt_exception=Interrupted)
        session.default_buffer.text = begun
        try:
            return await self._prompt(session, prompt, begun)
        except (EOFError, asyncio.CancelledError):
            self.draft.press(session.default_buffer.text)
            raise

    async def _prompt(self, session: "PromptSession[str]", prompt: str, typed: str) -> str:
        # The session's own handlers of signals and of failed tasks stay in place.
        return await self._interruptible(
            session.prompt_async(
                [("ansicyan", prompt)], default=typed, handle_sigint=False, set_exception_handler=False
            )
        )


def _chat_session(history: Path, commands: Sequence[str]) -> "PromptSession[str]":
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.filters import is_searching
    from prompt_toolkit.history import FileHistory
    from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    @keys.add("escape", "enter")
    @keys.add("c-j")
    def add_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    return PromptSession(
        history=FileHistory(history),
        multiline=True,
        key_bindings=keys,
        completer=WordCompleter(list(commands), sentence=True),
        complete_while_typing=False,
        reserve_space_for_menu=0,
        interrupt_exception=Interrupted,
    )
