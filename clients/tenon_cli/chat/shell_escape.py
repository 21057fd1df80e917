"""`!command`: the user runs it, so nothing is asked. Its output goes with their next message."""

from rich.text import Text

from tenon.agent.agent import Agent
from tenon.core.cancellation import uninterrupted
from tenon.core.user_message import TextAttachment
from tenon.text.display import one_line
from tenon.workspace.shell.output import abridged, as_text, plain
from tenon_cli.views.chat import ChatView

_SHOW_EVERY = 0.1  # seconds
_MOST_ATTACHED = 30_000  # characters


class ShellEscape:
    def __init__(self, agent: Agent, view: ChatView) -> None:
        self._agent, self._view = agent, view
        self.outputs: list[TextAttachment] = []
        self.running = ""
        self._stopped = False
        self._unfinished = ""  # the line of output that has no end yet

    def rows(self) -> list[Text]:
        rows = [Text(f"Attached to your next message: {one.name}", "dim") for one in self.outputs]
        if self._unfinished:
            rows.append(Text(f"  │ {one_line(self._unfinished)}"))
        return rows + [Text(f"Running {one_line(self.running, 50)}. Esc stops it.", "dim")] * bool(
            self.running
        )

    def stop(self) -> bool:
        self._stopped = True
        return bool(self.running)

    async def run(self, command: str) -> None:
        self.running, self._stopped = command, False
        try:
            self._view.note(f"\n! {command}", "bold")
            output, ending = await self._follow(command)
        finally:
            self.running = self._unfinished = ""
        self._view.note(f"  {ending}", "dim" if ending == "Exit code 0." else "red")
        text = f"The user ran: {command}\n{abridged(output, _MOST_ATTACHED) or '(no output)'}\n{ending}"
        self.outputs.append(TextAttachment(text, f"!{one_line(command, 40)}"))

    async def _follow(self, command: str) -> tuple[str, str]:
        process = await self._agent.start_users_command(command)
        exited = False
        try:
            while not (exited or self._stopped):
                exited = await process.wait(_SHOW_EVERY)
                self._show(plain(process.live.take().decode(errors="replace")))
        finally:
            if not exited:
                await uninterrupted(process.stop())
        self._show("\n" * bool(self._unfinished))
        ending = f"Exit code {process.exit_code}." if exited else "It was stopped."
        return as_text(process.output.take()).strip("\n"), ending

    def _show(self, text: str) -> None:
        *lines, rest = (self._unfinished + text).split("\n")
        self._unfinished = rest[-_MOST_ATTACHED:]
        for line in lines:
            self._view.note(f"  │ {line}", "")
