"""What exists from `initialize` on. The agent, which is slow to import, joins a moment later."""

import asyncio
import importlib
from typing import TYPE_CHECKING

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from tenon.ipc.hello import Hello
from tenon.lsp.client import LspClient
from tenon.lsp.configuration import EditorConfiguration
from tenon.lsp.plain.editor import PlainEditor
from tenon.lsp.plugin.editor import PluginEditor

if TYPE_CHECKING:
    from tenon.agent.projects import GetProjects, Projects
    from tenon.lsp.session import LspSession


class LspConnection:
    def __init__(
        self,
        server: LanguageServer,
        params: types.InitializeParams,
        hello: Hello,
        get_projects: "GetProjects",
    ) -> None:
        self.client = LspClient(server, params, hello)
        self._get_projects = get_projects
        self.editor = PluginEditor(self.client) if self.client.draws_tasks else PlainEditor(self.client)
        self.configuration = EditorConfiguration(self.client, params.initialization_options)
        self.loaded: LspSession | None = None
        self._loading: asyncio.Task[LspSession] | None = None
        self._projects: Projects | None = None
        self.client.spawn(self._register_editor())

    async def session(self) -> "LspSession":
        if self._loading is None:
            self._loading = self.client.spawn(self._load())
        return self.loaded or await asyncio.shield(self._loading)

    def leave(self) -> None:
        """Leave the projects, whose turns go on without this editor."""
        if not self.client.is_connected:
            return
        self.client.disconnect()
        if self._projects:
            self._projects.editors.detach(self.editor)
        if self.loaded:
            self.loaded.leave()

    async def close(self) -> None:
        self.leave()
        if self.loaded:
            await self.loaded.suggester.close()

    async def _register_editor(self) -> None:
        """Let every task use the editor's text, even before the editor has joined a project."""
        self._projects = await self._get_projects()
        self._projects.editors.attach(self.editor)

    async def _load(self) -> "LspSession":
        await asyncio.to_thread(importlib.import_module, "tenon.lsp.session")
        from tenon.lsp.session import LspSession

        self.loaded = LspSession(self.client, self.editor, self.configuration, await self._get_projects())
        return self.loaded
