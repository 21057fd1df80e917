"""The requests with which a plugin fills its lists and panels."""

import asyncio
from dataclasses import replace

from tenon.agent.slash_commands import offers
from tenon.core.approvals import ProposedText
from tenon.core.chat_input import SlashCompletion
from tenon.core.events import to_wire
from tenon.core.reports import ChangedFile, TaskSummary
from tenon.lsp.handlers.arguments import (
    ApprovalIdArgument,
    Argument,
    ChangesArgument,
    CompleteArgument,
    StatusArgument,
    TaskIdArgument,
    TasksArgument,
    TryServiceArgument,
)
from tenon.lsp.handlers.commands import Handler
from tenon.lsp.handlers.results import AttachResult, HistoryEvent
from tenon.lsp.plugin.wording import for_plugin
from tenon.lsp.session import LspSession
from tenon.onboarding.editor_setup import SetupAnswers, SetupStep, next_setup_step
from tenon.onboarding.status import StatusResult, status_of


async def attach(session: LspSession, argument: Argument) -> AttachResult:
    await session.join_projects()
    roster = session.roster()
    session.publish_roster(roster)
    for agent in session.agents.values():
        for state in agent.active_states():
            session.publish_state(state)
        for review in agent.reviews():
            session.publish_review(review)
    return AttachResult(roster.reopen, session.outlives_editor)


async def tasks(session: LspSession, argument: TasksArgument) -> list[TaskSummary]:
    agent = await session.agent_for(argument.uri)
    return await asyncio.to_thread(agent.tasks, argument.query)


async def history(session: LspSession, argument: TaskIdArgument) -> None:
    agent = await session.agent_of(argument.task_id)
    task_id = agent.find(argument.task_id)
    events = await agent.history(task_id)
    logged = await asyncio.to_thread(lambda: to_wire(list(map(for_plugin, events))))
    # Nothing waits from here on, so that no other event is missed or drawn twice.
    latest = (*agent.events(task_id, len(logged)), *agent.live_events(task_id))
    state = agent.state(task_id)
    assert state
    for review in agent.reviews(task_id):
        session.publish_review(review)
    event = to_wire(HistoryEvent(latest, state.running, state))
    event["events"] = logged + event["events"]
    session.client.notify("tenon/event", {"taskId": task_id, **event})


async def changes(session: LspSession, argument: ChangesArgument) -> list[ChangedFile]:
    agent = await session.agent_of(argument.task_id)
    found = await agent.changed_files(argument.task_id)
    return found if argument.texts else [replace(file, before=None) for file in found]


async def proposal(session: LspSession, argument: ApprovalIdArgument) -> list[ProposedText]:
    return [text for agent in session.agents.values() for text in agent.proposal(argument.id)]


async def complete(session: LspSession, argument: CompleteArgument) -> list[SlashCompletion]:
    agent = await session.agent_for(argument.uri)
    word = argument.word[:300]
    if word.startswith("/"):
        return [
            command for command in await offers(agent, argument.handles) if _completes(word, command.text)
        ]
    completions = []
    if "@problems".startswith(word):
        completions.append(SlashCompletion("@problems", "The editor's diagnostics"))
    mentions = await agent.mentions(word.removeprefix("@"))
    return completions + [SlashCompletion(mention, "") for mention in mentions]


def _completes(word: str, command: str) -> bool:
    # An MCP prompt's own name follows its server's, so the word may be anywhere in it.
    return word[1:] in command if ":" in command else command.startswith(word)


async def status(session: LspSession, argument: StatusArgument) -> StatusResult:
    task_id = argument.task_id
    agent = await session.agent_of(task_id) if task_id else await session.agent_for(argument.uri)
    result = await status_of(agent, connect=argument.connect, list_models=argument.list_models)
    return replace(result, model=await agent.model_of(task_id)) if task_id else result


async def try_service(session: LspSession, argument: TryServiceArgument) -> SetupStep:
    agent = await session.agent_for(argument.uri)
    answers = SetupAnswers(argument.provider, argument.url, argument.key, argument.model)
    return await next_setup_step(agent, answers, save=argument.save)


HANDLERS: dict[str, Handler] = {
    "tenon/attach": attach,
    "tenon/tasks": tasks,
    "tenon/history": history,
    "tenon/changes": changes,
    "tenon/complete": complete,
    "tenon/status": status,
    "tenon/tryService": try_service,
    "tenon/proposal": proposal,
}
