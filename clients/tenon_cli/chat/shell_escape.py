"""Shows a `!command` as it runs, and holds its output for the user's next message."""

import asyncio

from rich.text import Text

from tenon.core.user_message import TextAttachment
from tenon.text.display import one_line
from tenon_cli.chat.connection import ChatConnection
from tenon_cli.views.chat import ChatView

_LONGEST_LINE = 30_000  # characters


class ShellEscape:
    def __init__(self, connection: ChatConnection, view: ChatView) -> None:
        self.outputs: list[TextAttachment] = []
        self.running = ""  # the command
        self._connection = connection
        self._view = view
        self._stop = asyncio.Event()
        self._partial_line = ""

    def rows(self) -> list[Text]:
        rows = [Text(f"Attached to your next message: {output.name}", "dim") for output in self.outputs]
        if self._partial_line:
            rows.append(Text(f"  │ {one_line(self._partial_line)}"))
        if self.running:
            rows.append(Text(f"Running {one_line(self.running, 50)}. Esc stops it.", "dim"))
        return rows

    def stop(self) -> bool:
        self._stop.set()
        return bool(self.running)

    async def run(self, command: str) -> None:
        self.running = command
        self._stop.clear()
        try:
            self._view.note(f"\n! {command}", "bold")
            result = await self._connection.agent.run_users_command(command, self._show_output, self._stop)
            if self._partial_line:
                self._show_output("\n")
        finally:
            self.running = ""
            self._partial_line = ""
        self._view.note(f"  {result.ending}", "dim" if result.ok else "red")
        self.outputs.append(result.attachment)

    def _show_output(self, text: str) -> None:
        *lines, rest = (self._partial_line + text).split("\n")
        self._partial_line = rest[-_LONGEST_LINE:]
        for line in lines:
            self._view.note(f"  │ {line}", "")
