"""The request of an inline edit. With an ordinary selection it stays under 3 KB."""

from collections.abc import Sequence
from pathlib import Path

from tenon.context.customizations.discovery import find
from tenon.context.customizations.rule_files import scope_of
from tenon.core.messages import Message, Text
from tenon.inline_edit.target import Excerpt
from tenon.models.model import ModelRequest
from tenon.models.tokens import tokens_in
from tenon.workspace.bounds import Bounds

_SYSTEM_PROMPT = (
    "You edit a file in place. Reply with only the text that replaces what is between <selection> and "
    "</selection>, or that is inserted there if it is empty, in one code block fenced with ````. Write out "
    "every selected line that stays, keep the file's indentation and style, and repeat nothing from outside "
    "the selection. Keep placeholders such as [secret-…]. If it cannot be done there, say why in one "
    "sentence, with no code block."
)
# These are in bytes. The rules are a part of the context.
_CONTEXT = 1600
_LONGEST_RULES = 1000
_SPARE_TOKENS = 4000  # for what the model adds to the selection


def request_for(
    name: str, excerpt: Excerpt, rules: str, instructions: Sequence[str], last_attempt: str
) -> ModelRequest:
    """Make the request from texts whose secrets are hidden already."""
    room = max(_CONTEXT - _size(rules), 0)
    after = _nearest_lines(excerpt.after, room // 3)
    before = _nearest_lines(excerpt.before[::-1], room - _size(after))[::-1]
    sections = {
        "project_rules": rules,
        "file": f"{name} ({excerpt.language})\n{before}<selection>{excerpt.selected}</selection>{after}",
        "earlier_instructions_that_still_hold": "\n".join(instructions[:-1]),
        "your_last_attempt_to_revise": last_attempt,
        "instruction": instructions[-1],
    }
    text = "\n".join(f"<{tag}>\n{body}\n</{tag}>" for tag, body in sections.items() if body)
    max_tokens = 2 * tokens_in(last_attempt or excerpt.selected) + _SPARE_TOKENS
    return ModelRequest(_SYSTEM_PROMPT, (Message("user", (Text(text),)),), max_tokens=max_tokens, quick=True)


def short_rules(path: Path, bounds: Bounds) -> str:
    """Return those rule files for this path that fit whole. This reads the disk, so call it in a thread."""
    rules = ""
    files = [file for file in find("rule", bounds) if not file.problem]
    # The project's own come before the user's.
    for file in sorted(files, key=lambda file: file.base is None):
        scope = scope_of(file)
        base = file.base or bounds.folders[0]
        matches = path.is_relative_to(base) and scope.matches(path.relative_to(base).as_posix())
        longer = f"{rules}\n\n{file.body}".strip()
        if (matches or scope.opening == file.body) and _size(longer) <= _LONGEST_RULES:
            rules = longer
    return rules


def _nearest_lines(text: str, room: int) -> str:
    """Return the start of the text, cut after a line where one fits."""
    start = text[:room].encode(errors="replace")[:room].decode(errors="ignore")
    return start if len(start) == len(text) or "\n" not in start else start.rpartition("\n")[0]


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
