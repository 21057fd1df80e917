"""The state of a review, as front ends draw it. It is of a waiting edit, or of a task's result."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["accepted", "rejected"]
ReviewStatus = Literal["waiting", "answered", "withdrawn", "closed"]
ReviewKind = Literal["proposal", "result"]
FileKind = Literal["edit", "create", "delete"]


@dataclass(frozen=True)
class ReviewHunk:
    id: int
    number: int  # from 1, over all files of the review
    line: int  # from 1, in the file as it is now; an insertion goes before this line
    proposed_line: int  # the same, in the text that the edit was proposed for
    line_count: int  # of the lines that it covers now
    removed: tuple[str, ...]  # without line ends
    added: tuple[str, ...]
    touched: bool  # The user has changed these lines or their neighbours, so the merge would refuse it.
    verdict: Verdict | None
    # Only the hunks of a result have the following.
    note: str = ""  # what the lines cannot show, such as a move or a change of mode
    typed_lines: tuple[int, ...] = ()  # from 1: the user's own lines among those that it covers
    diff: str = ""  # its lines and those around it, each after "-", "+" or a space
    comment: str = ""  # the user's latest, until the turn that it went to has ended


@dataclass(frozen=True)
class ReviewFile:
    path: str
    uri: str
    kind: FileKind
    revised: bool  # Its hunks lead to the user's own version, and not to the model's.
    diff: str  # unified, with every hunk
    version: int | None  # of the buffer in which the hunks were placed; None if the file is not open
    hunks: tuple[ReviewHunk, ...]


@dataclass(frozen=True)
class Review:
    id: str  # for a proposal, that of its approval
    task_id: str
    title: str
    warnings: tuple[str, ...]
    always: str
    status: ReviewStatus
    files: tuple[ReviewFile, ...]  # sorted by path
    kind: ReviewKind = "proposal"
    running: bool = False  # A turn is running in the task, so a result may still change.


@dataclass(frozen=True)
class VerdictRequest:
    """A verdict on one hunk or on one file."""

    verdict: Verdict | None  # None takes earlier verdicts back
    hunk: int | None = None
    path: str | None = None  # counts only without a `hunk`
    reason: str = ""  # goes to the model
    hold: bool = False  # The approval goes on waiting even if this is the last verdict.


@dataclass(frozen=True)
class DecideResult:
    accepted: bool  # false if the approval no longer waited, or the review had been closed
    next: int | None = None  # the id of the next undecided hunk


def next_undecided(review: Review, hunk_id: int | None = None) -> int | None:
    """Return the id of the first undecided hunk from this one on, going round past the last."""
    hunks = [hunk for file in review.files for hunk in file.hunks]
    start = next((index for index, hunk in enumerate(hunks) if hunk.id == hunk_id), 0)
    return next((hunk.id for hunk in hunks[start:] + hunks[:start] if hunk.verdict is None), None)
