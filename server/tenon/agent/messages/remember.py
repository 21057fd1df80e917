"""`/remember` adds a line to a rule file. The user typed it, so neither a model nor the gate takes part."""

import asyncio
import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path

from tenon.agent.messages.own_commands import has_new_message, is_replaced, withdraw_opening_message
from tenon.context.customizations.discovery import CustomizationFile, label, own_rule_file, read
from tenon.context.customizations.rule_files import main_rule_file
from tenon.core.approvals import ApprovalAnswer
from tenon.core.errors import TenonError, ToolError, UsageError
from tenon.core.events import HistoryInvalidated, Notice, ToolFinished, ToolStarted, TurnEnded
from tenon.core.results import ToolOutcome
from tenon.task.records import MessageDelivered, MessageWithdrawn
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.text.line_ends import line_end, split_lines
from tenon.tools.actions.edits import prepare_edit
from tenon.tools.declaration import ToolContext
from tenon.tools.proposals import Edit, TextChange
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.store import require_git

_COMMAND = re.compile(r"\s*/remember(\s+--user)?(?!\S)(.*)", re.DOTALL)
_RESULT_BUDGET = 1000  # characters; no model reads the result
_ATTEMPTS = 5
_LONGEST_RULE = 10_000  # characters; a rule file that grows too large is not read at all


@dataclass(frozen=True)
class NewRule:
    text: str  # one line
    is_for_user: bool  # for the user's own rules, and not the project's

    def require_text(self) -> None:
        if not self.text or self.text.split()[0] in ("--user", "--project", "--global"):
            raise UsageError("Write /remember TEXT for this project, or /remember --user TEXT for all.")
        if len(self.text) > _LONGEST_RULE:
            raise UsageError(f"The rule has over {_LONGEST_RULE:,} characters. Shorten it.")


async def rule_in(text: str, task: Task) -> NewRule | None:
    """Return the rule that a message asks for. A command file or skill named `remember` comes first."""
    command = _COMMAND.fullmatch(text)
    if command is None or await is_replaced("remember", task):
        return None
    words = " ".join(filter(None, map(str.strip, command[2].splitlines())))
    return NewRule(words.removeprefix("- "), is_for_user=bool(command[1]))


async def remember_as_turn(task: Task, text: str, rule: NewRule) -> TurnEnded | None:
    """Run a turn that `/remember` began. Return None if a message came meanwhile, which needs the model."""
    withdraw_opening_message(task, text)
    await remember(task, rule)
    await remember_queued(task)
    return None if has_new_message(task) else TurnEnded("done")


async def remember_queued(task: Task) -> None:
    """Add the rules that are still queued as a turn ends, since the task may never have another."""
    for accepted in list(task.state.waiting_messages.values()):
        rule = await rule_in(accepted.message.text, task)
        if rule is None:
            continue
        place = task.state.inbox.index(accepted)
        if place == 0:
            task.append(MessageDelivered(blocked=True))
        else:
            task.append(MessageWithdrawn(place))
            task.emit(HistoryInvalidated())
        await remember_in_turn(task, rule)


async def remember_in_turn(task: Task, rule: NewRule) -> None:
    """Add a rule in the middle of other work, which a failure must not end."""
    try:
        await remember(task, rule)
    except TenonError as error:
        task.announce(Notice(str(error)))


async def remember(task: Task, rule: NewRule) -> None:
    """Add the rule, and show that as an edit. In a worktree's task, the project's own file gets it."""
    rule.require_text()
    require_git()
    workspace = task.workspace
    bounds = workspace.original.bounds()
    file = await asyncio.to_thread(_file_for, rule, bounds)
    name = one_line(label(file.path, workspace.project_root), 1000)
    failure = f"Did not remember `{one_line(rule.text, 60)}`."
    if file.problem:
        raise TenonError(f"{failure} {name} is not read as rules: {file.problem}.")

    path = Path(os.path.realpath(file.path))
    call_id = f"rule_{secrets.token_hex(6)}"
    task.announce(ToolStarted(call_id, "remember", f"Edit {name}", "edit", (workspace.files.label(path),)))
    try:
        outcome = await _append(task, path, f"- {rule.text}", bounds)
    except ToolError as error:
        task.announce(ToolFinished(call_id, ok=False, summary="not changed"))
        raise TenonError(f"{failure} {error.for_user}") from None
    task.rules_added += 1
    task.announce(ToolFinished(call_id, ok=True, summary=outcome.summary, diff=outcome.diff))


def _file_for(rule: NewRule, bounds: Bounds) -> CustomizationFile:
    file = own_rule_file() if rule.is_for_user else main_rule_file(bounds)
    return read(file, bounds) if os.path.lexists(file.path) else file


async def _append(task: Task, path: Path, line: str, bounds: Bounds) -> ToolOutcome:
    """Add the line to the file's end, and start again if the user's typing there gets in the way."""
    files = task.workspace.files
    # The model has not seen this edit, so its view of the file must stay as it is.
    context = ToolContext(files, bounds, task.seen.draft(), task.redactor, _RESULT_BUDGET)
    attempts_left = _ATTEMPTS
    while True:
        await files.editor.sync_files([path])
        base = (await files.read(path)).text
        if line in map(str.strip, split_lines((base or "").removeprefix("\ufeff"))):
            return ToolOutcome("", "it has this rule already")
        change = TextChange(path, base, _with_line(base or "", line), whole=False)
        try:
            edit = await prepare_edit(Edit((change,)), task, context, diagnostics=None)
            return await edit.perform(ApprovalAnswer("approve"))
        except ToolError:
            attempts_left -= 1
            if not attempts_left or (await files.read(path)).text == base:
                raise


def _with_line(text: str, line: str) -> str:
    end = line_end(text)
    if text.removeprefix("\ufeff") and not text.endswith(("\n", "\r")):
        text += end
    return text + line + end
