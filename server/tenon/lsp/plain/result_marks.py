"""What an editor with no plugin shows of the review of a task's result."""

from tenon.core.reviews import Review, ReviewHunk
from tenon.text.display import count, one_line, shorten


def describe_opened(review: Review) -> str:
    names = [file.path for file in review.files if any(hunk.verdict is None for hunk in file.hunks)]
    if not names:
        return "Every hunk of this task has been kept or reverted."
    return (
        f"The changes to {count(len(names), 'file')} are marked: {one_line(', '.join(names), 500)}. "
        "Keep or revert each with a code action."
    )


def mark_text(hunk: ReviewHunk) -> str:
    note = f": {hunk.note}" if hunk.note else ""
    lines = [*(f"-{line}" for line in hunk.removed), *(f"+{line}" for line in hunk.added)]
    return shorten("\n".join([f"Tenon's change{note} (keep or revert with a code action)", *lines]), 2000)
