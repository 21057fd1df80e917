"""Answers the protocol's requests. It holds no agent logic."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar, cast

import acp
from acp import RequestError, schema

from tenon import __version__
from tenon.acp.files import ClientFiles
from tenon.acp.session import INTERNAL_ERROR, AcpSession
from tenon.acp.transport import ChannelTransport
from tenon.agent.agent import Agent
from tenon.agent.client import Client
from tenon.agent.project_data import stored_tasks
from tenon.agent.projects import GetProjects, Projects
from tenon.core.errors import TenonError, UsageError
from tenon.core.events import Mode
from tenon.ipc.channel import Channel
from tenon.ipc.hello import Hello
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


Response = TypeVar(
    "Response", schema.PromptResponse, schema.SetSessionModeResponse, schema.SetSessionConfigOptionResponse
)


async def serve(channel: Channel, hello: Hello, get_projects: GetProjects) -> None:
    """Serve one editor, whose messages `tenon acp` relays. The hello's options are its flags."""
    server = AcpServer(hello, get_projects)
    try:
        await acp.run_agent(cast(acp.Agent, server), ChannelTransport(channel, server.leave))
    finally:
        server.leave()


class AcpServer:
    def __init__(self, hello: Hello, get_projects: GetProjects) -> None:
        self._hello = hello
        self._get_projects = get_projects
        self._sessions: dict[str, AcpSession] = {}
        self._listed_roots: dict[str, Path] = {}  # by session; a request to delete one names no folder
        self._files: ClientFiles | None = None  # if the editor offers them
        self._terminals = False
        self._has_left = False

    def leave(self) -> None:
        """Leave the projects, whose turns go on without this editor."""
        self._has_left = True
        for session in list(self._sessions.values()):
            self._forget(session)

    def on_connect(self, client: acp.Client) -> None:
        self._client = client

    async def initialize(
        self,
        client_capabilities: schema.ClientCapabilities | None = None,
        client_info: schema.Implementation | None = None,
        **_: Any,
    ) -> schema.InitializeResponse:
        capabilities = client_capabilities or schema.ClientCapabilities()
        if capabilities.fs and capabilities.fs.read_text_file and not self._files:
            name = one_line(client_info.title or client_info.name, 60) if client_info else "Editor"
            self._files = ClientFiles(self._client, name, writes=bool(capabilities.fs.write_text_file))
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
                    resume=schema.SessionResumeCapabilities(),
                    close=schema.SessionCloseCapabilities(),
                    delete=schema.SessionDeleteCapabilities(),
                    title=schema.SessionTitleCapabilities(),
                    additional_directories=schema.SessionAdditionalDirectoriesCapabilities(),
                ),
            ),
        )

    async def authenticate(self, **_: Any) -> schema.AuthenticateResponse:
        """There is nothing to do here, since the next turn looks for the key again."""
        return schema.AuthenticateResponse()

    async def new_session(self, cwd: str, **given: Any) -> schema.NewSessionResponse:
        session = await self._open(cwd, None, **given)
        return schema.NewSessionResponse(session_id=session.id, **await _announce(session))

    async def load_session(self, cwd: str, session_id: str, **given: Any) -> schema.LoadSessionResponse:
        session = await self._open(cwd, session_id, with_history=True, **given)
        return schema.LoadSessionResponse(**await _announce(session))

    async def resume_session(
        self, cwd: str, session_id: str, tenon: Any = None, **given: Any
    ) -> schema.ResumeSessionResponse:
        """Open a session without its history. After a crash the relay adds `tenon`, from `_with_choices`."""
        is_reopened = isinstance(tenon, dict)
        session = await self._open(cwd, session_id, may_be_new=is_reopened, **given)
        if not is_reopened:
            return schema.ResumeSessionResponse(**await _announce(session))
        chosen = tenon.get("flags", {})
        if "model" in chosen:
            await session.agent.choose_model(None, chosen["model"])
        if "sandbox" in chosen:
            await session.agent.choose_sandbox(None, is_on=chosen["sandbox"])
        state = session.agent.state(session.id)
        has_begun = state is not None and bool(state.title)
        if not has_begun and tenon.get("mode") in _MODES:
            await session.agent.set_mode(session.id, tenon["mode"])
        session.announce()
        return schema.ResumeSessionResponse()

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        session = self._sessions.pop(session_id, None)
        if session:
            try:
                await session.close()
            finally:
                self._forget(session)
        return schema.CloseSessionResponse()

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        root = _folder(cwd or self._hello.folder)
        tasks = await asyncio.to_thread(stored_tasks, root)
        self._listed_roots |= {task.id: root for task in tasks}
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

    async def set_session_title(
        self, session_id: str, title: str, **_: Any
    ) -> schema.SetSessionTitleResponse:
        async with self._agent_of(session_id) as agent:
            await agent.rename(session_id, title)
            snapshot = await agent.snapshot(session_id)
        return schema.SetSessionTitleResponse(title=snapshot.state.title)

    async def delete_session(self, session_id: str, **_: Any) -> schema.DeleteSessionResponse:
        async with self._agent_of(session_id) as agent:
            report = await agent.delete(session_id)
            if not report.deleted:
                raise UsageError(f"{report.message} Open its thread, and send `/merge` or `/delete discard`.")
        await self.close_session(session_id)
        return schema.DeleteSessionResponse()

    @contextlib.asynccontextmanager
    async def _agent_of(self, session_id: str) -> AsyncIterator[Agent]:
        """Join the project of a stored task, whose session need not be open."""
        session = self._sessions.get(session_id)
        root = session.agent.root if session else self._listed_roots.get(session_id)
        projects = await self._get_projects()
        with _as_protocol_errors():
            client = Client(environment=self._hello.environment)
            agent = projects.join(root or _folder(self._hello.folder), client)
            try:
                _task_for(agent, session_id, may_be_new=False)
                yield agent
            finally:
                agent.detach()

    async def prompt(self, session_id: str, prompt: Sequence[object], **_: Any) -> schema.PromptResponse:
        with _as_protocol_errors():
            session = self._session(session_id)
            return self._with_choices(session, await session.prompt(prompt))

    async def cancel(self, session_id: str, **_: Any) -> None:
        session = self._sessions.get(session_id)
        if session:
            session.cancel()

    async def set_session_mode(
        self, session_id: str, mode_id: str, **_: Any
    ) -> schema.SetSessionModeResponse:
        session = await self._choose(session_id, "mode", mode_id)
        return self._with_choices(session, schema.SetSessionModeResponse())

    async def set_config_option(
        self, config_id: str, session_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        session = await self._choose(session_id, config_id, value)
        controls = await _controls(session)
        response = schema.SetSessionConfigOptionResponse(config_options=controls["config_options"])
        return self._with_choices(session, response)

    async def _choose(self, session_id: str, option: str, value: str | bool) -> AcpSession:
        with _as_protocol_errors():
            session = self._session(session_id)
            if option == "mode" and value in _MODES:
                await session.agent.set_mode(session.id, value)
            elif option == "model" and isinstance(value, str):
                await session.agent.choose_model(session.id, value)
            else:
                raise UsageError("The options are `model`, and `mode` with `act` or `plan`.")
        return session

    def _with_choices(self, session: AcpSession, response: Response) -> Response:
        """Add what the user has chosen in the session, which the relay hands to the next server."""
        choices = session.agent.client.choices
        values = {"model": choices.model or None, "sandbox": choices.sandbox}
        chosen = {name: value for name, value in values.items() if value is not None}
        response.field_meta = {"tenon": {"flags": chosen, "mode": session.mode}}
        return response

    async def _open(
        self,
        cwd: str,
        session_id: str | None,
        mcp_servers: Sequence[Any] | None = None,
        additional_directories: Sequence[str] | None = None,
        *,
        with_history: bool = False,
        may_be_new: bool = False,
        **_: Any,
    ) -> AcpSession:
        root = _folder(cwd)
        other_folders = [_folder(name) for name in additional_directories or ()]
        projects = await self._get_projects()
        session = self._sessions.get(session_id or "")
        is_open_already = session is not None and session.agent.root == root
        if session is None or not is_open_already:
            session = self._join(projects, root, session_id, may_be_new=may_be_new)
        client = session.agent.client
        client.other_folders = other_folders
        client.mcp_servers = {}
        for server in mcp_servers or ():
            _add_mcp_server(client, server, root)
        if self._files:
            self._files.session_folders[session.id] = [root, *other_folders]
        try:
            with _as_protocol_errors():
                await session.show(with_history=with_history)
        except BaseException:
            if not is_open_already:
                self._forget(session)
            raise
        session.agent.warm_up()
        return session

    def _join(
        self, projects: Projects, root: Path, session_id: str | None, *, may_be_new: bool
    ) -> AcpSession:
        """Attach a new session to the folder's project. Its flags, folders and MCP servers are its own."""
        if self._has_left:
            raise RequestError(INTERNAL_ERROR, "The editor has closed.")
        client = Client(
            editor=self._files, attended=True, environment=self._hello.environment, flags=self._hello.options
        )
        with _as_protocol_errors():
            session = AcpSession(self._client, projects, root, client, terminals=self._terminals)
        try:
            # On this code, clients start afresh: a session that got no prompt was never stored.
            with _as_protocol_errors(_NOT_FOUND):
                session.id = _task_for(session.agent, session_id, may_be_new=may_be_new)
        except BaseException:
            session.leave()
            raise
        self._sessions[session.id] = session
        return session

    def _forget(self, session: AcpSession) -> None:
        session.leave()
        if self._sessions.get(session.id) is session:
            del self._sessions[session.id]
        # A session that was closing may have been loaded again meanwhile.
        if self._files and session.id not in self._sessions:
            self._files.session_folders.pop(session.id, None)

    def _session(self, session_id: str) -> AcpSession:
        if session_id not in self._sessions:
            raise UsageError(
                f"The session `{one_line(session_id)}` is not open. Load it, or start a new one."
            )
        return self._sessions[session_id]


def _task_for(agent: Agent, session_id: str | None, *, may_be_new: bool) -> str:
    if session_id is None:
        return agent.reserve()
    try:
        found = agent.find(session_id)
    except UsageError:
        if not (may_be_new and session_id.isalnum()):
            raise
        return agent.reserve(session_id)
    if found != session_id:
        raise UsageError(f"No task in {agent.root} has the id `{one_line(session_id)}`.")
    return session_id


async def _announce(session: AcpSession) -> dict[str, Any]:
    """Return the controls for the response that opens a session, and have the rest follow that."""
    try:
        return await _controls(session)
    finally:
        session.announce()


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
        model, models = await session.agent.model_names(ask=False, task_id=session.id)
        if len(models) > 1:
            return model, models
        return await session.agent.model_names(ask=True, task_id=session.id)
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
