"""What a turn is doing, in a few words."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from tenon.core import events
from tenon.core.reports import ActivityKind
from tenon.text.display import count, one_line
from tenon.tools.catalogue import TOOLS

SILENCE = 5.0  # seconds without a word from the model before that is said, and between updates


@dataclass(frozen=True)
class Activity:
    kind: ActivityKind = "working"
    words: str = "Working"  # Tenon's own, so that they are safe in any status line
    detail: str = ""
    awaits_model: bool = False


class ActivityTracker:
    def __init__(self, on_silence: Callable[[], None]) -> None:
        self.current = Activity()
        self.silent_for = 0  # seconds
        self._on_silence = on_silence
        self._heard_at: float | None = None  # None unless a reply is awaited
        self._retry_reason = ""
        self._timer: asyncio.TimerHandle | None = None

    def follow(self, event: events.Event) -> bool:
        """Take in an event. Return whether the task's state is as before, as after most streamed words."""
        if isinstance(event, events.QuestionAsked | events.ApprovalAsked):
            self._heard_at = None
            return False
        activity = _activity_of(event)
        if activity is None:
            return False
        is_new_step = isinstance(event, events.StepStarted)
        if not is_new_step:
            self._retry_reason = activity.detail if isinstance(event, events.Retrying) else ""
        elif self._retry_reason:
            activity = Activity("retrying", "Trying again", self._retry_reason, awaits_model=True)

        before = self.current
        self.current = activity
        self.silent_for = 0
        self._heard_at = time.monotonic() if activity.awaits_model else None
        if activity.awaits_model and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(SILENCE, self._check_silence)
        # A new step has taken the queued messages, which are a part of the state.
        return (before.words, before.detail) == (activity.words, activity.detail) and not is_new_step

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _check_silence(self) -> None:
        self._timer = None
        if self._heard_at is None:
            return
        silence = time.monotonic() - self._heard_at
        self._timer = asyncio.get_running_loop().call_later(SILENCE - silence % SILENCE, self._check_silence)
        if silence >= SILENCE:
            self.silent_for = round(silence)
            words = f"No answer from the model for {self.silent_for} s"
            self.current = replace(self.current, kind="silent", words=words)
            self._on_silence()


def _activity_of(event: events.Event) -> Activity | None:
    """Return what an event shows the turn to be doing, if it shows anything."""
    match event:
        case events.StepStarted() | events.TextDelta():
            return Activity(awaits_model=True)
        case events.ThinkingDelta():
            return Activity("thinking", "Thinking", awaits_model=True)
        case events.CallStreaming(name, characters):
            what = "an edit" if name in TOOLS and TOOLS[name].kind == "edit" else "a call"
            return Activity(
                "writing", f"Writing {what} ({count(characters, 'character')})", awaits_model=True
            )
        case events.DownloadProgress(name, done, total):
            words = f"Downloading the model ({done >> 20:,} of {total >> 20:,} MB)"
            return Activity("downloading", words, one_line(name))
        case events.Retrying(reason, seconds):
            return Activity("backoff", f"Trying again in {seconds:.0f} s", one_line(reason))
        case events.ToolStarted():
            return Activity(detail=event.title)
        case events.ToolFinished() | events.UsageEvent():
            return Activity()
    return None
