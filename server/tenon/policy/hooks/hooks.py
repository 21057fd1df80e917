"""Runs a turn's hooks at the right times, and acts on their answers."""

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
from tenon.core.errors import TenonError
from tenon.core.events import Notice
from tenon.core.messages import Text
from tenon.core.results import ToolOutcome
from tenon.policy.action import Action
from tenon.policy.hooks.claude_names import claude_input, matcher_names
from tenon.policy.hooks.loader import Hook
from tenon.policy.hooks.outcomes import HookOutcome
from tenon.policy.hooks.patches import PLAIN_TOOLS, files_of_patch
from tenon.policy.hooks.runner import run_hook
from tenon.policy.hooks.worktrees import in_worktree
from tenon.task.command_checkpoints import CommandCheckpoint, checkpointed_command
from tenon.task.records import CallsPaused, SentToModel
from tenon.task.task import Task
from tenon.text.display import one_line, printable
from tenon.text.secrets.values import in_secret_file
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.command_line_files import CommandLineFiles
from tenon.workspace.shell.processes import command_environment

MOST_RETURNS = 5  # times in a turn that Stop hooks send the model back
_STARTED = "hook:SessionStart"

_background_jobs: set[asyncio.Task[None]] = set()  # The event loop alone would not keep these jobs alive.


@dataclass(frozen=True)
class ValidatedToolCall:
    """A call with its arguments checked."""

    call_id: str
    tool: str
    arguments: Mapping[str, Any]


class Hooks:
    def __init__(self, task: Task, hooks: Sequence[Hook], hidden: Collection[str], bounds: Bounds) -> None:
        self.stopped = ""  # set once a hook has asked for the turn to end
        self.unsatisfied = ""  # set once a Stop hook has sent the model back too often
        self._task = task
        self._hooks = hooks
        self._bounds = bounds
        self._environment = command_environment(hidden)
        self._returns = 0

    @property
    def run_before_requests(self) -> bool:
        """Whether some hook runs before the model is first asked."""
        return bool(self._hooks_of("SessionStart") or self._hooks_of("UserPromptSubmit"))

    async def start_context(self) -> None:
        """Run the SessionStart hooks: at a task's first turn in this process, and for each fresh context."""
        task = self._task
        is_fresh = _STARTED not in task.state.context.sections
        if task.role or not self._hooks_of("SessionStart") or (task.has_started and not is_fresh):
            return
        source = "startup"
        if task.has_started:
            source = "compact"
        elif task.state.turns > 1:
            source = "resume"
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            # What hooks write to this file, such as exports, runs before each of the task's commands.
            env_file = Path(folder, "env.sh")
            self._environment["CLAUDE_ENV_FILE"] = env_file.as_posix()
            try:
                hooks = [hook for hook in self._hooks_of("SessionStart") if hook.matches(source)]
                outcomes = [await self._run(hook, source=source) for hook in hooks]
            finally:
                del self._environment["CLAUDE_ENV_FILE"]
            task.command_preamble = read_if_there(env_file) or task.command_preamble
        task.redactor.learn(in_secret_file("env", task.command_preamble))
        task.has_started = True
        task.append(SentToModel(_context_blocks(outcomes), sections={_STARTED: ""}))

    async def on_message(self, text: str) -> list[SentToModel]:
        """Return what the hooks send to the model with a message, or raise `MessageBlocked`."""
        await self.start_context()
        if self._task.role:
            return []
        outcomes = []
        for hook in self._hooks_of("UserPromptSubmit"):
            outcome = await self._run(hook, prompt=text)
            reason = outcome.block_reason or outcome.stop_reason
            if reason:
                self.stopped = ""  # Only this message is held back, and the turn goes on.
                raise MessageBlocked(f"{_label(hook)} blocked the message: {printable(reason)}")
            outcomes.append(outcome)
        blocks = _context_blocks(outcomes)
        return [SentToModel(blocks, keep=True)] if blocks else []

    def cover(self, tool: str) -> bool:
        """Return whether a hook may run before or after a call of this tool."""
        names = matcher_names([tool, *PLAIN_TOOLS] if tool == "apply_patch" else [tool], {})
        hooks = self._hooks_of("PreToolUse") + self._hooks_of("PostToolUse")
        return any(hook.matches(name) for hook in hooks for name in names)

    async def before(self, call: ValidatedToolCall, action: Action) -> tuple[Action, HookOutcome]:
        """Run the PreToolUse hooks. Return the action with their strictest verdict, and their output."""
        runs = self._runs_for("PreToolUse", call, action)
        if runs:
            self._task.append(CallsPaused(True))  # The gate ends the pause.
        contexts = []
        new_input = None
        for hook, given in runs:
            outcome = await self._run(hook, **given)
            reason = outcome.block_reason or outcome.stop_reason
            if reason:
                denial = f"{_label(hook)} blocked this call: {reason}"
                return replace(action, hook="deny", hook_reason=denial), outcome
            if outcome.permission == "ask":
                warning = one_line(
                    f"{_label(hook)} asks for your approval. {outcome.ask_reason}".strip(), 600
                )
                action = replace(action, hook="ask", warnings=(*action.warnings, warning))
            elif outcome.permission == "allow" and not action.hook:
                action = replace(action, hook="allow")
            if outcome.context:
                contexts.append(outcome.context)
            new_input = outcome.new_input or new_input
        return action, HookOutcome(context="\n".join(contexts), new_input=new_input)

    async def after(self, call: ValidatedToolCall, action: Action, result: ToolOutcome) -> str:
        """Run the PostToolUse hooks, and return what the model is to hear. Undo covers what they change."""
        runs = self._runs_for("PostToolUse", call, action)
        if not runs:
            return ""
        workspace = self._task.workspace
        is_edit = action.effect == "edit"
        await workspace.editor.sync()
        unsaved = {str(buffer.path) for buffer in workspace.files.unsaved()}
        notes = []
        response = {"success": True, "stdout": result.text, "stderr": "", "interrupted": False}
        edited = [Path(os.path.realpath(path)) for path in action.paths] if is_edit else []
        async with self._checkpoint(action.effect, edited) as checkpoint:
            for hook, given in runs:
                path = given["tool_input"].get("file_path", "")
                if is_edit and path in unsaved:  # It would work on old text, and write that over the new.
                    name = one_line(workspace.files.label(Path(path)))
                    notes.append(f"{_label(hook)} did not run, since {name} is not saved.")
                    self._task.owner.warn_once(notes[-1])
                elif not is_edit or os.path.exists(path):
                    outcome = await self._run(hook, **given, tool_response=response | {"filePath": path})
                    for text in filter(None, [outcome.block_reason, outcome.context]):
                        notes.append(f"{_label(hook)} says: {text}")
        return "\n".join([*notes, *checkpoint.notes])

    async def send_back(self, answer: str) -> bool:
        """Run the Stop hooks, and return whether they have told the model to go on working."""
        task = self._task
        hooks = self._hooks_of("Stop")
        if task.role or not hooks:
            return False
        self.unsatisfied = ""
        await task.workspace.editor.sync()
        objections = []
        async with self._checkpoint("command", []):
            for hook in hooks:
                outcome = await self._run(
                    hook, stop_hook_active=self._returns > 0, last_assistant_message=answer
                )
                if outcome.block_reason:
                    objections.append((_label(hook), outcome.block_reason))
        if not objections or self.stopped:
            return False
        name, reason = objections[0]
        if task.workspace.unsaved_edits():
            warning = f"{name} is not satisfied, but it cannot see unsaved edits: {one_line(reason, 400)}"
            task.announce(Notice(warning))
            return False
        if self._returns == MOST_RETURNS:
            self.unsatisfied = f"{name} is not satisfied after {MOST_RETURNS} tries: {one_line(reason, 400)}"
            return False
        self._returns += 1
        task.announce(Notice(f"{name} sent the model back: {one_line(reason)}", "info"))
        text = "\n\n".join(f"{name} says that the work is not done:\n{reason}" for name, reason in objections)
        task.append(SentToModel((Text(text),), keep=True))
        return True

    def notify(self, kind: str, message: str) -> None:
        for hook in self._hooks_of("Notification"):
            if hook.matches(kind):
                self._run_in_background(
                    hook, {"notification_type": kind, "title": "Tenon", "message": message}
                )

    def _hooks_of(self, event: str) -> list[Hook]:
        return [hook for hook in self._hooks if hook.event == event]

    def _runs_for(
        self, event: str, call: ValidatedToolCall, action: Action
    ) -> list[tuple[Hook, dict[str, Any]]]:
        """Return each hook that runs for the call, with its input. It runs once for each of the files."""
        real_paths = dict.fromkeys(Path(os.path.realpath(path)) for path in action.paths)
        patched = {}
        if call.tool == "apply_patch":
            patched = files_of_patch(call.arguments["input"], self._task.workspace.files.resolve)
        runs = []
        for hook in self._hooks_of(event):
            for path in real_paths or [None]:
                tools = [call.tool]
                arguments = call.arguments
                if path in patched:
                    tools = [*patched[path].plain_tools, call.tool]
                    arguments = {**arguments, **patched[path].hook_arguments()}
                names = matcher_names(tools, arguments)
                name = next(filter(hook.matches, names), None)
                as_in_project = claude_input(call.tool, arguments, path and self._bounds.in_original(path))
                if name and hook.holds_for(tuple(names), as_in_project):
                    given = claude_input(call.tool, arguments, path)
                    runs.append(
                        (hook, {"tool_name": names[name], "tool_input": given, "tool_use_id": call.call_id})
                    )
        return runs

    @contextlib.asynccontextmanager
    async def _checkpoint(
        self, effect: Effect | None, edited: list[Path]
    ) -> AsyncIterator[CommandCheckpoint]:
        """Record what hooks change. They are expected to write the edited files, as a formatter does."""
        if effect not in ("edit", "command", "mcp"):
            yield CommandCheckpoint()
            return
        named = CommandLineFiles(existing=set(edited), written=set(edited))
        async with checkpointed_command(self._task, named) as checkpoint:
            yield checkpoint

    async def _run(self, hook: Hook, **given: Any) -> HookOutcome:
        if hook.is_async:
            self._run_in_background(hook, given)
            return HookOutcome()
        outcome = await self._start(hook, given)
        for notice in _notices(hook, outcome):
            self._task.owner.warn_once(notice)
        if outcome.stop_reason:
            self.stopped = f"{_label(hook)} stopped the turn: {printable(outcome.stop_reason)}"
        return outcome

    def _run_in_background(self, hook: Hook, given: dict[str, Any]) -> None:
        async def run() -> None:
            for notice in _notices(hook, await self._start(hook, given)):
                self._task.owner.emit(Notice(notice))  # The turn, and its hold on the log, may be over.

        job = asyncio.create_task(run())
        _background_jobs.add(job)
        job.add_done_callback(_background_jobs.discard)

    async def _start(self, hook: Hook, given: dict[str, Any]) -> HookOutcome:
        task = self._task
        common = {
            "session_id": task.owner.id,
            "transcript_path": str(task.log_path),
            "cwd": str(task.workspace.root),
            "permission_mode": "plan" if task.mode == "plan" else "default",
            "hook_event_name": hook.event,
        }
        if self._bounds.is_worktree and not task.checkout:  # Only a Notification hook can come so early.
            hook = in_worktree(hook, self._bounds)
        return await run_hook(hook, common | given, task.workspace.groups, self._environment, task.redactor)


class MessageBlocked(TenonError):
    """A UserPromptSubmit hook kept a message from the model."""


def _label(hook: Hook) -> str:
    return f"The {hook.event} hook `{one_line(hook.line, 60)}`"


def _notices(hook: Hook, outcome: HookOutcome) -> list[str]:
    """Return what the user is told of a hook's run."""
    notices = []
    if outcome.failure:
        notices.append(f"{_label(hook)} in {hook.source} {outcome.failure}.")
    if outcome.message:
        notices.append(f"{_label(hook)}: {printable(outcome.message)}")
    cannot_block = hook.event in ("SessionStart", "Notification") or hook.is_async
    if outcome.block_reason and cannot_block:
        notices.append(f"{_label(hook)}: {printable(outcome.block_reason)}")
    return notices


def _context_blocks(outcomes: Sequence[HookOutcome]) -> tuple[Text, ...]:
    contexts = [outcome.context for outcome in outcomes if outcome.context]
    return tuple(Text(f"<from_a_hook>\n{context}\n</from_a_hook>") for context in contexts)
