"""What a front end brings to a project."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tenon.config.keys import ApiKeyResolver
from tenon.config.settings import Layer
from tenon.core.client_environment import ClientEnvironment, environ
from tenon.core.editor import Editor
from tenon.core.errors import TenonError
from tenon.core.events import Event, Notice
from tenon.core.reports import TaskState
from tenon.core.reviews import Review
from tenon.core.roster import Roster
from tenon.core.run_options import RunOptions
from tenon.mcp.config import ServerConfig, TransportConfig
from tenon.task.records import SettingsChosen
from tenon.workspace.editors.sender import Sender

logger = logging.getLogger(__name__)

Listener = Callable[[str, Event], None]  # gets a task's id and its event


def call_safely(callback: Callable[..., None], *values: object) -> None:
    """Call a client's callback. Its failure must harm neither the turn nor the other clients."""
    try:
        callback(*values)
    except Exception:
        logger.exception("A client's callback failed")


def _ignore(*values: object) -> None:
    pass


@dataclass(eq=False, kw_only=True)
class Client:
    """An editor window, a chat or a script. A turn has the settings of the client that began it.

    The front end may replace the flags, settings and folders at any time. They count from the next turn.
    """

    editor: Editor | None = None
    attended: bool = False  # whether anybody is there to ask
    environment: Mapping[str, str] = field(default_factory=environ)
    flags: Layer = field(default_factory=dict)
    run_options: RunOptions = field(default_factory=RunOptions)
    editor_settings: Layer = field(default_factory=dict)
    other_folders: list[Path] = field(default_factory=list)
    mcp_servers: dict[str, ServerConfig] = field(default_factory=dict)  # beside the user's own
    on_event: Listener = _ignore
    on_state: Callable[[TaskState], None] = _ignore  # A state comes before the event that caused it.
    on_review: Callable[[Review], None] = _ignore
    on_findings: Callable[[], None] = _ignore  # A finding of `/review` was dismissed.
    on_roster: Callable[[Roster], None] = _ignore
    # These two get the root of a project inside or around this one, which an editor may join as a guest.
    on_related_project: Callable[[Path], None] = _ignore
    on_project_closing: Callable[[Path], None] = _ignore
    is_guest: bool = False  # It follows the project's tasks, but does not keep the project open.
    known_editors: set[Editor] = field(default_factory=set, init=False)
    choices: SettingsChosen = field(default_factory=SettingsChosen, init=False)  # by /model and /sandbox
    shown_warnings: set[str] = field(default_factory=set, init=False)

    def as_sender(self, notify: Callable[[Notice], None]) -> Sender:
        return Sender(self.editor, self.other_folders, notify, self.known_editors)

    def drop_flag(self, name: str) -> None:
        # The old flags may be shared with other clients, so they are replaced and not changed.
        self.flags = {key: value for key, value in self.flags.items() if key != name}

    def require_user(self, action: str) -> None:
        """Refuse the action if a task's command or hook has started this client."""
        if isinstance(self.environment, ClientEnvironment) and self.environment.is_task_command:
            raise TenonError(
                f"A command that a task runs cannot {action}. Do that from your own terminal or editor."
            )

    def add_stdio_server(
        self, name: str, command: Sequence[str], variables: dict[str, str], cwd: Path
    ) -> None:
        self.mcp_servers[name] = ServerConfig(
            name, TransportConfig(("stdio",), tuple(command), variables, cwd)
        )

    def add_remote_server(self, name: str, transport: str, url: str, headers: dict[str, str]) -> None:
        """Add an MCP server whose transport is "http" or "sse"."""
        self.mcp_servers[name] = ServerConfig(name, TransportConfig((transport,), url=url, headers=headers))

    def add_unreachable_server(self, name: str) -> None:
        """Add an MCP server with another transport, so that the user hears why it is missing."""
        self.mcp_servers[name] = ServerConfig(
            name, error="Tenon reaches a server only over stdio, HTTP or SSE."
        )

    @cached_property
    def keys(self) -> ApiKeyResolver:
        return ApiKeyResolver(self.editor.keys if self.editor else None)
