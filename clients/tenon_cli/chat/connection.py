"""The chat's agent, which is opened again if its server ends."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tenon.agent.terminal import TerminalAgent


class ChatConnection:
    def __init__(self, open_agent: Callable[[], "TerminalAgent"], on_reopened: Callable[[], None]) -> None:
        self._open_agent = open_agent
        self._on_reopened = on_reopened
        self._agent: TerminalAgent | None = None
        self._was_lost = False
        self.outlives_chat = False  # whether the turns go on when the chat is left

    @property
    def agent(self) -> "TerminalAgent":
        """The agent. A server that was stopped on purpose stays stopped until this is used again."""
        if self._agent is None:
            self._agent = self._open_agent()
            self.outlives_chat = self._agent.is_remote
            if self._was_lost:
                self._on_reopened()
        return self._agent

    def note_loss(self) -> None:
        self._agent = None
        self._was_lost = True

    async def close(self) -> None:
        if self._agent:
            await self._agent.close()
