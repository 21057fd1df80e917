"""Answers the protocol's requests. It holds no agent logic."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

import acp
from acp import RequestError, schema

from tenon import __version__
from tenon.acp.files import ClientFiles
from tenon.acp.session import INTERNAL_ERROR, AcpSession
from tenon.acp.transport import StdioTransport
from tenon.agent.client import Client
from tenon.agent.project_data import stored_tasks
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import Mode
from tenon.text.display import one_line

_INVALID_PARAMS = -32602
_NOT_FOUND = -32002
_MODES: dict[Mode, str] = {
    "act": "Edits files and runs commands",
    "plan": "Looks and plans, but changes nothing",
}
_SETUP: dict[str, Any] = {
    "id": "setup",
    "name": "Set up Tenon",
    "description": "Run `tenon setup` in a terminal.",
}


async def serve(flags: Mapping[str, Any]) -> None:
    server = AcpServer(flags)
    transport = StdioTransport()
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
    def __init__(self, flags: Mapping[str, Any]) -> None:
        self.sessions: dict[str, AcpSession] = {}
        self._flags = flags
        self._files = schema.FileSystemCapabilities()
        self._terminals = False

    def on_connect(self, client: acp.Client) -> None:
        self._client = client

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        capabilities = client_capabilities or schema.ClientCapabilities()
        self._files = capabilities.fs or self._files
        self._terminals = (capabilities.field_meta or {}).get("terminal_output") is True
        has_terminal = capabilities.auth and capabilities.auth.terminal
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
        """There is nothing to do here, since the next turn looks for the key again."""
        return schema.AuthenticateResponse()

    async def new_session(self, cwd: str, **given: Any) -> schema.NewSessionResponse:
        session = await self._open(cwd, None, **given)
        return schema.NewSessionResponse(session_id=session.id, **await _controls(session))

    async def load_session(self, cwd: str, session_id: str, **given: Any) -> schema.LoadSessionResponse:
        await self.close_session(session_id)
        session = await self._open(cwd, session_id, **given)
        return schema.LoadSessionResponse(**await _controls(session))

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        session = self.sessions.pop(session_id, None)
        if session:
            await session.close()
        return schema.CloseSessionResponse()

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        root = _folder(cwd or os.getcwd())
        tasks = await asyncio.to_thread(stored_tasks, root)
        return schema.ListSessionsResponse(
            sessions=[
                schema.SessionInfo(
                    session_id=task.id,
                    cwd=cwd or str(root),
                    title=task.title,
                    updated_at=datetime.fromtimestamp(task.updated, UTC).isoformat(),
                )
                for task in tasks
            ]
        )

    async def prompt(self, session_id: str, prompt: Sequence[object], **_: Any) -> schema.PromptResponse:
        with _as_protocol_errors():
            return await self._session(session_id).prompt(prompt)

    async def cancel(self, session_id: str, **_: Any) -> None:
        session = self.sessions.get(session_id)
        if session:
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
        controls = await _controls(session)
        return schema.SetSessionConfigOptionResponse(config_options=controls["config_options"])

    async def _open(
        self,
        cwd: str,
        session_id: str | None,
        mcp_servers: Sequence[Any] | None = None,
        additional_directories: Sequence[str] | None = None,
        **_: Any,
    ) -> AcpSession:
        root = _folder(cwd)
        other_folders = [_folder(name) for name in additional_directories or ()]
        files = ClientFiles(self._client, writes=bool(self._files.write_text_file))
        editor = files if self._files.read_text_file else None
        session = AcpSession(self._client, root, editor, terminals=self._terminals)
        agent = session.agent
        agent.client.flags = self._flags
        agent.client.other_folders = other_folders
        for server in mcp_servers or ():
            _add_mcp_server(agent.client, server, root)
        try:
            # On this code, clients start afresh: a session that got no prompt was never stored.
            with _as_protocol_errors(_NOT_FOUND):
                session.id = agent.find(session_id) if session_id else agent.reserve()
                files.session_id = session.id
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
    """Return a session's modes and options. Newer clients take the mode as an option too."""
    model, models = await _model_names(session)

    def option(name: str, current: str, values: Sequence[str]) -> schema.SessionConfigOptionSelect:
        choices = [schema.SessionConfigSelectOption(value=value, name=value) for value in values]
        return schema.SessionConfigOptionSelect(
            type="select", id=name, name=name.title(), category=name, current_value=current, options=choices
        )

    modes = [
        schema.SessionMode(id=mode, name=mode.title(), description=about) for mode, about in _MODES.items()
    ]
    options = [option("mode", session.mode, list(_MODES))]
    if models:
        options.append(option("model", model, models))
    return {
        "modes": schema.SessionModeState(current_mode_id=session.mode, available_modes=modes),
        "config_options": options,
    }


async def _model_names(session: AcpSession) -> tuple[str, tuple[str, ...]]:
    """Return the model in force and those to offer. The service is asked only if Tenon knows no others."""
    try:
        model, models = await session.agent.model_names(ask=False)
        if len(models) > 1:
            return model, models
        return await session.agent.model_names(ask=True)
    except TenonError:  # The first turn says what is wrong.
        return "", ()


def _folder(name: str) -> Path:
    if not (os.path.isabs(name) and os.path.isdir(name)):
        raise RequestError(_INVALID_PARAMS, f"`{one_line(name)}` is not the absolute path of a folder.")
    return Path(name).resolve()


def _add_mcp_server(client: Client, server: Any, root: Path) -> None:
    if isinstance(server, schema.McpServerStdio):
        variables = {variable.name: variable.value for variable in server.env}
        client.add_stdio_server(server.name, [server.command, *server.args], variables, root)
    elif isinstance(server, schema.HttpMcpServer | schema.SseMcpServer):
        headers = {header.name: header.value for header in server.headers}
        client.add_remote_server(server.name, server.type, server.url, headers)
    else:
        client.add_unreachable_server(server.name)


@contextlib.contextmanager
def _as_protocol_errors(usage_code: int = _INVALID_PARAMS) -> Iterator[None]:
    try:
        yield
    except TenonError as error:
        code = usage_code if isinstance(error, UsageError) else INTERNAL_ERROR
        raise RequestError(code, str(error)) from None
