"""A task's events as the protocol's updates. No I/O."""

import re
from pathlib import Path
from typing import Any

from acp import schema

from tenon.acp.terminals import Terminals
from tenon.core import events
from tenon.core.approvals import Approval, Decision, ProposedText
from tenon.text.command_hints import for_a_chat
from tenon.text.display import printable

_KINDS: dict[str, Any] = {"command": "execute", "web": "fetch", "subagent": "think", "mcp": "other"}
_MOST_OUTPUT = 8000  # characters
_FILE = re.compile(r"^--- (?:a/(.*)|/dev/null)\n\+\+\+ (?:b/(.*)|/dev/null)\n(?=@@ )", re.MULTILINE)


class EventTranslator:
    def __init__(self, root: Path, *, terminals: bool = False) -> None:
        """With `terminals`, the client is one like Zed, which shows a command's output only in a terminal."""
        self._root = root
        self._terminals = Terminals(root) if terminals else None
        self._output: dict[str, str] = {}  # by call; an update replaces all of it
        self._subagents: dict[str, str] = {}

    def replay_updates(self, event: events.Event) -> list[Any]:
        """Return the updates for a stored event. They include the user's words, which a live client has."""
        match event:
            case (
                events.TurnStarted(text)
                | events.UserMessageEvent(text)
                | events.QuestionSettled(_, str(text))
            ):
                return [schema.UserMessageChunk(content=schema.TextContentBlock(text=text))]
            case events.TurnEnded(error=error) if error:
                return [notice(error), *self.live_updates(event)]
        return self.live_updates(event)

    def live_updates(self, event: events.Event) -> list[Any]:
        updates = self._updates(event)
        return self._terminals.adapt(event, updates) if self._terminals else updates

    def _updates(self, event: events.Event) -> list[Any]:
        match event:
            case events.TextDelta(text):
                return [agent_message(text)]
            case events.ThinkingDelta(text):
                return [schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text))]
            case events.ToolStarted():
                self._subagents[event.id] = event.subagent
                return [
                    schema.ToolCallStart(
                        tool_call_id=event.id,
                        title=event.title,
                        kind=_KINDS.get(event.kind, event.kind),
                        status="in_progress",
                        locations=[
                            schema.ToolCallLocation(path=str(self._root / name)) for name in event.paths
                        ],
                    )
                ]
            case events.ToolOutput(call_id, text):
                output = (self._output.get(call_id, "") + text)[-_MOST_OUTPUT:]
                self._output[call_id] = output
                return [schema.ToolCallProgress(tool_call_id=call_id, content=[_content(fenced(output))])]
            case events.ToolFinished():
                return [self._finished(event)]
            case events.TurnEnded(text=text) if text:
                return [notice(text)]
            case events.Todos(_, items):
                entries = [
                    schema.PlanEntry(
                        content=item.text, priority="medium", status="completed" if item.done else "pending"
                    )
                    for item in items
                ]
                return [schema.AgentPlanUpdate(entries=entries)]
            case events.UsageEvent():
                cost = (
                    None if event.task.cost is None else schema.Cost(amount=event.task.cost, currency="USD")
                )
                return [schema.UsageUpdate(used=event.context, size=event.window, cost=cost)]
            case events.QuestionAsked(_, question, options):
                numbered = [f"{number}. {option}" for number, option in enumerate(options, 1)]
                return [agent_message("\n".join([f"\n\n{question}\n", *numbered]))]
            case events.Notice(text):
                return [notice(text)]
            case events.TaskDeleted():
                return [notice("This task was deleted. Start a new thread to go on.")]
            case events.Retrying(reason):
                return [notice(f"{reason} Trying again.")]
        return []

    def updates_before_request(self, approval: Approval) -> list[Any]:
        return self._terminals.warnings(approval) if self._terminals else []

    def permission_request(
        self, approval: Approval, texts: tuple[ProposedText, ...]
    ) -> schema.ToolCallUpdate:
        diffs = [
            schema.FileEditToolCallContent(
                path=str(self._root / text.path), old_text=text.before, new_text=text.after
            )
            for text in texts
        ]
        tips = [_content(f"Tip: {tip}") for tip in approval.tips]
        call = schema.ToolCallUpdate(
            tool_call_id=approval.call_id or approval.id,
            title=approval.title,
            kind=_KINDS.get(approval.effect, approval.effect),
            content=[*map(_content, approval.warnings), *(diffs or self._diffs(approval.diff)), *tips],
        )
        return self._terminals.with_terminal(call) if self._terminals else call

    def _finished(self, event: events.ToolFinished) -> schema.ToolCallProgress:
        self._output.pop(event.id, None)
        subagent = self._subagents.pop(event.id, "")
        texts = [
            fenced(event.output) if event.output not in ("", event.summary) else "",
            event.summary,
            f"To see its work: `tenon show {subagent}`" if subagent else "",
        ]
        return schema.ToolCallProgress(
            tool_call_id=event.id,
            status="completed" if event.ok and not event.exit_code else "failed",
            content=[*self._diffs(event.diff), *map(_content, filter(None, texts))],
        )

    def _diffs(self, diff: str) -> list[schema.FileEditToolCallContent]:
        """Return the changed passages. The log keeps only a unified diff, and not the whole files."""
        parts = _FILE.split(diff)[1:]
        passages = []
        for old_name, new_name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            path = str(self._root / (new_name or old_name))
            for hunk in re.split(r"(?m)^@@ .*\n", body)[1:]:
                before = "".join(re.findall(r"(?m)^[ -](.*\n)", hunk)) if old_name else None
                after = "".join(re.findall(r"(?m)^[ +](.*\n)", hunk))
                passages.append(schema.FileEditToolCallContent(path=path, old_text=before, new_text=after))
        return passages


def permission_options(approval: Approval) -> dict[Decision, schema.PermissionOption]:
    choices: dict[Decision, tuple[str, Any]] = {"approve": ("Allow", "allow_once")}
    if approval.always:
        choices["always_task"] = (f"Allow {approval.always} in this task", "allow_always")
        choices["always_folder"] = (f"Allow {approval.always} in this folder", "allow_always")
    choices["reject"] = ("Reject", "reject_once")
    return {
        decision: schema.PermissionOption(option_id=decision, name=name, kind=kind)
        for decision, (name, kind) in choices.items()
    }


def settled(approval: Approval, *, is_allowed: bool) -> schema.ToolCallProgress:
    """Return the update that takes the buttons off a permission request that the editor has not answered."""
    call = schema.ToolCallProgress(tool_call_id=approval.call_id or approval.id, status="failed")
    if is_allowed:
        # An attachment is no call, so nothing later would end it.
        call.status = "in_progress" if approval.call_id else "completed"
    return call


def agent_message(text: str) -> schema.AgentMessageChunk:
    return schema.AgentMessageChunk(content=schema.TextContentBlock(text=text))


def notice(text: str) -> schema.AgentMessageChunk:
    """Return Tenon's own words, set apart from the model's."""
    text = for_a_chat(text)
    return agent_message(f"\n\n{fenced(text)}\n\n" if "\n" in text else f"\n\n> {printable(text)}\n\n")


def fenced(text: str, language: str = "") -> str:
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(longest_run + 1, 3)
    return f"{fence}{language}\n{printable(text).rstrip()}\n{fence}"


def _content(text: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=schema.TextContentBlock(text=text))
