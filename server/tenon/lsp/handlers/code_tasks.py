"""The code actions that start a task on the code at hand."""

import re
from collections.abc import Iterator
from typing import Any

from lsprotocol import types

from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.plain.approval_marks import SOURCE
from tenon.text.display import one_line, shorten

_INSTRUCTION = re.compile(
    r"(?:#|//|--|;|%|/\*|<!--|\(\*|\*|\")\s*tenon[:：]\s*(\S.*?)\s*(?:\*/|-->|\*\))?\s*$", re.IGNORECASE
)
_REACH = 30  # lines to either side of a bare cursor
_MOST_FIXES = 20
_JOBS = {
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
    span, name = params.range, one_line(document.path.name)

    def task(
        title: str, prompt: str, where: types.Range, kind: types.CodeActionKind | None = None, **more: Any
    ) -> types.CodeAction:
        return action(
            f"Tenon: {title}", "tenon.task", kind, prompt=prompt, uri=document.uri, range=where, **more
        )

    reported = (*forwarded, *params.context.diagnostics)
    distinct = {(one.range.start.line, one.message): one for one in reported if one.source != SOURCE}
    for diagnostic in list(distinct.values())[:_MOST_FIXES]:
        start, end = diagnostic.range.start, diagnostic.range.end
        place = " to ".join(f"line {at.line + 1}, column {at.character + 1}" for at in (start, end))
        origin = " ".join(str(part) for part in (diagnostic.source, diagnostic.code) if part)
        fix = task(
            f"fix {one_line(diagnostic.message.strip().partition(chr(10))[0], 80)}",
            f"Fix the problem on line {start.line + 1} of {name}.",
            _lines(start.line - 5, min(end.line, start.line + _REACH) + 5, document),
            types.CodeActionKind.QuickFix,
            context=f"{origin or 'The editor'} reports, from {place}:\n{shorten(diagnostic.message, 4000)}",
        )
        fix.diagnostics = [diagnostic]
        yield fix

    for line in range(span.start.line, min(span.end.line, span.start.line + _REACH) + 1):
        if found := _INSTRUCTION.search(document.line(line)[:2000]):
            yield task(
                one_line(found[1], 80),
                f"Do what the `tenon:` comment on line {line + 1} of {name} says, then remove the comment.",
                _lines(line - 5, line + _REACH, document),
                types.CodeActionKind.QuickFix,
                context=f"The comment says: {found[1]}",
            )

    # Offered unasked on every line, these would keep a light bulb lit.
    chosen = span.start != span.end and document.offset(span.end) - document.offset(span.start) > 1
    if chosen or params.context.trigger_kind != types.CodeActionTriggerKind.Automatic:
        code = (
            f"the selected code in {name}"
            if chosen
            else f"the code around line {span.start.line + 1} of {name}"
        )
        where = span if chosen else _paragraph(document, span.start.line)
        for title, prompt in _JOBS.items():
            kind = types.CodeActionKind.RefactorRewrite if title == "refactor" else None
            yield task(title, prompt.format(code=code), where, kind, show=title == "explain")


def _paragraph(document: BufferDocument, line: int) -> types.Range:
    first = last = line
    while first > max(line - _REACH, 0) and document.line(first - 1).strip():
        first -= 1
    while last < line + _REACH and document.line(last + 1).strip():
        last += 1
    return _lines(first, last, document)


def _lines(first: int, last: int, document: BufferDocument) -> types.Range:
    end = min(last + 1, document.line_count)
    return types.Range(
        start=types.Position(line=max(first, 0), character=0), end=types.Position(line=end, character=0)
    )
