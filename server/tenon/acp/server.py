"""Answers the protocol's requests. It holds no agent logic."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

import acp
from acp import Client, RequestError, schema

from tenon import __version__
from tenon.acp.files import ClientFiles
from tenon.acp.session import INTERNAL_ERROR, AcpSession
from tenon.acp.transport import StdioTransport
from tenon.agent.agent import Agent
from tenon.config.settings import Layer
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import Mode
from tenon.mcp.config import ServerConfig, TransportConfig
from tenon.text.display import one_line

_INVALID_PARAMS, _NOT_FOUND = -32602, -32002
_MODES: dict[Mode, str] = {
    "act": "Edits files and runs commands",
    "plan": "Looks and plans, but changes nothing",
}
_SETUP: dict[str, Any] = {
    "id": "setup",
    "name": "Set up Tenon",
    "description": "Run `tenon setup` in a terminal.",
}


async def serve(flags: Layer) -> None:
    server, transport = AcpServer(flags), StdioTransport()
    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: asyncio.ensure_future(transport.close())
            )
    try:
        await acp.run_agent(cast(acp.Agent, server), transport)
    finally:
        await asyncio.gather(*(session.close() for session in server.sessions.values()))


class AcpServer:
    def __init__(self, flags: Layer) -> None:
        self.sessions: dict[str, AcpSession] = {}
        self._flags = flags
        self._files = schema.FileSystemCapabilities()
        self._terminals = False

    def on_connect(self, client: Client) -> None:
        self._client = client

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        able = client_capabilities or schema.ClientCapabilities()
        self._files, has_terminal = able.fs or self._files, able.auth and able.auth.terminal
        self._terminals = (able.field_meta or {}).get("terminal_output") is True
        return schema.InitializeResponse(
            protocol_version=1,
            agent_info=schema.Implementation(name="tenon", title="Tenon", version=__version__),
            auth_methods=[
                schema.TerminalAuthMethod(**_SETUP, type="terminal", args=["--setup"])
                if has_terminal
                else schema.AuthMethodAgent(**_SETUP)
            ],
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
                mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities(),
                    close=schema.SessionCloseCapabilities(),
                    additional_directories=schema.SessionAdditionalDirectoriesCapabilities(),
                ),
            ),
        )

    async def authenticate(self, **_: Any) -> schema.AuthenticateResponse:
        """The next turn looks for the key again."""
        return schema.AuthenticateResponse()

    async def new_session(self, cwd: str, **given: Any) -> schema.NewSessionResponse:
        session = await self._open(cwd, None, **given)
        return schema.NewSessionResponse(session_id=session.id, **await _controls(session))

    async def load_session(self, cwd: str, session_id: str, **given: Any) -> schema.LoadSessionResponse:
        await self.close_session(session_id)
        return schema.LoadSessionResponse(**await _controls(await self._open(cwd, session_id, **given)))

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        if session := self.sessions.pop(session_id, None):
            await session.close()
        return schema.CloseSessionResponse()

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        root = _folder(cwd or os.getcwd())
        tasks = await asyncio.to_thread(Agent.open(root).tasks)
        return schema.ListSessionsResponse(
            sessions=[
                schema.SessionInfo(
                    session_id=one.id,
                    cwd=cwd or str(root),
                    title=one.title,
                    updated_at=datetime.fromtimestamp(one.updated, UTC).isoformat(),
                )
                for one in tasks
            ]
        )

    async def prompt(self, session_id: str, prompt: Sequence[object], **_: Any) -> schema.PromptResponse:
        with _as_protocol_errors():
            return await self._session(session_id).prompt(prompt)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self.sessions.get(session_id):
            session.cancel()

    async def set_session_mode(
        self, session_id: str, mode_id: str, **_: Any
    ) -> schema.SetSessionModeResponse:
        await self.set_config_option("mode", session_id, mode_id)
        return schema.SetSessionModeResponse()

    async def set_config_option(
        self, config_id: str, session_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        with _as_protocol_errors():
            session = self._session(session_id)
            if config_id == "mode" and value in _MODES:
                await session.set_mode(value)
            elif config_id == "model" and isinstance(value, str):
                session.agent.client.set_flag("model", value)
            else:
                raise UsageError("The options are `model`, and `mode` with `act` or `plan`.")
        return schema.SetSessionConfigOptionResponse(
            config_options=(await _controls(session))["config_options"]
        )

    async def _open(
        self,
        cwd: str,
        session_id: str | None,
        mcp_servers: Sequence[Any] | None = None,
        additional_directories: Sequence[str] | None = None,
        **_: Any,
    ) -> AcpSession:
        root, others = _folder(cwd), list(map(_folder, additional_directories or ()))
        files = ClientFiles(self._client, writes=bool(self._files.write_text_file))
        editor = files if self._files.read_text_file else None
        session = AcpSession(self._client, root, editor, terminals=self._terminals)
        agent = session.agent
        agent.client.flags = self._flags
        agent.client.other_folders = others
        agent.client.mcp_servers = {one.name: _mcp_server(one, root) for one in mcp_servers or ()}
        try:
            # On this code, clients start afresh: a session that got no prompt was never stored.
            with _as_protocol_errors(_NOT_FOUND):
                session.id = files.session_id = agent.find(session_id) if session_id else agent.reserve()
                if session_id not in (None, session.id):
                    raise UsageError(f"No task in {root} has the id `{one_line(session_id or '')}`.")
            with _as_protocol_errors():
                await session.replay()
        except BaseException:
            await session.close()
            raise
        agent.warm_up()
        session.announce_commands()
        # Two loads of one session may overlap, and a prompt may already run in the first.
        replaced = self.sessions.get(session.id)
        self.sessions[session.id] = session
        if replaced:
            await replaced.close()
        return session

    def _session(self, session_id: str) -> AcpSession:
        if session_id not in self.sessions:
            raise UsageError(
                f"The session `{one_line(session_id)}` is not open. Load it, or start a new one."
            )
        return self.sessions[session_id]


async def _controls(session: AcpSession) -> dict[str, Any]:
    """Newer clients take the mode as an option too."""
    model, models = "", tuple[str, ...]()
    with contextlib.suppress(TenonError):  # The first turn says what is wrong.
        model, models = await session.agent.model_names(
            ask=not (await session.agent.model_names(ask=False))[1][1:]
        )

    def option(name: str, current: str, values: Sequence[str]) -> schema.SessionConfigOptionSelect:
        choices = [schema.SessionConfigSelectOption(value=one, name=one) for one in values]
        return schema.SessionConfigOptionSelect(
            type="select", id=name, name=name.title(), category=name, current_value=current, options=choices
        )

    modes = [
        schema.SessionMode(id=mode, name=mode.title(), description=about) for mode, about in _MODES.items()
    ]
    return {
        "modes": schema.SessionModeState(current_mode_id=session.mode, available_modes=modes),
        "config_options": [
            option("mode", session.mode, list(_MODES)),
            *([option("model", model, models)] if models else []),
        ],
    }


def _folder(name: str) -> Path:
    if not (os.path.isabs(name) and os.path.isdir(name)):
        raise RequestError(_INVALID_PARAMS, f"`{one_line(name)}` is not the absolute path of a folder.")
    return Path(name).resolve()


def _mcp_server(given: Any, root: Path) -> ServerConfig:
    if isinstance(given, schema.McpServerStdio):
        variables = {one.name: one.value for one in given.env}
        return ServerConfig(
            given.name, TransportConfig(("stdio",), (given.command, *given.args), variables, root)
        )
    if isinstance(given, schema.HttpMcpServer | schema.SseMcpServer):
        headers = {one.name: one.value for one in given.headers}
        return ServerConfig(given.name, TransportConfig((given.type,), url=given.url, headers=headers))
    return ServerConfig(given.name, error="Tenon reaches a server only over stdio, HTTP or SSE.")


@contextlib.contextmanager
def _as_protocol_errors(usage: int = _INVALID_PARAMS) -> Iterator[None]:
    try:
        yield
    except TenonError as error:
        raise RequestError(usage if isinstance(error, UsageError) else INTERNAL_ERROR, str(error)) from None
