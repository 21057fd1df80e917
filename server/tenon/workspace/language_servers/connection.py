"""A language server's process, and the messages to and from it. This imports pygls, so load it late."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCProtocol,
    JsonRPCRequestMessage,
    JsonRPCResponseMessage,
)
from pygls.uris import to_fs_path

from tenon.core.errors import ToolError
from tenon.core.process_groups import NEW_GROUP, ProcessGroups
from tenon.text.display import one_line
from tenon.workspace.language_servers.starter import Launch
from tenon.workspace.shell.output import as_text

_KEPT_STDERR = 600  # bytes
_TRY_AGAIN = (-32800, -32801, -32802)  # The server cancelled the request, or the text changed under it.
_KILLED = (-9, -15)  # SIGKILL and SIGTERM come from outside, so the server's log does not explain them.
_RETRY_PAUSE = 0.1  # seconds

Handler = Callable[[Any], Any]


class _PlainProtocol(JsonRPCProtocol):
    """Leaves parameters and results as JSON, since pygls would drop a message with one field out of line."""

    messages_received = 0

    def structure_message(self, data: dict[str, Any]) -> Any:
        if "jsonrpc" not in data:
            return data
        if "method" in data and "id" in data:
            return JsonRPCRequestMessage(data["id"], data["method"], self.VERSION, data.get("params"))
        if "method" in data:
            return JsonRPCNotification(data["method"], self.VERSION, data.get("params"))
        if data.get("error"):
            return super().structure_message(data)
        return JsonRPCResponseMessage(data["id"], self.VERSION, data.get("result"))

    def handle_message(self, message: Any) -> None:
        self.messages_received += 1
        # pygls would log a warning for each of the many notifications that are of no use here.
        if not isinstance(message, JsonRPCNotification) or message.method in self.fm.features:
            super().handle_message(message)


class Connection(JsonRPCClient):
    protocol: _PlainProtocol

    def __init__(self, line: str, groups: ProcessGroups, handlers: dict[str, Handler]) -> None:
        super().__init__(_PlainProtocol)
        self.failure: asyncio.Future[str] = asyncio.Future()  # It gets a sentence when the server is lost.
        self._name = f"The language server `{one_line(line)}`"
        self._groups = groups
        self._stderr = b""
        self._first_line = b""  # A panic names its cause there, above a long backtrace.
        self._watching: asyncio.Task[None] | None = None
        self.protocol.fm.features.update(handlers)

    async def start(self, launch: Launch, root: Path) -> None:
        try:
            await self.start_io(*launch.arguments, cwd=root, env=launch.environment, **NEW_GROUP)
        except (OSError, ValueError) as error:
            raise self.fail(f"could not start: {one_line(str(error))}") from None
        assert self._server
        self._groups.add(self._server.pid)
        self._watching = asyncio.create_task(self._watch(self._server))

    async def request(self, method: str, params: Any, seconds: float) -> Any:
        """Return the answer, or raise `ToolError` with the cause. A server that stays silent is ended."""
        try:
            async with asyncio.timeout(seconds):
                while True:
                    try:
                        return await self._request_once(method, params)
                    except JsonRpcException as error:
                        if error.code not in _TRY_AGAIN:
                            raise self._refusal(method, error.message) from None
                    await asyncio.sleep(_RETRY_PAUSE)
        except TimeoutError:
            raise self.fail(f"did not answer {method} within {seconds:g} s, and was stopped") from None

    async def end_if_hung(self, seconds: float) -> None:
        """End the server unless it shows a sign of life. Even a busy one refuses an unknown request."""
        received = self.protocol.messages_received
        with contextlib.suppress(JsonRpcException, ToolError, TimeoutError):
            async with asyncio.timeout(seconds):
                await self._request_once("$/ping", {})
        if self.protocol.messages_received == received:
            self.fail(f"hung: it answered nothing for {seconds:g} s, and was stopped", with_output=False)

    def notify(self, method: str, params: Any) -> None:
        if not self.failure.done():
            self.protocol.notify(method, params)

    def fail(self, what: str, *, with_output: bool = True) -> ToolError:
        """Give the server up, unless it is lost already, and return the error that says why."""
        if not self.failure.done():
            words = as_text(self._stderr).split()
            if len(self._stderr) == _KEPT_STDERR:
                # The first word was cut, and half of a secret would not be recognised.
                words[:1] = [as_text(self._first_line), "..."]
            output = one_line(" ".join(words), 3 * _KEPT_STDERR)
            last_words = f" Its last output: {output}" if output and with_output else ""
            self.failure.set_result(f"{self._name} {what}.{last_words}")
        return _error(self.failure.result())

    async def close(self) -> None:
        self.fail("was stopped")
        if self._watching:
            await asyncio.shield(self._watching)

    @staticmethod
    def path_of(uri: str) -> Path | None:
        name = to_fs_path(uri) if uri.startswith("file:") else None
        return Path(name).resolve() if name else None

    def _refusal(self, method: str, message: str) -> ToolError:
        reason = one_line(" ".join(message.split()), 300).rstrip(".")
        if method == "textDocument/rename":
            return ToolError(f"{self._name} refused the rename: {reason}.")
        return _error(f"{self._name} answered with an error: {reason}.")

    async def _request_once(self, method: str, params: Any) -> Any:
        if not self.failure.done():
            answer = self.protocol.send_request_async(method, params)
            try:
                await asyncio.wait([answer, self.failure], return_when=asyncio.FIRST_COMPLETED)
            finally:
                answer.cancel()
            # pygls fails a request with a RuntimeError when the process ends. `_watch` knows more.
            if not answer.cancelled() and not isinstance(answer.exception(), RuntimeError):
                return answer.result()
        raise _error(await asyncio.shield(self.failure))

    async def _watch(self, process: asyncio.subprocess.Process) -> None:
        """Wait until the server is lost or given up, and then end all its processes."""
        reading, exiting = self._async_tasks
        draining = asyncio.create_task(self._keep_stderr(process))
        try:
            await asyncio.wait([reading, exiting, self.failure], return_when=asyncio.FIRST_COMPLETED)
            if not self.failure.done():
                await asyncio.wait([exiting, draining], timeout=1)
                code = process.returncode
                self.fail(_describe_exit(code), with_output=code not in _KILLED)
            await self._groups.end(process.pid)
            self._groups.release(process.pid)
            await asyncio.wait([exiting, draining], timeout=1)
        finally:
            assert process.stdin
            process.stdin.close()
            for job in (reading, exiting, draining):
                job.cancel()
            await asyncio.gather(reading, exiting, draining, return_exceptions=True)

    async def _keep_stderr(self, process: asyncio.subprocess.Process) -> None:
        """Read what the server logs, since it would stop once that pipe was full."""
        assert process.stderr
        while chunk := await process.stderr.read(2**16):
            first_line = (self._stderr + chunk).partition(b"\n")[0]
            if max(len(self._stderr), len(first_line)) < _KEPT_STDERR:
                self._first_line = first_line
            self._stderr = (self._stderr + chunk)[-_KEPT_STDERR:]


def _describe_exit(code: int | None) -> str:
    if code is None:
        return "closed its output"
    return f"was killed by signal {-code}" if code < 0 else f"ended with exit code {code}"


def _error(cause: str) -> ToolError:
    return ToolError(cause, advice="Use search_files.")
