"""The API of every front end. It gives ids and values, and never a task itself."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Self

from tenon.agent.client import Client, call_safely
from tenon.agent.code_review.findings import remove_findings, stored_findings
from tenon.agent.commit.recording import CommitPlan, record_commit
from tenon.agent.commit.requests import draft_for, plan_for
from tenon.agent.messages.user_command import follow_user_command
from tenon.agent.project import Project
from tenon.agent.task_settings import with_model
from tenon.agent.tasks.deletion import delete_task
from tenon.agent.tasks.runner import TaskRunner
from tenon.agent.trust_prompt import TrustPrompt, untrusted_in
from tenon.agent.worktrees import merge_undo
from tenon.agent.worktrees.discarding import discard_task
from tenon.agent.worktrees.merging import merge_task
from tenon.agent.worktrees.unmerged import has_unmerged_work, shown_changes
from tenon.config.keys import key_variable, secret_variables
from tenon.config.settings import Settings
from tenon.context.customizations.registry import CustomizationRegistry, load_customizations
from tenon.context.overview import overview, with_window_use
from tenon.core.approvals import Approval, ApprovalAnswer, ProposedText
from tenon.core.cancellation import uninterrupted
from tenon.core.chat_input import UserCommandResult
from tenon.core.client_environment import TASK_MARK, use_environ
from tenon.core.context_report import ContextReport
from tenon.core.errors import TenonError
from tenon.core.events import (
    BackgroundCommandEvent,
    Event,
    MessageReturned,
    Mode,
    Notice,
    QuestionAsked,
    StepStarted,
)
from tenon.core.findings import Finding
from tenon.core.reports import (
    ChangedFile,
    CommitReport,
    DeleteReport,
    MergeReport,
    RewindReport,
    TaskSnapshot,
    TaskState,
    TaskSummary,
    UndoReport,
)
from tenon.core.reviews import DecideResult, Review, VerdictRequest
from tenon.core.roster import Roster
from tenon.core.trust import TrustCard, TrustResult
from tenon.core.user_message import UserMessage
from tenon.mcp.hub import ServerStatus
from tenon.models.defaults import default_model, known_models
from tenon.models.providers import preload
from tenon.task.changed_files import changed_files
from tenon.task.drafts import returned
from tenon.task.lost_edits import describe_losses
from tenon.task.records import SettingsChosen
from tenon.task.search import search_tasks
from tenon.task.undo.rewind import list_turns
from tenon.task.usage import cost_report
from tenon.workspace.bounds import Bounds
from tenon.workspace.checkpoints.changes import FileChange
from tenon.workspace.checkpoints.git_patch import git_patch
from tenon.workspace.checkpoints.patch import patch_of
from tenon.workspace.search.mention_completion import mentions_for
from tenon.workspace.shell.processes import start_command


class Agent:
    """One client's way into one project. It keeps no state: that is in the project and its tasks.

    A task's id may be shortened to a prefix. None or "last" means the newest task, except in `send`.
    """

    def __init__(self, runner: TaskRunner, client: Client) -> None:
        """Attach a client to a project that is open already."""
        if client.editor is None:  # An editor's buffers count even in a worktree.
            runner.project.history.require_project()
        self.client = client
        self.root = runner.project.root
        # Other parts of the server may use these two. A test keeps front ends from doing so.
        self.runner = runner
        self.project = runner.project
        self.project.attach(client)
        # The front end gets its first roster once it has this agent. Without a loop, it asks `roster`.
        with contextlib.suppress(RuntimeError):
            asyncio.get_running_loop().call_soon(runner.roster.publish)

    @classmethod
    def open(cls, root: Path, client: Client | None = None) -> Self:
        """Open a project for this client. The caller must `close` it."""
        return cls(TaskRunner(Project(root)), client or Client())

    def detach(self) -> None:
        """Leave the project with the client's buffers. Its turns go on."""
        self.runner.result_reviews.close(self.client)
        self.project.detach(self.client)
        self.view()

    async def close(self) -> None:
        """Close the project: cancel every turn, and end every process."""
        await self.runner.close()

    # Finding tasks

    def tasks(self, query: str = "") -> list[TaskSummary]:
        """Return the stored tasks, newest first. This reads the disk, so call it in a thread.

        With a query, return only those that have all of its words in their title or in what was said.
        """
        # A turn may begin or end while the logs are being read.
        own_ids = set(self.runner.turns)
        summaries = self.project.history.summaries()
        own_ids.update(self.runner.turns)
        if query.strip():
            summaries = search_tasks(self.project.history, summaries, query)
        return [replace(task, elsewhere=False) if task.id in own_ids else task for task in summaries]

    def roster(self) -> Roster:
        """Return the tasks that run, wait for the user, or have ended unseen."""
        return self.runner.roster.for_client(self.client)

    def view(self, *task_ids: str | None, left_running: bool = False) -> None:
        """Say which tasks the user has in view, by their whole ids. Their ends count as seen.

        With `left_running`, the front end last showed the task that it leaves as running. If that task
        has ended meanwhile, it stays unseen.
        """
        viewed = [task_id for task_id in task_ids if task_id]
        self.runner.roster.view(self.client, viewed, left_running=left_running)
        for task_id in viewed:
            task = self.runner.in_memory(task_id)
            if task:
                self.runner.follow(task, self.client)

    def find(self, task_id: str | None) -> str:
        """Return the task's whole id."""
        return self.runner.task(task_id).id

    def reserve(self, task_id: str | None = None) -> str:
        """Return the id of a task that need not have begun. It is stored from its first message on."""
        log = self.project.history.new_log()
        if task_id:
            log = log.with_stem(task_id)
        return self.runner.open(log).id

    async def rename(self, task_id: str | None, title: str) -> None:
        self.client.require_user("rename a task")
        await self.runner.rename(self.runner.task(task_id), title)

    async def delete(self, task_id: str, *, discard: bool = False) -> DeleteReport:
        """Delete a task for good. If it has unmerged work, that takes `discard`."""
        self.client.require_user("delete a task")
        return await uninterrupted(delete_task(self.runner, self.runner.task(task_id), discard=discard))

    # Talking to a task

    async def send(self, message: UserMessage, task_id: str | None = None) -> str:
        """Log the message, and return its task's id. Without an id, the message begins a task.

        It starts a turn, whose last event is always `turn_ended`, or else joins the one that is running.
        If this raises, nothing was taken, and the message should stay where the user wrote it.
        """
        task = self.runner.task(task_id or self.reserve())
        await self.runner.send(task, message, self.client)
        return task.id

    def last_sender(self, task_id: str) -> Client | None:
        """Return the client that sent the task's last message, unless it has left. The user is there."""
        sender = self.runner.senders.get(task_id)
        return sender if sender and self.project.is_attached(sender) else None

    async def take_back(self, task_id: str | None, number: int | None = None) -> MessageReturned:
        """Withdraw and return a queued message, by default the newest."""
        self.client.require_user("take a message back")
        task = self.runner.task(task_id)
        return returned(await self.runner.take_back(task, number), task.workspace.files)

    async def set_mode(self, task_id: str | None, mode: Mode) -> None:
        """Switch between planning and acting, from the next tool call on."""
        task = self.runner.task(task_id)
        if task.id in self.runner.turns:
            self.client.require_user("change the mode of a running turn")
        await self.runner.set_mode(task, mode)

    async def choose_model(self, task_id: str | None, model: str) -> None:
        """Use this model from the next turn on: in the task if there is one, and in the client's new ones."""
        settings = await asyncio.to_thread(self.settings)
        await self._choose(task_id, "model", lambda choices: with_model(choices, model, settings))

    async def choose_sandbox(self, task_id: str | None, *, is_on: bool) -> None:
        """Turn the sandbox on or off, with the same reach as `choose_model`."""
        await self._choose(task_id, "sandbox", lambda choices: replace(choices, sandbox=is_on))

    def cancel(self, task_id: str | None = None) -> bool:
        """Cancel a task's turn, by default the newest that runs. Return False if there is none."""
        turn = self.runner.turn_of(task_id or next(reversed(self.runner.turns), ""))
        if turn:
            turn.cancel()
        return turn is not None

    async def wait(self, task_id: str) -> None:
        """Wait until the task's turn has ended. Cancelling the wait does not cancel the turn."""
        turn = self.runner.turns.get(task_id)
        if turn:
            await turn.ended.wait()

    async def stop_commands(self, task_id: str | None, number: int | None = None) -> int:
        """End one background command, or all of them. Return how many that was."""
        return await self.runner.task(task_id).stop_commands(number)

    # Approvals and questions. A method that gives an answer returns False if nothing waits for it.

    def approvals(self) -> list[tuple[str, Approval]]:
        """Return the approvals that wait, each with its task's id."""
        return [(waiting.task_id, waiting.asked) for waiting in self.project.pending.approvals.values()]

    def questions(self) -> list[QuestionAsked]:
        return [waiting.asked for waiting in self.project.pending.questions.values()]

    def reviews(self, task_id: str | None = None) -> list[Review]:
        """Return the reviews of the edits that wait, in one task or in all."""
        return self.project.pending.reviews(task_id)

    def proposal(self, approval_id: str) -> tuple[ProposedText, ...]:
        """Return the files of an edit, if it still waits, as an approval would leave them."""
        return self.project.pending.proposal(approval_id)

    def decide(self, approval_id: str, request: VerdictRequest) -> DecideResult:
        """Record a verdict on a hunk or a file. The last verdict answers the approval."""
        self.client.require_user("judge an edit")
        return self.project.pending.decide(approval_id, request)

    def revise(self, approval_id: str, path: str, text: str) -> bool:
        """Take the user's own version of a proposed file."""
        self.client.require_user("revise an edit")
        return self.project.pending.revise(approval_id, path, text)

    def answer(self, approval_id: str, answer: ApprovalAnswer) -> bool:
        self.client.require_user("answer an approval")
        return self.project.pending.answer(approval_id, answer)

    def reply(self, question_id: str, text: str) -> bool:
        self.client.require_user("answer a question")
        return self.project.pending.reply(question_id, text)

    # Showing a task

    async def history(self, task_id: str | None) -> list[Event]:
        """Return the events that draw the task. `state` and `live_events` are then current too."""
        task = await self.runner.checked(task_id)
        self.runner.follow(task, self.client)
        return self.events(task.id)

    async def snapshot(self, task_id: str | None) -> TaskSnapshot:
        """Return the task as it is when this returns. The client's later events follow on from it."""
        task = await self.runner.checked(task_id)
        self.runner.follow(task, self.client)
        events = (*task.state.events, *self.live_events(task.id))
        reviews = tuple(self.reviews(task.id))
        return TaskSnapshot(events, self.runner.state(task, self.client), reviews)

    def events(self, task_id: str, start: int = 0) -> list[Event]:
        """Return the events in the log as it was last read. The list only grows, until `outdated`."""
        return self.runner.task(task_id).state.events[start:]

    def live_events(self, task_id: str) -> list[Event]:
        """Return what follows the history: all that is streaming, queued, running or waiting right now."""
        task = self.runner.task(task_id)
        turn = self.runner.turn_of(task.id)
        events = task.streaming()
        if events:
            events.insert(0, StepStarted())  # A retry voids what has come since.
        if turn:
            events += turn.output_so_far()
        events += [*task.state.queued, *self.background(task_id)]
        events += self.project.pending.waiting_events(task.id)
        if task.version_warning:
            events.append(Notice(task.version_warning))
        return events

    def background(self, task_id: str) -> list[BackgroundCommandEvent]:
        commands = self.runner.task(task_id).running_commands()
        return [BackgroundCommandEvent(command.number, command.label, running=True) for command in commands]

    def state(self, task_id: str | None) -> TaskState | None:
        """Return how the task stands, or None if it is not in memory."""
        task = self.runner.in_memory(task_id)
        return self.runner.state(task, self.client) if task else None

    def active_states(self) -> list[TaskState]:
        """Return the state of each task that has a turn or a background command running."""
        return [self.runner.state(task, self.client) for task in self.runner.active_tasks()]

    async def cost_report(self, task_id: str) -> str:
        task = await self.runner.refreshed(task_id)
        return cost_report(task.state)

    async def turns(self, task_id: str | None) -> str:
        """Return a numbered line for each of the task's turns, and for the messages sent during them."""
        task = await self.runner.refreshed(task_id)
        return list_turns(task.state)

    def running_prompt(self) -> str:
        """Return the user's last message in the newest turn that runs, if there is one."""
        newest_id = next(reversed(self.runner.turns), None)
        messages = self.runner.task(newest_id).state.conversation.user_messages if newest_id else []
        return messages[-1] if messages else ""

    # A task's changes

    async def changes(self, task_id: str | None) -> list[FileChange]:
        """Return the agent's changes that have not been undone. For a worktree, see `shown_changes`."""
        _, changes = await self._changes_in_folder(task_id)
        return changes

    async def _changes_in_folder(self, task_id: str | None) -> tuple[Path, list[FileChange]]:
        task = await self.runner.checked(task_id)
        if task.version_warning:
            raise TenonError(task.version_warning)
        ledger = task.state.ledger
        if task.state.unfinished or ledger.reverting:
            # Holding a task repairs what a crash left. That fails only if the task is still running.
            with contextlib.suppress(TenonError):
                async with self.runner.between_turns(task, self.client):
                    pass
        if task.worktree:
            return await shown_changes(task)
        return task.workspace.root, ledger.net_changes(ledger.standing_turns())

    async def lost_edits(self, task_id: str | None) -> str:
        """Return a note on the edits that went away with unsaved text, which `changes` leaves out."""
        return describe_losses(await self.runner.checked(task_id))

    async def changed_files(self, task_id: str | None) -> list[ChangedFile]:
        workspace = self.runner.task(task_id).workspace
        await workspace.editor.sync()
        folder, changes = await self._changes_in_folder(task_id)
        return await changed_files(workspace, changes, folder)

    async def diff(self, task_id: str | None) -> str:
        store = self.runner.task(task_id).workspace.store
        return "".join([await patch_of(store, change) for change in await self.changes(task_id)])

    async def git_patch(self, task_id: str | None) -> bytes:
        folder, changes = await self._changes_in_folder(task_id)
        return await git_patch(self.runner.task(task_id).workspace.store, changes, folder)

    async def undo(
        self,
        task_id: str | None,
        *,
        everything: bool = False,
        skip: bool = False,
        doubtful: bool = False,
        will_ask: bool = False,
    ) -> UndoReport:
        """Take back the last turn that changed files, or with `everything` all of them.

        With `skip`, what cannot be taken back is given up, so that the next undo goes further.
        With `doubtful`, changes that may be someone else's are taken back too. `will_ask` says that the
        front end asks about those itself, so the report need not say how to answer.
        """
        task = self.runner.task(task_id)
        async with self.runner.between_turns(task, self.client):
            return await uninterrupted(
                merge_undo.undo(task, everything=everything, skip=skip, doubtful=doubtful, will_ask=will_ask)
            )

    async def preview_undo(self, task_id: str | None, *, everything: bool = False) -> UndoReport:
        task = self.runner.task(task_id)
        async with self.runner.between_turns(task, self.client):
            return merge_undo.preview_undo(task, everything=everything)

    async def redo(self, task_id: str | None, *, skip: bool = False) -> UndoReport:
        task = self.runner.task(task_id)
        async with self.runner.between_turns(task, self.client):
            return await uninterrupted(merge_undo.redo(self.project, task, skip=skip))

    async def rewind(self, task_id: str | None, turn: int | str, *, keep_files: bool = False) -> RewindReport:
        """Return the task to just before a turn, counted from 1, or a message in mid-turn, such as "m2"."""
        task = self.runner.task(task_id)
        async with self.runner.between_turns(task, self.client):
            return await uninterrupted(merge_undo.rewind(task, turn, keep_files=keep_files))

    # A task's worktree

    async def find_unmerged(self, preferred: str | None = None) -> str:
        """Return the id of the task that a merge or a discard means if it names none.

        That is `preferred` if it has unmerged work, and otherwise the newest task that has.
        """
        summaries = await asyncio.to_thread(self.tasks)
        with_worktree = [summary.id for summary in summaries if summary.worktree]
        with_worktree.sort(key=lambda task_id: task_id != preferred)
        for task_id in with_worktree:
            worktree = self.runner.task(task_id).worktree
            if (
                worktree
                and worktree.folder.is_dir()
                and await has_unmerged_work(await self.runner.refreshed(task_id))
            ):
                return task_id
        return self.find(with_worktree[0] if with_worktree else preferred)

    async def merge(
        self, task_id: str | None, *, resolve: bool = False, protected: bool = False
    ) -> MergeReport:
        """Bring the work in a task's worktree into the project, with `protected` also Tenon's own files.

        With `resolve`, the conflicts go to the worktree, and the caller sends the task the report's `prompt`.
        """
        self.client.require_user("merge a task's work")
        task = self.runner.task(task_id or await self.find_unmerged())
        async with self.runner.between_turns(task, self.client):
            return await merge_task(self.project, self.client, task, resolve=resolve, protected=protected)

    async def discard(self, task_id: str | None) -> MergeReport:
        self.client.require_user("discard a task's work")
        task = self.runner.task(task_id or await self.find_unmerged())
        async with self.runner.between_turns(task, self.client):
            return await uninterrupted(discard_task(self.project, task))

    # Committing a task's lines. With `doubtful`, also the changes that may be someone else's.

    async def draft_commit(self, task_id: str | None, *, doubtful: bool = False) -> CommitReport:
        return await draft_for(self.runner, self.client, self.runner.task(task_id), doubtful=doubtful)

    async def plan_commit(self, task_id: str | None, *, doubtful: bool = False) -> CommitPlan:
        return await plan_for(self.runner, self.client, self.runner.task(task_id), doubtful=doubtful)

    async def commit(self, task_id: str | None, message: str, *, doubtful: bool = False) -> CommitReport:
        plan = await self.plan_commit(task_id, doubtful=doubtful)
        with use_environ(self.client.environment):
            return await record_commit(plan, message)

    # Reviewing a task's result

    async def open_review(self, task_id: str | None) -> Review:
        """Open the review of the task's changes, or bring it up to date. `on_review` then follows it."""
        await self.changes(task_id)  # This repairs what a crash left, and notices lost edits.
        return await self.runner.result_reviews.open(self.runner.task(task_id), self.client)

    async def findings(self) -> list[Finding]:
        """Return the findings of the project's last `/review`, on the lines that they had then."""
        return await asyncio.to_thread(stored_findings, self.root)

    async def dismiss_finding(self, finding_id: str) -> None:
        await asyncio.to_thread(remove_findings, self.root, {finding_id})
        for client in self.project.clients:
            call_safely(client.on_findings)

    def open_reviews(self) -> list[Review]:
        return self.runner.result_reviews.of(self.client)

    async def judge(self, review_id: str, request: VerdictRequest) -> DecideResult:
        """Keep or revert a hunk or a file of a result, or take that back."""
        self.client.require_user("keep or revert a change")
        return await self.runner.result_reviews.decide(review_id, request, self.client)

    async def comment(self, review_id: str, hunk_id: int, text: str) -> str:
        """Send the task back to a hunk of its result, and return the task's id."""
        self.client.require_user("comment on a change")
        reviews = self.runner.result_reviews
        task_id, message = await reviews.comment_as_message(review_id, hunk_id, text)
        await self.send(message, task_id)
        await reviews.note_comment(review_id, hunk_id, text)
        return task_id

    def close_review(self, review_id: str) -> None:
        self.runner.result_reviews.close(self.client, review_id)

    # The project, as this client has set it up

    def settings(self) -> Settings:
        """Return the settings of the client's next turn in a new task. This reads the disk."""
        settings, _ = self.project.settings_for(self.client)
        return settings

    def warm_up(self) -> None:
        """Load the provider's SDK in the background, while the user is still typing."""
        with contextlib.suppress(TenonError):
            preload(self.settings().kind.module)

    def needs_key(self, settings: Settings) -> bool:
        with use_environ(self.client.environment):
            return self.client.keys.is_missing(settings)

    async def model_names(self, *, ask: bool, task_id: str | None = None) -> tuple[str, tuple[str, ...]]:
        """Return the model in force, and those to offer. With `ask`, the service is asked for its list."""
        settings = await self._settings_in(task_id)
        with use_environ(self.client.environment):
            current = settings.model or default_model(settings)
            known = known_models(settings)
            if ask and key_variable(settings):
                with contextlib.suppress(TenonError):  # The next turn says what is wrong.
                    model = await self.project.models_for(self.client).get(settings, self.root)
                    known = await model.names() or known
        names = [name for name in (current, *known, *settings.prices) if name]
        return current, tuple(dict.fromkeys(names))

    async def model_of(self, task_id: str) -> str:
        """Return the model that would answer this client's next message in the task."""
        state = self.runner.state(await self.runner.refreshed(task_id), self.client)
        if state.running and state.model:
            return state.model
        chosen, _ = await self.model_names(ask=False, task_id=task_id)
        return chosen or state.model  # With no name set, the service has chosen one.

    async def connect_mcp(self) -> None:
        """Start the MCP servers ahead of a turn, which then reports their faults."""
        hub = self.project.new_mcp_hub()
        try:
            await self.project.connect_mcp(self.client, hub)
        finally:
            hub.release()

    def mcp_status(self) -> list[ServerStatus]:
        return self.project.mcp_of(self.client).status()

    async def untrusted(self) -> tuple[TrustCard | None, dict[str, str]]:
        """Return the folder's files that are skipped, and the file to blame for each skipped MCP server."""
        with use_environ(self.client.environment):
            return await asyncio.to_thread(untrusted_in, self.root)

    async def trust(self, digest: str) -> TrustResult:
        """Trust the folder's files, if they are still those of the card with this digest."""
        self.client.require_user("trust a folder")
        with use_environ(self.client.environment):
            return await asyncio.to_thread(lambda: TrustPrompt(self.root).accept_if_shown(digest))

    async def command_files(self) -> CustomizationRegistry:
        return await asyncio.to_thread(lambda: load_customizations(self.root, self._bounds()))

    async def mentions(self, typed: str) -> list[str]:
        """Return the mentions that complete what follows an @, best first."""
        return await mentions_for(self.root, self._bounds(), typed)

    async def context_report(self, task_id: str | None) -> str:
        report = await self.context(task_id)
        return report.as_text()

    async def context(self, task_id: str | None) -> ContextReport:
        """Describe what is in force and, with an id, what fills that task's window."""
        state = (await self.runner.refreshed(task_id)).state if task_id else None
        window = state.conversation.last_usage.window if state and state.conversation.last_usage else None
        settings = await self._settings_in(task_id)
        report = await asyncio.to_thread(overview, self.root, self._bounds(), settings, window)
        return with_window_use(report, state) if state else report

    async def sandbox_problem(self) -> str:
        """Return why the sandbox does not work here, or nothing if it does."""
        backend = await self.project.workspace().sandbox.backend(self._bounds())
        return backend.problem

    async def run_users_command(
        self, line: str, on_output: Callable[[str], None], stop: asyncio.Event
    ) -> UserCommandResult:
        """Run a command that the user typed. It gets no API key, since the model will read its output."""
        settings = self.settings()
        hidden = secret_variables(settings, settings.suggest)
        # The command is no task's, so an editor that it opens may answer approvals.
        own_mark = {TASK_MARK: self.client.environment.get(TASK_MARK, "")}
        with use_environ(self.client.environment):
            process = await start_command(
                line, self.root, self.project.workspace().groups, hidden=hidden, more=own_mark
            )
        return await follow_user_command(line, process, on_output, stop)

    async def _settings_in(self, task_id: str | None) -> Settings:
        task = self.runner.in_memory(task_id)
        settings, _ = await asyncio.to_thread(self.project.settings_for, self.client, task)
        return settings

    async def _choose(
        self, task_id: str | None, flag: str, change: Callable[[SettingsChosen], SettingsChosen]
    ) -> None:
        if task_id:
            self.client.require_user("change a task's settings")
            await self.runner.choose(self.runner.task(task_id), change)
        self.client.choices = change(self.client.choices)
        self.client.drop_flag(flag)

    def _bounds(self) -> Bounds:
        return Bounds(self.root, self.client.other_folders)
