"""Reads with line editing and history. prompt_toolkit loads with the first prompt."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tenon_cli.asking import keyboard
from tenon_cli.asking.reader import Interrupted, Reader

if TYPE_CHECKING:
    from prompt_toolkit import PromptSession


class EditingReader(Reader):
    _chat: "PromptSession[str] | None" = None

    async def answer(self, prompt: str, *, keep: bool) -> str:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.input.typeahead import clear_typeahead

        session: PromptSession[str] = PromptSession(erase_when_done=not keep, interrupt_exception=Interrupted)
        clear_typeahead(session.input)
        keyboard.discard_typed()
        return await self._prompt(session, prompt)

    async def message(self, prompt: str, history: Path, commands: Sequence[str], unsent: str) -> str:
        self._chat = self._chat or _chat_session(history, commands)
        return await self._prompt(self._chat, prompt, unsent)

    async def _prompt(self, session: "PromptSession[str]", prompt: str, typed: str = "") -> str:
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
