"""Tells the model when the sandbox is the likely reason for what a command printed."""

import re
import sys
from collections.abc import Callable
from pathlib import Path

from tenon.workspace.sandbox.policy import SandboxPolicy

_REFUSED = re.compile(
    r"Read-only file system|EROFS|Operation not permitted|Device or resource busy|EBUSY|^bwrap: ", re.M | re.I
)
_OFFLINE = re.compile(
    r"Network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED|dns error|no such host"
    r"|name resolution|service not known|Connection refused|(?:n't|not|Failed to) (?:resolve|connect)",
    re.IGNORECASE,
)
_WAY_OUT = "If the command needs that, run it with outside_sandbox, which asks the user."


def not_replaced(policy: SandboxPolicy, line: str, output: str) -> list[Path]:
    """Return the files with unsaved text that the command seems to have failed to write."""
    printed = f"{output[:100_000]}{output[-100_000:]}"
    if not (policy.writable and policy.unsaved and _REFUSED.search(printed)):
        return []
    return [path for path in policy.unsaved if path.name in printed or path.name in line]


def explain(
    policy: SandboxPolicy, line: str, output: str, label: Callable[[Path], str], *, failed: bool
) -> list[str]:
    notes = []
    transcript = f"{line}\n{output[:100_000]}{output[-100_000:]}"
    refused = bool(_REFUSED.search(transcript, len(line)))
    unsaved = [label(path) for path in not_replaced(policy, line, output)]
    if unsaved:
        notes.append(
            f"{', '.join(unsaved)} has unsaved text in the editor, so the command could not replace it. "
            "The next command gets the saved file instead, and its change is merged with that text."
        )
    elif refused:
        read_only = "git's hooks, borrowed packages" if policy.worktree else ".git"
        where = (
            f"the workspace and $TMPDIR, but not {read_only}, settings, folders on PATH, secret files "
            "or what an ignore file such as .clineignore names"
            if policy.writable
            else "only $TMPDIR while you plan"
        )
        notes.append(f"The sandbox is the likely cause: it lets a command write {where}. {_WAY_OUT}")
    is_seatbelt = sys.platform == "darwin"
    # Seatbelt refuses a connection in the same words as a write.
    seems_offline = _OFFLINE.search(transcript, len(line)) or (is_seatbelt and refused)
    if failed and not policy.network and seems_offline:
        loopback = "not even a loopback" if is_seatbelt else "and each command has a loopback of its own"
        notes.append(f"The sandbox has no network, {loopback}. {_WAY_OUT}")
    hidden = [label(path) for path in policy.hidden if _names_dotted_file(transcript, path.name)][:10]
    if hidden:
        state = "cannot be read" if is_seatbelt else "look empty"
        notes.append(
            f"In the sandbox these secret files {state}, though they are unchanged: {', '.join(hidden)}."
        )
    return notes


def _names_dotted_file(text: str, name: str) -> bool:
    if "." not in name or name not in text:
        return False
    return bool(re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.-])", text))
