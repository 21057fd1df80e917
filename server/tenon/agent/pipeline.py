"""The one way in which a call runs: prepare, decide, perform, record."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from tenon.config.keys import secret_variables
from tenon.config.settings import Settings
from tenon.core.approvals import Answer
from tenon.core.errors import TenonError, ToolError
from tenon.core.events import ToolFinished, ToolStarted
from tenon.core.messages import ToolCall
from tenon.core.results import Result
from tenon.mcp.hub import Hub
from tenon.models.images import with_fitted_images
from tenon.policy.action import Action, Prepared
from tenon.policy.decide import Ask, Refuse
from tenon.policy.gate import Gate, Rejected
from tenon.policy.pending import PendingApprovals
from tenon.task.task import Task
from tenon.text.display import one_line, shorten
from tenon.tools import proposals
from tenon.tools.actions.commands import check_command, prepare_command
from tenon.tools.actions.edits import prepare_edit
from tenon.tools.actions.mcp_calls import prepare_mcp_call, prepare_mcp_read
from tenon.tools.actions.moves import prepare_delete, prepare_move
from tenon.tools.actions.talking import ask_question, give_answer, show_todos
from tenon.tools.catalogue import TOOLS
from tenon.tools.declaration import Context, Flag, Tool
from tenon.workspace.diagnostics import Diagnostics

_SHOWN_DIFF = 200_000  # characters
_CUT = "\n[Cut here: the result was too long. Ask for less at a time.]"
_TOO_EARLY = "An earlier call in this reply failed. Look at its result before you finish."

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pipeline:
    task: Task
    settings: Settings
    gate: Gate
    pending: PendingApprovals
    mcp: Hub
    diagnostics: Diagnostics

    async def run(self, call: ToolCall, context: Context, *, after_failure: bool) -> Result:
        task, tool = self.task, self._tools().get(call.name)
        flags = tool.flags if tool else Flag.NONE
        started, quiet = self._started(call, tool), Flag.QUIET in flags
        if not quiet:
            task.announce(started)
        if after_failure and Flag.ENDS_TURN in flags:
            result = Result(_TOO_EARLY, _TOO_EARLY, is_error=True, blameless=True)
        else:
            result = await self._result_of(call, tool, context)
        result = await with_fitted_images(result)
        if len(result.text) > context.budget * 1.1:
            result = replace(result, text=result.text[: context.budget] + _CUT)
        task.answer(call, result)
        if quiet and result.is_error:
            task.announce(started)
        if not quiet or result.is_error:
            diff, output = shorten(result.diff, _SHOWN_DIFF), shorten(result.output, 4000)
            task.announce(ToolFinished(call.id, not result.is_error, one_line(result.summary), diff, output))
        return result

    def _tools(self) -> dict[str, Tool]:
        """The task's own: those that its model was told of."""
        setup = self.task.state.setup
        assert setup
        return {spec.name: TOOLS[spec.name] for spec in setup.tools if spec.name in TOOLS}

    def _started(self, call: ToolCall, tool: Tool | None) -> ToolStarted:
        if tool is None:
            return ToolStarted(call.id, call.name, one_line(call.name))
        files, state = self.task.workspace.files, self.task.state
        paths = tuple(files.label(state.path_named(name)) for name in tool.named_paths(call.arguments))
        return ToolStarted(call.id, call.name, tool.title(call.arguments), tool.kind, paths)

    async def _result_of(self, call: ToolCall, tool: Tool | None, context: Context) -> Result:
        try:
            if call.fault:
                raise ToolError(call.fault)
            if tool is None:
                raise ToolError(
                    f"There is no tool named `{call.name}` here. The tools are: {', '.join(self._tools())}."
                )
            return await self.gate.run(await self._prepare(call, tool, context), call.id)
        except Rejected as error:
            return Result(str(error), "rejected", is_error=True, blameless=True)
        except ToolError as error:
            return Result(str(error), str(error).partition("\n")[0], is_error=True, output=str(error))
        except TenonError:
            raise
        except OSError as error:
            return Result(f"The call failed: {error}. Check the path.", str(error), is_error=True)
        except Exception as error:
            logger.exception("%s failed", call.name)
            return Result(
                f"Tenon failed on this call ({error!r}). Try another way.", repr(error), is_error=True
            )

    async def _prepare(self, call: ToolCall, tool: Tool, context: Context) -> Prepared:
        args = tool.validate(call.arguments)
        paths = tuple(path for name in tool.named_paths(vars(args)) for path in context.files.aliases(name))
        declared = Action(tool.effect, tool.title(call.arguments), paths)

        async def run_itself(answer: Answer) -> Result:
            result = await tool.run(args, context)
            assert isinstance(result, Result)
            return result

        if not tool.proposes:
            return Prepared(declared, run_itself)
        try:
            proposal = await tool.run(args, context)
            assert not isinstance(proposal, Result)
            prepared = await self._prepare_proposal(proposal, call.id, context)
        except ToolError as error:
            raise await self._fit_to_tell(error, declared) from None
        # A rename reaches files that the call did not name, and a link has a name of its own.
        return replace(prepared, action=replace(prepared.action, paths=paths + prepared.action.paths))

    async def _fit_to_tell(self, error: ToolError, declared: Action) -> ToolError:
        """Why a call could not be prepared matters less than a refusal, and may quote a secret."""
        match await self.gate.verdict(declared):
            case Refuse(reason) if declared.paths:
                return ToolError(reason)
            case Ask(concerns=concerns) if concerns and not self.task.seen.get(declared.paths[-1]):
                return ToolError(
                    f"Nothing was changed. {' '.join(concerns)} Read it first, if the user agrees."
                )
        return error

    async def _prepare_proposal(
        self, proposal: proposals.Proposal, call_id: str, context: Context
    ) -> Prepared:
        task = self.task
        match proposal:
            case proposals.Edit():
                return await prepare_edit(proposal, task, context, self.diagnostics)
            case proposals.Move():
                return await prepare_move(proposal, task)
            case proposals.Delete():
                return await prepare_delete(proposal, task)
            case proposals.Command():
                hidden = secret_variables(self.settings, self.settings.suggest)
                return await prepare_command(proposal, task, call_id, context.budget, hidden)
            case proposals.McpCall():
                return await prepare_mcp_call(proposal, self.mcp, task, self.pending, call_id)
            case proposals.McpRead():
                return await prepare_mcp_read(proposal, self.mcp, task, self.pending, call_id)
            case proposals.CommandCheck():
                return _harmless(lambda: check_command(proposal, task, call_id))
            case proposals.TodoList():
                return _harmless(lambda: show_todos(proposal, task))
            case proposals.Question():
                return _harmless(lambda: ask_question(proposal, task, self.pending))
            case proposals.Completion():
                return _harmless(lambda: give_answer(proposal, task))


def _harmless(perform: Callable[[], Awaitable[Result]]) -> Prepared:
    return Prepared(Action(None, ""), lambda answer: perform())
