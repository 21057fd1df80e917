"""Opens a command's agent. Where a server runs, this loads none of the agent's own code."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from tenon.ipc.calls import Join
from tenon.ipc.client import ServerUnavailable, join_awaiting_restart, join_or_start
from tenon.ipc.control import other_build_warnings
from tenon.ipc.hello import Hello
from tenon_cli import streams
from tenon_cli.agents.remote import RemoteAgent, ServerLost
from tenon_cli.options import CliOptions

if TYPE_CHECKING:
    from tenon.agent.terminal import TerminalAgent

# "join" takes a server that runs, and "start" starts one if need be. Without one, both host the agent in
# this process, whereas "require" fails. "none" asks for no server.
ServerUse = Literal["none", "join", "start", "require"]


def open_agent(
    root: Path,
    server: ServerUse = "join",
    *,
    options: CliOptions | None = None,
    attended: bool = False,
    owns_turns: bool = False,
    on_lost: Callable[[ServerLost], None] | None = None,
    **listeners: Callable[..., None],
) -> "TerminalAgent":
    """Return an agent, which the caller must `close`. This needs a running event loop, and blocks it.

    A command that sends messages gives its `options`, and wrong settings are then refused at once.
    `listeners` are the callbacks of a `Client`, such as `on_event`.
    """
    given = options or CliOptions()
    request = Join(
        root,
        given.settings(),
        attended,
        sends_messages=options is not None,
        owns_turns=owns_turns,
        listeners=tuple(listeners),
        run_options=given.run_options(),
        other_folders=tuple(folder for folder in given.add_dir if folder != root.resolve()),
    )
    if server != "none":
        if request.sends_messages:
            for warning in other_build_warnings():
                streams.complain(f"Warning: {warning}")
        connect = join_awaiting_restart if server == "join" else join_or_start
        try:
            connection = connect(Hello("agent", folder=str(root)))
            if connection:
                return cast("TerminalAgent", RemoteAgent(connection, request, listeners, on_lost))
        except (ServerUnavailable, ServerLost) as error:
            if server == "require":
                raise
            streams.complain(f"Warning: {error} Tenon works alone here, and sees no editor's unsaved text.")
    return _host(request, listeners)


def _host(request: Join, listeners: dict[str, Any]) -> "TerminalAgent":
    from tenon.agent.process_setup import preload_provider

    if request.sends_messages:
        preload_provider(request.root, request.flags)

    from tenon.agent.client import Client
    from tenon.agent.projects import Projects
    from tenon.agent.terminal import TerminalAgent

    projects = Projects()
    client = Client(
        attended=request.attended,
        flags=request.flags,
        run_options=request.run_options,
        other_folders=list(request.other_folders),
        **listeners,
    )
    agent = projects.join(request.root, client)
    return TerminalAgent(agent, owns_turns=request.owns_turns, own_projects=projects)
