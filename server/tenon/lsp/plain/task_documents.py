"""A task as a Markdown document, for an editor with no plugin. The user may type anywhere in it."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

from lsprotocol import types

from tenon.agent.agent import Agent
from tenon.agent.editor_disk import TASK_FOLDER, create_private_file, read_file, replace_file, text_on_disk
from tenon.agent.slash_commands import submit
from tenon.core.drafts import NO_ATTACHMENTS
from tenon.core.editor import Editor
from tenon.core.errors import TenonError, ToolError, UsageError
from tenon.core.events import Event, HistoryInvalidated, Mode, Notice, TaskDeleted, TurnEnded, TurnStarted
from tenon.core.user_message import UserMessage, attachments_of
from tenon.lsp.client import ClientRequestError, LspClient
from tenon.lsp.plain.task_markdown import (
    TaskDocumentParts,
    TaskMarkdownRenderer,
    appended,
    parts_of,
    without_overlap,
)
from tenon.text.diffs import keep_line_ends
from tenon.text.display import count
from tenon.text.encoding import decode
from tenon.text.line_ends import with_line_end

_PAUSE = 0.15  # seconds between writes
_OPENING_WAIT = 3.0
_ATTEMPTS = 20


class _Page:
    """A task's document, and the Markdown that has yet to be written to it."""

    def __init__(self, agent: Agent, path: Path, parts: TaskDocumentParts) -> None:
        self.agent = agent
        self.path = path
        self.renderer = TaskMarkdownRenderer()
        self.pending = ""
        self.returned = NO_ATTACHMENTS  # of a message that was taken back, for the next one
        self.wants_worktree = False
        # These three count what is pending as shown.
        self.turns = parts.turns
        self.position = parts.position  # in the task's logged events
        self.is_mid_turn = bool(parts.position)
        self.lock = asyncio.Lock()
        self.writer: asyncio.Task[None] | None = None

    def add(self, event: Event) -> None:
        """Add an event that has just happened."""
        if isinstance(event, TurnStarted):
            self.turns += 1
            self.is_mid_turn = True
        elif isinstance(event, TurnEnded):
            self.is_mid_turn = False
        self.position += len(self.agent.events(self.path.stem, self.position))
        self.pending += self.renderer.render(event)

    def catch_up(self, events: Sequence[Event], above: str = "") -> None:
        """Add those of the task's events that the document lacks.

        `above` is its text, which may end with some that were not logged yet, such as a part of a reply.
        """
        starts = [index for index, event in enumerate(events) if isinstance(event, TurnStarted)]
        if len(starts) < self.turns:
            known = count(len(starts), "turn")
            self.pending += f"\n\n> Rewound: the model knows only the first {known} above."
        first_missing = starts[self.turns] if len(starts) > self.turns else len(events)
        if self.is_mid_turn and 0 < self.turns <= len(starts):
            turn_start = starts[self.turns - 1]
            if turn_start < self.position:
                first_missing = min(first_missing, self.position)
            # The renderer must know which calls are open.
            self.renderer = TaskMarkdownRenderer()
            for event in events[turn_start:first_missing]:
                self.renderer.render(event)
        missing = "".join(map(self.renderer.render, events[first_missing:]))
        self.pending += without_overlap(above, missing) if self.is_mid_turn else missing
        state = self.agent.state(self.path.stem)
        self.turns = len(starts)
        self.position = len(self.agent.events(self.path.stem))
        self.is_mid_turn = state is not None and (state.running or state.unfinished)


# Each editor writes to its own buffer of a document. Only the one that took the document up last may write
# to the file, and only until it has opened that.
_file_writers = WeakValueDictionary[Path, _Page]()


class TaskDocuments:
    def __init__(self, client: LspClient, editor: Editor) -> None:
        self._editor = editor
        self._client = client
        self._pages: dict[str, _Page] = {}
        self._finding = asyncio.Lock()  # Two pages of one document would write everything twice.

    def path(self, task_id: str) -> Path | None:
        page = self._pages.get(task_id)
        return page.path if page else None

    def follow(self, agent: Agent, task_id: str, event: Event) -> None:
        page = self._pages.get(task_id)
        if page is None:
            return
        page.agent = agent  # A subfolder's project may have closed and opened again.
        if isinstance(event, TaskDeleted):
            self.closed(page.path)  # Another write would bring its file back.
            self._client.show(f"Task {task_id} was deleted. Close its document without saving.")
            return
        if isinstance(event, HistoryInvalidated):
            state = agent.state(task_id)
            if not (state and state.elsewhere):  # The document only grows, so it takes whole turns.
                self._client.spawn(self._catch_up(page))
            return
        page.add(event)
        self._write_soon(page)

    async def opened(self, agent: Agent, path: Path) -> bool:
        """Bring a document that the user has opened up to date, and keep it so.

        Return False if its task has yet to begin, or is gone.
        """
        try:
            task_id = agent.find(path.stem)
        except UsageError:
            return False
        if task_id != path.stem:  # The name is only the start of an id.
            return False
        page = await self._page(agent, task_id, path)
        return page.turns > 0

    def closed(self, path: Path) -> None:
        """Stop writing to a document. It catches up when it is opened again."""
        page = self._pages.pop(path.stem, None)
        if page and page.writer:
            page.writer.cancel()

    async def show(self, agent: Agent, task_id: str) -> Path:
        page = await self._page(agent, task_id)
        async with page.lock:  # A write between the editor's reading and its `didOpen` would be hidden.
            text = await self._read(page.path)
            # The cursor goes where the user writes.
            end = types.Position(line=text.removesuffix("\n").count("\n"), character=0)
            params = types.ShowDocumentParams(
                uri=self._editor.uri(page.path), take_focus=True, selection=types.Range(start=end, end=end)
            )
            try:
                shown = await self._client.request(types.WINDOW_SHOW_DOCUMENT, params, _OPENING_WAIT)
            except ClientRequestError:
                shown = None
            if not (shown and shown.success):
                self._client.show(f"Open {page.path} to see the task.")
        self._client.spawn(self._await_opening(page))
        return page.path

    async def send(self, agent: Agent, path: Path, mode: Mode | None, *, keep_mode: bool) -> str:
        """Send what the user wrote below the divider, and move it above. Return the task's id."""
        page = await self._page(agent, agent.reserve(path.stem), path)
        draft = parts_of(await self._read(path)).draft.strip()
        if not draft:
            raise UsageError("Nothing to send. Write your message below the last line of the document.")
        state = agent.state(path.stem)
        if keep_mode and state:
            mode = state.mode
        message = UserMessage(draft, mode, attachments_of(page.returned), page.wants_worktree)
        submitted = await submit(agent, message, path.stem)
        if submitted.sent or submitted.draft:
            page.returned = submitted.attachments
        if submitted.notice:
            self.follow(
                agent, path.stem, Notice(f"{submitted.notice}\n{submitted.attachments.note()}".strip())
            )

        def without_draft(parts: TaskDocumentParts) -> TaskDocumentParts:
            # Whatever was typed since stays.
            rest = parts.draft.replace(draft, submitted.draft, 1)
            return replace(parts, draft=rest.strip("\n") + "\n")

        if path.stem in self._pages:  # Otherwise the task was deleted, and its file must stay gone.
            await self._change(page, without_draft)
        task_id = submitted.task_id or agent.reserve()
        if task_id != path.stem:
            await self.show(agent, task_id)
            self._pages[task_id].wants_worktree = submitted.worktree
        return task_id

    async def _page(self, agent: Agent, task_id: str, path: Path | None = None) -> _Page:
        """Find or create a task's document, and add what it lacks."""
        async with self._finding:
            page = self._pages.get(task_id)
            state = agent.state(task_id)
            above = ""
            if page is None or not self._can_write(page):
                path = path or await asyncio.to_thread(_create, agent.root, task_id)
                parts = parts_of(await self._read(path))
                page = _Page(agent, path, parts)
                above = parts.above
            elif state and state.running:
                return page
            snapshot = await agent.snapshot(task_id)
            page.agent = agent
            page.catch_up(snapshot.events, above)
            self._pages[task_id] = page
            _file_writers[page.path] = page
        if not self._editor.buffer(page.path):
            await self._flush(page)
        self._write_soon(page)
        return page

    async def _catch_up(self, page: _Page) -> None:
        with contextlib.suppress(TenonError):
            if self._can_write(page):
                await self._page(page.agent, page.path.stem)

    async def _await_opening(self, page: _Page) -> None:
        with contextlib.suppress(TimeoutError):
            async with page.lock, asyncio.timeout(_OPENING_WAIT):
                await self._editor.wait_until(lambda: self._editor.buffer(page.path) is not None)

    def _write_soon(self, page: _Page) -> None:
        async def write() -> None:
            while page.pending:
                await asyncio.sleep(_PAUSE)
                if not await self._flush(page):
                    return

        if page.pending and (page.writer is None or page.writer.done()):
            page.writer = self._client.spawn(write())

    async def _flush(self, page: _Page) -> bool:
        """Write the pending Markdown. If that fails, keep it for later and return False."""
        more = page.pending
        turns = page.turns
        position = page.position if page.is_mid_turn else 0
        page.pending = ""

        def with_more(parts: TaskDocumentParts) -> TaskDocumentParts:
            return TaskDocumentParts(appended(parts.above, more), turns, parts.draft, position)

        if more and not await self._change(page, with_more):
            page.pending = more + page.pending
            return False
        return True

    async def _change(self, page: _Page, change: Callable[[TaskDocumentParts], TaskDocumentParts]) -> bool:
        def rewrite(text: str) -> str:
            return keep_line_ends(text, change(parts_of(with_line_end(text))).text())

        async with page.lock:
            for _ in range(_ATTEMPTS):
                try:
                    if await self._try_to_rewrite(page, rewrite):
                        return True
                except (ToolError, OSError):
                    return False
                await asyncio.sleep(_PAUSE)
        return False

    async def _try_to_rewrite(self, page: _Page, rewrite: Callable[[str], str]) -> bool:
        """Return False if the user typed first."""
        buffer = self._editor.buffer(page.path)
        if buffer:
            text = rewrite(buffer.text)
            return text == buffer.text or await self._editor.apply(buffer, text)
        return not self._can_write(page) or await asyncio.to_thread(_rewrite_file, page.path, rewrite)

    def _can_write(self, page: _Page) -> bool:
        if self._editor.buffer(page.path):
            return True
        return _file_writers.get(page.path) is page and page.path.exists()

    async def _read(self, path: Path) -> str:
        """Return a document's text as this editor has it, with LF line ends."""
        buffer = self._editor.buffer(path)
        text = buffer.text if buffer else await asyncio.to_thread(text_on_disk, path)
        if text is None:
            raise TenonError(f"Cannot read {path}. Check its permissions, or delete it.")
        return with_line_end(text)


def _rewrite_file(path: Path, rewrite: Callable[[str], str]) -> bool:
    data = read_file(path)
    if data is None:
        return True
    text, _ = decode(data)
    return replace_file(path, data, rewrite(text).encode())


def _create(root: Path, task_id: str) -> Path:
    empty_document = TaskDocumentParts(f"# Tenon task {task_id}", 0, "\n").text()
    path = create_private_file(root, TASK_FOLDER, f"{task_id}.md", empty_document)
    if path is None:
        raise TenonError(
            f"Cannot write the task's document in {root}. Check the permissions and the free space."
        )
    return path
