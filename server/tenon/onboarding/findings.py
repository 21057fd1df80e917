"""What one of the doctor's checks found."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Verdict = Literal["ok", "note", "fail"]


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    subject: str  # such as "key" or "git"
    text: str


ReportFinding = Callable[[Finding], None]
