"""What the user types into a chat's input: a slash command, or else a message."""

import os
import re
from collections.abc import Collection
from dataclasses import replace

from tenon.agent.agent import Agent
from tenon.agent.built_in_commands import COMMANDS, MESSAGE, WORKTREE_OPTION, Command, Invocation
from tenon.context.customizations.commands import NAME
from tenon.context.customizations.registry import OWN_COMMANDS, description
from tenon.core.chat_input import SlashCompletion, SubmitResult
from tenon.core.errors import UsageError
from tenon.core.events import Mode
from tenon.core.user_message import UserMessage
from tenon.text.display import one_line, shorten

# Each of these takes its place among the task's messages.
_MESSAGES = ("compact", "go", "remember", "verify", "worktree")


async def submit(
    agent: Agent, message: UserMessage, task_id: str | None, handles: Collection[str] = ()
) -> SubmitResult:
    """Run a slash command, or send a message. `handles` names the front end's own commands, like `diff`."""
    text = "/help" if message.text.strip() == "/" else message.text.strip()
    name = command_in(text)
    if not name:
        return await _send(agent, message, task_id)
    argument = text.removeprefix(f"/{name}").strip()
    command = _available(handles).get(name)
    has_approval = any(owner == task_id for owner, _ in agent.approvals())
    means_waiting_edit = name == "review" and has_approval and not argument
    if name not in OWN_COMMANDS and not means_waiting_edit and await _stands_for_a_prompt(agent, name):
        command = None  # Many users have a command file such as commit.md, and theirs comes first.
    if command is None:
        if await _stands_for_a_prompt(agent, name):
            return await _send(agent, message, task_id)
        raise UsageError(
            f"There is no command /{name} here. /help lists them. To send it as a message, start with a word."
        )
    if argument and not re.fullmatch(command.takes, argument):
        raise UsageError(f"/{name} takes {command.describe_argument()} after it.")
    if name in _MESSAGES:
        return await _as_message(name, agent, message, task_id, argument)
    if name == "help" and name not in handles:
        return SubmitResult(task_id, None, notice=await listing(agent, handles))
    if name in handles or command.run is None:
        return SubmitResult(task_id, None, command=name, argument=argument)
    result = await command.run(Invocation(agent, task_id, argument))
    if name == "new":
        message = replace(message, worktree=message.worktree or result.worktree)
        argument = WORKTREE_OPTION.sub("", argument)
    if argument and command.takes == MESSAGE:
        rest = replace(message, text=argument, mode=result.mode or message.mode)
        return await _send(agent, rest, result.task_id, result.mode)
    return result


async def _send(
    agent: Agent, message: UserMessage, task_id: str | None, new_mode: Mode | None = None
) -> SubmitResult:
    return SubmitResult(await agent.send(message, task_id), new_mode, sent=True)


async def _stands_for_a_prompt(agent: Agent, name: str) -> bool:
    """Return whether the name is that of an MCP server's prompt, or of a command's file."""
    if ":" in name:
        return True
    customizations = await agent.command_files()
    return customizations.slash_command(name) is not None


async def _as_message(
    name: str, agent: Agent, message: UserMessage, task_id: str | None, argument: str
) -> SubmitResult:
    if name == "worktree":
        if not argument:
            raise UsageError("/worktree takes the task's first message after it.")
        return await _send(agent, replace(message, text=argument, worktree=True), task_id)
    if name == "remember":
        return await _send(agent, message, task_id)
    if task_id is None:
        raise UsageError(f"/{name} needs a task that has begun.")
    if name == "go":
        message = replace(message, text=f"Go ahead with the plan. {argument}".strip(), mode="act")
        return await _send(agent, message, task_id, "act")
    state = agent.state(task_id)
    if message.mode is None and state:
        message = replace(message, mode=state.mode)
    return await _send(agent, message, task_id)


def command_in(text: str) -> str:
    """Return the name of the slash command that the text starts with, known or not, or else nothing."""
    typed = NAME.match(text.strip())
    if typed is None:
        return ""
    is_a_path = typed[1] not in COMMANDS and os.path.lexists(typed[0])
    return "" if is_a_path else typed[1]


async def is_for_the_chat(agent: Agent, text: str) -> bool:
    """Return whether the text starts with a slash command that stands for no message."""
    name = command_in(text)
    return name not in ("", "compact", "remember", "verify") and not await _stands_for_a_prompt(agent, name)


async def offers(agent: Agent, handles: Collection[str]) -> list[SlashCompletion]:
    """List every slash command. `handles` names those that the front end carries out itself."""
    own = {name: command.description for name, command in _available(handles).items()}
    for name, file in (await agent.command_files()).slash_commands().items():
        hint = one_line(file.text("argument-hint"), 60)
        summary = shorten(description(file), 120)
        own[name] = f"{summary} ({hint})" if hint else summary
    mcp = agent.project.mcp_of(agent.client)
    return [
        *(SlashCompletion(f"/{name}", detail) for name, detail in own.items()),
        *(SlashCompletion(prompt.command, prompt.description) for prompt in mcp.prompts()),
    ]


async def listing(agent: Agent, handles: Collection[str]) -> str:
    return "\n".join(f"{offer.text:<9} {offer.detail}" for offer in await offers(agent, handles))


def _available(handles: Collection[str]) -> dict[str, Command]:
    return {
        name: command
        for name, command in COMMANDS.items()
        if command.run or name in (*handles, *_MESSAGES, "help")
    }
