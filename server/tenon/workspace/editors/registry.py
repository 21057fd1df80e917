"""Every editor that is connected to this process, whichever project it has open."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tenon.core.editor import Buffer, Editor
from tenon.core.events import Notice
from tenon.text.display import one_line
from tenon.workspace.editors.sender import notify_sender

_PROMPT_ANSWER = 0.5  # seconds; an editor that takes longer counts as slow
_FELT_WAIT = 1.8


def are_related(editor_folder: Path, task_folder: Path) -> bool:
    """Tell whether one folder holds the other. An editor opened in the home folder is in no project."""
    if editor_folder.is_relative_to(task_folder):
        return True
    return task_folder.is_relative_to(editor_folder) and not Path.home().is_relative_to(editor_folder)


class ConnectedEditor:
    """An editor, with what the server has learnt about it."""

    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        self.attachments: list[Path | None] = []  # for each, the project that its user opened, if any
        self.left = asyncio.Event()
        self.is_slow = False
        self.connected_at = time.time()
        self._syncs: set[asyncio.Task[None]] = set()

    @property
    def roots(self) -> list[Path]:
        return [root for root in self.attachments if root]

    @property
    def name(self) -> str:
        return self.editor.name or "an editor"

    @property
    def last_used(self) -> float:
        return max(self.editor.used_at, self.connected_at)

    def describe(self) -> str:
        """Name the editor so that its user can tell it from another window of the same program."""
        details = [f"in {one_line(str(root), 200)}" for root in self.roots[:1]]
        if self.editor.process_id:
            details.append(f"process {self.editor.process_id}")
        details.append(time.strftime("connected at %H:%M:%S", time.localtime(self.connected_at)))
        return f"{self.name} ({', '.join(details)})"

    def waiting_notice(self) -> Notice:
        return Notice(f"Waiting for {self.describe()} to answer.", "info")

    async def sync_fully(self) -> None:
        """Sync for as long as the editor's adapter waits, and tell the user of a wait that they can feel."""
        timer = asyncio.get_running_loop().call_later(_FELT_WAIT, notify_sender, self.waiting_notice())
        try:
            await self._timed_sync()
        finally:
            timer.cancel()

    async def sync_briefly(self) -> None:
        """Sync, but wait only for an editor that has been answering promptly."""
        if self.is_slow and self._syncs:
            return
        job = asyncio.create_task(self._timed_sync())
        self._syncs.add(job)
        job.add_done_callback(self._syncs.discard)
        if not self.is_slow:
            await asyncio.wait([job], timeout=_PROMPT_ANSWER)
            self.is_slow = not job.done()

    def leave(self) -> None:
        self.left.set()
        for job in self._syncs:
            job.cancel()

    async def _timed_sync(self) -> None:
        started = time.monotonic()
        await self.editor.sync()
        self.is_slow = time.monotonic() - started > _PROMPT_ANSWER


class EditorRegistry:
    """An editor may be attached several times, and is here until the last of those is detached."""

    def __init__(self) -> None:
        self.changed = asyncio.Event()  # is set, and replaced, whenever an editor comes or goes
        # These hear of closed buffers, and of all those of an editor that leaves.
        self.on_close: list[Callable[[Sequence[Buffer]], None]] = []
        self._connected: dict[Editor, ConnectedEditor] = {}

    def __iter__(self) -> Iterator[ConnectedEditor]:
        """Yield the editors, beginning with the one that the user used last."""
        newest_first = reversed(self._connected.values())
        return iter(sorted(newest_first, key=lambda connected: connected.last_used, reverse=True))

    def attach(self, editor: Editor, root: Path | None = None) -> None:
        if editor not in self._connected:
            self._connected[editor] = ConnectedEditor(editor)
            editor.on_close = self._report_closed
        self._connected[editor].attachments.append(root)
        self._note_change()

    def detach(self, editor: Editor, root: Path | None = None) -> None:
        connected = self._connected[editor]
        connected.attachments.remove(root)
        if not connected.attachments:
            del self._connected[editor]
            connected.leave()
            editor.on_close = None
            self._report_closed(editor.buffers())
        self._note_change()

    def _report_closed(self, buffers: Sequence[Buffer]) -> None:
        for listener in list(self.on_close):
            listener(buffers)

    def _note_change(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()
