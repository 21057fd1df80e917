"""The editor at the other end: what it can do, and sending to it."""

import asyncio
import logging
import os
from collections.abc import Collection, Coroutine
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from tenon.ipc.hello import Hello
from tenon.lsp.quirks import quirks_of
from tenon.text.display import one_line, printable

logger = logging.getLogger(__name__)


class ClientRequestError(Exception):
    """The editor failed the request, or stayed silent."""


class LspClient:
    def __init__(self, server: LanguageServer, params: types.InitializeParams, hello: Hello) -> None:
        self.working_folder = Path(hello.folder)
        self.environment = hello.environment
        self.is_connected = True
        self._answers: set[asyncio.Future[Any]] = set()
        self._server = server
        self._jobs: set[asyncio.Task[Any]] = set()
        self.capabilities = params.capabilities
        self.name = one_line(params.client_info.name, 60) if params.client_info else "Editor"
        self.process_id = params.process_id
        self.relay_id = hello.pid
        self.quirks = quirks_of(self.name)
        experimental = params.capabilities.experimental
        # An editor draws tasks through a plugin, which also answers the requests of `PluginEditor`.
        self.draws_tasks = isinstance(experimental, dict) and experimental.get("tenon") not in (None, False)
        encoding = server.workspace.position_encoding or "utf-16"
        self.encoding: str = getattr(encoding, "value", encoding)

    def folders(self) -> list[Path]:
        workspace = self._server.workspace
        uris = [folder.uri for folder in workspace.folders.values()] or [workspace.root_uri or ""]
        return [path for path in map(path_of, uris) if path]

    def folder_names(self) -> dict[str, Path]:
        paths = {}
        for folder in self._server.workspace.folders.values():
            path = path_of(folder.uri)
            if path:
                # Neovim gives a folder's whole path as its name.
                name = folder.name if folder.name and "/" not in folder.name else path.name
                paths[name] = path
        return paths

    def can(self, capability: str) -> bool:
        """Tell whether the editor has announced a capability, such as "window.work_done_progress"."""
        value: Any = self.capabilities
        for name in capability.split("."):
            value = getattr(value, name, None)
        return bool(value)

    def notify(self, method: str, params: Any) -> None:
        self._server.protocol.notify(method, params)

    async def request(self, method: str, params: Any, seconds: float | None) -> Any:
        if not self.is_connected:
            raise ClientRequestError(f"{self.name} has closed")
        answer = self._server.protocol.send_request_async(method, params)
        self._answers.add(answer)
        try:
            async with asyncio.timeout(seconds):
                return await answer
        except (JsonRpcException, TimeoutError) as error:
            raise ClientRequestError(str(error) or f"{self.name} did not answer") from error
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            # Only the answer was cancelled, by `disconnect` or by pygls at `shutdown`. The turn goes on.
            raise ClientRequestError(f"{self.name} has closed") from None
        finally:
            self._answers.discard(answer)

    def disconnect(self) -> None:
        """Fail the requests that wait for the editor, and end the work that was done for it."""
        self.is_connected = False
        for answer in self._answers:
            answer.cancel()
        for job in self._jobs:
            job.cancel()

    def show(self, text: str, level: types.MessageType = types.MessageType.Info) -> None:
        self.notify(
            types.WINDOW_SHOW_MESSAGE,
            types.ShowMessageParams(type=level, message=f"Tenon: {printable(text)}"),
        )

    async def choose(self, question: str, titles: Collection[str]) -> str | None:
        """Ask in a dialog. Return None if it is dismissed or fails."""
        actions = [types.MessageActionItem(title=title) for title in titles]
        params = types.ShowMessageRequestParams(
            type=types.MessageType.Info, message=f"Tenon: {printable(question)}", actions=actions
        )
        try:
            picked = await self.request(types.WINDOW_SHOW_MESSAGE_REQUEST, params, None)
        except ClientRequestError:
            return None
        return str(picked.title) if picked and picked.title in titles else None

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Start and own work that no request waits for."""
        job = asyncio.create_task(work)
        self._jobs.add(job)
        job.add_done_callback(self._finished)
        return job

    def _finished(self, job: asyncio.Task[Any]) -> None:
        self._jobs.discard(job)
        if not job.cancelled() and job.exception():
            logger.error("Background work failed", exc_info=job.exception())


def path_of(uri: str) -> Path | None:
    """Return the file that a URI names, with links resolved, or None if it names no file."""
    name = to_fs_path(uri) if uri.startswith("file:") else None
    if not name or name == os.sep or "\0" in name:
        return None
    return Path(os.path.realpath(name))


def entry_of(uri: str) -> Path | None:
    """Return the path as `path_of` does, except that a link stays a link."""
    if path_of(uri) is None:
        return None
    named = Path(str(to_fs_path(uri)))
    return Path(os.path.realpath(named.parent), named.name)
