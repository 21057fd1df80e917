"""What a turn is doing, in a few words."""

from typing import NamedTuple

from tenon.core import events
from tenon.text.display import count, one_line
from tenon.tools.catalogue import TOOLS


class Activity(NamedTuple):
    words: str = ""  # Tenon's own, so that they are safe in any status line
    detail: str = ""


def activity_after(event: events.Event) -> Activity | None:
    """None if the event changes nothing."""
    match event:
        case events.Thought():
            return Activity("Thinking")
        case events.CallStreaming(name, characters):
            what = "an edit" if name in TOOLS and TOOLS[name].kind == "edit" else "a call"
            return Activity(f"Writing {what} ({count(characters, 'character')})")
        case events.Downloading(name, done, total):
            return Activity(f"Downloading the model ({done >> 20:,} of {total >> 20:,} MB)", one_line(name))
        case events.Retrying(reason, seconds):
            return Activity(f"Trying again in {seconds:.0f} s", one_line(reason))
        case events.ToolStarted():
            return Activity("Working", event.title)
        case events.TurnStarted() | events.StepStarted() | events.Said() | events.ToolFinished():
            return Activity("Working")
    return None
