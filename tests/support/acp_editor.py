"""An ACP editor, on the SDK's own client."""

import inspect
from collections import defaultdict
from pathlib import Path

import acp
from acp import schema


class AcpEditor:
    """Like Zed, it saves what it is given."""

    def __init__(self, project):
        self.project, self.buffers, self.updates, self.asked = project, {}, [], []
        self.updates_by_session = defaultdict(list)
        self.choose = lambda: "approve"  # may be async

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)
        self.updates_by_session[session_id].append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call)
        choice = self.choose()
        choice = await choice if inspect.isawaitable(choice) else choice
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=choice))

    async def read_text_file(self, session_id, path, **_):
        if not Path(path).exists():
            raise acp.RequestError.resource_not_found(path)
        on_disk = Path(path).read_bytes().decode(errors="replace")
        return schema.ReadTextFileResponse(content=self.buffers.get(Path(path).name, on_disk))

    async def write_text_file(self, session_id, path, content, **_):
        self.buffers[Path(path).name] = content
        Path(path).write_bytes(content.encode())

    def of(self, kind):
        return [one for one in self.updates if one.session_update == kind]

    @property
    def said(self):
        return "".join(one.content.text for one in self.of("agent_message_chunk"))

    async def new(self, **options):
        self.session = await self.agent.new_session(
            cwd=str(self.project.root), **{"mcp_servers": []} | options
        )
        self.id = self.session.session_id
        return self.id

    async def load(self, session_id):
        self.id = session_id
        await self.agent.load_session(cwd=str(self.project.root), session_id=session_id, mcp_servers=[])

    async def prompt(self, text="Do it.", *blocks, session_id=None):
        prompt = [schema.TextContentBlock(type="text", text=text), *blocks]
        return (await self.agent.prompt(session_id=session_id or self.id, prompt=prompt)).stop_reason
