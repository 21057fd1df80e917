"""The code actions with which an editor that has no plugin reviews a task's result."""

from collections.abc import Iterator

from lsprotocol import types

from tenon.core.reviews import Review, ReviewFile, ReviewHunk
from tenon.lsp.handlers.code_tasks import action

_QUICK_FIX = types.CodeActionKind.QuickFix
_MOST_LISTED = 10  # deleted files and the like


def review_actions(review: Review, params: types.CodeActionParams) -> Iterator[types.CodeAction]:
    """Offer verdicts on the hunks at the cursor, on their file, and on changes that have no line to be at."""
    elsewhere = []
    for file in review.files:
        if file.uri == params.text_document.uri:
            yield from _in_file(review, file, params.range)
        else:
            elsewhere += [(file, hunk) for hunk in file.hunks if _has_no_place(file, hunk)]
    elsewhere.sort(key=lambda pair: pair[1].verdict is not None)
    for file, hunk in elsewhere[:_MOST_LISTED]:
        yield from _verdicts(review, hunk, f"{file.path} ({hunk.note})")
    yield action("Tenon: end the review", "tenon.closeReview", id=review.id)


def _in_file(review: Review, file: ReviewFile, cursor: types.Range) -> Iterator[types.CodeAction]:
    for hunk in file.hunks:
        # A removal lies between two lines, and either of them stands for it.
        first = hunk.line - 1 if hunk.line_count else hunk.line - 2
        last = hunk.line - 2 + max(hunk.line_count, 1)
        if first <= cursor.end.line and cursor.start.line <= last:
            yield from _verdicts(review, hunk, f"this change ({hunk.note})" if hunk.note else "this change")
    if sum(hunk.verdict is None for hunk in file.hunks) > 1:
        for verb, verdict in (("Keep", "accepted"), ("Revert", "rejected")):
            title = f"{verb} the rest of this file"
            yield action(title, "tenon.decide", _QUICK_FIX, id=review.id, path=file.path, verdict=verdict)


def _has_no_place(file: ReviewFile, hunk: ReviewHunk) -> bool:
    if hunk.verdict == "rejected":
        return bool(hunk.note)
    return hunk.verdict is None and (file.kind == "delete" or not (hunk.added or hunk.removed))


def _verdicts(review: Review, hunk: ReviewHunk, subject: str) -> Iterator[types.CodeAction]:
    choices: dict[str, str | None] = {"Keep": "accepted", "Revert": "rejected"}
    if hunk.verdict == "rejected":
        choices = {"Put back": None}
    elif hunk.verdict == "accepted":
        del choices["Keep"]
    for verb, verdict in choices.items():
        yield action(
            f"{verb} {subject}", "tenon.decide", _QUICK_FIX, id=review.id, hunk=hunk.id, verdict=verdict
        )
