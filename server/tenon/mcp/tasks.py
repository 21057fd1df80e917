"""Calls a tool that runs only as an MCP task: the call gives a task's id, and the result comes later."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

import mcp.types as types
from mcp.client import ClientSession
from mcp.shared.exceptions import MCPError
from pydantic import TypeAdapter, ValidationError

from tenon.core.cancellation import uninterrupted

_RAW_ANSWER: TypeAdapter[Any] = TypeAdapter(dict[str, Any])
_POLL_INTERVAL = 1  # seconds, where the server suggests none
_SHORTEST_POLL_INTERVAL = 0.1
_CANCEL_LIMIT = 1  # seconds


async def call_as_task(
    session: ClientSession, name: str, arguments: dict[str, Any], on_progress: Callable[[str], None]
) -> types.CallToolResult:
    """Start the task and wait for its result. Cancelling this cancels the server's task too."""
    call = types.CallToolRequestParams(name=name, arguments=arguments, task=types.TaskMetadata())
    answer = await session.send_request(types.CallToolRequest(params=call), _RAW_ANSWER)
    if "task" not in answer:
        # A server that does not offer tasks after all answers at once.
        return types.CallToolResult.model_validate(answer)
    task = types.Task.model_validate({"ttl": None} | answer["task"])
    watching = asyncio.create_task(_watch(session, task, on_progress))
    try:
        # This request waits until the task has ended, and the server's questions arrive meanwhile.
        wanted = types.GetTaskPayloadRequestParams(task_id=task.task_id)
        return await session.send_request(types.GetTaskPayloadRequest(params=wanted), types.CallToolResult)
    except asyncio.CancelledError:
        await uninterrupted(_cancel(session, task))
        raise
    finally:
        watching.cancel()


async def _watch(session: ClientSession, task: types.Task, on_progress: Callable[[str], None]) -> None:
    """Report each change of the task's status. The result does not depend on this."""
    request = types.GetTaskRequest(params=types.GetTaskRequestParams(task_id=task.task_id))
    with contextlib.suppress(MCPError, ValidationError):
        while True:
            interval = task.poll_interval / 1000 if task.poll_interval else _POLL_INTERVAL
            await asyncio.sleep(max(interval, _SHORTEST_POLL_INTERVAL))
            before = task
            task = await session.send_request(request, types.Task)
            if task != before:
                on_progress(task.status_message or task.status)


async def _cancel(session: ClientSession, task: types.Task) -> None:
    request = types.CancelTaskRequest(params=types.CancelTaskRequestParams(task_id=task.task_id))
    with contextlib.suppress(MCPError):  # The task may have ended, or the server may not cancel tasks.
        await session.send_request(request, _RAW_ANSWER, _CANCEL_LIMIT)
