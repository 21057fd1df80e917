"""Counts what was done, and compares the folder with what it should hold."""

import difflib
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from model import ABOVE, BELOW, Folder, Work

_MOST_SHOWN = 20  # faults, and lines of a diff


@dataclass
class Score:
    tried: Counter[str] = field(default_factory=Counter)
    failed: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    seconds: float = 0

    def count(self, kind: str, problem: str | None) -> None:
        self.tried[kind] += 1
        if problem is not None:
            self.failed[kind] += 1
            self.faults.append(f"One of the {kind} failed: {problem}")

    def compare(self, root: Path, folder: Folder, typing: str) -> None:
        wanted = folder.files(typing)
        found = {path.name: path.read_bytes().decode() for path in root.iterdir() if path.is_file()}
        kept = found.get(folder.own.name, "").partition(ABOVE)[2].partition(BELOW)[0]
        self.tried["keys"], self.failed["keys"] = len(typing), _missing(typing, kept)
        self.tried["files"] = len(wanted.keys() | found.keys())
        for name in sorted(wanted.keys() | found.keys()):
            if wanted.get(name) != found.get(name):
                self.failed["files"] += 1
                self.faults.append(f"{name} is wrong:\n{_diff(wanted.get(name), found.get(name))}")

    def find_edits(self, root: Path, work: Work) -> None:
        """Count the confirmed edits of the typed file whose numbers are in it."""
        path = root / work.name
        text = path.read_text() if path.exists() else ""
        slot_lines = re.findall(r"^slot t\d+:(.*)$", text, re.MULTILINE)
        found = {int(number) for line in slot_lines for number in re.findall(r"\d+", line)}
        confirmed = {number for slot in work.typed for number in slot.edits}
        self.tried["edits found"] = len(confirmed & found)
        self.failed["edits found"] = len(confirmed - found)

    def report(self) -> str:
        rows = [
            f"| {kind} | {tried:,} | {self.failed[kind]:,} |" for kind, tried in sorted(self.tried.items())
        ]
        faults = self.faults if len(self.faults) <= _MOST_SHOWN else [*self.faults[:10], *self.faults[-10:]]
        verdict = f"Faults: {len(self.faults)}, in {self.seconds:.0f} seconds with a scripted model."
        return "\n".join([*faults, "| What | Count | Lost or failed |", "|---|--:|--:|", *rows, verdict])


def _missing(typed: str, kept: str) -> int:
    """The keys that are not there in their order."""
    if typed == kept:
        return 0
    matcher = difflib.SequenceMatcher(None, typed, kept, autojunk=False)
    return len(typed) - sum(block.size for block in matcher.get_matching_blocks())


def _diff(wanted: str | None, found: str | None) -> str:
    if wanted is None or found is None:
        return "It should not exist." if wanted is None else "It is missing."
    lines = difflib.unified_diff(wanted.split("\n"), found.split("\n"), "wanted", "found", n=0, lineterm="")
    return "\n".join(list(lines)[:_MOST_SHOWN])
