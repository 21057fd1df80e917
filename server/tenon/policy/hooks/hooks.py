"""A turn's hooks: when each runs, what it is given, and what comes of its answer."""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tenon.config.json_files import read_if_there
from tenon.core.approvals import Effect
from tenon.core.client_environment import environ
from tenon.core.errors import TenonError
from tenon.core.events import Notice
from tenon.core.messages import Text
from tenon.core.results import ToolOutcome
from tenon.policy.action import Action
from tenon.policy.hooks.claude_names import claude_input, claude_names
from tenon.policy.hooks.loader import Hook
from tenon.policy.hooks.outcomes import HookOutcome
from tenon.policy.hooks.runner import run_hook
from tenon.task.command_checkpoints import CommandCheckpoint, checkpointed_command
from tenon.task.records import CallsPaused, SentToModel
from tenon.task.task import Task
from tenon.text.display import one_line, printable
from tenon.text.secrets.values import in_secret_file
from tenon.workspace.checkpoints.command_line_files import CommandLineFiles

MOST_RETURNS = 5  # times in a turn that Stop hooks send the model back
_STARTED = "hook:SessionStart"

_unawaited: set[asyncio.Task[None]] = set()


@dataclass(frozen=True)
class ValidatedToolCall:
    """A call with its arguments checked."""

    call_id: str
    tool: str
    arguments: Mapping[str, Any]


class Hooks:
    def __init__(self, task: Task, hooks: Sequence[Hook], hidden: Collection[str]) -> None:
        self.stopped = ""  # set once a hook has asked for the turn to end
        self.unsatisfied = ""  # set once a Stop hook has sent the model back too often
        self._task = task
        self._hooks = hooks
        self._environment = {name: value for name, value in environ().items() if name not in hidden}
        self._returns = 0

    async def start_context(self) -> None:
        """At a task's start, its first turn in this process, and each fresh context."""
        task = self._task
        is_fresh = _STARTED not in task.state.context.sections
        if task.role or not self._of("SessionStart") or (task.has_started and not is_fresh):
            return
        source = "compact" if task.has_started else "resume" if task.state.turns > 1 else "startup"
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            # What hooks write to this file, such as exports, runs before each of the task's commands.
            env_file = Path(folder, "env.sh")
            self._environment["CLAUDE_ENV_FILE"] = env_file.as_posix()
            try:
                hooks = [hook for hook in self._of("SessionStart") if hook.matches(source)]
                outcomes = [await self._run(hook, source=source) for hook in hooks]
            finally:
                del self._environment["CLAUDE_ENV_FILE"]
            task.command_preamble = read_if_there(env_file) or task.command_preamble
        task.redactor.learn(in_secret_file("env", task.command_preamble))
        task.has_started = True
        task.append(SentToModel(_told(outcomes), sections={_STARTED: ""}))

    async def on_message(self, text: str) -> list[SentToModel]:
        """What goes with it to the model. Raises if it must not go."""
        await self.start_context()
        outcomes = []
        for hook in () if self._task.role else self._of("UserPromptSubmit"):
            outcomes.append(outcome := await self._run(hook, prompt=text))
            if reason := outcome.blocks or outcome.stops:
                self.stopped = ""
                raise MessageBlocked(f"{_named(hook)} blocked the message: {printable(reason)}")
        return [SentToModel(blocks, keep=True)] if (blocks := _told(outcomes)) else []

    def watch(self, tool: str) -> bool:
        names = (*claude_names(tool, {}), tool)
        return any(
            any(map(hook.matches, names)) for hook in (*self._of("PreToolUse"), *self._of("PostToolUse"))
        )

    async def before(self, use: ValidatedToolCall, action: Action) -> tuple[Action, HookOutcome]:
        """The action with their verdict in it, for the gate. The strictest counts."""
        outcomes = []
        runs = self._for("PreToolUse", use, action)
        if runs:
            self._task.append(CallsPaused(True))  # The gate ends that.
        for hook, given in runs:
            outcome = await self._run(hook, **given)
            if reason := outcome.blocks or outcome.stops:
                return replace(
                    action, hook="deny", hook_reason=f"{_named(hook)} blocked this call: {reason}"
                ), outcome
            if outcome.permission == "ask":
                asks = one_line(f"{_named(hook)} asks for your approval. {outcome.why}".strip(), 600)
                action = replace(action, hook="ask", warnings=(*action.warnings, asks))
            elif outcome.permission == "allow" and not action.hook:
                action = replace(action, hook="allow")
            outcomes.append(outcome)
        new_input = next((one.new_input for one in reversed(outcomes) if one.new_input), None)
        return action, HookOutcome(
            context="\n".join(filter(None, (one.context for one in outcomes))), new_input=new_input
        )

    async def after(self, use: ValidatedToolCall, action: Action, result: ToolOutcome) -> str:
        """What the model is to hear. Undo covers what they change."""
        workspace, is_edit = self._task.workspace, action.effect == "edit"
        if not (runs := self._for("PostToolUse", use, action)):
            return ""
        await workspace.editor.sync()
        unsaved = {str(buffer.path) for buffer in workspace.files.unsaved()}
        notes, response = [], {"success": True, "stdout": result.text, "stderr": "", "interrupted": False}
        edited = [Path(os.path.realpath(path)) for path in action.paths] if is_edit else []
        async with self._checkpoint(action.effect, edited) as checkpoint:
            for hook, given in runs:
                path = given["tool_input"].get("file_path", "")
                if is_edit and path in unsaved:  # It would work on old text, and write that over the new.
                    name = one_line(workspace.files.label(Path(path)))
                    notes.append(f"{_named(hook)} did not run, since {name} is not saved.")
                    self._task.owner.warn_once(notes[-1])
                elif not is_edit or os.path.exists(path):
                    outcome = await self._run(hook, **given, tool_response=response | {"filePath": path})
                    notes += [
                        f"{_named(hook)} says: {said}" for said in (outcome.blocks, outcome.context) if said
                    ]
        return "\n".join([*notes, *checkpoint.notes])

    async def send_back(self, answer: str) -> bool:
        """Whether the model has been told to go on working."""
        task = self._task
        if task.role or not (hooks := self._of("Stop")):
            return False
        self.unsatisfied = ""
        await task.workspace.editor.sync()
        async with self._checkpoint("command", []):
            outcomes = [
                await self._run(hook, stop_hook_active=self._returns > 0, last_assistant_message=answer)
                for hook in hooks
            ]
        objections = [
            (_named(hook), one.blocks) for hook, one in zip(hooks, outcomes, strict=True) if one.blocks
        ]
        if not objections or self.stopped:
            return False
        name, reason = objections[0]
        if task.workspace.unsaved_edits():
            told = f"{name} is not satisfied, but it cannot see unsaved edits: {one_line(reason, 400)}"
            task.announce(Notice(told))
            return False
        if self._returns == MOST_RETURNS:
            self.unsatisfied = f"{name} is not satisfied after {MOST_RETURNS} tries: {one_line(reason, 400)}"
            return False
        self._returns += 1
        task.announce(Notice(f"{name} sent the model back: {one_line(reason)}", "info"))
        said = "\n\n".join(f"{name} says that the work is not done:\n{reason}" for name, reason in objections)
        task.append(SentToModel((Text(said),), keep=True))
        return True

    def notify(self, kind: str, message: str) -> None:
        for hook in self._of("Notification"):
            if hook.matches(kind):
                self._leave_running(hook, {"notification_type": kind, "title": "Tenon", "message": message})

    def _of(self, event: str) -> list[Hook]:
        return [hook for hook in self._hooks if hook.event == event]

    def _for(self, event: str, use: ValidatedToolCall, action: Action) -> list[tuple[Hook, dict[str, Any]]]:
        """A hook runs once for each file of a call."""
        names, runs = (*claude_names(use.tool, use.arguments), use.tool), []
        for hook in self._of(event):
            if not (matched := list(filter(hook.matches, names))):
                continue
            for path in dict.fromkeys(Path(os.path.realpath(one)) for one in action.paths) or [None]:
                given = claude_input(use.tool, use.arguments, path)
                if hook.holds_for(names, given):
                    name = use.tool if matched == [use.tool] else names[0]
                    runs.append((hook, {"tool_name": name, "tool_input": given, "tool_use_id": use.call_id}))
        return runs

    @contextlib.asynccontextmanager
    async def _checkpoint(
        self, effect: Effect | None, edited: list[Path]
    ) -> AsyncIterator[CommandCheckpoint]:
        """A hook is expected to write the files that it is given, as a formatter does."""
        if effect not in ("edit", "command", "mcp"):
            yield CommandCheckpoint()
            return
        named = CommandLineFiles(existing=set(edited), written=set(edited))
        async with checkpointed_command(self._task, named) as checkpoint:
            yield checkpoint

    async def _run(self, hook: Hook, **given: Any) -> HookOutcome:
        if hook.is_async:
            self._leave_running(hook, given)
            return HookOutcome()
        outcome = await self._start(hook, given)
        for notice in _notices(hook, outcome):
            self._task.owner.warn_once(notice)
        if outcome.stops:
            self.stopped = f"{_named(hook)} stopped the turn: {printable(outcome.stops)}"
        return outcome

    def _leave_running(self, hook: Hook, given: dict[str, Any]) -> None:
        async def run() -> None:
            for notice in _notices(hook, await self._start(hook, given)):
                self._task.owner.emit(Notice(notice))  # The turn, and its hold on the log, may be over.

        _unawaited.add(job := asyncio.create_task(run()))
        job.add_done_callback(_unawaited.discard)

    async def _start(self, hook: Hook, given: dict[str, Any]) -> HookOutcome:
        task = self._task
        common = {
            "session_id": task.owner.id,
            "transcript_path": str(task.log_path),
            "cwd": str(task.workspace.root),
            "permission_mode": "plan" if task.mode == "plan" else "default",
            "hook_event_name": hook.event,
        }
        return await run_hook(hook, common | given, task.workspace.groups, self._environment, task.redactor)


class MessageBlocked(TenonError):
    pass


def _named(hook: Hook) -> str:
    return f"The {hook.event} hook `{one_line(hook.line, 60)}`"


def _notices(hook: Hook, outcome: HookOutcome) -> list[str]:
    only_told = outcome.blocks * (hook.event in ("SessionStart", "Notification") or hook.is_async)
    failure = outcome.failure and f"{_named(hook)} in {hook.source} {outcome.failure}."
    return [
        *filter(None, [failure]),
        *(f"{_named(hook)}: {printable(one)}" for one in (outcome.message, only_told) if one),
    ]


def _told(outcomes: Sequence[HookOutcome]) -> tuple[Text, ...]:
    return tuple(Text(f"<from_a_hook>\n{one.context}\n</from_a_hook>") for one in outcomes if one.context)
