"""Serves one editor, whose messages `tenon serve` relays."""

import json
import logging
from typing import TYPE_CHECKING

from tenon.ipc.channel import Channel
from tenon.ipc.hello import Hello
from tenon.lsp.features import make_server

if TYPE_CHECKING:
    from tenon.agent.projects import GetProjects

logger = logging.getLogger(__name__)


class _Writer:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def write(self, data: bytes) -> None:
        self._channel.send(data)

    def close(self) -> None:
        self._channel.close()


async def serve(channel: Channel, hello: Hello, get_projects: "GetProjects") -> None:
    server = make_server(hello, get_projects)
    protocol = server.protocol
    protocol.set_writer(_Writer(channel), include_headers=False)
    try:
        while (body := await channel.receive()) is not None:
            try:
                protocol.handle_message(json.loads(body, object_hook=protocol.structure_message))
            except SystemExit:  # This is how pygls takes `exit`.
                return
            except Exception:
                logger.exception("A message could not be handled")
    finally:
        if server.connection:
            await server.connection.close()
