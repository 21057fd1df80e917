"""The one way in which a call runs: prepare, decide, perform, record."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from tenon.core.approvals import ApprovalAnswer
from tenon.core.errors import NotAllowed, TenonError, ToolError
from tenon.core.events import RefusedCall, ToolFinished, ToolStarted
from tenon.core.messages import ToolCall
from tenon.core.results import ToolOutcome
from tenon.mcp.hub import McpHub
from tenon.models.images import with_fitted_images
from tenon.policy.action import Action, PreparedAction
from tenon.policy.decide import Allow, Ask, Refuse
from tenon.policy.gate import PermissionGate, Rejected
from tenon.policy.hooks.hooks import Hooks, ValidatedToolCall
from tenon.policy.pending import PendingApprovals
from tenon.task.records import CallRefused
from tenon.task.role import subagent_id
from tenon.task.saved_output import keep_output, output_folder
from tenon.task.task import Task
from tenon.text.display import one_line, shorten
from tenon.tools import proposals
from tenon.tools.actions.commands import check_command, prepare_command
from tenon.tools.actions.edits import prepare_edit
from tenon.tools.actions.launcher import Launcher
from tenon.tools.actions.mcp_calls import prepare_mcp_call, prepare_mcp_read
from tenon.tools.actions.moves import prepare_delete, prepare_move
from tenon.tools.actions.user_interaction import ask_question, give_answer, show_todos
from tenon.tools.actions.web_fetch import prepare_fetch
from tenon.tools.catalogue import TOOLS
from tenon.tools.declaration import Tool, ToolArguments, ToolContext, ToolFlag
from tenon.tools.secret_placeholders import refuse_placeholders
from tenon.workspace.diagnostics import Diagnostics

CANNOT_REWRITE = "A hook changed this call's input, which Tenon can follow only for commands and MCP tools."
_SHOWN_DIFF = 200_000  # characters
_CUT = "\n[Cut here: the result was too long.]"

Delegate = Callable[[proposals.SubagentProposal, str], Awaitable[ToolOutcome]]  # gets the call's id too

T = TypeVar("T")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ToolPipeline:
    task: Task
    launcher: Launcher
    gate: PermissionGate
    pending: PendingApprovals
    mcp: McpHub
    diagnostics: Diagnostics
    hooks: Hooks
    delegate: Delegate

    def tool(self, call: ToolCall) -> Tool | None:
        return self._tools().get(call.name)

    def begin(self, call: ToolCall) -> None:
        if not self._is_quiet(call):
            self.task.announce(self._started(call))

    async def result_of(self, call: ToolCall, context: ToolContext) -> ToolOutcome:
        async def through_gate() -> ToolOutcome:
            if self.task.parent is None:
                return await self._run(call, context)
            async with self.task.parent.acting:
                return await self._run(call, context)

        if self.task.parent and (result := await self.read_ahead(call, context)):
            return result
        return await caught(call, through_gate())

    async def read_ahead(self, call: ToolCall, context: ToolContext) -> ToolOutcome | None:
        """The result of a call that only reads and needs no approval, so that it may run beside others."""

        async def if_allowed() -> ToolOutcome | None:
            prepared = await self._prepare(call, context)
            is_allowed = await self.gate.verdict(prepared.action) == Allow()
            return await self.gate.run(prepared, call.id) if is_allowed else None

        tool = self.tool(call)
        is_plain = tool and tool.effect == "read" and not self.hooks.watch(call.name)
        return await caught(call, if_allowed()) if is_plain else None

    async def record(self, call: ToolCall, result: ToolOutcome, budget: int) -> None:
        task, tool = self.task, self.tool(call)
        result = await with_fitted_images(result)
        if tool and tool.effect in ("edit", "mcp"):
            await task.workspace.secrets.refresh(after_changes=tool.effect == "mcp")
        hide = task.redactor.hide
        text, whole = result.text, result.whole
        if len(text) > budget * 1.1:
            # A cut could leave half a secret, which would no longer be recognised.
            text = text if result.shows_secrets else await asyncio.to_thread(hide, text)
            text, whole = text[:budget] + _CUT, whole or text
        remark = tool.remark_on(call.arguments) if tool else ""
        text = "\n".join(filter(None, [text, remark, hide(result.remark), whole and await self._keep(whole)]))
        task.answer(call, replace(result, text=text))
        if result.refused:
            task.owner.append(CallRefused(RefusedCall(call.id, call.name, self._started(call).title)))
        if self._is_quiet(call) and result.is_error:
            task.announce(self._started(call))
        if not self._is_quiet(call) or result.is_error:
            diff, output = shorten(result.diff, _SHOWN_DIFF), shorten(result.output, 4000)
            summary = one_line(result.summary)
            task.announce(
                ToolFinished(
                    call.id,
                    not result.is_error,
                    summary,
                    diff,
                    output,
                    result.exit_code,
                    result.only_exit_code,
                )
            )

    async def _run(self, call: ToolCall, context: ToolContext) -> ToolOutcome:
        prepared, tool = await self._prepare(call, context), TOOLS[call.name]
        if ToolFlag.ENDS_TURN in tool.flags or not (tool.effect == "mcp" or self.hooks.watch(call.name)):
            return await self.gate.run(prepared, call.id)
        if isinstance(verdict := await self.gate.verdict(prepared.action), Refuse):
            raise verdict.error()
        use = ValidatedToolCall(call.id, call.name, vars(tool.validate(call.arguments)))
        action, said = await self.hooks.before(use, prepared.action)
        if said.new_input and (call := _rewritten(call, use, said.new_input)).arguments != use.arguments:
            prepared, use = await self._prepare(call, context), replace(use, arguments=call.arguments)
            action = replace(prepared.action, hook=action.hook)
        result = await self.gate.run(replace(prepared, action=action), call.id)
        notes = [said.context, "" if result.is_error else await self.hooks.after(use, action, result)]
        return replace(result, remark="\n".join(filter(None, notes)))

    async def _keep(self, whole: str) -> str:
        folder = output_folder(self.task.workspace.project_root, self.task.owner.id)
        whole = await asyncio.to_thread(self.task.redactor.hide, whole)
        try:
            return f"Full output: {(await asyncio.to_thread(keep_output, folder, whole)).as_posix()}"
        except OSError as error:
            return f"The full output could not be kept: {error.strerror}."

    def _tools(self) -> dict[str, Tool]:
        """The task's own: those that its model was told of."""
        setup = self.task.state.setup
        assert setup
        return {spec.name: TOOLS[spec.name] for spec in setup.tools if spec.name in TOOLS}

    def _is_quiet(self, call: ToolCall) -> bool:
        return bool((tool := self.tool(call)) and ToolFlag.QUIET in tool.flags)

    def _started(self, call: ToolCall) -> ToolStarted:
        if (tool := self.tool(call)) is None:
            return ToolStarted(call.id, call.name, one_line(call.name))
        files, state = self.task.workspace.files, self.task.state
        paths = tuple(files.label(state.path_named(name)) for name in tool.named_paths(call.arguments))
        child = subagent_id(self.task.id, call.id) if tool.kind == "subagent" else ""
        return ToolStarted(call.id, call.name, tool.title(call.arguments), tool.kind, paths, child)

    def declare(self, call: ToolCall, context: ToolContext) -> tuple[Tool, ToolArguments, Action]:
        """What the call says of itself, before anything is read."""
        if call.fault:
            raise ToolError(call.fault, advice=call.fault_advice)
        if (tool := self.tool(call)) is None:
            raise ToolError(
                f"There is no tool named `{call.name}` here.",
                advice=f"The tools are: {', '.join(self._tools())}.",
            )
        args = tool.validate(call.arguments)
        if tool.effect in ("command", "mcp", "web", "edit"):
            # The text of an edit is the one place where a placeholder turns back into its value.
            refuse_placeholders(
                [value for name, value in vars(args).items() if name not in ("content", "diff")]
            )
        paths = tuple(path for name in tool.named_paths(vars(args)) for path in context.files.aliases(name))
        return tool, args, Action(tool.effect, tool.title(call.arguments), paths)

    async def _prepare(self, call: ToolCall, context: ToolContext) -> PreparedAction:
        tool, args, declared = self.declare(call, context)

        async def run_itself(answer: ApprovalAnswer) -> ToolOutcome:
            result = await tool.run(args, context)
            assert isinstance(result, ToolOutcome)
            return result

        if not tool.proposes:
            return PreparedAction(declared, run_itself)
        try:
            proposal = await tool.run(args, context)
            assert not isinstance(proposal, ToolOutcome)
            prepared = await self._prepare_proposal(proposal, call.id, context)
        except ToolError as error:
            raise await self._sanitize_error(error, declared) from None
        # A rename reaches files that the call did not name, and a link has a name of its own.
        return replace(
            prepared, action=replace(prepared.action, paths=declared.paths + prepared.action.paths)
        )

    async def _sanitize_error(self, error: ToolError, declared: Action) -> ToolError:
        """Why a call could not be prepared matters less than a refusal, and may quote a secret."""
        match await self.gate.verdict(declared):
            case Refuse() as refusal if declared.paths:
                return refusal.error()
            case Ask(concerns=concerns) if concerns and not self.task.seen.get(declared.paths[-1]):
                return ToolError(
                    f"Nothing was changed. {' '.join(concerns)}", advice="Read it first, if the user agrees."
                )
        return error

    async def _prepare_proposal(
        self, proposal: proposals.Proposal, call_id: str, context: ToolContext
    ) -> PreparedAction:
        task = self.task
        match proposal:
            case proposals.Edit():
                return await prepare_edit(proposal, task, context, self.diagnostics)
            case proposals.MoveProposal():
                return await prepare_move(proposal, task)
            case proposals.DeleteProposal():
                return await prepare_delete(proposal, task)
            case proposals.CommandProposal():
                return await prepare_command(proposal, self.launcher, call_id, context.budget)
            case proposals.McpCall():
                return await prepare_mcp_call(proposal, self.mcp, task, self.pending, call_id)
            case proposals.McpRead():
                return await prepare_mcp_read(proposal, self.mcp, task, self.pending, call_id)
            case proposals.FetchProposal():
                return prepare_fetch(proposal, self.gate, call_id, context)
            case proposals.SubagentProposal():
                return _harmless(lambda: self.delegate(proposal, call_id))
            case proposals.CommandCheck():
                return _harmless(lambda: check_command(proposal, task, call_id, context.budget))
            case proposals.TodoList():
                return _harmless(lambda: show_todos(proposal, task))
            case proposals.QuestionProposal():
                if task.attended:
                    self.hooks.notify("idle_prompt", f"Tenon asks: {one_line(proposal.text)}")
                return _harmless(lambda: ask_question(proposal, task, self.pending))
            case proposals.CompletionProposal():
                return _harmless(lambda: give_answer(proposal, task))


def _rewritten(call: ToolCall, use: ValidatedToolCall, new_input: dict[str, Any]) -> ToolCall:
    """A hook may change a command, or an MCP tool's arguments. The new call passes the gate as any does."""
    if "arguments" in use.arguments:
        return replace(call, arguments={**use.arguments, "arguments": new_input})
    if "command" in use.arguments:
        return replace(
            call, arguments={**use.arguments, "command": new_input.get("command", use.arguments["command"])}
        )
    raise ToolError(CANNOT_REWRITE)


def _harmless(perform: Callable[[], Awaitable[ToolOutcome]]) -> PreparedAction:
    return PreparedAction(Action(None, ""), lambda answer: perform())


async def caught(call: ToolCall, work: Awaitable[T]) -> T | ToolOutcome:
    try:
        return await work
    except Rejected as error:
        return ToolOutcome(str(error), "rejected", is_error=True, not_model_error=True, refused=True)
    except ToolError as error:
        summary = error.for_user
        return ToolOutcome(
            str(error), summary, is_error=True, output=summary, refused=isinstance(error, NotAllowed)
        )
    except TenonError:
        raise
    except OSError as error:
        return ToolOutcome(f"The call failed: {error}. Check the path.", str(error), is_error=True)
    except Exception as error:
        logger.exception("%s failed", call.name)
        return ToolOutcome(
            f"Tenon failed on this call ({error!r}). Try another way.", repr(error), is_error=True
        )
