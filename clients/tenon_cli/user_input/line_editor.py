"""Reads with line editing. prompt_toolkit loads with the first prompt."""

import asyncio
import importlib

from tenon_cli.user_input.reader import InputReader, Interrupted


class LineEditor(InputReader):
    async def answer(self, prompt: str, *, keep: bool) -> str:
        # Loaded first: a key typed meanwhile would be taken for one that came after the prompt.
        importlib.import_module("prompt_toolkit")
        return await super().answer(prompt, keep=keep)

    def _take_typed(self) -> str:
        from prompt_toolkit.application import get_app_session
        from prompt_toolkit.input.typeahead import get_typeahead

        read_too_early = get_typeahead(get_app_session().input)
        return "".join(press.data for press in read_too_early) + super()._take_typed()

    async def _read_line(self, prompt: str, initial: str, *, keep: bool) -> str:
        from prompt_toolkit import PromptSession

        session: PromptSession[str] = PromptSession(erase_when_done=not keep, interrupt_exception=Interrupted)
        session.default_buffer.text = initial
        try:
            # The session's own handlers of signals and of failed tasks stay in place.
            return await self._interruptible(
                session.prompt_async(
                    [("ansicyan", prompt)], default=initial, handle_sigint=False, set_exception_handler=False
                )
            )
        except (EOFError, asyncio.CancelledError):
            self.draft.press(session.default_buffer.text)
            raise
