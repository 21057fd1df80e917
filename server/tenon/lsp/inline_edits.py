"""An editor's open inline edits, from the request to the change in the buffer."""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from lsprotocol import types

from tenon.agent.agent import Agent
from tenon.core.errors import Fix, TenonError, ToolError, UsageError
from tenon.core.events import Event, Retrying, TextDelta, to_wire
from tenon.core.inline_edits import InlineEditState, InlineEditStatus
from tenon.inline_edit.preview import preview_of
from tenon.inline_edit.rewriter import (
    Proposal,
    Rewriter,
    require_no_secret_file,
    require_short,
    require_small,
)
from tenon.inline_edit.target import Target
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.client import LspClient
from tenon.lsp.plugin.wording import for_plugin
from tenon.lsp.progress import ProgressReporter
from tenon.text.display import one_line, shorten

_PAUSE = 0.05  # seconds between two states of one edit
_MOST_TRIES = 5  # to apply an edit between the user's keys

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class InlineEdit:
    id: str
    document: BufferDocument
    target: Target  # of the latest request
    prompts: list[str]
    has_preview: bool  # Without one, the text is applied as soon as it has come.
    status: InlineEditStatus = "streaming"
    message: str = ""
    fixes: tuple[Fix, ...] = ()
    proposal: Proposal | None = None  # the last good one
    rewriter: Rewriter | None = None
    streamed: str = ""
    request: asyncio.Task[None] | None = None
    drawn: InlineEditState | None = None
    is_stale: asyncio.Event = field(default_factory=asyncio.Event)  # The plugin needs a new state.


class InlineEdits:
    def __init__(
        self,
        client: LspClient,
        editor: Buffers,
        progress: ProgressReporter,
        agent_for: Callable[[str], Awaitable[Agent]],
    ) -> None:
        self.open: dict[str, InlineEdit] = {}  # by id
        self._client = client
        self._editor = editor
        self._progress = progress
        self._agent_for = agent_for
        self._numbers = itertools.count(1)
        self._applying = asyncio.Lock()
        editor.watch(self._follow_documents)

    async def start(self, uri: str, span: types.Range, prompt: str, *, has_preview: bool) -> str:
        """Begin an edit, and return its id without waiting for the model."""
        document = self._editor.documents.get(uri)
        if document is None:
            raise UsageError(f"{one_line(uri)} is not open. Open it and select again.")
        if not prompt.strip():
            raise UsageError("An inline edit needs an instruction. Say what to change.")
        require_short(prompt)
        # The range is read before anything is awaited, since the user may be typing on.
        start, end = sorted((document.offset(span.start), document.offset(span.end)))
        target = Target.of(document.text, start, end)
        require_small(target)
        agent = await self._agent_for(uri)
        opened_as = Path(self._editor.name_of(uri))
        await asyncio.to_thread(require_no_secret_file, agent, document.path, opened_as)

        for other in self.at(document, target.line_range_in(document.text)):
            is_lost = other.status == "streaming" or other.has_preview
            self._close(other, "A newer edit of these lines has taken its place." if is_lost else "")
        edit = InlineEdit(f"edit-{next(self._numbers)}", document, target, [prompt.strip()], has_preview)
        self.open[edit.id] = edit
        if has_preview:
            self._draw(edit, self._state(edit, document.text, document.version))
            self._client.spawn(self._keep_drawn(edit))
        self._ask(edit)
        self._follow_documents()
        return edit.id

    def refine(self, edit_id: str, prompt: str) -> None:
        """Ask again with a further instruction, or with the same ones if it is empty."""
        edit = self.open.get(edit_id)
        if edit is None:
            raise UsageError("That edit has been closed. Select the text and ask again.")
        require_short(prompt)
        if prompt.strip():
            edit.prompts.append(prompt.strip())
        edit.target = edit.target.following(edit.document.text)
        self._ask(edit)

    async def accept(self, edit_id: str) -> bool:
        """Apply the edit once its text has come. Return False if it is not applied."""
        edit = self.open.get(edit_id)
        if edit is None:
            return False
        while edit.request and not edit.request.done():
            earlier = edit.proposal
            await asyncio.wait([edit.request])
            if edit.proposal is earlier:  # The user did not accept the text that a failure brings back.
                return False
        return await self._apply(edit)

    def reject(self, edit_id: str) -> None:
        if edit_id in self.open:
            self._close(self.open[edit_id])

    def at(self, document: BufferDocument, lines: range) -> list[InlineEdit]:
        """Return the open edits that cover any of these lines, or insert at their start."""
        found = []
        for edit in self.open.values():
            if edit.document is document:
                own = edit.target.line_range_in(document.text)
                if own.start == lines.start or (own.start < lines.stop and lines.start < own.stop):
                    found.append(edit)
        return found

    # The request

    def _ask(self, edit: InlineEdit) -> None:
        if edit.request:
            edit.request.cancel()
        edit.streamed = ""
        self._update(edit, "streaming")
        if not edit.has_preview:
            self._progress.begin(edit.id, f"Editing: {edit.prompts[-1]}")
        edit.request = self._client.spawn(self._run(edit))

    async def _run(self, edit: InlineEdit) -> None:
        try:
            proposal = await self._proposal(edit)
        except TenonError as error:
            self._fail(edit, str(error), error.fixes)
            return
        except Exception:
            logger.exception("An inline edit failed")
            self._fail(edit, "The edit failed because of a bug in Tenon. See tenon.log, and try again.")
            return
        if proposal.target.replaced(proposal.text) == proposal.target.base:
            edit.proposal = None
            self._fail(edit, "The model changed nothing. Say more exactly what to change.")
            return
        edit.proposal = proposal
        self._update(edit, "ready", proposal.note)
        if not edit.has_preview:
            await self._apply(edit)

    async def _proposal(self, edit: InlineEdit) -> Proposal:
        def hear(event: Event) -> None:
            if isinstance(event, TextDelta):
                edit.streamed += event.text
                self._update(edit, "streaming")
            elif isinstance(event, Retrying):
                edit.streamed = ""
                self._update(edit, "streaming", f"{event.reason} Trying again.")

        document = edit.document
        agent = await self._agent_for(document.uri)
        edit.rewriter = Rewriter(agent, document.path, document.language, edit.target, edit.prompts)
        # An attempt at lines that the user has changed since would bring their old text back.
        last = edit.proposal
        return await edit.rewriter.ask(last.text if last and last.target is edit.target else "", hear)

    def _fail(self, edit: InlineEdit, message: str, fixes: tuple[Fix, ...] = ()) -> None:
        self._update(edit, "ready" if edit.proposal else "failed", message)
        edit.fixes = fixes
        if not edit.has_preview:
            self._progress.end(edit.id, "Not applied")
            self._client.show(message, types.MessageType.Warning)

    # The buffer

    async def _apply(self, edit: InlineEdit) -> bool:
        async with self._applying:
            proposal = edit.proposal
            if proposal is None or edit.status != "ready":
                return False
            try:
                await self._merge_into_buffer(edit, proposal)
            except TenonError as error:
                # With no preview, this message is the only place where the user can see the text.
                text = "" if edit.has_preview else f"\nThe model wrote:\n{shorten(proposal.text, 2000)}"
                if edit.id in self.open:
                    self._fail(edit, f"{error}{text}")
                return False
            self._progress.end(edit.id, "Done")
            edit.request = None  # It may be the running task, which closing would cancel.
            self._close(edit, "" if edit.has_preview else proposal.note)
            return True

    async def _merge_into_buffer(self, edit: InlineEdit, proposal: Proposal) -> None:
        for _ in range(_MOST_TRIES):
            await self._editor.sync()
            buffer = edit.document.buffer()
            merged = await asyncio.to_thread(proposal.target.merged, proposal.text, buffer.text)
            if edit.id not in self.open:
                raise TenonError("The edit has been closed.")
            if merged.conflicts:
                way = (
                    "Refine it to start from your text." if edit.has_preview else "A code action tries again."
                )
                raise TenonError(
                    f"You changed line {merged.conflicts[0]}, so the edit was not applied. {way}"
                )
            if merged.text == buffer.text:
                return
            try:
                if await self._editor.apply_unsaved(edit.document, buffer, merged.text):
                    return
            except ToolError as error:
                raise TenonError(f"{error.for_user} Check the buffer, and try again.") from None
            await self._editor.await_pause(buffer.path)
        raise TenonError("The text kept changing, so the edit was not applied. Try again in a pause.")

    def _follow_documents(self) -> None:
        for edit in list(self.open.values()):
            document = edit.document
            if self._editor.documents.get(document.uri) is document:
                edit.is_stale.set()
            elif edit.status == "failed":
                self._close(edit)
            else:
                self._close(edit, f"{document.path.name} was closed, so the edit was not applied.")

    # What the user sees

    def _update(self, edit: InlineEdit, status: InlineEditStatus, message: str = "") -> None:
        if edit.id in self.open:
            edit.status = status
            edit.message = message
            edit.fixes = ()
            edit.is_stale.set()

    def _close(self, edit: InlineEdit, message: str = "") -> None:
        if edit.id not in self.open:
            return
        self._update(edit, "closed", message)
        del self.open[edit.id]
        if edit.request:
            edit.request.cancel()
        self._progress.end(edit.id, "Cancelled")
        if edit.drawn:
            self._draw(edit, replace(edit.drawn, status="closed", hunks=(), text="", message=message))
        elif message:
            self._client.show(message)

    async def _keep_drawn(self, edit: InlineEdit) -> None:
        while edit.id in self.open:
            await edit.is_stale.wait()
            edit.is_stale.clear()
            # A buffer that is taking the edit would show the new lines twice.
            async with self._applying:
                document = edit.document
                # The thread gets a copy, since the edit goes on changing.
                state = await asyncio.to_thread(self._state, replace(edit), document.text, document.version)
                if state.status == edit.status != "closed":
                    self._draw(edit, state)
            await asyncio.sleep(_PAUSE)

    def _draw(self, edit: InlineEdit, state: InlineEditState) -> None:
        if state != edit.drawn:
            edit.drawn = state
            self._client.notify("tenon/inlineEdit", to_wire(for_plugin(state)))

    @staticmethod
    def _state(edit: InlineEdit, current: str, version: int) -> InlineEditState:
        if edit.status == "ready" and edit.proposal:
            preview = preview_of(edit.proposal.target, edit.proposal.text, current, is_whole=True)
        else:
            is_streaming = edit.status == "streaming" and edit.streamed
            text = edit.rewriter.text_so_far(edit.streamed) if edit.rewriter and is_streaming else ""
            preview = preview_of(edit.target, text, current, is_whole=False)
        return InlineEditState(
            id=edit.id,
            uri=edit.document.uri,
            version=version,
            status=edit.status,
            prompt=edit.prompts[-1],
            line=preview.lines.start + 1,
            line_count=len(preview.lines),
            hunks=preview.hunks,
            text=preview.text,
            message=edit.message,
            fixes=edit.fixes,
        )
