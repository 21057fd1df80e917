"""Tenon's own slash commands, and what each does."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from tenon.agent.agent import Agent
from tenon.core.chat_input import SubmitResult
from tenon.core.errors import UsageError
from tenon.core.events import Mode
from tenon.core.reports import TaskSummary
from tenon.core.user_message import UserMessage
from tenon.mcp.status_report import overview
from tenon.text.display import count, one_line, shorten

MESSAGE = "(?s).*"
WORKTREE_OPTION = re.compile(r"\A(?:--worktree\b\s*|worktree\Z)")
_MOST_LISTED = 15
_NO_CHANGES = "This task has changed nothing yet."


@dataclass(frozen=True)
class Invocation:
    agent: Agent
    task_id: str | None
    argument: str

    @property
    def number(self) -> int | None:
        return int(self.argument) if self.argument else None

    def tell(self, notice: str, *, ok: bool = True) -> SubmitResult:
        return SubmitResult(self.task_id, None, notice=notice, ok=ok)


@dataclass(frozen=True)
class Command:
    description: str
    run: Callable[[Invocation], Awaitable[SubmitResult]] | None = (
        None  # None if `submit` or a front end does it
    )
    takes: str = ""  # a pattern for what may follow the name
    wanted: str = ""  # the same in words, unless it only lists words

    def describe_argument(self) -> str:
        if self.wanted:
            return self.wanted
        return f"only {self.takes.replace('|', ' or ')}" if self.takes else "nothing"


async def _new(invocation: Invocation) -> SubmitResult:
    if WORKTREE_OPTION.match(invocation.argument):
        return SubmitResult(None, None, notice="The next task will work in a worktree.", worktree=True)
    return SubmitResult(None, None)


async def _plan(invocation: Invocation) -> SubmitResult:
    return await _switch(
        invocation, "plan", "Plan mode: Tenon looks and plans, but changes nothing. /act ends it."
    )


async def _act(invocation: Invocation) -> SubmitResult:
    return await _switch(invocation, "act", "Act mode: Tenon may edit files and run commands.")


async def _switch(invocation: Invocation, mode: Mode, notice: str) -> SubmitResult:
    if invocation.task_id:
        await invocation.agent.set_mode(invocation.task_id, mode)
    return SubmitResult(invocation.task_id, mode, notice=notice)


async def _cancel(invocation: Invocation) -> SubmitResult:
    if invocation.task_id and invocation.agent.cancel(invocation.task_id):
        return invocation.tell("")
    if invocation.task_id:
        snapshot = await invocation.agent.snapshot(invocation.task_id)
        if snapshot.state.elsewhere:
            return invocation.tell("This turn runs in another Tenon process. Cancel it there.")
    return invocation.tell("Nothing is running in this task.")


async def _stop(invocation: Invocation) -> SubmitResult:
    stopped = 0
    if invocation.task_id:
        stopped = await invocation.agent.stop_commands(invocation.task_id, invocation.number)
    if not stopped:
        return invocation.tell("No background command is running.")
    return invocation.tell(f"Stopped {count(stopped, 'background command')}.")


async def _undo(invocation: Invocation) -> SubmitResult:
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


async def _redo(invocation: Invocation) -> SubmitResult:
    if invocation.task_id is None:
        return invocation.tell(_NO_CHANGES)
    report = await invocation.agent.redo(invocation.task_id, skip=invocation.argument == "skip")
    return invocation.tell(report.message, ok=report.complete)


async def _rewind(invocation: Invocation) -> SubmitResult:
    turns = await invocation.agent.turns(invocation.task_id) if invocation.task_id else ""
    if not turns:
        return invocation.tell("This task has no turn to rewind.")
    if not invocation.argument:
        return invocation.tell(
            f"{turns}\n/rewind N returns to before that turn, and /rewind N keep leaves the files."
        )
    words = invocation.argument.split()
    report = await invocation.agent.rewind(invocation.task_id, words[0], keep_files="keep" in words)
    result = invocation.tell(report.message, ok=report.complete)
    return replace(result, draft=report.prompt, attachments=report.attachments, mode=report.mode)


async def _merge(invocation: Invocation) -> SubmitResult:
    agent = invocation.agent
    words = invocation.argument.split()
    task_id = invocation.task_id or await agent.find_unmerged()
    report = await agent.merge(task_id, resolve="resolve" in words, protected="protected" in words)
    if not report.prompt:
        return invocation.tell(report.message, ok=report.complete)
    await agent.send(UserMessage(report.prompt, "act"), task_id)
    return SubmitResult(task_id, "act", sent=True, notice=report.message)


async def _discard(invocation: Invocation) -> SubmitResult:
    report = await invocation.agent.discard(invocation.task_id)
    return invocation.tell(report.message, ok=report.complete)


async def _commit(invocation: Invocation) -> SubmitResult:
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


async def _unqueue(invocation: Invocation) -> SubmitResult:
    if invocation.task_id is None:
        return invocation.tell("No message is queued.")
    message = await invocation.agent.take_back(invocation.task_id, invocation.number)
    result = invocation.tell("Took the message back.")
    return replace(result, draft=message.text, attachments=message.attachments)


async def _resume(invocation: Invocation) -> SubmitResult:
    agent = invocation.agent
    if invocation.argument:
        task_id = agent.find(invocation.argument)
        await agent.history(task_id)
        state = agent.state(task_id)
        return SubmitResult(task_id, state.mode if state else None)
    tasks = await asyncio.to_thread(agent.tasks)
    if not tasks:
        return invocation.tell("This folder has no task yet.")
    return _list_tasks(invocation, tasks)


async def _search(invocation: Invocation) -> SubmitResult:
    if not invocation.argument:
        raise UsageError("/search takes the words to look for after it.")
    tasks = await asyncio.to_thread(invocation.agent.tasks, invocation.argument)
    if not tasks:
        return invocation.tell("No task has all of those words in its title or in what was said.")
    return _list_tasks(invocation, tasks)


def _list_tasks(invocation: Invocation, tasks: list[TaskSummary]) -> SubmitResult:
    rows = []
    for task in tasks[:_MOST_LISTED]:
        mark = "*" if task.id == invocation.task_id else " "
        status: str = task.status
        if task.elsewhere:
            status += " elsewhere"
        elif task.unseen:
            status += ", unseen"
        if task.unmerged:
            status += ", in conflict" if task.conflicts else ", unmerged"
        rows.append(f"{mark} {task.id}  {status:<14}  {shorten(task.title, 50)}")
        if task.match:
            rows.append(f"    {task.match}")
    advice = "/resume ID opens one."
    if len(tasks) > _MOST_LISTED:
        advice += f" These are the newest of {len(tasks):,}, and /search WORDS finds others."
    return invocation.tell("\n".join([*rows, advice]))


async def _rename(invocation: Invocation) -> SubmitResult:
    if invocation.task_id is None:
        raise UsageError("/rename needs a task that has begun.")
    await invocation.agent.rename(invocation.task_id, invocation.argument)
    return invocation.tell("Renamed the task.")


async def _delete(invocation: Invocation) -> SubmitResult:
    if invocation.task_id is None:
        raise UsageError("/delete needs a task that has begun. Open one with /resume.")
    if not invocation.argument:
        return invocation.tell(
            "This deletes the task's log and checkpoints for good, so its changes can no longer be undone. "
            "Your files stay as they are. `/delete yes` goes ahead."
        )
    report = await invocation.agent.delete(invocation.task_id, discard=invocation.argument == "discard")
    if report.deleted:
        return SubmitResult(None, None, notice=report.message)
    return invocation.tell(f"{report.message} `/delete discard` deletes it all the same.", ok=False)


async def _sandbox(invocation: Invocation) -> SubmitResult:
    is_on = invocation.argument != "off"
    problem = await invocation.agent.sandbox_problem() if is_on else ""
    if problem:
        return invocation.tell(f"The sandbox does not work here. {problem}", ok=False)
    await invocation.agent.choose_sandbox(invocation.task_id, is_on=is_on)
    how = "run unasked in a sandbox" if is_on else "ask for approval"
    return invocation.tell(f"From the next turn, commands {how}, in this task and this window's new ones.")


async def _cost(invocation: Invocation) -> SubmitResult:
    if not invocation.task_id:
        return invocation.tell("This task has used nothing yet.")
    return invocation.tell(await invocation.agent.cost_report(invocation.task_id))


async def _model(invocation: Invocation) -> SubmitResult:
    chosen = invocation.argument
    if chosen:
        await invocation.agent.choose_model(invocation.task_id, chosen)
        return invocation.tell(
            f"The model is {one_line(chosen)} from the next turn, in this task and this window's new ones."
        )
    current, names = await invocation.agent.model_names(ask=True, task_id=invocation.task_id)
    rows = [f"{'*' if name == current else ' '} {one_line(name)}" for name in names[:40]]
    return invocation.tell("\n".join([*rows, "/model NAME chooses one."]))


async def _mcp(invocation: Invocation) -> SubmitResult:
    await invocation.agent.connect_mcp()
    mcp = invocation.agent.project.mcp_of(invocation.agent.client)
    return invocation.tell("\n".join([*mcp.file_warnings, overview(mcp)]), ok=not mcp.file_warnings)


async def _trust(invocation: Invocation) -> SubmitResult:
    """Show what is skipped, and draft the command that trusts exactly that."""
    if invocation.argument:
        result = await invocation.agent.trust(invocation.argument)
        card = result.untrusted
        message = result.message
    else:
        card, _ = await invocation.agent.untrusted()
        message = card.summary if card else "Nothing in this folder is waiting for your trust."
    if card is None:
        return invocation.tell(message)
    sections = [section.text for section in card.sections]
    notice = "\n".join([message, *sections, "To trust this, send /trust with its code."])
    return replace(invocation.tell(notice, ok=not invocation.argument), draft=f"/trust {card.digest}")


async def _context(invocation: Invocation) -> SubmitResult:
    report = await invocation.agent.context(invocation.task_id)
    return replace(invocation.tell(report.as_text()), context=report)


COMMANDS = {
    "new": Command("Start a new task, with --worktree in a working copy of its own", _new, MESSAGE),
    "worktree": Command("Begin this task in a working copy of its own", takes=MESSAGE),
    "plan": Command("Look and plan, but change nothing", _plan, MESSAGE),
    "act": Command("Allow changes again", _act, MESSAGE),
    "go": Command("Carry out the plan", takes=MESSAGE),
    "cancel": Command("Cancel this task's turn", _cancel),
    "diff": Command("Show what this task changed"),
    "changes": Command("Go through what this task changed, and keep or revert each hunk"),
    "undo": Command(
        "Take back the last turn that changed files",
        _undo,
        "all|preview|(?:all +)?(?:skip|doubtful)",
        "only all, skip, doubtful or preview",
    ),
    "redo": Command("Put back what undo or rewind took", _redo, "skip"),
    "rewind": Command(
        "Return to before a message",
        _rewind,
        r"m?[0-9]{1,9}(?: +keep)?",
        "a turn's number, and perhaps `keep`,",
    ),
    "merge": Command(
        "Bring the work in this task's worktree into your folder",
        _merge,
        "resolve|protected|resolve +protected|protected +resolve",
        "only resolve or protected",
    ),
    "discard": Command("Drop this task's worktree, with its unmerged work", _discard),
    "commit": Command("Commit this task's lines, and none of yours", _commit, "(?s).+"),
    "unqueue": Command("Take back a queued message", _unqueue, r"[0-9]{1,9}", "only a message's number"),
    "compact": Command("Shorten the context, keeping what you name", takes=MESSAGE),
    "remember": Command("Add a line to the project's rules, or with --user to your own", takes=MESSAGE),
    "verify": Command("See whether the task's tests fail without its change", takes=MESSAGE),
    "sandbox": Command("Run commands unasked in a sandbox", _sandbox, "on|off"),
    "cost": Command("Show this task's tokens and cost", _cost),
    "resume": Command("List the tasks, or open one", _resume, r"\S+", "only a task's id"),
    "search": Command("Find tasks by their titles and by what was said", _search, "(?s).+"),
    "rename": Command("Give this task another title", _rename, "(?s).+"),
    "delete": Command("Delete this task, with its log and checkpoints", _delete, "yes|discard"),
    "stop": Command("End the background commands", _stop, r"[0-9]{1,9}", "only a command's number"),
    "approve": Command("Allow what waits", takes="save|task|folder"),
    "reject": Command("Refuse what waits", takes="(?s).+"),
    "review": Command("Go to the waiting edit"),
    "history": Command("Open an earlier task"),
    "model": Command("Choose the model", _model, takes=r"\S+", wanted="only a model's name"),
    "setup": Command("Choose the provider, and give its address and key"),
    "suggest": Command("Turn suggestions on or off", takes="on|off"),
    "mcp": Command("Show the MCP servers and their prompts", _mcp),
    "trust": Command(
        "Show this folder's skipped hooks, MCP servers and settings, to trust them",
        _trust,
        "[0-9a-f]{32}",
        "only the code that it gave you",
    ),
    "context": Command("Show the rules, skills and hooks in force, and what fills the window", _context),
    "help": Command("List the commands"),
    "quit": Command("Leave"),
}
