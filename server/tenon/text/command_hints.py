"""Rewrites the terminal commands in Tenon's own messages, for a reader who is in a chat."""

import re

from tenon.core.trust import QUOTED

# A message that knows the chat's way names both: `tenon undo --skip` (`/undo skip` in a chat).
_BOTH_WAYS = re.compile(r"`tenon [^`\n]+` \((`/[^`\n]+`)(?: in a chat)?\)")
_SLASH_COMMANDS = {
    # With an id, these three are always about the task that the message belongs to.
    r"(diff|merge|discard) [0-9a-f]{8}": r"/\1",
    r"(undo|trust)": r"/\1",
    r"tasks": "/resume",
}


def for_a_chat(message: str, *, has_setup: bool = False) -> str:
    """Name slash commands in place of terminal commands. `has_setup` says that the chat has `/setup`."""
    lines = message.split("\n")
    return "\n".join(line if line.startswith(QUOTED) else _rewrite(line, has_setup) for line in lines)


def _rewrite(message: str, has_setup: bool) -> str:
    message = _BOTH_WAYS.sub(r"\1", message)
    for arguments, slash_command in _SLASH_COMMANDS.items():
        message = re.sub(f"`tenon {arguments}`", f"`{slash_command}`", message)
    # It is also named as the source of a stored key, which only a verb tells apart.
    return re.sub(r"(?i)\b(run|to) `tenon setup`", r"\1 `/setup`", message) if has_setup else message
