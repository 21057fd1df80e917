"""The requests with which a plugin fills its lists and panels."""

import asyncio
from typing import Any

from tenon.config.keys import KEY_VARIABLES, address
from tenon.config.settings import Service
from tenon.core.events import to_wire
from tenon.lsp.handlers.commands import Argument, Handler, OfTask
from tenon.lsp.handlers.completions import mentions_for
from tenon.lsp.session import Session
from tenon.models.defaults import default_model
from tenon.suggest.service import choose
from tenon.task.changed_files import changed_files

_ANTHROPIC_MODELS = ("claude-sonnet-5-6", "claude-opus-5-6", "claude-fable-5-2", "claude-haiku-5-5")


class OfFolder(Argument):
    uri: str | None = None


class ChangesArgument(OfTask):
    texts: bool = False


class CompleteArgument(OfFolder):
    word: str


class StatusArgument(OfFolder):
    connect: bool = False


async def tasks(session: Session, argument: OfFolder) -> Any:
    agent = await session.agent_for(argument.uri)
    return to_wire(await asyncio.to_thread(agent.shelf.summaries))


async def history(session: Session, argument: OfTask) -> Any:
    agent = await session.agent_of(argument.task_id)
    task = agent.task(argument.task_id)
    await task.refresh()
    events = await asyncio.to_thread(to_wire, list(task.state.events))
    # Sent as an event, with no wait from here on, so that no other event is missed or drawn twice.
    events += to_wire(agent.picture(task)[len(events) :])
    picture = {"type": "history", "events": events, "running": task.id in agent.turns}
    session.client.notify("tenon/event", {"taskId": task.id, **picture})


async def changes(session: Session, argument: ChangesArgument) -> Any:
    agent = await session.agent_of(argument.task_id)
    await session.editor.sync()
    found = to_wire(await changed_files(agent.workspace, await agent.changes(argument.task_id)))
    return [
        {key: value for key, value in file.items() if argument.texts or key != "before"} for file in found
    ]


async def complete(session: Session, argument: CompleteArgument) -> Any:
    agent, word = await session.agent_for(argument.uri), argument.word[:300]
    if word.startswith("/"):
        offers = [(one.command, one.description) for one in agent.mcp.prompts() if word[1:] in one.command]
    else:
        offers = [("@problems", "The editor's diagnostics")] * "@problems".startswith(word)
        offers += [(mention, "") for mention in await mentions_for(agent, word.removeprefix("@"))]
    return [{"text": text, "detail": detail} for text, detail in offers]


async def status(session: Session, argument: StatusArgument) -> Any:
    agent = await session.agent_for(argument.uri)
    settings, _ = await asyncio.to_thread(agent.settings)
    if argument.connect:
        await agent.mcp.prepare([agent.workspace.root, *agent.other_folders])
    model = settings.model or default_model(settings)
    known = _ANTHROPIC_MODELS if settings.provider == "anthropic" else ()
    return {
        **_address(settings),
        "model": model,
        "models": list(dict.fromkeys(filter(None, (model, *known, *settings.prices)))),
        "suggest": settings.suggest.enabled,
        "suggestAddress": _address(choose(settings).service),
        "mcp": to_wire(agent.mcp.status()),
    }


def _address(service: Service) -> dict[str, str]:
    takes_key = service.provider in KEY_VARIABLES
    return {"provider": service.provider, "url": address(service) if takes_key else ""}


HANDLERS: dict[str, Handler] = {
    f"tenon/{handler.__name__}": handler for handler in (tasks, history, changes, complete, status)
}
