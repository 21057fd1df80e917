"""A finding of `/review` that has its place in a file."""

from dataclasses import dataclass
from pathlib import Path

FINDING_SOURCE = "Tenon review"  # of the diagnostic that shows a finding


@dataclass(frozen=True)
class Finding:
    id: str
    task_id: str  # of the task in which the review ran
    path: Path
    start: int  # the first line, from 0
    end: int  # the line after the last
    message: str
    line_hashes: str  # of the text in which it has these lines, as `text.findings.line_hashes` gives them
