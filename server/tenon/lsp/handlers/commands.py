"""The commands of `workspace/executeCommand`. Each takes one object."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, get_type_hints

from lsprotocol import types
from pydantic import ValidationError

from tenon.agent.agent import Agent
from tenon.agent.slash_commands import submit
from tenon.core.approvals import ApprovalAnswer, ChangedProposal
from tenon.core.chat_input import SubmitResult
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import to_wire
from tenon.core.reports import CommitReport, DeleteReport, MergeReport, RewindReport, UndoReport
from tenon.core.reviews import DecideResult, VerdictRequest, next_undecided
from tenon.core.trust import TrustResult
from tenon.core.user_message import UserMessage
from tenon.lsp.handlers.arguments import (
    AnswerArgument,
    ApprovalIdArgument,
    CommentArgument,
    CommitArgument,
    DecideArgument,
    DeleteArgument,
    InputArgument,
    MergeArgument,
    ModeArgument,
    OpenArgument,
    RedoArgument,
    RenameArgument,
    ReviseArgument,
    RewindArgument,
    SendArgument,
    StopArgument,
    TaskArgument,
    TaskIdArgument,
    TrustArgument,
    UndoArgument,
)
from tenon.lsp.handlers.finding_actions import dismiss_finding, fix_finding
from tenon.lsp.handlers.inline_edit_actions import accept_edit, edit, refine_edit, reject_edit
from tenon.lsp.handlers.results import (
    AnswerResult,
    CancelResult,
    OpenResult,
    ReviewResult,
    SendResult,
    StopResult,
)
from tenon.lsp.handlers.user_messages import message_from
from tenon.lsp.plain.dialogs import TOO_LATE
from tenon.lsp.plain.result_marks import describe_opened
from tenon.lsp.plugin.wording import for_plugin
from tenon.lsp.session import LspSession
from tenon.text.display import one_line

Handler = Callable[[LspSession, Any], Awaitable[Any]]

_UNDO_THEM = "Undo them"
_KEEP_THEM = "Keep them"


async def task(session: LspSession, argument: TaskArgument) -> SendResult:
    message = message_from(argument, session.editor)
    task_id = argument.task_id
    agent = await _agent_for(session, argument)
    if argument.show and not session.client.draws_tasks:
        task_id = agent.find(task_id) if task_id else agent.reserve()
        await session.pages.show(agent, task_id)
    return SendResult(await agent.send(message, task_id))


async def input_(session: LspSession, argument: InputArgument) -> SubmitResult:
    message = message_from(argument, session.editor)
    agent = await _agent_for(session, argument)
    return await submit(agent, message, argument.task_id, argument.handles)


async def mode(session: LspSession, argument: ModeArgument) -> None:
    agent = await session.agent_of(argument.task_id)
    await agent.set_mode(argument.task_id, argument.mode)


async def open_(session: LspSession, argument: OpenArgument) -> OpenResult:
    if argument.new:
        agent = await session.agent_for(argument.uri)
        task_id = agent.reserve()
    else:
        agent = await session.agent_of(argument.task_id)
        wanted = argument.task_id
        stored = [] if wanted else await asyncio.to_thread(agent.tasks)
        task_id = agent.find(wanted) if wanted or stored else agent.reserve()
    path = await session.pages.show(agent, task_id)
    if session.plain and not argument.new:
        session.plain.report_view(first=task_id)
    return OpenResult(task_id, path.as_uri())


async def send(session: LspSession, argument: SendArgument) -> SendResult:
    document = session.editor.documents.get(argument.uri)
    if not (document and document.is_task):
        raise UsageError("That is not an open task document. `tenon.open` opens one.")
    agent = await session.agent_for(argument.uri)
    task_id = await session.pages.send(agent, document.path, argument.mode, keep_mode=argument.keep_mode)
    return SendResult(task_id)


async def cancel(session: LspSession, argument: TaskIdArgument) -> CancelResult:
    is_cancelled = session.cancel(argument.task_id)
    if session.plain and not (is_cancelled or argument.task_id):
        session.client.show("No task of this window is running. To cancel another, open it first.")
    return CancelResult(is_cancelled)


async def stop(session: LspSession, argument: StopArgument) -> StopResult:
    agent = await session.agent_of(argument.task_id)
    return StopResult(await agent.stop_commands(argument.task_id, argument.id))


async def undo(session: LspSession, argument: UndoArgument) -> UndoReport:
    agent = await session.agent_of(argument.task_id)
    if argument.preview:
        report = await agent.preview_undo(argument.task_id, everything=argument.all)
        _show_unless_drawn(session, report)
        return report
    task_id = agent.find(argument.task_id)
    report = await agent.undo(
        task_id, everything=argument.all, skip=argument.skip, doubtful=argument.doubtful
    )
    if report.doubtful:
        session.client.spawn(_ask_about_doubtful(session, agent, task_id, report, everything=argument.all))
    _show_unless_drawn(session, report)
    return report


async def _ask_about_doubtful(
    session: LspSession, agent: Agent, task_id: str, report: UndoReport, *, everything: bool
) -> None:
    names = one_line(", ".join(report.doubtful), 500)
    question = f"These changed while a command ran, and may be someone else's work: {names}. Undo them too?"
    choice = await session.client.choose(question, (_UNDO_THEM, _KEEP_THEM))
    if choice is None:
        return
    try:
        # The dialog may have stayed open while the task went on.
        preview = await agent.preview_undo(task_id, everything=everything)
        if set(preview.doubtful) != set(report.doubtful):
            raise UsageError("The task has changed since that question, so nothing was undone. Undo again.")
        is_undo = choice == _UNDO_THEM
        result = await agent.undo(task_id, everything=everything, skip=not is_undo, doubtful=is_undo)
    except TenonError as error:
        result = UndoReport(str(error), complete=False)
    _show(session, result)


async def redo(session: LspSession, argument: RedoArgument) -> UndoReport:
    agent = await session.agent_of(argument.task_id)
    report = await agent.redo(argument.task_id, skip=argument.skip)
    _show_unless_drawn(session, report)
    return report


async def merge(session: LspSession, argument: MergeArgument) -> MergeReport:
    agent, task_id = await _task_with_worktree(session, argument)
    report = await agent.merge(task_id, resolve=argument.resolve, protected=argument.protected)
    if report.prompt:
        await agent.send(UserMessage(report.prompt, "act"), task_id)
    _show_unless_drawn(session, report)
    return report


async def discard(session: LspSession, argument: TaskIdArgument) -> MergeReport:
    agent, task_id = await _task_with_worktree(session, argument)
    report = await agent.discard(task_id)
    _show_unless_drawn(session, report)
    return report


async def _task_with_worktree(session: LspSession, argument: TaskIdArgument) -> tuple[Agent, str]:
    agent = await session.agent_of(argument.task_id or session.current_task)
    return agent, argument.task_id or await agent.find_unmerged(session.current_task)


async def rewind(session: LspSession, argument: RewindArgument) -> RewindReport:
    agent = await session.agent_of(argument.task_id)
    if (argument.turn is None) == (argument.message is None):
        raise UsageError("tenon.rewind takes a `turn`, or a `message` that was sent during one.")
    point = f"m{argument.message}" if argument.turn is None else argument.turn
    report = await agent.rewind(argument.task_id, point, keep_files=argument.keep_files)
    _show_unless_drawn(session, report)
    return report


async def rename(session: LspSession, argument: RenameArgument) -> None:
    agent = await session.agent_of(argument.task_id)
    await agent.rename(argument.task_id, argument.title)


async def delete(session: LspSession, argument: DeleteArgument) -> DeleteReport:
    agent = await session.agent_of(argument.task_id)
    report = await agent.delete(argument.task_id, discard=argument.discard)
    _show_unless_drawn(session, UndoReport(report.message, report.deleted))
    return report


async def commit(session: LspSession, argument: CommitArgument) -> CommitReport:
    agent = await session.agent_of(argument.task_id)
    if argument.message is None:
        result = await agent.draft_commit(argument.task_id, doubtful=argument.doubtful)
    else:
        result = await agent.commit(argument.task_id, argument.message, doubtful=argument.doubtful)
    _show_unless_drawn(session, UndoReport(result.report, result.complete))
    return result


async def answer(session: LspSession, argument: AnswerArgument) -> AnswerResult:
    if argument.decision:
        changed = tuple(ChangedProposal(file.path, file.text) for file in argument.changed)
        given = ApprovalAnswer(argument.decision, argument.reason, argument.hunks, changed)
        is_accepted = session.answer(argument.id, given)
    elif argument.text is not None:
        is_accepted = session.reply(argument.id, argument.text)
    else:
        raise UsageError("tenon.answer needs a `decision` for an approval, or a `text` for a question.")
    if session.plain and not is_accepted:
        session.client.show(TOO_LATE, types.MessageType.Warning)
    return AnswerResult(is_accepted)


async def decide(session: LspSession, argument: DecideArgument) -> DecideResult:
    task_id = session.task_of_review(argument.id)
    is_on_all = task_id and argument.hunk is None and argument.path is None
    if not is_on_all and (argument.hunk is None) == (argument.path is None):
        raise UsageError("tenon.decide takes a `hunk` or a `path`. For a whole edit, use tenon.answer.")
    request = VerdictRequest(argument.verdict, argument.hunk, argument.path, argument.reason, argument.hold)
    if task_id:
        agent = await session.agent_of(task_id)
        return await agent.judge(argument.id, request)
    for agent in session.agents.values():
        decided = agent.decide(argument.id, request)
        if decided.accepted:
            return decided
    return DecideResult(accepted=False)


async def review(session: LspSession, argument: TaskIdArgument) -> ReviewResult:
    agent = await session.agent_of(argument.task_id)
    opened = await agent.open_review(argument.task_id)
    if session.plain:
        session.client.show(describe_opened(opened))
    return ReviewResult(opened.id, next_undecided(opened))


async def comment(session: LspSession, argument: CommentArgument) -> SendResult:
    task_id = session.task_of_review(argument.id)
    if task_id is None:
        raise UsageError("That review has been closed, so the comment was not sent. Open it again.")
    agent = await session.agent_of(task_id)
    return SendResult(await agent.comment(argument.id, argument.hunk, argument.text))


async def close_review(session: LspSession, argument: ApprovalIdArgument) -> None:
    for agent in session.agents.values():
        agent.close_review(argument.id)


async def revise(session: LspSession, argument: ReviseArgument) -> AnswerResult:
    agents = session.agents.values()
    return AnswerResult(any(agent.revise(argument.id, argument.path, argument.text) for agent in agents))


async def trust(session: LspSession, argument: TrustArgument) -> TrustResult:
    if argument.task_id:
        agent = await session.agent_of(argument.task_id)
    else:
        agent = await session.agent_for(argument.uri)
    return await agent.trust(argument.digest)


HANDLERS: dict[str, Handler] = {
    "tenon.task": task,
    "tenon.input": input_,
    "tenon.mode": mode,
    "tenon.open": open_,
    "tenon.send": send,
    "tenon.cancel": cancel,
    "tenon.stop": stop,
    "tenon.undo": undo,
    "tenon.redo": redo,
    "tenon.rewind": rewind,
    "tenon.rename": rename,
    "tenon.delete": delete,
    "tenon.merge": merge,
    "tenon.discard": discard,
    "tenon.commit": commit,
    "tenon.trust": trust,
    "tenon.answer": answer,
    "tenon.decide": decide,
    "tenon.revise": revise,
    "tenon.review": review,
    "tenon.comment": comment,
    "tenon.closeReview": close_review,
    "tenon.fixFinding": fix_finding,
    "tenon.dismissFinding": dismiss_finding,
    "tenon.edit": edit,
    "tenon.refineEdit": refine_edit,
    "tenon.acceptEdit": accept_edit,
    "tenon.rejectEdit": reject_edit,
}


async def execute(session: LspSession, name: str, handler: Handler, arguments: tuple[Any, ...]) -> Any:
    """Check a command's or a query's argument, call its handler, and return the result as JSON."""
    given = arguments[0] if arguments and arguments[0] else {}
    if name == "tenon.task" and isinstance(given, str):  # Helix's command line sends bare words.
        given = {"prompt": " ".join(map(str, arguments))}
    try:
        argument = get_type_hints(handler)["argument"].model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "its argument"
        raise UsageError(f"{name} takes one object. Fix {place}: {problem['msg']}.") from None
    # A message without an id begins a task, a cancel looks for one that runs, and a merge for unmerged work.
    finds_own_task = handler in (task, input_, cancel, merge, discard)
    means_own_task = isinstance(argument, TaskIdArgument) and not finds_own_task
    if means_own_task and argument.task_id is None:
        if handler in (mode, stop, commit, undo, redo, rewind, rename):
            await session.require_own_task()
        argument = argument.model_copy(update={"task_id": session.current_task})
    result = await handler(session, argument)
    return to_wire(for_plugin(result) if session.client.draws_tasks else result)


async def _agent_for(session: LspSession, argument: TaskArgument) -> Agent:
    if argument.task_id:
        return await session.agent_of(argument.task_id)
    return await session.agent_for(argument.uri)


def _show_unless_drawn(session: LspSession, report: UndoReport) -> None:
    """Show the report in an editor that has no plugin to draw it."""
    if not session.client.draws_tasks:
        _show(session, report)


def _show(session: LspSession, report: UndoReport) -> None:
    level = types.MessageType.Info if report.complete else types.MessageType.Warning
    session.client.show(report.message, level)
