"""The calls that go to MCP servers."""

import asyncio
import difflib
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace

from tenon.core.approvals import ApprovalAnswer
from tenon.core.errors import TenonError, ToolError
from tenon.core.events import ToolOutput
from tenon.core.results import ToolOutcome
from tenon.mcp.catalogue import compact
from tenon.mcp.hub import McpHub
from tenon.mcp.schemas import misfits, with_types
from tenon.mcp.server_types import McpResult, RequestCallbacks, ServerFeatures
from tenon.policy.action import Action, McpTarget, PreparedAction
from tenon.policy.pending import PendingApprovals
from tenon.task.task import Task
from tenon.text.display import count, literal, one_line, shorten
from tenon.text.line_ends import without_line_end
from tenon.text.lines import Lines
from tenon.tools.proposals import McpCall, McpRead


async def prepare_mcp_call(
    call: McpCall, hub: McpHub, task: Task, pending: PendingApprovals, call_id: str
) -> PreparedAction:
    with _failures_to_the_model():
        server = hub.server(call.server)
        call = await _checked(call, await server.connected())
    name = one_line(f"{call.server}: {call.tool}")
    shown = json.dumps(call.arguments, ensure_ascii=False)
    if len(shown) > 80:
        shown = "\n" + json.dumps(call.arguments, ensure_ascii=False, indent=2)
    title = f"Use {name} {literal(shown)}".replace(" \n", "\n", 1) if call.arguments else f"Use {name}"

    async def perform(answer: ApprovalAnswer) -> ToolOutcome:
        async with _caller(task, pending, call_id) as caller:
            return _result(await server.call_tool(call.tool, call.arguments, caller))

    target = McpTarget(call.server, call.tool, auto_approved=call.tool in server.config.auto_approve)
    return PreparedAction(Action("mcp", title, mcp=target), perform)


async def prepare_mcp_read(
    read: McpRead, hub: McpHub, task: Task, pending: PendingApprovals, call_id: str
) -> PreparedAction:
    with _failures_to_the_model():
        server = hub.server(read.server)
        await server.connected()

    async def perform(answer: ApprovalAnswer) -> ToolOutcome:
        async with _caller(task, pending, call_id) as caller:
            return _result(await server.read_resource(read.uri, caller))

    title = f"Read {one_line(read.server)}: {literal(read.uri)}"
    return PreparedAction(Action("mcp", title, mcp=McpTarget(read.server, None)), perform)


@contextmanager
def _failures_to_the_model() -> Iterator[None]:
    try:
        yield
    except TenonError as error:
        raise ToolError(str(error)) from None


@asynccontextmanager
async def _caller(task: Task, pending: PendingApprovals, call_id: str) -> AsyncIterator[RequestCallbacks]:
    """A server's questions end with the call."""
    questions: list[asyncio.Task[str]] = []

    async def ask(text: str, options: tuple[str, ...]) -> str:
        questions.append(asyncio.create_task(pending.ask(task, text, options)))
        return await questions[-1]

    try:
        with _failures_to_the_model():
            yield RequestCallbacks(
                lambda line: task.emit(ToolOutput(call_id, line + "\n")), ask if task.attended else None
            )
    finally:
        for question in questions:
            question.cancel()
        await asyncio.gather(*questions, return_exceptions=True)


async def _checked(call: McpCall, offer: ServerFeatures) -> McpCall:
    if (tool := offer.tools.get(call.tool)) is None:
        nearest = difflib.get_close_matches(call.tool, offer.tools, n=1)
        hint = f" Did you mean `{nearest[0]}`?" if nearest else ""
        known = shorten(", ".join(offer.tools), 20_000) or "none"
        raise ToolError(f"{call.server} has no tool `{call.tool}`.{hint}\nIts tools are: {known}.")
    arguments = await asyncio.to_thread(with_types, call.arguments, tool.schema)
    if problems := await asyncio.to_thread(misfits, arguments, tool.schema):
        raise ToolError(
            f"The arguments do not fit {call.tool}: {'; '.join(problems)}.\n"
            f"{tool.description}\nIts schema: {compact(tool.schema)}"
        )
    return replace(call, arguments=arguments)


def _result(content: McpResult) -> ToolOutcome:
    lines = Lines(content.text.strip())
    summary = (
        without_line_end(lines.line(0)) if content.is_error or len(lines) == 1 else count(len(lines), "line")
    )
    output = content.text if len(lines) > 1 else ""
    return ToolOutcome(content.text, summary, content.is_error, content.images, output=output)
