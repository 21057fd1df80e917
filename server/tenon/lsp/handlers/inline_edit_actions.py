"""The commands and code actions of inline edits."""

from collections.abc import Iterator

from lsprotocol import types

from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.handlers.arguments import EditArgument, EditIdArgument, RefineEditArgument
from tenon.lsp.handlers.code_tasks import action
from tenon.lsp.handlers.results import AnswerResult, EditResult
from tenon.lsp.session import LspSession
from tenon.text.display import one_line


async def edit(session: LspSession, argument: EditArgument) -> EditResult:
    span = types.Range(start=argument.range.start.clamped(), end=argument.range.end.clamped())
    has_preview = argument.preview and session.client.draws_tasks
    edit_id = await session.inline_edits.start(argument.uri, span, argument.prompt, has_preview=has_preview)
    return EditResult(edit_id)


async def refine_edit(session: LspSession, argument: RefineEditArgument) -> None:
    await session.editor.sync()
    session.inline_edits.refine(argument.id, argument.prompt)


async def accept_edit(session: LspSession, argument: EditIdArgument) -> AnswerResult:
    return AnswerResult(await session.inline_edits.accept(argument.id))


async def reject_edit(session: LspSession, argument: EditIdArgument) -> None:
    session.inline_edits.reject(argument.id)


def inline_edit_actions(
    session: LspSession, document: BufferDocument, span: types.Range
) -> Iterator[types.CodeAction]:
    """Offer to cancel or to repeat the edits in the range that no plugin draws."""
    for found in session.inline_edits.at(document, range(span.start.line, span.end.line + 1)):
        if found.has_preview:
            continue
        subject = one_line(found.prompts[-1], 60)
        if found.status == "streaming":
            yield action(f"Tenon: cancel the edit ({subject})", "tenon.rejectEdit", id=found.id)
        else:
            yield action(f"Tenon: try the edit again ({subject})", "tenon.refineEdit", id=found.id)
