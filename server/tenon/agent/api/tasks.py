"""The agent's methods that find tasks, talk to them and show them."""

from dataclasses import replace

from tenon.agent.api.base import AgentBase
from tenon.agent.client import Client
from tenon.agent.tasks import choices, sending
from tenon.agent.tasks.deletion import delete_task
from tenon.core.approvals import Approval, ApprovalAnswer, ProposedText
from tenon.core.cancellation import uninterrupted
from tenon.core.events import (
    BackgroundCommandEvent,
    Event,
    MessageReturned,
    Mode,
    Notice,
    QuestionAsked,
    StepStarted,
)
from tenon.core.reports import (
    DeleteReport,
    TaskSnapshot,
    TaskState,
    TaskSummary,
)
from tenon.core.reviews import DecideResult, Review, VerdictRequest
from tenon.core.roster import Roster
from tenon.core.user_message import UserMessage
from tenon.task.drafts import returned
from tenon.task.search import search_tasks
from tenon.task.undo.rewind import list_turns
from tenon.task.usage import cost_report


class TasksApi(AgentBase):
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
        await choices.rename(self.runner, self.runner.task(task_id), title)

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
        await sending.send(self.runner, task, message, self.client)
        return task.id

    def last_sender(self, task_id: str) -> Client | None:
        """Return the client that sent the task's last message, unless it has left. The user is there."""
        sender = self.runner.senders.get(task_id)
        return sender if sender and self.project.is_attached(sender) else None

    async def take_back(self, task_id: str | None, number: int | None = None) -> MessageReturned:
        """Withdraw and return a queued message, by default the newest."""
        self.client.require_user("take a message back")
        task = self.runner.task(task_id)
        return returned(await sending.take_back(self.runner, task, number), task.workspace.files)

    async def set_mode(self, task_id: str | None, mode: Mode) -> None:
        """Switch between planning and acting, from the next tool call on."""
        task = self.runner.task(task_id)
        if task.id in self.runner.turns:
            self.client.require_user("change the mode of a running turn")
        await choices.set_mode(self.runner, task, mode)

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
