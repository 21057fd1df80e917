"""Commands' output for clients that announce `terminal_output`, an extension to the protocol."""

from pathlib import Path
from typing import Any

from acp import schema

from tenon.core import events
from tenon.core.approvals import Approval
from tenon.text.display import printable


class Terminals:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._has_output: dict[str, bool] = {}  # by call, whose id is its terminal's too

    def adapt(self, event: events.Event, updates: list[Any]) -> list[Any]:
        """Return an event's updates, changed so that a command's output goes to a terminal."""
        match event:
            case events.ToolStarted(id=call, kind="command"):
                self._has_output[call] = False
                self.with_terminal(updates[0]).field_meta = _terminal_meta(call, "info", cwd=str(self._root))
            case events.ToolOutput(call, text) if call in self._has_output:
                self._has_output[call] = True
                return [_output_update(call, text)]
            case events.ToolFinished(id=call) if call in self._has_output:
                was_streamed = self._has_output.pop(call)
                unseen = "" if was_streamed or event.output == event.summary else event.output
                updates[0].content = None
                updates[0].field_meta = _terminal_meta(call, "exit", exit_code=event.exit_code)
                return [_output_update(call, f"{unseen}\n{event.summary}".lstrip("\n")), *updates]
        return updates

    def warnings(self, approval: Approval) -> list[Any]:
        """Print an approval's warnings in the terminal, since the client shows nothing beside it."""
        shown = approval.warnings if approval.call_id in self._has_output else ()
        return [_output_update(approval.call_id, f"{warning}\n") for warning in shown]

    def with_terminal(self, call: Any) -> Any:
        """Add the terminal to a call's content, since new content would otherwise take its place."""
        if call.tool_call_id in self._has_output:
            terminal = schema.TerminalToolCallContent(terminal_id=call.tool_call_id)
            call.content = [*(call.content or ()), terminal]
        return call


def _output_update(call: str, text: str) -> schema.ToolCallProgress:
    data = printable(text).replace("\n", "\r\n")
    return schema.ToolCallProgress(tool_call_id=call, field_meta=_terminal_meta(call, "output", data=data))


def _terminal_meta(call: str, kind: str, **details: object) -> dict[str, Any]:
    return {f"terminal_{kind}": {"terminal_id": call, **details}}
