"""The protocol's messages on the channel from `tenon acp`."""

import json
from collections.abc import Callable
from typing import Any

from acp import RequestError

from tenon.ipc.channel import Channel


class ChannelTransport:
    """Passes messages to the SDK, and answers whatever is not a message with an error."""

    def __init__(self, channel: Channel, on_end: Callable[[], None]) -> None:
        """`on_end` is called when the editor has gone, before the SDK cancels its open requests."""
        self._channel = channel
        self._on_end = on_end

    async def receive(self) -> dict[str, Any] | None:
        while (body := await self._channel.receive()) is not None:
            try:
                message = json.loads(body)
            except (ValueError, RecursionError):
                await self._refuse(RequestError.parse_error())
                continue
            if isinstance(message, dict) and _is_message(message):
                return message
            request_id = message.get("id") if isinstance(message, dict) else None
            await self._refuse(RequestError.invalid_request(), request_id)
        self._on_end()
        return None

    async def send(self, message: dict[str, Any]) -> None:
        self._channel.send(json.dumps(message, default=str).encode())

    async def close(self) -> None:
        self._channel.close()

    async def _refuse(self, error: RequestError, request_id: object = None) -> None:
        await self.send({"jsonrpc": "2.0", "id": request_id, "error": error.to_error_obj()})


def _is_message(message: dict[str, Any]) -> bool:
    if not isinstance(message.get("id"), int | str | None):
        return False
    if "method" in message:
        return isinstance(message["method"], str)
    return "id" in message and ("result" in message or isinstance(message.get("error"), dict))
