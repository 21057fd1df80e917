"""What the user types into a chat's input: a slash command, or else a message."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, replace

from tenon.agent.agent import Agent
from tenon.context.customizations.commands import NAME
from tenon.context.customizations.registry import description
from tenon.core.chat_input import SlashCompletion, SubmitResult
from tenon.core.errors import UsageError
from tenon.core.events import Mode
from tenon.core.user_message import UserMessage
from tenon.mcp.status_report import overview
from tenon.text.display import count, one_line, shorten

_MESSAGE = "(?s).*"
_MESSAGES = ("compact", "go", "worktree")  # Each takes its place among the task's messages.
_WORKTREE_OPTION = re.compile(r"\A(?:--worktree\b\s*|worktree\Z)")
# Many users have command files with these names, and theirs come first.
_REPLACEABLE = ("changes", "commit", "discard", "merge", "worktree")
_MOST_LISTED = 15
_NO_CHANGES = "This task has changed nothing yet."


@dataclass(frozen=True)
class _Invocation:
    agent: Agent
    task_id: str | None
    argument: str
    handles: Collection[str]

    @property
    def number(self) -> int | None:
        return int(self.argument) if self.argument else None

    def tell(self, notice: str, *, ok: bool = True) -> SubmitResult:
        return SubmitResult(self.task_id, None, notice=notice, ok=ok)


@dataclass(frozen=True)
class _Command:
    description: str
    run: Callable[[_Invocation], Awaitable[SubmitResult]] | None = None  # None if only a front end can do it
    takes: str = ""  # a pattern for what may follow the name
    wanted: str = ""  # the same in words, unless it only lists words

    def describe_argument(self) -> str:
        if self.wanted:
            return self.wanted
        return f"only {self.takes.replace('|', ' or ')}" if self.takes else "nothing"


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
    if name == "review" and (argument or not has_approval):
        command = None  # With nothing that waits, it is the command file of that name.
    elif name in _REPLACEABLE and await _stands_for_a_prompt(agent, name):
        command = None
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
    if name in handles or command.run is None:
        return SubmitResult(task_id, None, command=name, argument=argument)
    result = await command.run(_Invocation(agent, task_id, argument, handles))
    if name == "new":
        message = replace(message, worktree=message.worktree or result.worktree)
        argument = _WORKTREE_OPTION.sub("", argument)
    if argument and command.takes == _MESSAGE:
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
    is_a_path = typed[1] not in _COMMANDS and os.path.lexists(typed[0])
    return "" if is_a_path else typed[1]


async def is_for_the_chat(agent: Agent, text: str) -> bool:
    """Return whether the text starts with a slash command that stands for no message."""
    name = command_in(text)
    return name not in ("", "compact") and not await _stands_for_a_prompt(agent, name)


async def offers(agent: Agent, handles: Collection[str]) -> list[SlashCompletion]:
    """List every slash command. `handles` names those that the front end carries out itself."""
    own = {name: command.description for name, command in _available(handles).items()}
    for name, file in (await agent.command_files()).slash_commands().items():
        hint = one_line(file.text("argument-hint"), 60)
        if name not in own or name in ("review", *_REPLACEABLE):
            summary = shorten(description(file), 120)
            own[name] = f"{summary} ({hint})" if hint else summary
    mcp = agent.project.mcp_of(agent.client)
    return [
        *(SlashCompletion(f"/{name}", detail) for name, detail in own.items()),
        *(SlashCompletion(prompt.command, prompt.description) for prompt in mcp.prompts()),
    ]


async def listing(agent: Agent, handles: Collection[str]) -> str:
    return "\n".join(f"{offer.text:<9} {offer.detail}" for offer in await offers(agent, handles))


def _available(handles: Collection[str]) -> dict[str, _Command]:
    return {
        name: command for name, command in _COMMANDS.items() if command.run or name in (*handles, *_MESSAGES)
    }


async def _new(invocation: _Invocation) -> SubmitResult:
    if _WORKTREE_OPTION.match(invocation.argument):
        return SubmitResult(None, None, notice="The next task will work in a worktree.", worktree=True)
    return SubmitResult(None, None)


async def _plan(invocation: _Invocation) -> SubmitResult:
    return await _switch(
        invocation, "plan", "Plan mode: Tenon looks and plans, but changes nothing. /act ends it."
    )


async def _act(invocation: _Invocation) -> SubmitResult:
    return await _switch(invocation, "act", "Act mode: Tenon may edit files and run commands.")


async def _switch(invocation: _Invocation, mode: Mode, notice: str) -> SubmitResult:
    if invocation.task_id:
        await invocation.agent.set_mode(invocation.task_id, mode)
    return SubmitResult(invocation.task_id, mode, notice=notice)


async def _cancel(invocation: _Invocation) -> SubmitResult:
    if invocation.task_id and invocation.agent.cancel(invocation.task_id):
        return invocation.tell("")
    if invocation.task_id:
        snapshot = await invocation.agent.snapshot(invocation.task_id)
        if snapshot.state.elsewhere:
            return invocation.tell("This turn runs in another Tenon process. Cancel it there.")
    return invocation.tell("Nothing is running in this task.")


async def _stop(invocation: _Invocation) -> SubmitResult:
    stopped = 0
    if invocation.task_id:
        stopped = await invocation.agent.stop_commands(invocation.task_id, invocation.number)
    if not stopped:
        return invocation.tell("No background command is running.")
    return invocation.tell(f"Stopped {count(stopped, 'background command')}.")


async def _undo(invocation: _Invocation) -> SubmitResult:
    if invocation.task_id is None:
        return invocation.tell(_NO_CHANGES)
    words = invocation.argument.split()
    if "preview" in words:
        report = await invocation.agent.preview_undo(invocation.task_id)
    else:
        report = await invocation.agent.undo(
            invocation.task_id, everything="all" in words, skip="skip" in words, doubtful="doubtful" in words
        )
    return invocation.tell(report.message, ok=report.complete)


async def _redo(invocation: _Invocation) -> SubmitResult:
    if invocation.task_id is None:
        return invocation.tell(_NO_CHANGES)
    report = await invocation.agent.redo(invocation.task_id, skip=invocation.argument == "skip")
    return invocation.tell(report.message, ok=report.complete)


async def _rewind(invocation: _Invocation) -> SubmitResult:
    turns = await invocation.agent.turns(invocation.task_id) if invocation.task_id else ""
    if not turns:
        return invocation.tell("This task has no turn to rewind.")
    if not invocation.argument:
        return invocation.tell(
            f"{turns}\n/rewind N returns to before that turn, and /rewind N keep leaves the files."
        )
    words = invocation.argument.split()
    report = await invocation.agent.rewind(invocation.task_id, int(words[0]), keep_files="keep" in words)
    return replace(invocation.tell(report.message, ok=report.complete), draft=report.prompt, mode=report.mode)


async def _merge(invocation: _Invocation) -> SubmitResult:
    agent = invocation.agent
    words = invocation.argument.split()
    task_id = invocation.task_id or await agent.find_unmerged()
    report = await agent.merge(task_id, resolve="resolve" in words, protected="protected" in words)
    if not report.prompt:
        return invocation.tell(report.message, ok=report.complete)
    sent = await _send(agent, UserMessage(report.prompt, "act"), task_id, "act")
    return replace(sent, notice=report.message)


async def _discard(invocation: _Invocation) -> SubmitResult:
    report = await invocation.agent.discard(invocation.task_id)
    return invocation.tell(report.message, ok=report.complete)


async def _commit(invocation: _Invocation) -> SubmitResult:
    if invocation.task_id is None:
        return invocation.tell(_NO_CHANGES)
    option = "--doubtful " if invocation.argument.split()[:1] == ["--doubtful"] else ""
    message = invocation.argument[len(option) :].strip()
    if message:
        done = await invocation.agent.commit(invocation.task_id, message, doubtful=bool(option))
        return invocation.tell(done.report, ok=done.committed and done.complete)
    draft = await invocation.agent.draft_commit(invocation.task_id, doubtful=bool(option))
    if not draft.files:
        return invocation.tell(draft.report, ok=draft.complete)
    notice = f"{draft.report}\nCheck the message, and send it to commit."
    return replace(invocation.tell(notice, ok=draft.complete), draft=f"/commit {option}{draft.message}")


async def _unqueue(invocation: _Invocation) -> SubmitResult:
    if invocation.task_id is None:
        return invocation.tell("No message is queued.")
    message = await invocation.agent.take_back(invocation.task_id, invocation.number)
    notice = "Took the message back."
    if message.attachments:
        notice += " Its attachments must be added again."
    return replace(invocation.tell(notice), draft=message.text)


async def _resume(invocation: _Invocation) -> SubmitResult:
    agent = invocation.agent
    if invocation.argument:
        task_id = agent.find(invocation.argument)
        await agent.history(task_id)
        state = agent.state(task_id)
        return SubmitResult(task_id, state.mode if state else None)
    tasks = await asyncio.to_thread(agent.tasks)
    if not tasks:
        return invocation.tell("This folder has no task yet.")
    rows = []
    for task in tasks[:_MOST_LISTED]:
        mark = "*" if task.id == invocation.task_id else " "
        status: str = task.status
        if task.elsewhere:
            status += " elsewhere"
        elif task.unseen:
            status += ", unseen"
        if task.unmerged:
            status += ", unmerged"
        rows.append(f"{mark} {task.id}  {status:<14}  {shorten(task.title, 50)}")
    advice = "/resume ID opens one."
    if len(tasks) > _MOST_LISTED:
        advice += f" `tenon tasks` lists all {len(tasks):,}."
    return invocation.tell("\n".join([*rows, advice]))


async def _sandbox(invocation: _Invocation) -> SubmitResult:
    is_on = invocation.argument != "off"
    problem = await invocation.agent.sandbox_problem() if is_on else ""
    if problem:
        return invocation.tell(f"The sandbox does not work here. {problem}", ok=False)
    await invocation.agent.choose_sandbox(invocation.task_id, is_on=is_on)
    how = "run unasked in a sandbox" if is_on else "ask for approval"
    return invocation.tell(f"From the next turn, commands {how}, in this task and this window's new ones.")


async def _cost(invocation: _Invocation) -> SubmitResult:
    if not invocation.task_id:
        return invocation.tell("This task has used nothing yet.")
    return invocation.tell(await invocation.agent.cost_report(invocation.task_id))


async def _model(invocation: _Invocation) -> SubmitResult:
    chosen = invocation.argument
    if chosen:
        await invocation.agent.choose_model(invocation.task_id, chosen)
        return invocation.tell(
            f"The model is {one_line(chosen)} from the next turn, in this task and this window's new ones."
        )
    current, names = await invocation.agent.model_names(ask=True, task_id=invocation.task_id)
    rows = [f"{'*' if name == current else ' '} {one_line(name)}" for name in names[:40]]
    return invocation.tell("\n".join([*rows, "/model NAME chooses one."]))


async def _mcp(invocation: _Invocation) -> SubmitResult:
    await invocation.agent.connect_mcp()
    mcp = invocation.agent.project.mcp_of(invocation.agent.client)
    return invocation.tell("\n".join([*mcp.file_warnings, overview(mcp)]), ok=not mcp.file_warnings)


async def _help(invocation: _Invocation) -> SubmitResult:
    return invocation.tell(await listing(invocation.agent, invocation.handles))


async def _context(invocation: _Invocation) -> SubmitResult:
    return invocation.tell(await invocation.agent.context_report(invocation.task_id))


_COMMANDS = {
    "new": _Command("Start a new task, with --worktree in a working copy of its own", _new, _MESSAGE),
    "worktree": _Command("Begin this task in a working copy of its own", takes=_MESSAGE),
    "plan": _Command("Look and plan, but change nothing", _plan, _MESSAGE),
    "act": _Command("Allow changes again", _act, _MESSAGE),
    "go": _Command("Carry out the plan", takes=_MESSAGE),
    "cancel": _Command("Cancel this task's turn", _cancel),
    "diff": _Command("Show what this task changed"),
    "changes": _Command("Go through what this task changed, and keep or revert each hunk"),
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
    "merge": _Command(
        "Bring the work in this task's worktree into your folder",
        _merge,
        "resolve|protected|resolve +protected|protected +resolve",
        "only resolve or protected",
    ),
    "discard": _Command("Drop this task's worktree, with its unmerged work", _discard),
    "commit": _Command("Commit this task's lines, and none of yours", _commit, "(?s).+"),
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
