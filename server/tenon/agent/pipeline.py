"""The one way in which a call runs: validate, propose, approve, checkpoint, apply, record."""

import logging
import os
from pathlib import Path

from tenon.agent.turn import Turn
from tenon.core.approvals import Approval
from tenon.core.errors import TenonError, ToolError
from tenon.core.events import Said, Todos, ToolFinished, ToolStarted
from tenon.core.messages import ToolCall
from tenon.policy.gate import Rejected, permit
from tenon.text.display import one_line, shorten
from tenon.tools.actions.commands import carry_out_command, check_command
from tenon.tools.actions.edits import carry_out_edit
from tenon.tools.actions.mcp_calls import carry_out_mcp_call, carry_out_mcp_read
from tenon.tools.actions.moves import carry_out_delete, carry_out_move
from tenon.tools.catalogue import TOOLS
from tenon.tools.declaration import Arguments, Context, Tool
from tenon.tools.proposals import (
    Command,
    CommandCheck,
    Completion,
    Delete,
    Edit,
    McpCall,
    McpRead,
    Move,
    Proposal,
    Question,
    Result,
    TodoList,
)

# These have events of their own, and show as a call only when they fail.
_SELF_ANNOUNCING = ("attempt_completion", "ask_followup_question", "update_todos")
_SHOWN_DIFF = 200_000  # characters

logger = logging.getLogger(__name__)


async def run_call(turn: Turn, call: ToolCall) -> Result:
    task, tool = turn.task, TOOLS.get(call.name)
    started = ToolStarted(call.id, call.name, tool.title(call.arguments) if tool else one_line(call.name))
    quiet = call.name in _SELF_ANNOUNCING
    if not quiet:
        task.announce(started)
    try:
        result = await _run(turn, call, tool)
    except ToolError as error:
        rejected = isinstance(error, Rejected)
        summary = "rejected" if rejected else str(error).partition("\n")[0]
        result = Result(
            str(error), summary, is_error=True, output="" if rejected else str(error), rejected=rejected
        )
    except TenonError:
        raise
    except OSError as error:
        result = Result(f"The call failed: {error}. Check the path.", str(error), is_error=True)
    except Exception as error:
        logger.exception("%s failed", call.name)
        result = Result(
            f"Tenon failed on this call ({error!r}). Try another way.", repr(error), is_error=True
        )

    if len(result.text) > turn.budget * 1.1:
        cut = f"{result.text[: turn.budget]}\n[Cut here: the result was too long. Ask for less at a time.]"
        result = Result(cut, result.summary, result.is_error, result.images)
    task.answer(call, result)
    if quiet and result.is_error:
        task.announce(started)
    if not quiet or result.is_error:
        diff, output = shorten(result.diff, _SHOWN_DIFF), shorten(result.output, 4000)
        task.announce(ToolFinished(call.id, not result.is_error, one_line(result.summary), diff, output))
    return result


async def _run(turn: Turn, call: ToolCall, tool: Tool | None) -> Result:
    if call.fault:
        raise ToolError(call.fault)
    if tool is None:
        offered = ", ".join(spec.name for spec in (turn.task.state.setup or turn.fresh_setup()).tools)
        raise ToolError(f"There is no tool named `{call.name}` here. The tools are: {offered}.")
    args = tool.validate(call.arguments)
    if turn.order.mode == "plan" and tool.effect == "edit":
        raise ToolError("Plan mode refuses edits. Answer with your plan; the user can then let you act.")
    warnings = _concerns(turn, _paths(turn, args), writing=tool.effect == "edit")
    if tool.effect == "read":
        await permit(turn, Approval("", "read", tool.title(call.arguments), warnings), insist=bool(warnings))
    try:
        proposal = await tool.run(
            args, Context(turn.workspace.files, turn.bounds, turn.task.seen, turn.budget)
        )
    except ToolError:
        # The reason may quote the file, which the user has not agreed to show.
        if tool.effect == "edit" and warnings and not turn.task.seen.get(_paths(turn, args)[-1]):
            raise ToolError(
                f"Nothing was changed. {' '.join(warnings)} Read it first, if the user agrees."
            ) from None
        raise
    return await _carry_out(turn, call, proposal, warnings)


async def _carry_out(turn: Turn, call: ToolCall, proposal: Proposal, warnings: tuple[str, ...]) -> Result:
    match proposal:
        case Result():
            return proposal
        case Edit():
            # A rename reaches files that the call did not name.
            further = _concerns(turn, [change.path for change in proposal.changes], writing=True)
            return await carry_out_edit(turn, proposal, tuple(dict.fromkeys(warnings + further)))
        case Move():
            return await carry_out_move(turn, proposal, warnings)
        case Delete():
            return await carry_out_delete(turn, proposal, warnings)
        case Command():
            return await carry_out_command(turn, call.id, proposal)
        case CommandCheck():
            return await check_command(turn, call.id, proposal)
        case McpCall():
            return await carry_out_mcp_call(turn, call.id, proposal)
        case McpRead():
            return await carry_out_mcp_read(turn, call.id, proposal)
        case TodoList():
            turn.task.announce(Todos(proposal.text))
            return Result("The user sees the list.")
        case Question() if not turn.desk.attended:
            raise ToolError(
                "Nobody is there to answer. Go on with your best guess, or end your turn with the question."
            )
        case Question():
            return Result(
                f"The user answers: {await turn.desk.ask(turn.task, proposal.text, proposal.options)}"
            )
        case Completion():
            last = turn.task.state.events[-1]
            if not (isinstance(last, Said) and last.text.strip() == proposal.answer.strip()):
                turn.task.announce(Said("\n\n" * isinstance(last, Said) + proposal.answer))
            turn.answer = proposal.answer
            return Result("The user sees your answer.")


def _paths(turn: Turn, args: Arguments) -> list[Path]:
    """Each path as it was named, and where its links lead."""
    files, paths = turn.workspace.files, []
    for name in filter(None, (getattr(args, key, None) for key in ("path", "new_path"))):
        target, named = files.resolve(name), Path(os.path.normpath(files.root / name))
        paths += [named] if turn.bounds.contains(named) else []
        paths += [files.entry(name), target]
    return paths


def _concerns(turn: Turn, paths: list[Path], *, writing: bool) -> tuple[str, ...]:
    found = {path: turn.bounds.concern(path, writing=writing) for path in dict.fromkeys(paths)}
    return tuple(
        f"{one_line(turn.workspace.files.label(path), 1000)} {why}." for path, why in found.items() if why
    )
