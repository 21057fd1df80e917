"""The code actions that start a task or an inline edit on the code at hand."""

from collections.abc import Iterator
from typing import Any

from lsprotocol import types

from tenon.core.findings import FINDING_SOURCE
from tenon.inline_edit.comments import count_instructed, instruction_in
from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.plain.approval_marks import SOURCE
from tenon.text.display import one_line, shorten

_REACH = 30  # lines to either side of a bare cursor
_MOST_FIXES = 20
_PROMPTS = {
    "explain": "Explain {code}. Change nothing.",
    "refactor": "Refactor {code} so that it is clearer. Keep its behaviour.",
    "document": "Document {code} in the project's style. Change no code.",
    "write tests": "Write tests for {code} in the project's style, and run them.",
}


def action(
    title: str, command: str, kind: types.CodeActionKind | None = None, **argument: Any
) -> types.CodeAction:
    title = one_line(title, 300)
    return types.CodeAction(
        title=title, kind=kind, command=types.Command(title=title, command=command, arguments=[argument])
    )


def code_tasks(
    document: BufferDocument, params: types.CodeActionParams, forwarded: list[types.Diagnostic]
) -> Iterator[types.CodeAction]:
    """`forwarded` are the diagnostics that a plugin has passed on from other servers."""
    yield from _fixes(document, [*forwarded, *params.context.diagnostics])
    yield from _instructions(document, params.range)
    yield from _stock_tasks(document, params)


def _fixes(document: BufferDocument, diagnostics: list[types.Diagnostic]) -> Iterator[types.CodeAction]:
    distinct = {}
    for diagnostic in diagnostics:
        if diagnostic.source not in (SOURCE, FINDING_SOURCE):
            distinct[diagnostic.range.start.line, diagnostic.message] = diagnostic
    for diagnostic in list(distinct.values())[:_MOST_FIXES]:
        start = diagnostic.range.start
        end = diagnostic.range.end
        first_line = diagnostic.message.strip().partition("\n")[0]
        origin = " ".join(str(part) for part in (diagnostic.source, diagnostic.code) if part) or "The editor"
        place = f"from {_in_words(start)} to {_in_words(end)}"
        fix = _task(
            document,
            f"fix {one_line(first_line, 80)}",
            f"Fix the problem on line {start.line + 1} of {one_line(document.path.name)}.",
            _lines(start.line - 5, min(end.line, start.line + _REACH) + 5, document),
            types.CodeActionKind.QuickFix,
            context=f"{origin} reports, {place}:\n{shorten(diagnostic.message, 4000)}",
        )
        fix.diagnostics = [diagnostic]
        yield fix


def _instructions(document: BufferDocument, span: types.Range) -> Iterator[types.CodeAction]:
    """Offer to carry out each `tenon:` comment in the range, as an inline edit or as a task."""
    name = one_line(document.path.name)
    for line in range(span.start.line, min(span.end.line, span.start.line + _REACH) + 1):
        instruction = instruction_in(document.line(line))
        if instruction:
            title = one_line(instruction, 80)
            last_line = line + count_instructed(document.lines()[line:]) - 1
            yield action(
                f"Tenon: {title}",
                "tenon.edit",
                types.CodeActionKind.QuickFix,
                uri=document.uri,
                range=_lines(line, last_line, document),
                prompt=instruction,
                preview=True,  # Only a plugin gets one.
            )
            yield _task(
                document,
                f"{title} (as a task)",
                f"Do what the `tenon:` comment on line {line + 1} of {name} says, then remove the comment.",
                _lines(line - 5, line + _REACH, document),
                types.CodeActionKind.QuickFix,
                context=f"The comment says: {instruction}",
            )


def _stock_tasks(document: BufferDocument, params: types.CodeActionParams) -> Iterator[types.CodeAction]:
    """Offer to explain, refactor, document or test the selection, or else the code at the cursor."""
    span = params.range
    name = one_line(document.path.name)
    if span.start != span.end and document.offset(span.end) - document.offset(span.start) > 1:
        code = f"the selected code in {name}"
    elif params.context.trigger_kind == types.CodeActionTriggerKind.Automatic:
        return  # Offered unasked on every line, these would keep a light bulb lit.
    else:
        code = f"the code around line {span.start.line + 1} of {name}"
        span = _paragraph(document, span.start.line)
    for title, prompt in _PROMPTS.items():
        kind = types.CodeActionKind.RefactorRewrite if title == "refactor" else None
        yield _task(document, title, prompt.format(code=code), span, kind, show=title == "explain")


def _task(
    document: BufferDocument,
    title: str,
    prompt: str,
    span: types.Range,
    kind: types.CodeActionKind | None,
    **fields: Any,
) -> types.CodeAction:
    return action(
        f"Tenon: {title}", "tenon.task", kind, prompt=prompt, uri=document.uri, range=span, **fields
    )


def _in_words(position: types.Position) -> str:
    return f"line {position.line + 1}, column {position.character + 1}"


def _paragraph(document: BufferDocument, line: int) -> types.Range:
    first = line
    while first > max(line - _REACH, 0) and document.line(first - 1).strip():
        first -= 1
    last = line
    while last < line + _REACH and document.line(last + 1).strip():
        last += 1
    return _lines(first, last, document)


def _lines(first: int, last: int, document: BufferDocument) -> types.Range:
    start = types.Position(line=max(first, 0), character=0)
    end = types.Position(line=min(last + 1, document.line_count), character=0)
    return types.Range(start=start, end=end)
