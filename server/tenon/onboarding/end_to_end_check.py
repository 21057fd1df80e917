"""Runs one task through all that a service may object to. It has a temporary folder, and can only read."""

import asyncio
import base64
import io
from pathlib import Path

from tenon.agent.agent import Agent
from tenon.agent.client import Client
from tenon.agent.project_data import temporary_project
from tenon.config.settings import Settings
from tenon.core import events
from tenon.core.messages import Image
from tenon.core.user_message import UserMessage
from tenon.onboarding.findings import Finding, ReportFinding

_SMALLEST_WINDOW = 1024  # tokens


async def check_end_to_end(settings: Settings, report: ReportFinding) -> None:
    with temporary_project("check") as root:
        (root / "note.txt").write_text("The word is otter.\n", encoding="utf-8")
        task = _CheckTask(root, settings, report)
        try:
            await task.run()
        finally:
            await task.agent.close()


class _CheckTask:
    def __init__(self, root: Path, settings: Settings, report: ReportFinding) -> None:
        self._root = root
        self._flags = settings.model_dump(exclude_unset=True) | {"max_steps": 6, "auto_approve": ["read"]}
        self._report = report
        self._turn_events: list[events.Event] = []
        self._event_arrived = asyncio.Event()
        self._usage: events.UsageEvent | None = None
        self._task_id: str | None = None
        self.agent = self._new_agent()

    async def run(self) -> None:
        await self._run_turn("Read note.txt with read_file, and tell me the word in it.")
        called = any(isinstance(event, events.ToolFinished) and event.ok for event in self._turn_events)
        self._report_turn("tools", "a call and its result", "" if called else "The model called no tool.")

        await self._run_turn("What colour is this image? Answer in one word.", _red_image())
        self._report_turn("image", "an image")

        await self._start_turn("Name three rivers.", until=events.StepStarted)
        await self.agent.send(UserMessage("And one mountain.", "plan"), self._task_id)
        await self._wait_for_end()
        self._report_turn("steering", "a message in mid-turn")

        await self._start_turn("Count from 1 to 200, one number a line.", until=events.TextDelta)
        self.agent.cancel(self._task_id)
        await self._wait_for_end()
        await self._run_turn("Never mind. Say OK.")
        self._report_turn("cancel", "a turn after a cancelled one")

        tokens_in_context = self._usage.context if self._usage else 0
        await self._restart(context_window=max(tokens_in_context, _SMALLEST_WINDOW))
        await self._run_turn("Say OK.")
        concern = "" if self._notices("compaction") else "The context was not compacted."
        self._report_turn("compact", "a compacted context", concern)

        await self._restart()
        await self._run_turn("Which word was in note.txt?")
        self._report_turn("resume", "a task read back from its log")
        if self._usage:
            self._report(Finding("ok", "spent", self._usage.task_text))

    def _new_agent(self, **flags: int) -> Agent:
        return Agent.open(self._root, Client(flags=self._flags | flags, on_event=self._on_event))

    async def _restart(self, **flags: int) -> None:
        await self.agent.close()
        self.agent = self._new_agent(**flags)

    def _on_event(self, task_id: str, event: events.Event) -> None:
        self._turn_events.append(event)
        if isinstance(event, events.UsageEvent):
            self._usage = event
        self._event_arrived.set()

    async def _start_turn(self, text: str, *images: Image, until: type = events.TurnStarted) -> None:
        self._turn_events = []
        self._task_id = await self.agent.send(UserMessage(text, "plan", images), self._task_id)
        while not any(isinstance(event, (until, events.TurnEnded)) for event in self._turn_events):
            self._event_arrived.clear()
            await self._event_arrived.wait()

    async def _wait_for_end(self) -> None:
        assert self._task_id
        await self.agent.wait(self._task_id)

    async def _run_turn(self, text: str, *images: Image) -> None:
        await self._start_turn(text, *images)
        await self._wait_for_end()

    def _notices(self, topic: str) -> list[str]:
        notices = [event for event in self._turn_events if isinstance(event, events.Notice)]
        return [notice.text for notice in notices if notice.topic == topic]

    def _report_turn(self, subject: str, tried: str, concern: str = "") -> None:
        ending = next(event for event in reversed(self._turn_events) if isinstance(event, events.TurnEnded))
        fallbacks = self._notices("left_out")
        # The task is gone once the check ends, so nobody can continue it.
        stop_reason = ending.cause or ending.error
        concerns = " ".join(filter(None, [*fallbacks, stop_reason, concern]))
        if ending.outcome not in ("done", "limit"):
            self._report(Finding("fail", subject, ending.error))
        elif concerns:
            self._report(Finding("note", subject, concerns))
        else:
            self._report(Finding("ok", subject, f"the service took {tried}"))


def _red_image() -> Image:
    from PIL import Image as Pillow

    png = io.BytesIO()
    Pillow.new("RGB", (64, 64), "red").save(png, "png")
    return Image("image/png", base64.b64encode(png.getvalue()).decode())
