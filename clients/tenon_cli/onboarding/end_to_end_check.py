"""One task through all that a service may object to. It runs in a temporary folder, and can only read."""

import asyncio
import base64
import io
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from tenon.agent.agent import Agent
from tenon.agent.client import Client
from tenon.config.directories import project_dir
from tenon.config.settings import Settings
from tenon.core import events
from tenon.core.messages import Image
from tenon.core.user_message import UserMessage

Report = Callable[[str, str, str], None]  # a verdict, its subject and a sentence


async def try_long_task(settings: Settings, report: Report) -> None:
    with tempfile.TemporaryDirectory(prefix="tenon-check-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve()
        (root / "note.txt").write_text("The word is otter.\n", encoding="utf-8")
        task = _Task(root, settings, report)
        try:
            await task.run()
        finally:
            await task.agent.close()
            shutil.rmtree(project_dir(root), ignore_errors=True)


class _Task:
    def __init__(self, root: Path, settings: Settings, report: Report) -> None:
        self._root = root
        self._flags = settings.model_dump(exclude_unset=True) | {"max_steps": 6, "auto_approve": ["read"]}
        self._report = report
        self._events: list[events.Event] = []
        self._heard = asyncio.Event()
        self._spent: events.UsageEvent | None = None
        self._id: str | None = None
        self.agent = self._new_agent()

    async def run(self) -> None:
        await self._turn("Read note.txt with read_file, and tell me the word in it.")
        called = any(isinstance(event, events.ToolFinished) and event.ok for event in self._events)
        self._judge("tools", "a call and its result", "" if called else "The model called no tool.")

        await self._turn("What colour is this image? Answer in one word.", _red_image())
        self._judge("image", "an image")

        await self._begin("Name three rivers.", until=events.StepStarted)
        await self.agent.send(UserMessage("And one mountain.", "plan"), self._id)
        await self._end()
        self._judge("steering", "a message in mid-turn")

        await self._begin("Count from 1 to 200, one number a line.", until=events.TextDelta)
        self.agent.cancel(self._id)
        await self._end()
        await self._turn("Never mind. Say OK.")
        self._judge("cancel", "a turn after a cancelled one")

        await self._restart(context_window=max(self._spent.context if self._spent else 0, 1024))
        await self._turn("Say OK.")
        compacted = any(
            isinstance(event, events.Notice) and event.topic == "compaction" for event in self._events
        )
        self._judge("compact", "a compacted context", "" if compacted else "The context was not compacted.")

        await self._restart()
        await self._turn("Which word was in note.txt?")
        self._judge("resume", "a task read back from its log")
        if self._spent:
            self._report("ok", "spent", self._spent.task_text)

    def _new_agent(self, **flags: int) -> Agent:
        return Agent.open(self._root, Client(flags=self._flags | flags, on_event=self._hear))

    async def _restart(self, **flags: int) -> None:
        await self.agent.close()
        self.agent = self._new_agent(**flags)

    def _hear(self, task_id: str, event: events.Event) -> None:
        self._events.append(event)
        self._spent = event if isinstance(event, events.UsageEvent) else self._spent
        self._heard.set()

    async def _begin(self, text: str, *images: Image, until: type = events.TurnStarted) -> None:
        self._events = []
        self._id = await self.agent.send(UserMessage(text, "plan", images), self._id)
        while not any(isinstance(event, (until, events.TurnEnded)) for event in self._events):
            self._heard.clear()
            await self._heard.wait()

    async def _end(self) -> None:
        assert self._id
        await self.agent.wait(self._id)

    async def _turn(self, text: str, *images: Image) -> None:
        await self._begin(text, *images)
        await self._end()

    def _judge(self, subject: str, what: str, doubt: str = "") -> None:
        ending = next(event for event in reversed(self._events) if isinstance(event, events.TurnEnded))
        retreats = [
            event.text
            for event in self._events
            if isinstance(event, events.Notice) and event.topic == "left_out"
        ]
        stopped = ending.cause or ending.error  # The task cannot be continued once the check ends.
        if ending.outcome not in ("done", "limit"):
            self._report("FAIL", subject, ending.error)
        elif doubt := " ".join(filter(None, [*retreats, stopped, doubt])):
            self._report("note", subject, doubt)
        else:
            self._report("ok", subject, f"the service took {what}")


def _red_image() -> Image:
    from PIL import Image as Pillow

    Pillow.new("RGB", (64, 64), "red").save(output := io.BytesIO(), "png")
    return Image("image/png", base64.b64encode(output.getvalue()).decode())
