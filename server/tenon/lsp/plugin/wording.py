"""Words Tenon's messages for an editor with a chat, whose user should not need a terminal."""

from dataclasses import replace
from typing import Any

from tenon.core.chat_input import SubmitResult
from tenon.core.events import Notice, TurnEnded
from tenon.core.inline_edits import InlineEditState
from tenon.core.reports import CommitReport, UndoReport
from tenon.text.command_hints import for_a_chat

# These fields are Tenon's own words. What the user or a model wrote is never touched.
_OWN_WORDS = {
    Notice: ("text",),
    TurnEnded: ("error", "cause"),
    UndoReport: ("message",),
    CommitReport: ("report",),
    SubmitResult: ("notice",),
    InlineEditState: ("message",),
}


def for_plugin(value: Any) -> Any:
    """Return a message, an event or a command's result, with slash commands in place of a terminal's."""
    if isinstance(value, str):
        return for_a_chat(value, has_setup=True)
    for kind, names in _OWN_WORDS.items():
        if isinstance(value, kind):
            return replace(value, **{name: for_plugin(getattr(value, name)) for name in names})  # type: ignore[type-var]
    return value
