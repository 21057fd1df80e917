"""Code actions. Listing them waits for nothing, unless a model is to give the next edit."""

from collections.abc import Iterator

from lsprotocol import types

from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.handlers.code_tasks import action, code_tasks
from tenon.lsp.plain.dialogs import choices
from tenon.lsp.plain.task_markdown import parts_of
from tenon.lsp.session import LspSession
from tenon.text.line_ends import with_line_end


async def code_actions(session: LspSession, params: types.CodeActionParams) -> list[types.CodeAction]:
    document = session.editor.documents.get(params.text_document.uri)
    actions = list(_answers(session))
    if document and not document.is_task:
        if not session.client.draws_tasks:
            actions += await session.next_edits.actions(params)
        actions += code_tasks(document, params, session.editor.diagnostics_in(document, params.range))
    asked = params.context.trigger_kind != types.CodeActionTriggerKind.Automatic
    if not session.client.draws_tasks and (asked or (document and document.is_task)):
        actions += _controls(session, document, params.text_document.uri)
    if only := [getattr(kind, "value", kind) for kind in params.context.only or ()]:
        # Emacs asks for the empty kind, which means all.
        return [one for one in actions if any(_is_of(one, kind) for kind in only)]
    return actions


def _is_of(one: types.CodeAction, kind: str) -> bool:
    own = getattr(one.kind, "value", "")
    return not kind or own == kind or own.startswith(f"{kind}.")


def _answers(session: LspSession) -> Iterator[types.CodeAction]:
    """To whatever waits for the user. They are offered in every document."""
    kind = types.CodeActionKind.QuickFix
    for _, approval in session.approvals():
        for label, decision in choices(approval).items():
            subject = f"allow {approval.always}" if decision.startswith("always") else approval.title
            yield action(f"{label}: {subject}", "tenon.answer", kind, id=approval.id, decision=decision)
    for question in session.questions():
        for option in question.options:
            yield action(f"Answer: {option}", "tenon.answer", kind, id=question.id, text=option)


def _controls(session: LspSession, document: BufferDocument | None, uri: str) -> Iterator[types.CodeAction]:
    """What a plugin would have buttons for."""
    in_task = document is not None and document.is_task
    task_id = document.path.stem if document and in_task else session.newest_task
    agent, state = next(
        ((agent, state) for agent in session.agents.values() if (state := agent.state(task_id))), (None, None)
    )
    if document and in_task and parts_of(with_line_end(document.text)).draft.strip():
        yield action("Tenon: send", "tenon.send", uri=uri, keepMode=True)
        if state and state.mode == "plan":
            yield action("Tenon: send, and leave plan mode", "tenon.send", uri=uri, mode="act")
        else:
            yield action("Tenon: send, for a plan only", "tenon.send", uri=uri, mode="plan")
    if task_id and not in_task:
        yield action("Tenon: open the task", "tenon.open", taskId=task_id)
    yield action("Tenon: new task", "tenon.open", uri=uri, new=True)
    if agent and state:
        for verb, fits in {"cancel": state.running, "undo": state.can_undo, "redo": state.can_redo}.items():
            if fits:
                yield action(f"Tenon: {verb}", f"tenon.{verb}", taskId=state.task_id)
        if state.plan_ready:
            yield action("Tenon: go ahead with the plan", "tenon.input", taskId=state.task_id, prompt="/go")
        if state.can_undo:
            yield action(
                "Tenon: list what undo would touch", "tenon.undo", taskId=state.task_id, preview=True
            )
        for command in agent.background(state.task_id):
            yield action(f"Tenon: stop {command.command}", "tenon.stop", taskId=state.task_id, id=command.id)
    elif in_task:  # from an earlier run of the server, or long unused
        yield action("Tenon: undo", "tenon.undo", taskId=task_id)
