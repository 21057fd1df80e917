"""A task as a Markdown document, for an editor with no plugin. The user may type anywhere in it."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from lsprotocol import types

from tenon.agent.agent import Agent
from tenon.agent.editor_disk import create_private_file
from tenon.agent.slash_commands import submit
from tenon.core.editor import Editor
from tenon.core.errors import TenonError, ToolError, UsageError
from tenon.core.events import Event, HistoryInvalidated, Mode, Notice, TurnStarted
from tenon.core.user_message import UserMessage
from tenon.lsp.buffers.document import TASK_FOLDER
from tenon.lsp.client import ClientRequestError, LspClient
from tenon.lsp.plain.task_markdown import TaskDocumentParts, TaskMarkdownRenderer, appended, parts_of
from tenon.text.diffs import keep_line_ends
from tenon.text.display import count
from tenon.text.line_ends import with_line_end

_PAUSE = 0.15  # seconds between writes
_OPENING_WAIT = 3.0
_ATTEMPTS = 20


class _Page:
    """A task's document, and the Markdown that has yet to be written to it."""

    def __init__(self, agent: Agent, path: Path) -> None:
        self.agent = agent
        self.path = path
        self.renderer = TaskMarkdownRenderer()
        self.pending = ""
        self.turns = 0
        self.lock = asyncio.Lock()
        self.writer: asyncio.Task[None] | None = None


class TaskDocuments:
    def __init__(self, client: LspClient, editor: Editor) -> None:
        self._editor = editor
        self._client = client
        self._pages: dict[str, _Page] = {}

    def path(self, task_id: str) -> Path | None:
        page = self._pages.get(task_id)
        return page.path if page else None

    def follow(self, task_id: str, event: Event) -> None:
        page = self._pages.get(task_id)
        if page is None:
            return
        if isinstance(event, HistoryInvalidated):
            state = page.agent.state(task_id)
            if not (state and state.elsewhere):  # The document only grows, so it takes whole turns.
                self._client.spawn(self._catch_up(page))
            return
        if isinstance(event, TurnStarted):
            page.turns += 1
        page.pending += page.renderer.render(event)
        self._write_soon(page)

    async def show(self, agent: Agent, task_id: str) -> Path:
        page = await self._page(agent, task_id)
        async with page.lock:  # A write between the editor's reading and its `didOpen` would be hidden.
            text = with_line_end(await agent.read_text(page.path))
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
        draft = parts_of(with_line_end(await agent.read_text(path))).draft.strip()
        if not draft:
            raise UsageError("Nothing to send. Write your message below the last line of the document.")
        state = agent.state(path.stem)
        if keep_mode and state:
            mode = state.mode
        submitted = await submit(agent, UserMessage(draft, mode), path.stem)
        if submitted.notice:
            self.follow(path.stem, Notice(submitted.notice))

        def without_draft(parts: TaskDocumentParts) -> TaskDocumentParts:
            # Whatever was typed since stays.
            rest = parts.draft.replace(draft, submitted.draft, 1)
            return replace(parts, draft=rest.strip("\n") + "\n")

        await self._change(page, without_draft)
        task_id = submitted.task_id or agent.reserve()
        if task_id != path.stem:
            await self.show(agent, task_id)
        return task_id

    async def _page(self, agent: Agent, task_id: str, path: Path | None = None) -> _Page:
        """Find or create a task's document, and add the turns that it lacks."""
        page = self._pages.get(task_id)
        state = agent.state(task_id)
        if page is None or not (page.path.exists() or self._editor.buffer(page.path)):
            page = _Page(agent, path or await asyncio.to_thread(_create, agent.root, task_id))
            page.turns = parts_of(with_line_end(await agent.read_text(page.path))).turns
        elif state and state.running:
            return page
        history = [*await agent.history(task_id), *agent.live_events(task_id)]
        starts = [index for index, event in enumerate(history) if isinstance(event, TurnStarted)]
        missing = history[starts[page.turns] :] if len(starts) > page.turns else []
        if len(starts) < page.turns:
            known = count(len(starts), "turn")
            page.pending += f"\n\n> Rewound: the model knows only the first {known} above."
        page.pending += "".join(map(page.renderer.render, missing))
        page.turns = len(starts)
        self._pages[task_id] = page
        if not self._editor.buffer(page.path):
            await self._flush(page)
        self._write_soon(page)
        return page

    async def _catch_up(self, page: _Page) -> None:
        with contextlib.suppress(TenonError, ToolError):
            if page.path.exists():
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
        page.pending = ""

        def with_more(parts: TaskDocumentParts) -> TaskDocumentParts:
            return TaskDocumentParts(appended(parts.above, more), turns, parts.draft)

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
                    if await page.agent.try_to_rewrite(page.path, rewrite):
                        return True
                except ToolError:
                    return False
                await asyncio.sleep(_PAUSE)
        return False


def _create(root: Path, task_id: str) -> Path:
    empty_document = TaskDocumentParts(f"# Tenon task {task_id}", 0, "\n").text()
    path = create_private_file(root, TASK_FOLDER, f"{task_id}.md", empty_document)
    if path is None:
        raise TenonError(
            f"Cannot write the task's document in {root}. Check the permissions and the free space."
        )
    return path
