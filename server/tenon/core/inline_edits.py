"""The state of an inline edit, as a plugin draws it."""

from dataclasses import dataclass
from typing import Literal

from tenon.core.errors import Fix

InlineEditStatus = Literal["streaming", "ready", "failed", "closed"]


@dataclass(frozen=True)
class InlineHunk:
    line: int  # from 1, in the document as it is now; an insertion goes before this line
    line_count: int
    removed: tuple[str, ...]  # without line ends
    added: tuple[str, ...]
    touched: bool  # The user has typed in these lines, so accepting the edit would conflict.


@dataclass(frozen=True)
class InlineEditState:
    id: str
    uri: str
    version: int  # of the document in which the lines were placed
    status: InlineEditStatus
    prompt: str  # the latest instruction
    line: int  # from 1: the first of the whole lines that the edit covers now
    line_count: int
    hunks: tuple[InlineHunk, ...]
    text: str  # what those lines become, with LF line ends and no final newline
    message: str  # for the user, such as why it failed
    fixes: tuple[Fix, ...]  # what may help after a failure, best first
