"""Serves a terminal: joins a project for it, and runs its calls of the agent's methods."""

import asyncio
import inspect
import logging
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

from tenon.agent.client import Client
from tenon.agent.process_setup import preload_provider
from tenon.agent.projects import GetProjects
from tenon.agent.terminal import TerminalAgent
from tenon.core.errors import TenonError, UsageError
from tenon.ipc.calls import Call, Callback, CancelCall, CommandOutput, Join, Joined, Result, StopCommand
from tenon.ipc.channel import Channel
from tenon.ipc.hello import Hello

_IS_ASYNC = {
    name: inspect.iscoroutinefunction(method)
    for name, method in inspect.getmembers(TerminalAgent, inspect.isfunction)
    if not name.startswith("_")
}
_READS_THE_DISK = ("tasks", "settings", "warm_up")

logger = logging.getLogger(__name__)


async def serve(channel: Channel, hello: Hello, get_projects: GetProjects) -> None:
    first_message = await channel.receive()
    if first_message is None:
        return
    join: Join = pickle.loads(first_message)
    listeners: dict[str, Any] = {name: partial(_call_back, channel, name) for name in join.listeners}
    client = Client(
        attended=join.attended,
        environment=hello.environment,
        flags=join.flags,
        run_options=join.run_options,
        other_folders=list(join.other_folders),
        **listeners,
    )
    try:
        if join.run_options.allow_all:
            client.require_user("use --allow-all in the server")
        if join.sends_messages:
            await asyncio.to_thread(preload_provider, join.root, join.flags)
        projects = await get_projects()
        agent = TerminalAgent(projects.join(join.root, client), owns_turns=join.owns_turns)
    except Exception as error:
        _send(channel, Result(0, error=_portable(error)))
        return
    try:
        await _Calls(channel, agent).serve()
    finally:
        await agent.close()


class _Calls:
    """The calls of one terminal. Each result is sent the moment it is known, so it keeps its place."""

    def __init__(self, channel: Channel, agent: TerminalAgent) -> None:
        self._channel = channel
        self._agent = agent
        self._running: dict[int, asyncio.Task[None]] = {}
        self._stops: dict[int, asyncio.Event] = {}

    async def serve(self) -> None:
        _send(self._channel, Result(0, Joined(self._agent.root, _IS_ASYNC)))
        try:
            while message := await self._channel.receive():
                self._take(pickle.loads(message))
        finally:
            unfinished = list(self._running.values())
            for job in unfinished:
                job.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)

    def _take(self, message: Call | CancelCall | StopCommand) -> None:
        match message:
            case Call():
                self._start(message)
            case CancelCall(call_id) if call_id in self._running:
                self._running[call_id].cancel()
            case StopCommand(call_id) if call_id in self._stops:
                self._stops[call_id].set()

    def _start(self, call: Call) -> None:
        work = partial(getattr(self._agent, call.method), *call.args, **call.kwargs)
        if call.method == "run_users_command":
            self._stops[call.id] = asyncio.Event()
            work = partial(work, partial(self._pass_output, call.id), self._stops[call.id])
        elif call.method in _READS_THE_DISK:
            work = partial(asyncio.to_thread, work)
        job = asyncio.create_task(self._answer(call.id, work))
        self._running[call.id] = job
        job.add_done_callback(lambda _: self._forget(call.id))
        if call.method == "close":
            job.add_done_callback(lambda _: self._channel.close())

    async def _answer(self, call_id: int, work: Callable[[], Any]) -> None:
        try:
            value = work()
            if inspect.isawaitable(value):
                value = await value
            _send(self._channel, Result(call_id, value))
        except Exception as error:
            _send(self._channel, Result(call_id, error=_portable(error)))

    def _pass_output(self, call_id: int, text: str) -> None:
        if text:
            _send(self._channel, CommandOutput(call_id, text))

    def _forget(self, call_id: int) -> None:
        del self._running[call_id]
        self._stops.pop(call_id, None)


def _call_back(channel: Channel, listener: str, *args: object) -> None:
    _send(channel, Callback(listener, args))


def _send(channel: Channel, message: Result | CommandOutput | Callback) -> None:
    channel.send(pickle.dumps(message))


def _portable(error: Exception) -> Exception:
    """Return the error as one of a plain class. Its own may have another constructor, or be slow to load."""
    if isinstance(error, TenonError):
        plain = UsageError(str(error)) if isinstance(error, UsageError) else TenonError(str(error))
        plain.key_problem = error.key_problem
        return plain
    if isinstance(error, OSError):
        return OSError(str(error))
    logger.error("A terminal's call failed", exc_info=error)
    return TenonError(f"Tenon hit a bug ({error!r}). tenon.log has the details.")
