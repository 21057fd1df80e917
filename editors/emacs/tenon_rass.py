"""A preset for the multiplexer `rass`. It keeps task documents from the language's own server.

That server would take their Markdown for broken code. Tenon is the last server on the command line.
"""

import re
from typing import Any

from rassumfrassum.frassum import DirectResponse, LspLogic

_TASK_DOCUMENT = re.compile(r"/\.tenon/chat/[^/]+\.md$")


def _about_a_task(params: Any) -> bool:
    document = params.get("textDocument") if isinstance(params, dict) else None
    return bool(document and _TASK_DOCUMENT.search(document.get("uri", "")))


class Routing(LspLogic):
    async def on_client_request(self, method: str, params: Any, servers: list[Any]) -> Any:
        if not _about_a_task(params):
            return await super().on_client_request(method, params, servers)
        if method in ("textDocument/codeAction", "textDocument/completion"):
            return servers[-1:]
        return DirectResponse(payload=None)

    async def on_client_notification(self, method: str, params: Any) -> None:
        if _about_a_task(params):
            await self.notify_server([*self.servers.values()][-1], method, params)
        else:
            await super().on_client_notification(method, params)


def logic_class() -> type[Routing]:
    return Routing
