"""Gives a review's findings their places, and stores those of a project's last review.

They are on the disk so that an editor which starts later gets them too. All of this blocks, so call it in a
thread.
"""

import json
import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path

from tenon.config.directories import make_private_dir, project_dir
from tenon.core.errors import ToolError
from tenon.core.findings import Finding
from tenon.task.history import TaskHistory
from tenon.text.encoding import decode
from tenon.text.findings import line_hashes, remarks_in
from tenon.tools.declaration import ToolContext
from tenon.workspace import disk

FORMAT_VERSION = 1
_FILE = "findings.json"


def place_findings(
    answer: str, task_id: str, texts: Mapping[Path, str], context: ToolContext
) -> list[Finding]:
    """Return the findings that name lines which exist.

    `texts` has the files as the reviewer was shown them. Any other file counts as it is on the disk.
    """

    @cache
    def find_file(name: str) -> Path | None:
        for spelling in (name, name.removeprefix("a/"), name.removeprefix("b/")):
            try:
                path = context.files.resolve(spelling)
                if path in texts or path.is_file():
                    return None if context.bounds.concern(path, writing=False) else path
            except (ToolError, OSError):
                return None
        # Models often leave out a file's folders.
        matches = [path for path in texts if path.as_posix().endswith(f"/{name}")]
        return matches[0] if len(matches) == 1 else None

    findings = []
    for remark in remarks_in(answer, find_file):
        try:
            text = (
                texts[remark.path] if remark.path in texts else decode(disk.read_file(remark.path) or b"")[0]
            )
        except (ToolError, OSError):
            continue
        hashes = line_hashes(text)
        end = min(remark.end, hashes.count("\n"))
        if 0 <= remark.start < end:
            finding_id = secrets.token_hex(6)
            findings.append(
                Finding(finding_id, task_id, remark.path, remark.start, end, remark.message, hashes)
            )
    return findings


def stored_findings(root: Path) -> list[Finding]:
    """Return the project's findings, without those of a task that was deleted."""
    history = TaskHistory(root)
    findings = _parsed(disk.read_file(project_dir(root) / _FILE)) or []
    return [finding for finding in findings if history.log(finding.task_id).exists()]


def store_findings(root: Path, findings: Sequence[Finding]) -> None:
    """Replace the findings of the last review."""
    path = make_private_dir(project_dir(root)) / _FILE
    while True:
        old = disk.read_file(path)
        if _parsed(old) is None or disk.replace_file(path, old, _encoded(findings)):
            return


def remove_findings(root: Path, finding_ids: Collection[str]) -> None:
    path = project_dir(root) / _FILE
    while True:
        old = disk.read_file(path)
        findings = _parsed(old) or []
        kept = [finding for finding in findings if finding.id not in finding_ids]
        if kept == findings or disk.replace_file(path, old, _encoded(kept)):
            return


def remove_findings_of(root: Path, task_id: str) -> None:
    findings = stored_findings(root)
    remove_findings(root, {finding.id for finding in findings if finding.task_id == task_id})


def _encoded(findings: Sequence[Finding]) -> bytes:
    stored = {"version": FORMAT_VERSION, "findings": [asdict(finding) for finding in findings]}
    return json.dumps(stored, default=str).encode()


def _parsed(data: bytes | None) -> list[Finding] | None:
    """Return None for the file of a newer Tenon. A damaged one counts as empty: the task has the review."""
    try:
        stored = json.loads(data or b"")
        if stored["version"] > FORMAT_VERSION:
            return None
        return [Finding(**fields | {"path": Path(fields["path"])}) for fields in stored["findings"]]
    except (ValueError, KeyError, TypeError):
        return []
