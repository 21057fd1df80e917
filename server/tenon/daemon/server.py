"""Serves each client, and ends when there has been nothing to do for a while."""

import asyncio
import contextlib
import importlib
import json
import logging
import os
import signal
import time
from dataclasses import asdict
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from tenon.core.client_environment import use_environ
from tenon.daemon.listener import ClientListener
from tenon.ipc.channel import Channel
from tenon.ipc.control import ServerReport
from tenon.ipc.hello import GOODBYE, WELCOME, Hello, Service

if TYPE_CHECKING:
    from tenon.agent.projects import Projects

IDLE_LIMIT = 600.0  # seconds with no client and no work
_CHECK_INTERVAL = 2.0  # seconds
_CLEAN_UP_LIMIT = 10.0

# Each module has `async def serve(channel, hello, projects)`, and is slow to import.
_FRONT_ENDS: dict[Service, str] = {
    "lsp": "tenon.lsp.server",
    "acp": "tenon.acp.server",
    "agent": "tenon.daemon.agent_service",
}

logger = logging.getLogger(__name__)


class Server:
    def __init__(self) -> None:
        self.clients: dict[Channel, Hello] = {}
        self.stopping = asyncio.Event()
        self._projects: Projects | None = None
        self._jobs: set[asyncio.Task[None]] = set()

    async def projects(self) -> "Projects":
        """Return the open projects. An editor gets its first answer before the agent has been imported."""
        if self._projects is None:
            module = await asyncio.to_thread(importlib.import_module, "tenon.agent.projects")
            self._projects = self._projects or module.Projects()
        return self._projects

    async def run(self, listener: ClientListener) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            with contextlib.suppress(NotImplementedError):  # Windows
                loop.add_signal_handler(number, self.stopping.set)
        listener.start(lambda connection, hello: loop.call_soon_threadsafe(self.admit, connection, hello))
        await self._wait_for_the_end(listener)
        self.stopping.set()
        listener.give_up_address()
        await self.close()

    async def serve(self, connection: Connection, hello: Hello) -> None:
        """Serve one client until its connection ends."""
        channel = Channel(connection)
        self.clients[channel] = hello
        try:
            channel.send(WELCOME)
            with use_environ(hello.environment):
                await self._run_front_end(channel, hello)
        except Exception:
            logger.exception("Serving a client failed")
        finally:
            del self.clients[channel]
            channel.close()
            await channel.wait_closed()

    async def close(self) -> None:
        """Cancel every turn, and then let the clients go, so that they hear how the turns ended."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_CLEAN_UP_LIMIT):
                if self._projects:
                    await self._projects.close()
                for channel, hello in list(self.clients.items()):
                    if hello.service in ("lsp", "acp"):
                        channel.send(GOODBYE)
                    channel.close()
                await asyncio.gather(*self._jobs)

    def admit(self, connection: Connection, hello: Hello) -> None:
        if self.stopping.is_set():
            connection.close()
            return
        job = asyncio.create_task(self.serve(connection, hello))
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)

    async def _run_front_end(self, channel: Channel, hello: Hello) -> None:
        if hello.service == "control":
            await self._control(channel, hello)
            return
        module = await asyncio.to_thread(importlib.import_module, _FRONT_ENDS[hello.service])
        await module.serve(channel, hello, self.projects)

    async def _control(self, channel: Channel, hello: Hello) -> None:
        projects = self._projects
        turns = projects.count_turns() if projects else 0
        is_stopping = bool(hello.options.get("stop") and (hello.options.get("now") or not turns))
        report = ServerReport(
            os.getpid(),
            sum(client.service != "control" for client in self.clients.values()),
            [str(root) for root in projects.roots] if projects else [],
            turns,
            projects.count_background_commands() if projects else 0,
            is_stopping,
        )
        channel.send(json.dumps(asdict(report)).encode())
        if is_stopping:
            self.stopping.set()
            await channel.receive()  # The channel closes once the turns and processes have ended.

    def _is_in_use(self) -> bool:
        has_clients = any(hello.service != "control" for hello in self.clients.values())
        return has_clients or (self._projects is not None and self._projects.is_busy)

    async def _wait_for_the_end(self, listener: ClientListener) -> None:
        last_used = time.monotonic()
        while not self.stopping.is_set() and listener.has_data_folder:
            if self._projects:
                self._projects.free_unused()
            if self._is_in_use():
                last_used = time.monotonic()
            elif time.monotonic() - last_used > IDLE_LIMIT or not listener.is_reachable:
                return
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.stopping.wait(), _CHECK_INTERVAL)
