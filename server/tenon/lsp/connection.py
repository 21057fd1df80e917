"""What exists from `initialize` on. The agent, which is slow to import, joins a moment later."""

import asyncio
import importlib
from typing import TYPE_CHECKING

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from tenon.lsp.client import Client
from tenon.lsp.configuration import Configuration
from tenon.lsp.plain.editor import PlainEditor
from tenon.lsp.plugin.editor import PluginEditor

if TYPE_CHECKING:
    from tenon.lsp.session import Session


class Connection:
    def __init__(self, server: LanguageServer, params: types.InitializeParams) -> None:
        self.client = Client(server, params)
        self.editor = (PluginEditor if self.client.draws_tasks else PlainEditor)(self.client)
        self.configuration = Configuration(self.client, params.initialization_options)
        self.loaded: Session | None = None
        self._loading: asyncio.Task[Session] | None = None

    async def session(self) -> "Session":
        self._loading = self._loading or self.client.spawn(self._load())
        return self.loaded or await asyncio.shield(self._loading)

    async def _load(self) -> "Session":
        await asyncio.to_thread(importlib.import_module, "tenon.lsp.session")
        from tenon.lsp.session import Session

        self.loaded = Session(self.client, self.editor, self.configuration)
        return self.loaded
