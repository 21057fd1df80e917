"""Prepares and performs the calls that go to MCP servers."""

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
    with _as_tool_errors():
        server = hub.server(call.server)
        call = await _validated(call, await server.connected())

    async def perform(answer: ApprovalAnswer) -> ToolOutcome:
        async with _callbacks(task, pending, call_id) as callbacks:
            return _result(await server.call_tool(call.tool, call.arguments, callbacks))

    target = McpTarget(call.server, call.tool, auto_approved=call.tool in server.config.auto_approve)
    return PreparedAction(Action("mcp", _title(call), mcp=target), perform)


async def prepare_mcp_read(
    read: McpRead, hub: McpHub, task: Task, pending: PendingApprovals, call_id: str
) -> PreparedAction:
    with _as_tool_errors():
        server = hub.server(read.server)
        await server.connected()

    async def perform(answer: ApprovalAnswer) -> ToolOutcome:
        async with _callbacks(task, pending, call_id) as callbacks:
            return _result(await server.read_resource(read.uri, callbacks))

    title = f"Read {one_line(read.server)}: {literal(read.uri)}"
    return PreparedAction(Action("mcp", title, mcp=McpTarget(read.server, None)), perform)


def _title(call: McpCall) -> str:
    title = "Use " + one_line(f"{call.server}: {call.tool}")
    if not call.arguments:
        return title
    arguments = json.dumps(call.arguments, ensure_ascii=False)
    if len(arguments) <= 80:
        return f"{title} {literal(arguments)}"
    return f"{title}\n{literal(json.dumps(call.arguments, ensure_ascii=False, indent=2))}"


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    try:
        yield
    except TenonError as error:
        raise ToolError(str(error)) from None


@asynccontextmanager
async def _callbacks(task: Task, pending: PendingApprovals, call_id: str) -> AsyncIterator[RequestCallbacks]:
    """Give the server a way to report progress and to ask the user. Its questions end with the call."""
    questions: list[asyncio.Task[str]] = []

    async def ask(text: str, options: tuple[str, ...]) -> str:
        question = asyncio.create_task(pending.ask(task, text, options))
        questions.append(question)
        return await question

    def show_progress(line: str) -> None:
        task.emit(ToolOutput(call_id, line + "\n"))

    try:
        with _as_tool_errors():
            yield RequestCallbacks(show_progress, ask if task.attended else None)
    finally:
        for question in questions:
            question.cancel()
        await asyncio.gather(*questions, return_exceptions=True)


async def _validated(call: McpCall, features: ServerFeatures) -> McpCall:
    """Return the call with its arguments in the types of the tool's schema, or raise `ToolError`."""
    tool = features.tools.get(call.tool)
    if tool is None:
        nearest = difflib.get_close_matches(call.tool, features.tools, n=1)
        hint = f" Did you mean `{nearest[0]}`?" if nearest else ""
        known = shorten(", ".join(features.tools), 20_000) or "none"
        raise ToolError(f"{call.server} has no tool `{call.tool}`.{hint}\nIts tools are: {known}.")
    arguments = await asyncio.to_thread(with_types, call.arguments, tool.schema)
    problems = await asyncio.to_thread(misfits, arguments, tool.schema)
    if problems:
        raise ToolError(
            f"The arguments do not fit {call.tool}: {'; '.join(problems)}.\n"
            f"{tool.description}\nIts schema: {compact(tool.schema)}"
        )
    return replace(call, arguments=arguments)


def _result(content: McpResult) -> ToolOutcome:
    lines = Lines(content.text.strip())
    summary = count(len(lines), "line")
    if content.is_error or len(lines) == 1:
        summary = without_line_end(lines.line(0))
    output = content.text if len(lines) > 1 else ""
    return ToolOutcome(content.text, summary, content.is_error, content.images, output=output)
