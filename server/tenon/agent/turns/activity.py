"""What a turn is doing, in a few words."""

import asyncio
import time
from collections.abc import Callable

from tenon.core import events
from tenon.core.reports import ActivityKind
from tenon.text.display import count, one_line
from tenon.tools.catalogue import TOOLS

SILENCE = 5.0  # seconds without a word from the model before that is said, and between updates


class ActivityTracker:
    def __init__(self, on_silence: Callable[[], None]) -> None:
        self.words = "Working"  # Tenon's own, so that they are safe in any status line
        self.kind: ActivityKind = "working"
        self.detail = ""
        self.silent_for = 0  # seconds
        self._on_silence = on_silence
        self._heard_at: float | None = None  # None unless a reply is awaited
        self._retry_reason = ""
        self._timer: asyncio.TimerHandle | None = None

    def follow(self, event: events.Event) -> bool:
        """Whether it only went on with what it was doing, as with most streamed words."""
        before, detail, awaited = (self.words, self.detail), "", True
        kind: ActivityKind = "working"
        match event:
            case events.StepStarted():
                words, detail = "Working", self._retry_reason
            case events.TextDelta():
                words = "Working"
            case events.ThinkingDelta():
                words = "Thinking"
                kind = "thinking"
            case events.CallStreaming(name, characters):
                what = "an edit" if name in TOOLS and TOOLS[name].kind == "edit" else "a call"
                words = f"Writing {what} ({count(characters, 'character')})"
                kind = "writing"
            case events.DownloadProgress(name, done, total):
                kind = "downloading"
                words, detail, awaited = (
                    f"Downloading the model ({done >> 20:,} of {total >> 20:,} MB)",
                    one_line(name),
                    False,
                )
            case events.Retrying(reason, seconds):
                kind = "backoff"
                words, detail, awaited = f"Trying again in {seconds:.0f} s", one_line(reason), False
            case events.ToolStarted():
                words, detail, awaited = "Working", event.title, False
            case events.ToolFinished() | events.UsageEvent():
                words, awaited = "Working", False
            case events.QuestionAsked() | events.ApprovalAsked():
                self._heard_at = None
                return False
            case _:
                return False
        if not isinstance(event, events.StepStarted):
            self._retry_reason = detail if isinstance(event, events.Retrying) else ""
        self.words = "Trying again" if self._retry_reason and awaited else words
        self.kind = "retrying" if self._retry_reason and awaited else kind
        self.silent_for = 0
        self.detail, self._heard_at = detail, time.monotonic() if awaited else None
        if awaited and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(SILENCE, self._look)
        # A new step has taken the queued messages.
        return before == (self.words, self.detail) and not isinstance(event, events.StepStarted)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _look(self) -> None:
        self._timer = None
        if self._heard_at is None:
            return
        silence = time.monotonic() - self._heard_at
        self._timer = asyncio.get_running_loop().call_later(SILENCE - silence % SILENCE, self._look)
        if silence >= SILENCE:
            self.silent_for = round(silence)
            self.words = f"No answer from the model for {self.silent_for} s"
            self.kind = "silent"
            self._on_silence()
