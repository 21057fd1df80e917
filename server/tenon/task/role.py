"""What makes a task a subagent."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class SubagentRole:
    label: str  # for the user, such as "Subagent 2 (explore)"
    call_id: str  # of the call in its parent
    only_reads: bool
    instructions: str = ""
    tools: frozenset[str] | None = None  # None for all that it can use
    model: str = ""  # empty for its parent's
    has_worktree: bool = False  # whether it asks for a worktree of its own
    only_for: Mapping[str, list[str]] = field(default_factory=dict)  # by tool, rules such as `Bash(git:*)`


def subagent_id(parent_id: str, call_id: str) -> str:
    return hashlib.sha256(f"{parent_id} {call_id}".encode(errors="replace")).hexdigest()[:8]
