"""What the user types into a chat's input: a slash command, or else a message."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, replace

from tenon.agent.agent import Agent
from tenon.context.customizations.commands import NAME
from tenon.context.customizations.registry import description
from tenon.core.errors import UsageError
from tenon.core.events import Mode
from tenon.core.reports import UndoReport
from tenon.core.user_message import UserMessage
from tenon.mcp.status_report import overview
from tenon.text.display import count, one_line, shorten

_MESSAGE = "(?s).*"
_MESSAGES = ("compact", "go")  # Each takes its place among the task's messages.
_MOST_LISTED = 15


@dataclass(frozen=True)
class SubmitResult:
    """What became of the input."""

    task_id: str | None  # the task to show from now on; None if the next message begins one
    mode: Mode | None  # None if that is as before
    sent: bool = False  # whether a message went to the task, with its attachments
    notice: str = ""  # for the user; printable, and may have several lines
    ok: bool = True  # if not, the notice is a warning
    command: str = ""  # the name of a command that the front end is to carry out
    argument: str = ""
    draft: str = ""  # a message that was taken back, to put in the input ahead of what is there


@dataclass(frozen=True)
class SlashCompletion:
    text: str
    detail: str


@dataclass(frozen=True)
class _Use:
    agent: Agent
    task_id: str | None
    argument: str
    handles: Collection[str]

    def tell(self, notice: str, *, ok: bool = True) -> SubmitResult:
        return SubmitResult(self.task_id, None, notice=notice, ok=ok)


@dataclass(frozen=True)
class _Command:
    description: str
    run: Callable[[_Use], Awaitable[SubmitResult]] | None = None  # None if only a front end can do it
    takes: str = ""  # a pattern for what may follow the name
    wanted: str = ""  # the same in words, unless it only lists words


async def submit(
    agent: Agent, message: UserMessage, task_id: str | None, handles: Collection[str] = ()
) -> SubmitResult:
    """`handles` names the commands that the front end carries out itself, such as `diff`."""
    text = "/help" if message.text.strip() == "/" else message.text.strip()
    if not (name := command_in(text)):
        return SubmitResult(await agent.send(message, task_id), None, sent=True)
    argument = text[1 + len(name) :].strip()
    command = _available(handles).get(name)
    if name == "review" and (argument or not any(owner == task_id for owner, _ in agent.approvals())):
        command = None  # With nothing that waits, it is the command file of that name.
    if command is None:
        if ":" in name or (await agent.command_files()).slash_command(name):  # or an MCP prompt
            return SubmitResult(await agent.send(message, task_id), None, sent=True)
        raise UsageError(
            f"There is no command /{name} here. /help lists them. To send it as a message, start with a word."
        )
    if argument and not re.fullmatch(command.takes, argument):
        takes = command.wanted or (
            f"only {command.takes.replace('|', ' or ')}" if command.takes else "nothing"
        )
        raise UsageError(f"/{name} takes {takes} after it.")
    if name in _MESSAGES:
        return await _as_message(name, agent, message, task_id, argument)
    if name in handles or command.run is None:
        return SubmitResult(task_id, None, command=name, argument=argument)
    done = await command.run(_Use(agent, task_id, argument, handles))
    if argument and command.takes == _MESSAGE:
        rest = replace(message, text=argument, mode=done.mode or message.mode)
        return SubmitResult(await agent.send(rest, done.task_id), done.mode, sent=True)
    return done


async def _as_message(
    name: str, agent: Agent, message: UserMessage, task_id: str | None, argument: str
) -> SubmitResult:
    if task_id is None:
        raise UsageError(f"/{name} needs a task that has begun.")
    if name == "go":
        message = replace(message, text=f"Go ahead with the plan. {argument}".strip(), mode="act")
    elif message.mode is None and (state := agent.state(task_id)):
        message = replace(message, mode=state.mode)
    return SubmitResult(await agent.send(message, task_id), "act" if name == "go" else None, sent=True)


def command_in(text: str) -> str:
    """The name of the slash command that the text starts with, known or not. Empty for a message."""
    typed = NAME.match(text.strip())
    return typed[1] if typed and (typed[1] in _COMMANDS or not os.path.lexists(typed[0])) else ""


async def is_for_the_chat(agent: Agent, text: str) -> bool:
    """Whether it starts with a slash command that stands for no message."""
    name = command_in(text)
    return (
        name not in ("", "compact")
        and ":" not in name
        and not (await agent.command_files()).slash_command(name)
    )


async def offers(agent: Agent, handles: Collection[str] | None) -> list[SlashCompletion]:
    """Every slash command. None is for a front end that has its own table, and wants only the others."""
    own = {
        name: command.description
        for name, command in ({} if handles is None else _available(handles)).items()
    }
    for name, file in (await agent.command_files()).slash_commands().items():
        hint = one_line(file.text("argument-hint"), 60)
        if name not in own or name == "review":
            own[name] = shorten(description(file), 120) + f" ({hint})" * bool(hint)
    return [
        *(SlashCompletion(f"/{name}", detail) for name, detail in own.items()),
        *(SlashCompletion(prompt.command, prompt.description) for prompt in agent.project.mcp.prompts()),
    ]


async def listing(agent: Agent, handles: Collection[str]) -> str:
    return "\n".join(f"{one.text:<9} {one.detail}" for one in await offers(agent, handles))


def _available(handles: Collection[str]) -> dict[str, _Command]:
    return {
        name: command for name, command in _COMMANDS.items() if command.run or name in (*handles, *_MESSAGES)
    }


async def _new(use: _Use) -> SubmitResult:
    return SubmitResult(None, None)


async def _plan(use: _Use) -> SubmitResult:
    return await _switch(use, "plan", "Plan mode: Tenon looks and plans, but changes nothing. /act ends it.")


async def _act(use: _Use) -> SubmitResult:
    return await _switch(use, "act", "Act mode: Tenon may edit files and run commands.")


async def _switch(use: _Use, mode: Mode, notice: str) -> SubmitResult:
    if use.task_id:
        await use.agent.set_mode(use.task_id, mode)
    return SubmitResult(use.task_id, mode, notice=notice)


async def _cancel(use: _Use) -> SubmitResult:
    if use.task_id and use.agent.cancel(use.task_id):
        return use.tell("")
    return use.tell("Nothing is running in this task here. A turn in another window is cancelled there.")


async def _stop(use: _Use) -> SubmitResult:
    number = int(use.argument) if use.argument else None
    stopped = await use.agent.stop_commands(use.task_id, number) if use.task_id else 0
    return use.tell(
        f"Stopped {count(stopped, 'background command')}." if stopped else "No background command is running."
    )


async def _undo(use: _Use) -> SubmitResult:
    if use.argument == "preview":
        return await _report(use, lambda: use.agent.preview_undo(use.task_id))
    words = use.argument.split()
    options = {"everything": "all" in words, "skip": "skip" in words, "doubtful": "doubtful" in words}
    return await _report(use, lambda: use.agent.undo(use.task_id, **options))


async def _redo(use: _Use) -> SubmitResult:
    return await _report(use, lambda: use.agent.redo(use.task_id, skip=use.argument == "skip"))


async def _report(use: _Use, work: Callable[[], Awaitable[UndoReport]]) -> SubmitResult:
    if use.task_id is None:
        return use.tell("This task has changed nothing yet.")
    report = await work()
    return use.tell(report.message, ok=report.complete)


async def _rewind(use: _Use) -> SubmitResult:
    if use.task_id is None or not (turns := await use.agent.turns(use.task_id)):
        return use.tell("This task has no turn to rewind.")
    if not use.argument:
        return use.tell(
            f"{turns}\n/rewind N returns to before that turn, and /rewind N keep leaves the files."
        )
    number, *keep = use.argument.split()
    report = await use.agent.rewind(use.task_id, int(number), keep_files=bool(keep))
    return replace(use.tell(report.message, ok=report.complete), draft=report.prompt, mode=report.mode)


async def _unqueue(use: _Use) -> SubmitResult:
    if use.task_id is None:
        return use.tell("No message is queued.")
    message = await use.agent.take_back(use.task_id, int(use.argument) if use.argument else None)
    notice = "Took the message back." + " Its attachments must be added again." * bool(message.attachments)
    return replace(use.tell(notice), draft=message.text)


async def _resume(use: _Use) -> SubmitResult:
    if use.argument:
        task_id = use.agent.find(use.argument)
        await use.agent.history(task_id)
        return SubmitResult(task_id, state.mode if (state := use.agent.state(task_id)) else None)
    tasks = await asyncio.to_thread(use.agent.tasks)
    rows = [
        f"{'*' if one.id == use.task_id else ' '} {one.id}  "
        f"{one.status + ' elsewhere' * one.elsewhere:<11}  {shorten(one.title, 50)}"
        for one in tasks[:_MOST_LISTED]
    ]
    more = f" `tenon tasks` lists all {len(tasks):,}." * (len(tasks) > _MOST_LISTED)
    return use.tell(
        "\n".join([*rows, f"/resume ID opens one.{more}"]) if rows else "This folder has no task yet."
    )


async def _sandbox(use: _Use) -> SubmitResult:
    is_on = use.argument != "off"
    if is_on and (problem := await use.agent.sandbox_problem()):
        return use.tell(f"The sandbox does not work here. {problem}", ok=False)
    use.agent.client.set_flag("sandbox", is_on)
    how = "run unasked in a sandbox" if is_on else "ask for approval"
    return use.tell(f"From the next turn until Tenon ends, commands {how}. The setting `sandbox` keeps that.")


async def _cost(use: _Use) -> SubmitResult:
    return use.tell(
        await use.agent.cost_report(use.task_id) if use.task_id else "This task has used nothing yet."
    )


async def _model(use: _Use) -> SubmitResult:
    if use.argument:
        use.agent.client.set_flag("model", use.argument)
        return use.tell(f"The model is {one_line(use.argument)} from the next turn, until Tenon ends.")
    model, names = await use.agent.model_names(ask=True)
    rows = (f"{'*' if name == model else ' '} {one_line(name)}" for name in names[:40])
    return use.tell("\n".join([*rows, "/model NAME chooses one."]))


async def _mcp(use: _Use) -> SubmitResult:
    await use.agent.connect_mcp()
    mcp = use.agent.project.mcp
    return use.tell("\n".join([*mcp.file_warnings, overview(mcp)]), ok=not mcp.file_warnings)


async def _help(use: _Use) -> SubmitResult:
    return use.tell(await listing(use.agent, use.handles))


async def _context(use: _Use) -> SubmitResult:
    return use.tell(await use.agent.context_report(use.task_id))


_COMMANDS = {
    "new": _Command("Start a new task", _new, _MESSAGE),
    "plan": _Command("Look and plan, but change nothing", _plan, _MESSAGE),
    "act": _Command("Allow changes again", _act, _MESSAGE),
    "go": _Command("Carry out the plan", takes=_MESSAGE),
    "cancel": _Command("Cancel this task's turn", _cancel),
    "diff": _Command("Show what this task changed"),
    "undo": _Command(
        "Take back the last turn that changed files",
        _undo,
        "all|preview|(?:all +)?(?:skip|doubtful)",
        "only all, skip, doubtful or preview",
    ),
    "redo": _Command("Put back what undo or rewind took", _redo, "skip"),
    "rewind": _Command(
        "Return to before a turn", _rewind, r"[0-9]{1,9}(?: +keep)?", "a turn's number, and perhaps `keep`,"
    ),
    "unqueue": _Command("Take back a queued message", _unqueue, r"[0-9]{1,9}", "only a message's number"),
    "compact": _Command("Shorten the context, keeping what you name", takes=_MESSAGE),
    "sandbox": _Command("Run commands unasked in a sandbox", _sandbox, "on|off"),
    "cost": _Command("Show this task's tokens and cost", _cost),
    "resume": _Command("List the tasks, or open one", _resume, r"\S+", "only a task's id"),
    "stop": _Command("End the background commands", _stop, r"[0-9]{1,9}", "only a command's number"),
    "approve": _Command("Allow what waits", takes="save|task|folder"),
    "reject": _Command("Refuse what waits", takes="(?s).+"),
    "review": _Command("Go to the waiting edit"),
    "history": _Command("Open an earlier task"),
    "model": _Command("Choose the model", _model, takes=r"\S+", wanted="only a model's name"),
    "suggest": _Command("Turn suggestions on or off", takes="on|off"),
    "mcp": _Command("Show the MCP servers and their prompts", _mcp),
    "context": _Command("Show the rules, skills and hooks in force, and what fills the window", _context),
    "help": _Command("List the commands", _help),
    "quit": _Command("Leave"),
}
