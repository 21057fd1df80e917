"""The requests with which a plugin fills its lists and panels."""

import asyncio
from dataclasses import replace

from tenon.agent.slash_commands import SlashCompletion, offers
from tenon.core.approvals import ProposedText
from tenon.core.events import to_wire
from tenon.core.reports import ChangedFile, TaskSummary
from tenon.lsp.handlers.arguments import (
    ApprovalIdArgument,
    ChangesArgument,
    CompleteArgument,
    FolderArgument,
    StatusArgument,
    TaskIdArgument,
)
from tenon.lsp.handlers.commands import Handler
from tenon.lsp.handlers.results import HistoryEvent
from tenon.lsp.session import LspSession
from tenon.onboarding.status import StatusResult, status_of


async def tasks(session: LspSession, argument: FolderArgument) -> list[TaskSummary]:
    return await asyncio.to_thread((await session.agent_for(argument.uri)).tasks)


async def history(session: LspSession, argument: TaskIdArgument) -> None:
    agent = await session.agent_of(argument.task_id)
    task_id = agent.find(argument.task_id)
    events = await asyncio.to_thread(to_wire, await agent.history(task_id))
    # No wait from here on, so that no other event is missed or drawn twice.
    rest, state = (*agent.events(task_id, len(events)), *agent.live_events(task_id)), agent.state(task_id)
    assert state
    for review in agent.reviews():
        if review.task_id == task_id:
            session.publish_review(review)
    picture = to_wire(HistoryEvent(rest, state.running, state))
    session.client.notify("tenon/event", {"taskId": task_id, **picture, "events": events + picture["events"]})


async def changes(session: LspSession, argument: ChangesArgument) -> list[ChangedFile]:
    found = await (await session.agent_of(argument.task_id)).changed_files(argument.task_id)
    return found if argument.texts else [replace(file, before=None) for file in found]


async def proposal(session: LspSession, argument: ApprovalIdArgument) -> list[ProposedText]:
    return [text for agent in session.agents.values() for text in agent.proposal(argument.id)]


async def complete(session: LspSession, argument: CompleteArgument) -> list[SlashCompletion]:
    agent, word = await session.agent_for(argument.uri), argument.word[:300]
    if word.startswith("/"):
        fitting = [one for one in await offers(agent, argument.handles) if word[1:] in one.text]
        # An MCP prompt's own name follows its server's.
        return [one for one in fitting if one.text.startswith(word) or ":" in one.text]
    problems = (
        [SlashCompletion("@problems", "The editor's diagnostics")] if "@problems".startswith(word) else []
    )
    return problems + [
        SlashCompletion(mention, "") for mention in await agent.mentions(word.removeprefix("@"))
    ]


async def status(session: LspSession, argument: StatusArgument) -> StatusResult:
    agent = await session.agent_for(argument.uri)
    return await status_of(agent, connect=argument.connect, list_models=argument.list_models)


HANDLERS: dict[str, Handler] = {
    f"tenon/{handler.__name__}": handler for handler in (tasks, history, changes, complete, status, proposal)
}
