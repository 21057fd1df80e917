"""Runs tool calls. Each is prepared, shown to the hooks, decided on by the gate, and only then performed."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any, TypeVar

from tenon.config.claude_rules import ClaudeRule
from tenon.core.approvals import ApprovalAnswer
from tenon.core.errors import EDIT_TOOL, NotAllowed, TenonError, ToolError
from tenon.core.messages import ToolCall
from tenon.core.results import ToolOutcome
from tenon.mcp.hub import McpHub
from tenon.policy.action import Action, PreparedAction, joint_action
from tenon.policy.claude_rules import covered_by
from tenon.policy.decide import Allow, Ask, Refuse
from tenon.policy.gate import PermissionGate, Permit, Rejected, with_users_reason
from tenon.policy.hooks.hooks import Hooks, ValidatedToolCall
from tenon.policy.pending import PendingApprovals
from tenon.task.new_diagnostics import NewDiagnostics
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.tools import proposals
from tenon.tools.actions.commands import check_command, prepare_command
from tenon.tools.actions.edit_batch import EditBatch
from tenon.tools.actions.edits import prepare_edit
from tenon.tools.actions.launcher import Launcher
from tenon.tools.actions.mcp_calls import prepare_mcp_call, prepare_mcp_read
from tenon.tools.actions.turn_checks import TurnChecks
from tenon.tools.actions.user_interaction import ask_question, give_answer, show_todos
from tenon.tools.actions.web_fetch import prepare_fetch
from tenon.tools.actions.web_search import WebSearcher
from tenon.tools.catalogue import TOOLS, accepted_tools, edit_tool_among, offered_tools
from tenon.tools.declaration import Tool, ToolArguments, ToolContext, ToolFlag
from tenon.tools.secret_placeholders import refuse_placeholders

Delegate = Callable[[proposals.SubagentProposal, str, Permit], Awaitable[ToolOutcome]]  # with the call's id

T = TypeVar("T")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _ReadyCall:
    """A call that is prepared and has passed its hooks, and now waits for the gate."""

    call: ToolCall
    prepared: PreparedAction
    hook_input: ValidatedToolCall | None = None  # None if no hook watches the call
    hook_context: str = ""  # what the hooks want the model to know


@dataclass(frozen=True)
class ToolPipeline:
    task: Task
    launcher: Launcher
    gate: PermissionGate
    pending: PendingApprovals
    mcp: McpHub
    diagnostics: NewDiagnostics
    hooks: Hooks
    delegate: Delegate
    searcher: WebSearcher
    checks: TurnChecks

    def tool(self, call: ToolCall) -> Tool | None:
        return accepted_tools(self.task).get(call.name)

    async def run(
        self, calls: Sequence[ToolCall], context: ToolContext, failed_edits: Sequence[str] = ()
    ) -> list[ToolOutcome]:
        """Run one call, or several edits as one, and return a result for each call.

        A call that fails before the gate leaves the others to go on. `failed_edits` has a warning for each
        earlier edit of the reply that failed.
        """
        batch = EditBatch(self.task, context, self.diagnostics) if len(calls) > 1 else None
        owner = self.task.ledger_owner
        # Subagents that share a workspace read side by side, but only one acts at a time.
        async with nullcontext() if owner is self.task else owner.subagent_lock:
            attempts = [await self._or_failure(call, self._get_ready(call, context, batch)) for call in calls]
            ready = [attempt for attempt in attempts if isinstance(attempt, _ReadyCall)]
            warnings = list(failed_edits)
            for call, attempt in zip(calls, attempts, strict=True):
                if batch and isinstance(attempt, ToolOutcome):
                    warnings.append(self.failure_warning(call, attempt))
            performed = (
                await self._or_failure(calls[0], self._perform(ready, batch, warnings)) if ready else []
            )
        # A failure to perform is the result of every call that was ready.
        results = repeat(performed) if isinstance(performed, ToolOutcome) else iter(performed)
        return [next(results) if isinstance(attempt, _ReadyCall) else attempt for attempt in attempts]

    def failure_warning(self, call: ToolCall, result: ToolOutcome) -> str:
        """Return what the approval of the reply's other edits says of this one, which failed."""
        title = self.task.redactor.hide(TOOLS[call.name].title(call.arguments))
        reason = one_line(self.task.redactor.hide(result.summary), 200)
        return f"Another edit of this reply failed and is left out ({title}): {reason}"

    async def read_ahead(self, call: ToolCall, context: ToolContext) -> ToolOutcome | None:
        """Run the call only if it just reads and needs no approval, so that it may overlap others."""
        tool = self.tool(call)
        if tool is None or tool.effect != "read" or self.hooks.cover(call.name):
            return None

        async def run_if_allowed() -> ToolOutcome | None:
            prepared = await self._prepare(call, context)
            if await self.gate.verdict(prepared.action) != Allow():
                return None
            return await self.gate.run(prepared, call.id)

        return await self._or_failure(call, run_if_allowed())

    async def can_share_review(self, call: ToolCall, context: ToolContext) -> bool:
        """Return whether the user would be asked in the usual way. A secret file, say, is shown alone."""
        try:
            _, args, declared = self._declare(call, context)
            verdict = await self.gate.verdict(declared)
        except ToolError:
            return True  # It will fail, and the review should say so.
        return isinstance(verdict, Ask) and not verdict.always_ask and not args.moves_or_deletes()

    async def _get_ready(self, call: ToolCall, context: ToolContext, batch: EditBatch | None) -> _ReadyCall:
        ready = _ReadyCall(call, await self._prepare(call, context, batch))
        tool = TOOLS[call.name]
        # Hooks name an MCP tool by its server and its own name, which `cover` cannot know.
        is_watched = tool.effect == "mcp" or self.hooks.cover(call.name)
        if is_watched and ToolFlag.ENDS_TURN not in tool.flags:
            ready = await self._run_hooks_before(call, ready.prepared, context)
        if batch:
            batch.keep()
        return ready

    async def _perform(
        self, ready: Sequence[_ReadyCall], batch: EditBatch | None, failed_edits: Sequence[str]
    ) -> list[ToolOutcome]:
        actions = [ready_call.prepared.action for ready_call in ready]
        action = joint_action(await batch.prepare(), actions) if batch else actions[0]
        if action.effect == "edit":
            action = replace(action, warnings=(*action.warnings, *failed_edits))
        answer = await self.gate.permit(action, ready[0].call.id)

        results = []
        for ready_call in ready:
            result = await ready_call.prepared.perform(answer)
            if ready_call is ready[-1]:
                result = with_users_reason(result, answer)
            results.append(await self._run_hooks_after(ready_call, result))
        return results

    async def _run_hooks_before(
        self, call: ToolCall, prepared: PreparedAction, context: ToolContext
    ) -> _ReadyCall:
        await self.gate.raise_if_refused(prepared.action)
        arguments = vars(TOOLS[call.name].validate(call.arguments))
        hook_input = ValidatedToolCall(call.id, call.name, arguments)
        action, outcome = await self.hooks.before(hook_input, prepared.action)
        if action.hook == "deny":
            await self.gate.raise_if_refused(action)

        new_arguments = _rewritten(arguments, outcome.new_input) if outcome.new_input else arguments
        if new_arguments != arguments:
            # The new call passes the gate as any other does.
            from_hooks = action.warnings[len(prepared.action.warnings) :]
            prepared = await self._prepare(replace(call, arguments=new_arguments), context)
            action = replace(
                prepared.action, hook=action.hook, warnings=prepared.action.warnings + from_hooks
            )
            hook_input = replace(hook_input, arguments=new_arguments)
        return _ReadyCall(call, replace(prepared, action=action), hook_input, outcome.context)

    async def _run_hooks_after(self, ready: _ReadyCall, result: ToolOutcome) -> ToolOutcome:
        if ready.hook_input is None:
            return result
        notes = [ready.hook_context]
        if not result.is_error:
            notes.append(await self.hooks.after(ready.hook_input, ready.prepared.action, result))
        return replace(result, remark="\n".join(filter(None, notes)))

    def _declare(self, call: ToolCall, context: ToolContext) -> tuple[Tool, ToolArguments, Action]:
        """Check the call, and return what it says of itself. No file is read yet."""
        if call.fault:
            raise ToolError(call.fault, advice=call.fault_advice)
        if call.name in TOOLS and ToolFlag.NEEDS_WEB_SEARCH in TOOLS[call.name].flags:
            self.searcher.require_available()
        tool = self.tool(call)
        if tool is None:
            names = ", ".join(offered_tools(self.task))
            raise ToolError(f"There is no tool named `{call.name}` here.", advice=f"The tools are: {names}.")
        args = tool.validate(call.arguments)
        if tool.effect in ("command", "mcp", "web", "edit"):
            refuse_placeholders([value for name, value in vars(args).items() if name not in args.FILE_TEXT])
        paths = tuple(path for name in tool.named_paths(vars(args)) for path in context.files.aliases(name))
        return tool, args, Action(tool.effect, tool.title(call.arguments), paths)

    async def _prepare(
        self, call: ToolCall, context: ToolContext, batch: EditBatch | None = None
    ) -> PreparedAction:
        """Work out what the call would do, without changing anything."""
        tool, args, declared = self._declare(call, context)

        async def run_tool(answer: ApprovalAnswer) -> ToolOutcome:
            result = await tool.run(args, context)
            assert isinstance(result, ToolOutcome)
            return result

        await self._require_within_role(tool, declared, context)
        if not tool.proposes:
            return PreparedAction(declared, run_tool)
        try:
            proposal = await tool.run(args, batch.draft if batch else context)
            assert not isinstance(proposal, ToolOutcome)
            prepared = await self._prepare_proposal(proposal, call.id, context, batch)
        except ToolError as error:
            if ToolFlag.EDIT_FORMAT in tool.flags and len(tool.named_paths(vars(args))) > 1:
                # The error names one file, and in Codex the files before it would have been changed.
                advice = f"{error.advice} None of this call's files was changed.".strip()
                error = ToolError(error.reason, advice=advice, for_user=error.for_user)
            raise await self._sanitize_error(error, declared) from None
        # A rename reaches files that the call did not name, and a link has a name of its own.
        action = replace(prepared.action, paths=declared.paths + prepared.action.paths)
        await self._require_within_role(tool, action, context)
        return replace(prepared, action=action)

    async def _require_within_role(self, tool: Tool, action: Action, context: ToolContext) -> None:
        """Refuse a subagent's call that goes beyond its file's `tools`, such as `Bash(git:*)`."""
        texts = self.task.role.only_for.get(tool.name) if self.task.role else None
        if not texts:
            return
        rules = [ClaudeRule(text, self.task.workspace.project_root) for text in texts]
        action = replace(action, paths=tuple(map(context.bounds.in_original, action.paths)))
        if not await asyncio.to_thread(covered_by, rules, action):
            reason = f"This subagent may use {tool.name} only for {', '.join(texts)}."
            raise NotAllowed(reason, advice="Keep to that, and say in your answer what you could not do.")

    async def _sanitize_error(self, error: ToolError, declared: Action) -> ToolError:
        """Replace an error that matters less than a refusal, or that may quote a secret file."""
        verdict = await self.gate.verdict(declared)
        if isinstance(verdict, Refuse) and declared.paths:
            return verdict.error()
        # Even an error about one file of a patch tells that the chunks for those before it matched.
        unseen = [path for path in declared.paths if not self.task.seen.get(Path(os.path.realpath(path)))]
        if unseen:
            verdict = await self.gate.verdict(replace(declared, paths=tuple(unseen)))
            if isinstance(verdict, Ask) and verdict.concerns:
                reason = f"The edit was not applied. {' '.join(verdict.concerns)}"
                return ToolError(reason, advice="Read it first, if the user agrees, or leave that file out.")
        return error

    async def _prepare_proposal(
        self, proposal: proposals.Proposal, call_id: str, context: ToolContext, batch: EditBatch | None
    ) -> PreparedAction:
        task = self.task
        match proposal:
            case proposals.Edit():
                if task.parent and task.worktree and not all(map(context.bounds.contains, proposal.paths)):
                    # No merge would carry that change, and the parent's undo would not know of it.
                    raise ToolError(
                        "A subagent in a worktree can edit only that.", advice="Say so in your answer."
                    )
                if batch:
                    return await batch.try_out(proposal)
                edit = await prepare_edit(proposal, task, context, self.diagnostics)
                return PreparedAction(edit.action(), edit.perform)
            case proposals.CommandProposal():
                command = await prepare_command(proposal, self.launcher, call_id, context.budget)
                return self.checks.observing(proposal, command)
            case proposals.McpCall():
                return await prepare_mcp_call(proposal, self.mcp, task, self.pending, call_id)
            case proposals.McpRead():
                return await prepare_mcp_read(proposal, self.mcp, task, self.pending, call_id)
            case proposals.FetchProposal():
                return prepare_fetch(proposal, self.gate, call_id, context)
            case proposals.SearchProposal():
                return self.searcher.prepare(proposal)
            case proposals.SubagentProposal():
                permit = partial(self.gate.permit, call_id=call_id)
                return _without_effect(lambda: self.delegate(proposal, call_id, permit))
            case proposals.CommandCheck():
                return _without_effect(lambda: check_command(proposal, task, call_id, context.budget))
            case proposals.TodoList():
                return _without_effect(lambda: show_todos(proposal, task))
            case proposals.QuestionProposal():
                if task.attended:
                    self.hooks.notify("idle_prompt", f"Tenon asks: {one_line(proposal.text)}")
                return _without_effect(lambda: ask_question(proposal, task, self.pending))
            case proposals.CompletionProposal():
                return _without_effect(lambda: give_answer(proposal, task))

    async def _or_failure(self, call: ToolCall, work: Awaitable[T]) -> T | ToolOutcome:
        """Await the work, and turn its failure into a result for the model. A `TenonError` ends the turn."""
        try:
            return await work
        except Rejected as error:
            return ToolOutcome(str(error), "rejected", is_error=True, not_model_error=True, refused=True)
        except ToolError as error:
            refused = isinstance(error, NotAllowed)
            text = f"{error.reason} {error.advice.replace(EDIT_TOOL, self._edit_tool())}".rstrip(" ")
            return ToolOutcome(text, error.for_user, is_error=True, output=error.for_user, refused=refused)
        except TenonError:
            raise
        except OSError as error:
            return ToolOutcome(f"The call failed: {error}. Check the path.", str(error), is_error=True)
        except Exception as error:
            logger.exception("%s failed", call.name)
            text = f"Tenon failed on this call ({error!r}). Try another way."
            return ToolOutcome(text, repr(error), is_error=True)

    def _edit_tool(self) -> str:
        setup = self.task.state.context.setup
        assert setup
        return edit_tool_among(setup.tools) or "an edit"


def _rewritten(arguments: dict[str, Any], new_input: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments as a hook has changed them. It may change a command, or an MCP tool's input."""
    if "arguments" in arguments:
        return arguments | {"arguments": new_input}
    if "command" in arguments:
        return arguments | {"command": new_input.get("command", arguments["command"])}
    raise ToolError(
        "A hook changed this call's input, which Tenon can follow only for commands and MCP tools."
    )


def _without_effect(perform: Callable[[], Awaitable[ToolOutcome]]) -> PreparedAction:
    """Wrap an action that touches nothing of the user's, and so needs no approval."""
    return PreparedAction(Action(None, ""), lambda answer: perform())
