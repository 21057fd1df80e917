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

    def adapted(self, event: events.Event, updates: list[Any]) -> list[Any]:
        match event:
            case events.ToolStarted(id=call, kind="command"):
                self._has_output[call] = False
                self.keeping(updates[0]).field_meta = _about(call, "info", cwd=str(self._root))
            case events.ToolOutput(call, text) if call in self._has_output:
                self._has_output[call] = True
                return [_printing(call, text)]
            case events.ToolFinished(id=call) if call in self._has_output:
                unseen = "" if self._has_output.pop(call) or event.output == event.summary else event.output
                updates[0].content = None
                updates[0].field_meta = _about(call, "exit", exit_code=event.exit_code)
                return [_printing(call, f"{unseen}\n{event.summary}".lstrip("\n")), *updates]
        return updates

    def warnings(self, approval: Approval) -> list[Any]:
        """Nothing beside the terminal is shown."""
        shown = approval.warnings if approval.call_id in self._has_output else ()
        return [_printing(approval.call_id, f"{warning}\n") for warning in shown]

    def keeping(self, call: Any) -> Any:
        """New content would take the terminal's place."""
        if call.tool_call_id in self._has_output:
            terminal = schema.TerminalToolCallContent(terminal_id=call.tool_call_id)
            call.content = [*(call.content or ()), terminal]
        return call


def _printing(call: str, text: str) -> schema.ToolCallProgress:
    data = printable(text).replace("\n", "\r\n")
    return schema.ToolCallProgress(tool_call_id=call, field_meta=_about(call, "output", data=data))


def _about(call: str, what: str, **details: object) -> dict[str, Any]:
    return {f"terminal_{what}": {"terminal_id": call, **details}}
