"""Each folder's settings and service for suggestions, and what may be shown to that service."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path

from tenon.agent.agent import Agent
from tenon.core.errors import TenonError
from tenon.lsp.buffers.buffers import Buffers
from tenon.lsp.buffers.document import BufferDocument
from tenon.lsp.client import LspClient
from tenon.suggest.folder_config import SuggestFolderConfig
from tenon.suggest.prompt import CompletionContext
from tenon.suggest.redaction import redacted_scene
from tenon.suggest.related_snippets import MOST_TABS
from tenon.suggest.suggester import Suggester
from tenon.workspace.readers.notebooks import is_notebook

_EDITS_SHOWN = 6


@dataclass(frozen=True)
class FolderState:
    """A folder under its present settings."""

    agent: Agent
    editor: Buffers
    folder: SuggestFolderConfig
    suggester: Suggester
    secrets: dict[str, bool]  # by URI
    on_hidden_secret: Callable[[], None]

    def is_secret(self, document: BufferDocument) -> bool:
        if document.uri not in self.secrets:
            paths = [document.path]
            if document.uri.startswith("file:") and (name := to_fs_path(document.uri)):
                paths += [Path(name), Path(name).parent.resolve() / Path(name).name]  # it may be a link
            self.secrets[document.uri] = any(map(self.folder.bounds.is_secret, paths))
        return self.secrets[document.uri]

    def tabs_beside(self, document: BufferDocument) -> list[BufferDocument]:
        """The folder's other buffers that are no secret, the one last changed first."""
        others = (one for one in self.editor.documents.values() if one is not document and not one.is_task)
        # A notebook's text is JSON with its outputs, which is of no help in code.
        others = (other for other in others if not is_notebook(other.path))
        shown = (one for one in others if self.folder.bounds.contains(one.path) and not self.is_secret(one))
        return sorted(shown, key=lambda one: -one.touched)[:MOST_TABS]

    async def scene(self, document: BufferDocument, before: str, after: str) -> CompletionContext:
        """Return what a request may show, with placeholders for secrets."""
        return (await self.scene_around(document, before, "", after))[0]

    async def scene_around(
        self, document: BufferDocument, before: str, middle: str, after: str
    ) -> tuple[CompletionContext, str]:
        """Return the scene, and the text in its middle, with placeholders for secrets."""
        scene = self._scene(document, before, after)
        sources = self.agent.project.workspace().secrets
        sources.bounds = self.folder.bounds
        await sources.refresh()
        scene, middle = await asyncio.to_thread(redacted_scene, scene, sources.redactor, middle)
        if sources.redactor.has_hidden_in(scene.before + middle + scene.after):
            self.on_hidden_secret()
        return scene, middle

    def _scene(self, document: BufferDocument, before: str, after: str) -> CompletionContext:
        others = self.tabs_beside(document)
        labels = {one.uri: self.folder.label(one.path) for one in (document, *others)}
        edits = [edit for edit in self.editor.recent.edits if edit.buffer in labels][-_EDITS_SHOWN:]
        return CompletionContext(
            labels[document.uri],
            document.language,
            before,
            after,
            tabs={labels[other.uri]: other.text for other in others},
            edits=[(labels[edit.buffer], "".join(edit.old), "".join(edit.new)) for edit in edits],
            task=self.agent.running_prompt(),
        )


class FolderStates:
    def __init__(
        self, client: LspClient, editor: Buffers, agent_for: Callable[[str], Awaitable[Agent]]
    ) -> None:
        self.on_change: list[Callable[[], None]] = []  # to cancel what was asked under the old settings
        self._client = client
        self._editor = editor
        self._agent_for = agent_for
        self._homes: dict[Path, FolderState] = {}
        self._told = ""  # of settings that cannot be used
        self._has_told_of_secrets = False

    async def of(self, document: BufferDocument, *, asked: bool) -> FolderState | None:
        """None where there are to be no suggestions."""
        home = None if document.is_task else self._current(await self._agent_for(document.uri))
        return home if home and (asked or home.folder.enabled) and not home.is_secret(document) else None

    def reconnect(self) -> None:
        """The next suggestion looks for its key afresh."""
        self._changed()
        while self._homes:
            self._client.spawn(self._homes.popitem()[1].suggester.close())

    async def close(self) -> None:
        self._changed()
        await asyncio.gather(*(home.suggester.close() for home in self._homes.values()))

    def _current(self, agent: Agent) -> FolderState | None:
        root = agent.root
        old = self._homes.get(root)
        if old and old.folder.is_current(agent.client.other_folders, agent.client.editor_settings):
            return old
        try:
            folder = SuggestFolderConfig(
                root, agent.client.other_folders, agent.client.editor_settings, agent.settings
            )
        except TenonError as error:
            if str(error) != self._told:
                self._told = str(error)
                self._report(self._told)
            return None
        self._told = ""
        if old and (old.folder.choice, old.folder.keys_stamp) == (folder.choice, folder.keys_stamp):
            suggester = old.suggester
        else:
            suggester = Suggester(folder, agent.project.models_for(agent.client), self._report)
        if old:
            self._changed()
            if suggester is not old.suggester:
                self._client.spawn(old.suggester.close())
        home = self._homes[root] = FolderState(
            agent, self._editor, folder, suggester, {}, self._tell_of_hidden_secret
        )
        return home

    def _changed(self) -> None:
        for listener in self.on_change:
            listener()

    def _tell_of_hidden_secret(self) -> None:
        if not self._has_told_of_secrets:
            self._has_told_of_secrets = True
            self._client.show("A secret in this file is hidden from the model that makes suggestions.")

    def _report(self, problem: str) -> None:
        self._client.show(f"No suggestions for now. {problem}", types.MessageType.Warning)
