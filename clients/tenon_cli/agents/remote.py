"""Stands in for a `TerminalAgent` that lives in the server."""

import asyncio
import contextlib
import itertools
import pickle
import queue
import threading
from collections.abc import Callable, Mapping
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from tenon.core.errors import TenonError
from tenon.ipc.calls import Call, Callback, CancelCall, CommandOutput, Join, Joined, Result, StopCommand

_PATIENCE = 30.0  # seconds for a call that Ctrl-C cannot interrupt


class ServerLost(TenonError):
    """The connection to the server has ended, so no call can work any more."""


class RemoteAgent:
    """Callbacks and the results of async methods reach the event loop in the server's order.

    Any other method blocks for its round trip, in any thread and also within a callback. Its result
    can be ahead of the callbacks, so draw a task from `snapshot`.
    """

    is_remote = True

    def __init__(
        self,
        connection: Connection,
        join: Join,
        listeners: Mapping[str, Callable[..., None]],
        on_lost: Callable[[ServerLost], None] | None,
    ) -> None:
        self._connection = connection
        self._listeners = listeners
        self._on_lost = on_lost
        self._loop = asyncio.get_running_loop()
        self._ids = itertools.count(1)
        self._sending = threading.Lock()
        self._blocked: dict[int, queue.SimpleQueue[Result | None]] = {}
        self._awaited: dict[int, asyncio.Future[Result | None]] = {}
        self._outputs: dict[int, Callable[[str], None]] = {}
        self._inbox = asyncio.Queue[Result | CommandOutput | Callback | None]()
        self._is_lost = False
        self._is_closed = False
        self._is_async: dict[str, bool] = {}
        self._reader = threading.Thread(target=self._read, daemon=True)
        joined: Joined = self._round_trip(0, join)
        self.root = joined.root
        self._is_async = joined.is_async
        self._dispatcher = asyncio.create_task(self._dispatch())

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in self._is_async:
            raise AttributeError(name)
        return partial(self._call_async if self._is_async[name] else self._call, name)

    async def run_users_command(
        self, line: str, on_output: Callable[[str], None], stop: asyncio.Event
    ) -> Any:
        call = Call(next(self._ids), "run_users_command", (line,), {})

        async def pass_stop() -> None:
            await stop.wait()
            self._send(StopCommand(call.id))

        self._outputs[call.id] = on_output
        stopper = asyncio.create_task(pass_stop())
        try:
            return await self._await_result(call)
        finally:
            stopper.cancel()
            del self._outputs[call.id]

    async def close(self) -> None:
        """Leave the project, and return once the turns that this client owns have ended."""
        if not self._is_closed:
            self._is_closed = True
            with contextlib.suppress(ServerLost, TimeoutError):
                await asyncio.wait_for(self._call_async("close"), _PATIENCE)

    def _call(self, method: str, /, *args: object, **kwargs: object) -> Any:
        call = Call(next(self._ids), method, args, kwargs)
        return self._round_trip(call.id, call)

    async def _call_async(self, method: str, /, *args: object, **kwargs: object) -> Any:
        return await self._await_result(Call(next(self._ids), method, args, kwargs))

    def _round_trip(self, call_id: int, message: Call | Join) -> Any:
        results = queue.SimpleQueue[Result | None]()
        self._blocked[call_id] = results
        try:
            if self._is_lost:
                return _value_of(None)
            self._send(message)
            if isinstance(message, Join):
                self._reader.start()
            return _value_of(results.get(timeout=_PATIENCE))
        except queue.Empty:
            self._lose()
            raise ServerLost(f"Tenon's server has not answered for {_PATIENCE:.0f} s.") from None
        finally:
            del self._blocked[call_id]

    async def _await_result(self, call: Call) -> Any:
        if self._is_lost:
            return _value_of(None)
        self._awaited[call.id] = self._loop.create_future()
        try:
            self._send(call)
            return _value_of(await self._awaited[call.id])
        except asyncio.CancelledError:
            self._send(CancelCall(call.id))
            raise
        finally:
            del self._awaited[call.id]

    def _send(self, message: Join | Call | CancelCall | StopCommand) -> None:
        data = pickle.dumps(message)
        # If the connection has ended, the reader finds that out too, and tells every caller.
        with self._sending, contextlib.suppress(OSError):
            self._connection.send_bytes(data)

    def _read(self) -> None:
        """Read in a thread, since the event loop may be blocked in a call."""
        try:
            with contextlib.suppress(OSError, EOFError):
                while not self._is_lost:
                    message = pickle.loads(self._connection.recv_bytes())
                    blocked = self._blocked.get(message.id) if isinstance(message, Result) else None
                    if blocked:
                        blocked.put(message)
                    else:
                        self._post(message)
        finally:
            self._lose()
            with self._sending:
                self._connection.close()

    def _lose(self) -> None:
        self._is_lost = True
        for results in list(self._blocked.values()):
            results.put(None)
        self._post(None)

    def _post(self, message: Result | CommandOutput | Callback | None) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has ended.
            self._loop.call_soon_threadsafe(self._inbox.put_nowait, message)

    async def _dispatch(self) -> None:
        while message := await self._inbox.get():
            # As a callback of its own, a listener that fails is logged and stops nothing.
            self._loop.call_soon(self._deliver, message)
            if isinstance(message, Result):
                # In one round the result is delivered, and in the next its caller goes on.
                await asyncio.sleep(0)
        await asyncio.sleep(0)
        for future in self._awaited.values():
            if not future.done():
                future.set_result(None)
        if self._on_lost and not self._is_closed:
            self._on_lost(_lost())

    def _deliver(self, message: Result | CommandOutput | Callback) -> None:
        match message:
            case Callback(listener, args):
                self._listeners[listener](*args)
            case CommandOutput(call_id, text) if call_id in self._outputs:
                self._outputs[call_id](text)
            case Result(call_id) if call_id in self._awaited and not self._awaited[call_id].done():
                self._awaited[call_id].set_result(message)


def _value_of(result: Result | None) -> Any:
    if result is None:
        raise _lost()
    if result.error:
        raise result.error
    return result.value


def _lost() -> ServerLost:
    return ServerLost("Tenon's server has ended, or has dropped this terminal. Its tasks are saved.")
