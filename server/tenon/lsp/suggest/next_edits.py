"""`tenon/nextEdit`: a repeat of the user's last change, or else what a model expects."""

import asyncio
import hashlib
from dataclasses import dataclass, replace
from typing import Any

from lsprotocol import types

from tenon.core.errors import UsageError
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.client import LspClient
from tenon.lsp.suggest.folder_state import FolderState, FolderStates
from tenon.suggest.next_edit.model_rewrite import ask_next, window_at
from tenon.suggest.next_edit.repeats import repeats
from tenon.text.display import one_line
from tenon.text.line_ends import split_lines
from tenon.text.recent_edits import RecentEdit

_MOST_LINES = 100_000
_MOST_DIAGNOSTICS = 5
_ACTION_WAIT = 2.0  # seconds for which a list of code actions waits for the model


@dataclass(frozen=True)
class _Rewrite:
    document: BufferDocument
    version: int
    line: int
    job: asyncio.Task[list[RecentEdit] | None]


class NextEdits:
    def __init__(self, client: LspClient, editor: Buffers, homes: FolderStates) -> None:
        self._client = client
        self._editor = editor
        self._homes = homes
        self._dismissed: set[str] = set()
        self._rewrite: _Rewrite | None = None
        homes.on_change.append(self.cancel)

    async def answer(self, params: Any) -> dict[str, Any]:
        match params:
            case {"textDocument": {"uri": str(uri)}, "position": {"line": int(line)}} if line >= 0:
                offers = await self._offers(uri, line, asked=params.get("automatic") is not True)
            case _:
                raise UsageError("`tenon/nextEdit` needs `textDocument` and `position`.")
        return {"edits": [self._wire(offer) for offer in offers]}

    async def actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        """For an editor without a plugin. A list that the editor asks for by itself calls no model."""
        asked = params.context.trigger_kind != types.CodeActionTriggerKind.Automatic
        uri, line = params.text_document.uri, params.range.start.line
        offers = await self._offers(uri, line, asked=asked, wait=_ACTION_WAIT * asked)
        return [self._action(offer, uri) for offer in offers[:1]]

    def dismiss(self, params: Any) -> None:
        match params:
            case {"id": str(offer_id)}:
                self._dismissed.add(offer_id)

    def cancel(self) -> None:
        if self._rewrite:
            self._rewrite.job.cancel()
        self._rewrite = None

    async def _offers(
        self, uri: str, line: int, *, asked: bool, wait: float | None = None
    ) -> list[RecentEdit]:
        document = self._editor.documents.get(uri)
        if not document or document.line_count > _MOST_LINES:
            return []
        version, home = document.version, await self._homes.of(document, asked=asked)
        if not home or not self._is_unchanged(document, version):
            return []
        tabs = {
            one.uri: one for one in (document, *home.tabs_beside(document)) if one.line_count <= _MOST_LINES
        }
        recent = [edit for edit in self._editor.recent.edits if edit.buffer in tabs]
        found = repeats(recent, list(tabs), line, lambda buffer: tabs[buffer].lines())
        if repeat := next(filter(self._is_wanted, found), None):
            return [repeat]
        if not (home.folder.asks_for_edits and recent and wait != 0):
            return []
        if not asked and home.suggester.backoff.waiting:
            return []
        rewrite = self._rewrite
        if not rewrite or (rewrite.document, rewrite.version, rewrite.line) != (document, version, line):
            self.cancel()
            job = self._client.spawn(self._ask(home, document, line, recent))
            rewrite = self._rewrite = _Rewrite(document, version, line, job)
        edits = await self._result(rewrite, wait)
        wanted = filter(self._is_wanted, edits if self._is_unchanged(document, version) else ())
        return sorted(wanted, key=lambda edit: edit.line + len(edit.old) <= line)

    async def _result(self, rewrite: _Rewrite, wait: float | None) -> list[RecentEdit]:
        try:
            await asyncio.wait([rewrite.job], timeout=wait)
        except asyncio.CancelledError:
            if self._rewrite is rewrite and wait is None:
                self.cancel()
            raise
        if not rewrite.job.done() or rewrite.job.cancelled():
            return []
        if (edits := rewrite.job.result()) is None and self._rewrite is rewrite:
            self._rewrite = None  # It failed, so asking again is to try again.
        return edits or []

    async def _ask(
        self, home: FolderState, document: BufferDocument, line: int, recent: list[RecentEdit]
    ) -> list[RecentEdit] | None:
        lines = document.lines()
        if (bare := window_at(document.uri, lines, line)) is None:
            return []
        span = types.Range(types.Position(bare.line, 0), types.Position(bare.end - 1, 0))
        redactor = home.agent.project.workspace().secrets.redactor
        problems = [
            (document.line(one.range.start.line).strip(), one.message)
            for one in self._editor.diagnostics_in(document, span)[:_MOST_DIAGNOSTICS]
        ]
        before = "".join(lines[: bare.line])
        after = "".join(lines[bare.end :])
        scene, shown = await home.scene_around(document, before, "".join(bare.lines), after)
        diagnostics = [
            f"At `{one_line(redactor.hide(text), 80)}`: {one_line(redactor.hide(message), 200)}"
            for text, message in problems
        ]
        window = replace(bare, diagnostics=diagnostics, redacted=split_lines(shown))
        return await home.suggester.use(lambda model: ask_next(model, scene, window, recent))

    def _is_unchanged(self, document: BufferDocument, version: int) -> bool:
        return self._editor.documents.get(document.uri) is document and document.version == version

    def _is_wanted(self, offer: RecentEdit) -> bool:
        return _id(offer) not in self._dismissed

    def _wire(self, offer: RecentEdit) -> dict[str, Any]:
        document = self._editor.documents[offer.buffer]
        edit = document.text_edit(offer)
        return {
            "id": _id(offer),
            "textDocument": {"uri": document.uri, "version": document.version},
            "range": edit.range,
            "text": edit.new_text.replace("\r\n", "\n") if self._client.quirks.cr_is_text else edit.new_text,
        }

    def _action(self, offer: RecentEdit, uri: str) -> types.CodeAction:
        document = self._editor.documents[offer.buffer]
        place = f"line {offer.line + 1}" + f" of {document.path.name}" * (document.uri != uri)
        return types.CodeAction(
            title=f"Tenon: next edit, {place}: {one_line(''.join(offer.new).strip(), 60) or 'delete it'}",
            kind=types.CodeActionKind.RefactorRewrite,
            edit=self._editor.workspace_edit(document, [document.text_edit(offer)]),
        )


def _id(offer: RecentEdit) -> str:
    """It stays the same when lines come and go above the offer."""
    return hashlib.sha256(ascii((offer.buffer, offer.old, offer.new)).encode()).hexdigest()[:16]
