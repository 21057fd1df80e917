"""The code actions on a finding of `/review`, and their commands."""

from lsprotocol import types

from tenon.core.errors import UsageError
from tenon.core.user_message import TextAttachment, UserMessage
from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.finding_marks import PlacedFinding
from tenon.lsp.handlers.arguments import FindingArgument
from tenon.lsp.handlers.code_tasks import action
from tenon.lsp.handlers.results import SendResult
from tenon.lsp.session import LspSession
from tenon.text.display import one_line


async def finding_actions(
    session: LspSession, document: BufferDocument, span: types.Range
) -> list[types.CodeAction]:
    actions = []
    for placed in await session.findings.current():
        finding = placed.finding
        is_in_range = finding.start <= span.end.line and span.start.line < finding.end
        if is_in_range and session.editor.uri(finding.path) == session.editor.uri(document.path):
            subject = one_line(finding.message.partition("\n")[0], 80)
            for verb, command in (("Fix", "tenon.fixFinding"), ("Dismiss", "tenon.dismissFinding")):
                title = f'Tenon: {verb} "{subject}"'
                offered = action(title, command, types.CodeActionKind.QuickFix, finding=finding.id)
                offered.diagnostics = [placed.diagnostic]
                actions.append(offered)
    return actions


async def fix_finding(session: LspSession, argument: FindingArgument) -> SendResult:
    """Send the finding to the task in which the review ran. It stays until its lines change."""
    placed = await _find(session, argument.finding)
    if placed is None:
        raise UsageError("That finding has gone, so it was not sent. /review looks at the code again.")
    finding = placed.finding
    prompt = f"Fix the review's finding on line {finding.start + 1} of {one_line(finding.path.name)}."
    # A model wrote the finding, so it is attached. In the message itself, its `@` would count as the user's.
    details = TextAttachment(f"{finding.path}:{finding.start + 1}: {finding.message}", "finding")
    return SendResult(await placed.agent.send(UserMessage(prompt, None, (details,)), finding.task_id))


async def dismiss_finding(session: LspSession, argument: FindingArgument) -> None:
    placed = await _find(session, argument.finding)
    if placed:
        await placed.agent.dismiss_finding(argument.finding)


async def _find(session: LspSession, finding_id: str) -> PlacedFinding | None:
    shown = await session.findings.current()
    return next((placed for placed in shown if placed.finding.id == finding_id), None)
