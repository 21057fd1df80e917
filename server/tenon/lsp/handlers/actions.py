"""Code actions. Listing them waits for nothing, unless a model is to give the next edit."""

from collections.abc import Iterator

from lsprotocol import types

from tenon.core.reports import TaskState
from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.handlers.code_tasks import action, code_tasks
from tenon.lsp.handlers.finding_actions import finding_actions
from tenon.lsp.handlers.inline_edit_actions import inline_edit_actions
from tenon.lsp.handlers.review_actions import review_actions
from tenon.lsp.plain.dialogs import choices
from tenon.lsp.plain.task_markdown import parts_of
from tenon.lsp.plain.tasks import STATUS_WORDS, quoted
from tenon.lsp.session import LspSession
from tenon.text.line_ends import with_line_end

_MOST_LISTED = 10  # tasks


async def code_actions(session: LspSession, params: types.CodeActionParams) -> list[types.CodeAction]:
    document = session.editor.documents.get(params.text_document.uri)
    actions = list(_answers(session))
    if not session.client.draws_tasks:
        for review in session.open_reviews():
            actions += review_actions(review, params)
    if document and not document.is_task:
        actions += inline_edit_actions(session, document, params.range)
        actions += await finding_actions(session, document, params.range)
        if not session.client.draws_tasks:
            actions += await session.next_edits.actions(params)
        actions += code_tasks(document, params, session.editor.diagnostics_in(document, params.range))
    is_asked_for = params.context.trigger_kind != types.CodeActionTriggerKind.Automatic
    in_task = document is not None and document.is_task
    if session.plain and document and is_asked_for and not in_task:
        session.plain.marks.follow_cursor(document.uri, params.range.start.line)
    if not session.client.draws_tasks and (is_asked_for or in_task):
        actions += _controls(session, document if in_task else None, params.text_document.uri)
    wanted_kinds = [getattr(kind, "value", kind) for kind in params.context.only or ()]
    if wanted_kinds:
        return [offered for offered in actions if _is_of_any(offered, wanted_kinds)]
    return actions


def _is_of_any(offered: types.CodeAction, kinds: list[str]) -> bool:
    own_kind = getattr(offered.kind, "value", "")
    # Emacs asks for the empty kind, which means all.
    return any(not kind or own_kind == kind or own_kind.startswith(f"{kind}.") for kind in kinds)


def _answers(session: LspSession) -> Iterator[types.CodeAction]:
    """Offer the answers to whatever waits for the user. They appear in every document."""
    kind = types.CodeActionKind.QuickFix
    approvals = session.approvals()
    titles = {entry.task_id: entry.title for entry in session.plain.roster()} if session.plain else {}
    for task_id, approval in approvals:
        # The user must know whose call it is, unless it can only be that of the task that they began here.
        is_obvious = len(approvals) == 1 and task_id == session.newest_task
        owner = f" (task {quoted(titles[task_id])})" if task_id in titles and not is_obvious else ""
        for label, decision in choices(approval).items():
            subject = f"allow {approval.always}" if decision.startswith("always") else approval.title
            yield action(
                f"{label}: {subject}{owner}", "tenon.answer", kind, id=approval.id, decision=decision
            )
    for question in session.questions():
        for option in question.options:
            yield action(f"Answer: {option}", "tenon.answer", kind, id=question.id, text=option)


def _controls(
    session: LspSession, task_document: BufferDocument | None, uri: str
) -> Iterator[types.CodeAction]:
    """Offer what a plugin would have buttons for."""
    task_id = task_document.path.stem if task_document else session.newest_task
    agent = next((agent for agent in session.agents.values() if agent.state(task_id)), None)
    state = agent.state(task_id) if agent else None
    if task_document and parts_of(with_line_end(task_document.text)).draft.strip():
        yield action("Tenon: send", "tenon.send", uri=uri, keepMode=True)
        if state and state.mode == "plan":
            yield action("Tenon: send, and leave plan mode", "tenon.send", uri=uri, mode="act")
        else:
            yield action("Tenon: send, for a plan only", "tenon.send", uri=uri, mode="plan")
    if task_id and not task_document:
        yield action("Tenon: open the task", "tenon.open", taskId=task_id)
    yield action("Tenon: new task", "tenon.open", uri=uri, new=True)
    if agent and state:
        yield from _task_controls(state)
        for command in agent.background(state.task_id):
            yield action(f"Tenon: stop {command.command}", "tenon.stop", taskId=task_id, id=command.id)
    elif task_document:  # The task is from an earlier run of the server, or has long been unused.
        yield action("Tenon: undo", "tenon.undo", taskId=task_id)
    yield from _other_tasks(session, task_id)


def _other_tasks(session: LspSession, current_id: str | None) -> Iterator[types.CodeAction]:
    """List the project's tasks that run, wait, or are done and not yet seen, wherever they began."""
    entries = session.plain.roster() if session.plain else []
    others = [entry for entry in entries if entry.task_id != current_id]
    for entry in others[:_MOST_LISTED]:
        title = f"Tenon: open {quoted(entry.title)}, which {STATUS_WORDS[entry.status]}"
        yield action(title, "tenon.open", taskId=entry.task_id)


def _task_controls(state: TaskState) -> Iterator[types.CodeAction]:
    task_id = state.task_id
    if state.running:
        yield action("Tenon: cancel", "tenon.cancel", taskId=task_id)
    if state.can_undo:
        yield action("Tenon: undo", "tenon.undo", taskId=task_id)
    if state.can_redo:
        yield action("Tenon: redo", "tenon.redo", taskId=task_id)
    if state.plan_ready:
        yield action("Tenon: go ahead with the plan", "tenon.input", taskId=task_id, prompt="/go")
    if state.can_undo:
        yield action("Tenon: list what undo would touch", "tenon.undo", taskId=task_id, preview=True)
        yield action("Tenon: review the changes", "tenon.review", taskId=task_id)
