"""Each folder's settings and service for suggestions, and what may be shown to that service."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tenon.agent.agent import Agent
from tenon.core.errors import TenonError
from tenon.suggest.folder_config import SuggestFolderConfig
from tenon.suggest.host import OpenBuffer, SuggestionHost
from tenon.suggest.names.signatures import signatures_near
from tenon.suggest.prompt import CompletionContext
from tenon.suggest.redaction import redact_context, redact_file
from tenon.suggest.source import SuggestionSource
from tenon.suggest.source_files import SourceFiles
from tenon.text.secrets.redactor import Redactor
from tenon.workspace.readers.notebooks import is_notebook

MOST_TABS = 12

_EDITS_SHOWN = 6
_MOST_IMPORTS = 12  # closed files that are read for signatures


@dataclass(frozen=True)
class FolderState:
    """A folder under its present settings."""

    agent: Agent
    host: SuggestionHost
    config: SuggestFolderConfig
    source: SuggestionSource
    files: SourceFiles
    on_hidden_secret: Callable[[], None]
    _is_secret_by_uri: dict[str, bool] = field(default_factory=dict)
    _last_redacted: dict[tuple[str, int], str] = field(default_factory=dict)

    def is_secret(self, buffer: OpenBuffer) -> bool:
        if buffer.uri not in self._is_secret_by_uri:
            paths = [buffer.path]
            opened_as = self.host.opened_as(buffer.uri)
            if opened_as:  # It may be a link, or lie in a linked folder.
                paths += [opened_as, opened_as.parent.resolve() / opened_as.name]
            self._is_secret_by_uri[buffer.uri] = any(map(self.config.bounds.is_secret, paths))
        return self._is_secret_by_uri[buffer.uri]

    def other_tabs(self, buffer: OpenBuffer) -> list[OpenBuffer]:
        """Return the folder's other buffers that a request may show, the last changed first."""
        tabs = [tab for tab in self.host.buffers().values() if tab is not buffer and self._may_show(tab)]
        return sorted(tabs, key=lambda tab: tab.touched, reverse=True)

    async def context_around(
        self, buffer: OpenBuffer, before: str, middle: str, after: str
    ) -> tuple[CompletionContext, str]:
        """Return what a request may show, and the text in its middle, with placeholders for secrets."""
        context = self._unredacted_context(buffer, before, after)
        secrets = self.agent.project.workspace().secrets
        secrets.cover(self.config.bounds)
        await secrets.refresh()
        context, middle = await asyncio.to_thread(redact_context, context, secrets.redactor, middle)
        if secrets.redactor.has_hidden_in(context.before + middle + context.after):
            self.on_hidden_secret()
        signatures = await self._signatures(buffer, context.before + middle, context.after, secrets.redactor)
        return replace(context, signatures=signatures), middle

    def hide_secrets(self, text: str) -> str:
        return self.agent.project.workspace().secrets.redactor.hide(text)

    async def _signatures(
        self, buffer: OpenBuffer, before: str, after: str, redactor: Redactor
    ) -> Sequence[tuple[str, str]]:
        """Return the signatures of the names near the cursor, from this file, its imports and the tabs."""
        listing = await self.files.listing(may_be_old=True)
        own_text = buffer.text
        tabs = {tab.path: tab.text for tab in self.other_tabs(buffer)}
        open_paths = {tab.path for tab in self.host.buffers().values()}

        def collect() -> Sequence[tuple[str, str]]:
            # Without the line being typed, the text stays the same and is not read again for each key.
            typed_line = before[before.rfind("\n") + 1 :] + after.partition("\n")[0]
            settled = _without_line(own_text, typed_line)
            key = (settled, redactor.generation)
            shown = self._last_redacted.get(key)
            if shown is None:
                # The typed line goes only afterwards, since it may mark the next one as a secret.
                shown = _without_line(redact_file(own_text, redactor), typed_line)
                self._last_redacted.clear()
                self._last_redacted[key] = shown
            texts = {self.config.label(buffer.path): shown}
            imported = listing.imported_by(buffer.path, settled, typed_line)
            paths = [*imported[:_MOST_IMPORTS], *list(tabs)[:MOST_TABS]]
            for path in dict.fromkeys(paths):
                text = tabs.get(path) if path in open_paths else self.files.read(path)
                if text:
                    texts[self.config.label(path)] = redact_file(text, redactor)
            return signatures_near(texts, before, after)

        return await asyncio.to_thread(collect)

    def _may_show(self, tab: OpenBuffer) -> bool:
        # A notebook's text is JSON with its outputs, which is of no help in code.
        if tab.is_task or is_notebook(tab.path):
            return False
        return self.config.bounds.contains(tab.path) and not self.is_secret(tab)

    def _unredacted_context(self, buffer: OpenBuffer, before: str, after: str) -> CompletionContext:
        tabs = self.other_tabs(buffer)[:MOST_TABS]
        labels = {tab.uri: self.config.label(tab.path) for tab in (buffer, *tabs)}
        edits = [edit for edit in self.host.recent_edits() if edit.buffer in labels][-_EDITS_SHOWN:]
        return CompletionContext(
            labels[buffer.uri],
            buffer.language,
            before,
            after,
            edits=[(labels[edit.buffer], "".join(edit.old), "".join(edit.new)) for edit in edits],
            task=self.agent.running_prompt(),
        )


def _without_line(text: str, line: str) -> str:
    return f"\n{text}\n".replace(f"\n{line}\n", "\n\n", 1)


class FolderStates:
    def __init__(self, host: SuggestionHost, on_change: Callable[[], None]) -> None:
        """`on_change` is called when a folder's settings change, to cancel what was asked under the old."""
        self._host = host
        self._on_change = on_change
        self._by_root: dict[Path, FolderState] = {}
        self._reported_error = ""  # in the settings
        self._has_reported_secret = False

    async def for_buffer(self, buffer: OpenBuffer, *, explicit: bool) -> FolderState | None:
        """Return the state of the buffer's folder, or None if the buffer is to get no suggestions."""
        if buffer.is_task:
            return None
        folder = self._current(await self._host.agent_for(buffer.uri))
        if folder and (explicit or folder.config.enabled) and not folder.is_secret(buffer):
            return folder
        return None

    def forget(self) -> None:
        for folder in self._by_root.values():
            self._host.spawn(folder.source.close())
        self._by_root.clear()

    async def close(self) -> None:
        await asyncio.gather(*(folder.source.close() for folder in self._by_root.values()))

    def _current(self, agent: Agent) -> FolderState | None:
        client = agent.client
        old = self._by_root.get(agent.root)
        if old and old.config.is_current(client.other_folders, client.editor_settings):
            return old
        try:
            config = SuggestFolderConfig(
                agent.root, client.other_folders, client.editor_settings, agent.settings
            )
        except TenonError as error:
            if str(error) != self._reported_error:
                self._reported_error = str(error)
                self._report_problem(str(error))
            return None
        self._reported_error = ""
        if old and old.config.has_same_service(config):
            source = old.source
        else:
            source = SuggestionSource(config, agent.project.models_for(client), self._report_problem)
        if old:
            self._on_change()
            if source is not old.source:
                self._host.spawn(old.source.close())
        files = SourceFiles(agent.root, config.bounds, self._host.spawn)
        self._by_root[agent.root] = FolderState(
            agent, self._host, config, source, files, self._report_hidden_secret
        )
        return self._by_root[agent.root]

    def _report_hidden_secret(self) -> None:
        if not self._has_reported_secret:
            self._has_reported_secret = True
            self._host.show("A secret in this file is hidden from the model that makes suggestions.")

    def _report_problem(self, problem: str) -> None:
        self._host.warn(f"No suggestions for now. {problem}")
