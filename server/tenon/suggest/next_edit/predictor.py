"""Predicts the next edit: a repeat of the user's last change, or else what a model expects."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tenon.suggest.folder_state import MOST_TABS, FolderState, FolderStates
from tenon.suggest.host import OpenBuffer, SuggestionHost
from tenon.suggest.names.languages import language_of
from tenon.suggest.next_edit.callers import SignatureChange
from tenon.suggest.next_edit.model_rewrite import region_around, request_edits
from tenon.suggest.next_edit.repeats import Rule, edits_by, rules_in
from tenon.suggest.source_files import nearest_first
from tenon.text.display import one_line
from tenon.text.line_ends import split_lines
from tenon.text.recent_edits import RecentEdit

_MOST_LINES = 100_000
_MOST_CLOSED_FILES = 5000
_MOST_DIAGNOSTICS = 5


@dataclass(frozen=True)
class _Request:
    buffer: OpenBuffer
    version: int
    line: int
    job: asyncio.Task[list[RecentEdit] | None]  # gives None if the service fails


class NextEditPredictor:
    def __init__(self, host: SuggestionHost, folders: FolderStates) -> None:
        self._host = host
        self._folders = folders
        self._dismissed: set[str] = set()
        self._request: _Request | None = None
        # A file's edits are forgotten when it is closed, but its calls must not be reordered a second time.
        self._rewritten_calls: set[tuple[object, tuple[str, ...]]] = set()

    async def predict(
        self, buffer: OpenBuffer, line: int, *, explicit: bool, timeout: float | None
    ) -> list[RecentEdit]:
        if buffer.line_count > _MOST_LINES:
            return []
        version = buffer.version
        folder = await self._folders.for_buffer(buffer, explicit=explicit)
        if not folder or not self._is_unchanged(buffer, version):
            return []
        tabs = {tab.uri: tab for tab in (buffer, *folder.other_tabs(buffer)) if tab.line_count <= _MOST_LINES}
        recent = [edit for edit in self._host.recent_edits() if edit.buffer in tabs]
        repeat = await self._repeat(folder, tabs, recent, line)
        if not self._is_unchanged(buffer, version):
            return []
        if repeat:
            return [repeat]
        if not folder.config.model_predicts_edits or not recent or timeout == 0:
            return []
        if not explicit and folder.source.backoff.is_waiting:
            return []

        request = self._request
        if not request or (request.buffer, request.version, request.line) != (buffer, version, line):
            self.cancel()
            job = self._host.spawn(self._ask_model(folder, buffer, line, recent))
            request = _Request(buffer, version, line, job)
            self._request = request
        edits = await self._wait_for(request, timeout)
        if not self._is_unchanged(buffer, version):
            return []
        wanted = [edit for edit in edits if edit.id not in self._dismissed]
        # Edits above the cursor come last.
        return sorted(wanted, key=lambda edit: edit.line + len(edit.old) <= line)

    def dismiss(self, edit_id: str) -> None:
        self._dismissed.add(edit_id)

    def cancel(self) -> None:
        if self._request:
            self._request.job.cancel()
        self._request = None

    async def _repeat(
        self, folder: FolderState, tabs: dict[str, OpenBuffer], recent: list[RecentEdit], line: int
    ) -> RecentEdit | None:
        """Return the best edit that follows from the user's own. The first tab has the cursor."""
        if not recent:
            return None
        versions = [(tab, tab.version) for tab in tabs.values()]
        lines = {uri: tab.lines() for uri, tab in tabs.items()}
        found = None
        for rule in await asyncio.to_thread(rules_in, recent, lines.__getitem__):
            # A reference is sure wherever it is. A mere likeness counts only in the tabs last worked on.
            buffers = list(tabs) if rule.search_word else list(tabs)[: MOST_TABS + 1]
            found = await self._first_wanted(rule, edits_by(rule, buffers, line, lines.__getitem__))
            if not found and rule.search_word:
                found = await self._in_closed_files(folder, rule, tabs[recent[-1].buffer])
            if found:
                break
        return found if all(self._is_unchanged(tab, version) for tab, version in versions) else None

    async def _in_closed_files(
        self, folder: FolderState, rule: Rule, origin: OpenBuffer
    ) -> RecentEdit | None:
        paths = (await folder.files.listing()).paths
        language = language_of(origin.uri)
        suffixes = language.suffixes if language else []
        open_paths = {tab.path for tab in self._host.buffers().values()}

        def edits() -> Iterator[RecentEdit]:
            closed = [path for path in paths if path.suffix in suffixes and path not in open_paths]
            for path in nearest_first(closed, origin.path)[:_MOST_CLOSED_FILES]:
                text = folder.files.read(path, rule.search_word or "")
                if text:
                    yield from rule.edits(path.as_uri(), split_lines(text), 0)

        found = await self._first_wanted(rule, edits())
        # A file that was opened meanwhile may no longer have the disk's text.
        return found if open_paths == {tab.path for tab in self._host.buffers().values()} else None

    async def _first_wanted(self, rule: Rule, edits: Iterator[RecentEdit]) -> RecentEdit | None:
        """Return the first edit that was not dismissed. Finding it parses files, so that runs in a thread."""
        wanted = (edit for edit in edits if edit.id not in self._dismissed)
        if not isinstance(rule, SignatureChange):
            return await asyncio.to_thread(next, wanted, None)
        change = (*rule.old, *rule.new)
        pending = (edit for edit in wanted if (change, edit.old) not in self._rewritten_calls)
        found = await asyncio.to_thread(next, pending, None)
        if found and found.new != found.old:
            self._rewritten_calls.add((change, found.new))
        return found

    async def _wait_for(self, request: _Request, timeout: float | None) -> list[RecentEdit]:
        try:
            await asyncio.wait([request.job], timeout=timeout)
        except asyncio.CancelledError:
            if self._request is request and timeout is None:
                self.cancel()
            raise
        if not request.job.done() or request.job.cancelled():
            return []
        edits = request.job.result()
        if edits is None and self._request is request:
            self._request = None  # It failed, so asking again is to try again.
        return edits or []

    async def _ask_model(
        self, folder: FolderState, buffer: OpenBuffer, line: int, recent: list[RecentEdit]
    ) -> list[RecentEdit] | None:
        lines = buffer.lines()
        region = region_around(buffer.uri, lines, line)
        if region is None:
            return []
        problems = self._host.diagnostics(buffer.uri, range(region.line, region.end))
        before = "".join(lines[: region.line])
        after = "".join(lines[region.end :])
        context, redacted = await folder.context_around(buffer, before, "".join(region.lines), after)
        diagnostics = []
        for code, message in problems[:_MOST_DIAGNOSTICS]:
            shown_code = one_line(folder.hide_secrets(code.strip()), 80)
            shown_message = one_line(folder.hide_secrets(message), 200)
            diagnostics.append(f"At `{shown_code}`: {shown_message}")
        shown = replace(region, diagnostics=diagnostics, redacted=split_lines(redacted))
        return await folder.source.with_model(lambda model: request_edits(model, context, shown, recent))

    def _is_unchanged(self, buffer: OpenBuffer, version: int) -> bool:
        return self._host.buffers().get(buffer.uri) is buffer and buffer.version == version
