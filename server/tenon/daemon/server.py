"""Serves each client, and ends when there has been nothing to do for a while."""

import asyncio
import contextlib
import importlib
import json
import logging
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from tenon.core.client_environment import remote_environment, use_environ
from tenon.daemon.installation import Installation
from tenon.daemon.isolation import environment_of
from tenon.daemon.listener import ClientListener
from tenon.daemon.returning_editors import ReturningEditors
from tenon.ipc.channel import Channel
from tenon.ipc.control import ServerReport
from tenon.ipc.hello import GOODBYE, WELCOME, Hello, Service

if TYPE_CHECKING:
    from tenon.agent.projects import Projects

IDLE_LIMIT = 600.0  # seconds with no client and no work
_CHECK_INTERVAL = 2.0  # seconds
_CLEAN_UP_LIMIT = 10.0  # seconds
_MOST_THREADS = 64  # With the default few, some slow calls of one window would hold up all others.

# Each module has `async def serve(channel, hello, projects)`, and is slow to import.
_FRONT_ENDS: dict[Service, str] = {
    "lsp": "tenon.lsp.server",
    "acp": "tenon.acp.server",
    "agent": "tenon.daemon.agent_service",
}

logger = logging.getLogger(__name__)


class Server:
    def __init__(self, *, outlives_clients: bool = True) -> None:
        self._outlives_clients = outlives_clients
        self.clients: dict[Channel, Hello] = {}
        self.stopping = asyncio.Event()
        self._projects: Projects | None = None
        self._last_used = time.monotonic()
        self._jobs: dict[asyncio.Task[None], Hello] = {}
        self._returning: ReturningEditors | None = None  # A private server has no terminals.

    async def projects(self) -> "Projects":
        """Return the open projects. An editor gets its first answer before the agent has been imported."""
        if self._projects is None:
            module = await asyncio.to_thread(importlib.import_module, "tenon.agent.projects")
            self._projects = self._projects or module.Projects(outlives_clients=self._outlives_clients)
        return self._projects

    async def run(self, listener: ClientListener, installation: Installation) -> None:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
        for number in (signal.SIGINT, signal.SIGTERM):
            with contextlib.suppress(NotImplementedError):  # Windows
                loop.add_signal_handler(number, self.stopping.set)

        def on_client(connection: Connection, hello: Hello) -> None:
            hello = replace(hello, environment=environment_of(connection, hello))
            loop.call_soon_threadsafe(self.admit, connection, hello)

        self._returning = ReturningEditors(listener.address.editors_file)
        listener.start(on_client)
        has_successor = await self._wait_for_the_end(listener, installation)
        self.stopping.set()
        listener.give_up_address()
        await self.close(says_goodbye=not has_successor)

    async def serve(self, connection: Connection, hello: Hello) -> None:
        """Serve one client until its connection ends."""
        channel = Channel(connection)
        self.clients[channel] = hello
        self._record_editors(hello)
        try:
            channel.send(WELCOME)
            with use_environ(hello.environment):
                await self._run_front_end(channel, hello)
        except Exception:
            logger.exception("Serving a client failed")
        finally:
            del self.clients[channel]
            self._record_editors(hello)
            if hello.service != "control":
                self._last_used = time.monotonic()
            channel.close()
            await channel.wait_closed()

    async def close(self, *, says_goodbye: bool = True) -> None:
        """Cancel every turn, and then let the clients go, so that they hear how the turns ended.

        A relay that gets no goodbye connects again at once.
        """
        if self._projects:
            await asyncio.wait([asyncio.create_task(self._projects.close())], timeout=_CLEAN_UP_LIMIT)
        for channel, hello in self._windows().items():
            if says_goodbye and hello.service in ("lsp", "acp"):
                channel.send(GOODBYE)
            channel.close()
        farewells = [job for job, hello in self._jobs.items() if hello.service != "control"]
        if farewells:
            await asyncio.wait(farewells, timeout=_CLEAN_UP_LIMIT)
        for channel in list(self.clients):
            await channel.flush()  # Whoever asked for the stop may not have its answer yet.

    def admit(self, connection: Connection, hello: Hello) -> None:
        if self.stopping.is_set():
            connection.close()
            return
        job = asyncio.create_task(self.serve(connection, hello))
        self._jobs[job] = hello
        job.add_done_callback(self._jobs.pop)

    async def _run_front_end(self, channel: Channel, hello: Hello) -> None:
        if hello.service == "control":
            await self._control(channel, hello)
            return
        module = await asyncio.to_thread(importlib.import_module, _FRONT_ENDS[hello.service])
        if hello.service == "agent" and self._returning:
            await self._returning.wait(lambda: len(list(self._projects.editors)) if self._projects else 0)
        await module.serve(channel, hello, self.projects)

    async def _control(self, channel: Channel, hello: Hello) -> None:
        projects = self._projects
        turns = projects.count_turns() if projects else 0
        background_commands = projects.count_background_commands() if projects else 0
        client = remote_environment()
        asked_by_a_task = client is not None and client.is_task_command
        may_stop = hello.options.get("now") or not (turns or background_commands)
        report = ServerReport(
            pid=os.getpid(),
            clients=len(self._windows()),
            projects=[str(root) for root in projects.roots] if projects else [],
            turns=turns,
            background_commands=background_commands,
            is_stopping=bool(hello.options.get("stop") and may_stop and not asked_by_a_task),
            asked_by_a_task=asked_by_a_task,
        )
        channel.send(json.dumps(asdict(report)).encode())
        if report.is_stopping:
            self.stopping.set()
            await channel.receive()  # The client waits for this connection to end with the process.

    def _record_editors(self, changed: Hello) -> None:
        if changed.service == "lsp" and self._returning:
            self._returning.record(sum(hello.service == "lsp" for hello in self.clients.values()))

    def _windows(self) -> dict[Channel, Hello]:
        """Return the clients, but for those that only ask about the server."""
        return {channel: hello for channel, hello in self.clients.items() if hello.service != "control"}

    async def _wait_for_the_end(self, listener: ClientListener, installation: Installation) -> bool:
        """Return when the server should end. The result tells whether its clients should move to another."""
        while not self.stopping.is_set() and listener.has_data_folder:
            if self._projects:
                self._projects.free_unused()
            is_busy = self._projects is not None and self._projects.is_busy
            # New clients cannot find this server, so they would not see the text of its editors.
            is_out_of_reach = installation.is_replaced() or not listener.is_reachable
            if is_out_of_reach and not is_busy:
                return True
            if is_busy or self._windows():
                self._last_used = time.monotonic()
            elif time.monotonic() - self._last_used > IDLE_LIMIT:
                return False
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.stopping.wait(), _CHECK_INTERVAL)
        return False
