"""The state of a waiting edit's review, as front ends draw it."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["accepted", "rejected"]
ReviewStatus = Literal["waiting", "answered", "withdrawn"]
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
    id: str  # of its approval
    task_id: str
    title: str
    warnings: tuple[str, ...]
    always: str
    status: ReviewStatus
    files: tuple[ReviewFile, ...]  # sorted by path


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
    accepted: bool  # false if the approval no longer waited
    next: int | None = None  # the id of the next undecided hunk
