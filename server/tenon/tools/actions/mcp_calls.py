"""Checks, approves and carries out the calls that go to MCP servers."""

import asyncio
import difflib
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import quote

from tenon.agent.turn import Turn
from tenon.core.approvals import Approval
from tenon.core.errors import TenonError, ToolError
from tenon.core.events import ToolOutput
from tenon.mcp.catalogue import compact
from tenon.mcp.offer import Caller, Content, Offer
from tenon.mcp.schemas import misfits
from tenon.policy.gate import Standing, granted, permit
from tenon.text.display import count, literal, one_line, shorten
from tenon.text.line_ends import without_line_end
from tenon.text.lines import Lines
from tenon.tools.proposals import McpCall, McpRead, Result


async def carry_out_mcp_call(turn: Turn, call_id: str, call: McpCall) -> Result:
    if turn.order.mode == "plan":
        raise ToolError("Plan mode refuses MCP tools, which may change things. Answer with your plan.")
    async with _caller(turn, call_id) as caller:
        server = turn.mcp.server(call.server)
        await _check(call, await server.connected())
        name = one_line(f"{call.server}: {call.tool}")
        shown = json.dumps(call.arguments, ensure_ascii=False)
        if len(shown) > 80:
            shown = "\n" + json.dumps(call.arguments, ensure_ascii=False, indent=2)
        title = f"Use {name} {literal(shown)}".replace(" \n", "\n", 1) if call.arguments else f"Use {name}"
        rule = f"mcp:{quote(call.server, safe='')}/{call.tool}"
        listed = call.tool in server.config.auto_approve
        standing = Standing(listed or _covered(turn, rule), (rule,), f"the MCP tool {name}")
        await permit(turn, Approval("", "mcp", title), standing)
        return _result(await server.call_tool(call.tool, call.arguments, caller))


async def carry_out_mcp_read(turn: Turn, call_id: str, read: McpRead) -> Result:
    async with _caller(turn, call_id) as caller:
        server, name = turn.mcp.server(read.server), one_line(read.server)
        await server.connected()
        rule = f"mcp:{quote(read.server, safe='')}"
        standing = Standing(_covered(turn, rule), (rule,), f"reading the resources of {name}")
        await permit(turn, Approval("", "mcp", f"Read {name}: {literal(read.uri)}"), standing)
        return _result(await server.read_resource(read.uri, caller))


@asynccontextmanager
async def _caller(turn: Turn, call_id: str) -> AsyncIterator[Caller]:
    """A server's failure is the model's to work around, and its questions end with the call."""
    questions: list[asyncio.Task[str]] = []

    async def ask(text: str, options: tuple[str, ...]) -> str:
        questions.append(asyncio.create_task(turn.desk.ask(turn.task, text, options)))
        return await questions[-1]

    try:
        yield Caller(
            lambda line: turn.task.emit(ToolOutput(call_id, line + "\n")), ask if turn.desk.attended else None
        )
    except TenonError as error:
        raise ToolError(str(error)) from None
    finally:
        for question in questions:
            question.cancel()
        await asyncio.gather(*questions, return_exceptions=True)


async def _check(call: McpCall, offer: Offer) -> None:
    if (tool := offer.tools.get(call.tool)) is None:
        nearest = difflib.get_close_matches(call.tool, offer.tools, n=1)
        hint = f" Did you mean `{nearest[0]}`?" if nearest else ""
        known = shorten(", ".join(offer.tools), 20_000) or "none"
        raise ToolError(f"{call.server} has no tool `{call.tool}`.{hint}\nIts tools are: {known}.")
    if problems := await asyncio.to_thread(misfits, call.arguments, tool.schema):
        raise ToolError(
            f"The arguments do not fit {call.tool}: {'; '.join(problems)}.\n"
            f"{tool.description}\nIts schema: {compact(tool.schema)}"
        )


def _covered(turn: Turn, rule: str) -> bool:
    return "mcp" in turn.settings.auto_approve or rule in granted(turn)


def _result(content: Content) -> Result:
    lines = Lines(content.text.strip())
    summary = (
        without_line_end(lines.line(0)) if content.is_error or len(lines) == 1 else count(len(lines), "line")
    )
    output = content.text if len(lines) > 1 else ""
    return Result(content.text, summary, content.is_error, content.images, output=output)
